from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from apps.core import limits
from apps.incidents import privacy
from apps.ingest import duplicates
from apps.jobs import kinds
from apps.jobs.models import Job
from apps.runs import partitions
from apps.runs.models import Run, RunText, TagSet
from apps.runs.tags import NAME_LENGTH, VALUE_LENGTH
from apps.teams.models import Project
from apps.usecases import reredaction
from tests.runs.traffic import judge, send, totals
from tests.support import exports
from tests.support.api import Api, run_jobs
from tests.support.races import Race
from tests.support.routes import everything
from tests.support.runs import fake_key, report, run

CALL = {"event_type": "tool.call", "input": {"tool": "refund", "arguments": {"order": 7}}}
OUTAGE = {"event_type": "tool.result", "agent_name": "refund", "error": "503 Service Unavailable"}
PAID = {"event_type": "tool.result", "agent_name": "refund", "output": "Paid."}


def test_an_upload_is_a_failure_unless_its_file_or_its_sender_says_otherwise(ours):
    files = [run("a"), run("b") | {"outcome": "passed"}, exports.tau_bench(reward=1.0), run("c") | {"outcome": "odd"}]
    queued = ours.post("uploads", files)
    assert (queued["runs"], queued["skipped_runs"]) == (2, 2)
    upload = ours.ingest(run("d") | {"outcome": "passed"}, "?outcome=failed")
    assert (len(upload["incidents"]), totals(ours)) == (1, (2, 3, 0))
    assert "outcome is not passed, failed or unknown" in ours.get(f"uploads/{queued['id']}")["warnings"][0]
    upload = ours.ingest(run("e") | {"outcome": "failed"}, "?outcome=unknown")
    assert (upload["runs"], upload["skipped_runs"], upload["incidents"], totals(ours)) == (0, 1, [], (2, 3, 1))


def test_a_passed_run_is_redacted_and_is_in_no_search_and_no_other_teams_sight(ours, theirs):
    stored = send(ours, "passed", f"The quokka key is {fake_key()}", query="&visibility=hub", expected=fake_key())
    assert (stored["has_steps"], stored["incident"], stored["expected"][:8]) == (True, None, "<SECRET_")
    assert stored["expected"] in ours.get(f"runs/{stored['id']}/bundle")["trajectory"]["events"][0]["output"]
    assert (ours.found(text="quokka", min_score=0), fake_key() in str(everything())) == ([], False)
    for path in (
        f"runs/{stored['id']}",
        "runs?project=acme/runs",
        "rates?project=acme/runs",
        "review?project=acme/runs",
    ):
        assert theirs.send("GET", path).status_code == 404
    assert theirs.send("POST", "outcomes", {"run": stored["id"], "outcome": "failed"}).status_code == 404


def test_the_same_run_counts_once_and_the_same_steps_under_another_id_twice(ours):
    first = send(ours, "passed", f"Mail {fake_key()}")
    assert send(ours, "passed", f"Mail {fake_key()}")["id"] == first["id"]
    assert ours.ingest(ours.get(f"runs/{first['id']}/bundle"))["run_ids"] == [first["id"]]
    send(ours, "passed", f"Mail {fake_key()}", trace_id="t2")
    send(ours, "passed", "Other steps.")
    assert totals(ours) == (3, 0, 0)


def test_a_run_that_is_sent_again_with_another_outcome_changes_sides(ours):
    send(ours, "passed")
    assert (bool(send(ours, "failed")["incident"]), totals(ours)) == (True, (0, 1, 0))
    assert (send(ours, "passed")["incident"], totals(ours), ours.listed("incidents")) == (None, (1, 0, 0), [])


def test_a_recovered_error_is_no_failure_and_an_ignored_one_is(ours):
    assert send(ours, "unknown", CALL, OUTAGE, CALL, PAID, "Your refund is done.")["outcome"] == "unknown"
    ignored = send(ours, "unknown", CALL, OUTAGE, "Your refund is done.", trace_id="t2")
    [mark] = ignored["outcomes"]
    assert (mark["source"], mark["position"], "503" in mark["reason"]) == ("errors", 1, True)
    assert [incident["id"] for incident in ours.listed("incidents")] == [ignored["incident"]]


def test_tags_tokens_and_cost_come_from_the_file_and_the_sender(ours):
    metadata = {"model": "openai/gpt-4o", "env": "prod", "release": "1", "tags": ["tier:gold", "beta"]}
    metadata["usage"] = {"prompt_tokens": 1000, "completion_tokens": 100}
    times = {"started_at": "2026-01-05T10:00:00Z", "ended_at": "2026-01-05T10:00:02Z"}
    stored = send(ours, "passed", metadata=metadata, tags={"user": "u-17"}, query="&tag=release:2,region=eu", **times)
    user = stored["tags"].pop("user")
    assert stored["tags"] == {
        "model": "openai/gpt-4o",
        "release": "2",
        "environment": "prod",
        "beta": "true",
        "region": "eu",
        "tier": "gold",
    }
    assert (stored["duration_ms"], stored["input_tokens"], stored["cost"]) == (2000, 1000, pytest.approx(0.0035))
    assert "u-17" not in str(everything())
    for query in ("user=u-17", f"user={user}", "tag=tier:gold", "release=2&since=2026-01-05", "trace_id=t1"):
        assert [each["id"] for each in ours.listed(f"runs?{query}")] == [stored["id"]]
    for query in ("user=u-18", "tag=tier:gold,region:us", "before=2026-01-05", "outcome=failed", "problem=x"):
        assert ours.listed(f"runs?{query}") == []
    assert ours.send("GET", "runs?tag=gold").status_code == 422


@pytest.mark.parametrize(
    "tags",
    [
        {"model": "claude-sonnet-4-5-20250929", "release": "1.2.3.4", "environment": "staging"},
        {"model": "gemini-2.5-pro", "release": "9fceb02d0ae598e95dc970b74767f19372d61af8", "framework": "Claude Code"},
        {"model": "us.anthropic.claude-3-5-haiku-20241022-v1:0", "release": "2026.01.05-1234567", "environment": "eu"},
        {"model": "meta-llama/Llama-3.1-70B-Instruct", "release": "v20260105.123456", "framework": "Mistral"},
    ],
    ids=lambda tags: tags["model"],
)
def test_redaction_leaves_the_usual_tags_alone(ours, tags):
    assert send(ours, "passed", "Thanks, Claude Mistral.", tags=tags)["tags"] == tags


def test_a_hidden_value_in_a_tag_makes_no_combination_of_its_own(ours):
    for number in range(3):
        stored = send(ours, "passed", trace_id=f"t{number}", tags={"contact": f"p{number}@mail.org"})
    assert (stored["tags"], TagSet.objects.count()) == ({"contact": "<EMAIL>"}, 1)


def test_past_the_limit_of_combinations_a_run_keeps_its_usual_tags(ours, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TAG_SETS", 1)
    send(ours, "passed", tags={"request": "1"})
    upload = ours.ingest(run("b") | {"tags": {"request": "2", "release": "7"}}, "?outcome=passed")
    assert (ours.listed("runs")[0]["tags"], "combinations of tags" in upload["warnings"][0]) == ({"release": "7"}, True)


def test_a_score_decides_nothing_until_the_project_says_how_to_read_it(ours):
    def scored(trace_id, value):
        body = run(trace_id=trace_id, metadata={"scores": {"help": {"value": value}, "other": 0}})
        return ours.get(f"runs/{ours.ingest(body)['run_ids'][0]}")["outcomes"][0]

    assert scored("t1", 0.9)["outcome"] == "failed"
    Project.objects.update(score_rules=[{"name": "help", "at_least": 0.5}])
    assert scored("t2", 0.9)["outcome"] == "passed"
    assert (scored("t3", "0.2")["outcome"], scored("t3", "0.2")["reason"]) == ("failed", "The score help is 0.2.")


def test_a_project_that_keeps_no_steps_still_counts_and_files(ours):
    Project.objects.update(keep_runs=False)
    stored = send(ours, "passed", "The quokka.", goal="A quokka.", expected="quokka")
    assert (stored["has_steps"], RunText.objects.count(), "quokka" in str(everything())) == (False, 0, False)
    assert ours.send("GET", f"runs/{stored['id']}/bundle").status_code == 410
    assert send(ours, "unknown", CALL, OUTAGE, "Done.", trace_id="t2")["incident"]
    late = judge(ours, "failed", reason="Wrong parcel.")
    assert (late["incident"], late["outcomes"][0]["reason"], totals(ours)) == (None, "Wrong parcel.", (0, 2, 0))


def test_a_passed_runs_report_is_left_out_with_a_warning(ours):
    assert "only an incident keeps those" in ours.ingest(run(report=report()), "?outcome=passed")["warnings"][0]


def test_a_project_token_judges_only_its_own_projects_runs(ours):
    stored, other = send(ours, "passed"), Api("acme/other")
    assert other.send("POST", "outcomes", {"run": stored["id"], "outcome": "failed"}).status_code == 403
    assert (judge(other, "failed"), totals(other, "?project=acme/runs")) == (None, (1, 0, 0))


def test_a_run_goes_to_its_months_partition_and_none_is_ever_refused(ours, monkeypatch):
    def places():
        with connection.cursor() as cursor:
            cursor.execute("SELECT tableoid::regclass::text FROM runs_run ORDER BY id")
            return [name for (name,) in cursor.fetchall()]

    now = timezone.now()
    send(ours, "passed")
    monkeypatch.setattr(timezone, "now", lambda: now + timedelta(400))
    send(ours, "passed", trace_id="t2")
    partitions.add_coming()
    monkeypatch.setattr(timezone, "now", lambda: now + timedelta(440))
    send(ours, "passed", trace_id="t3")
    assert places() == [f"runs_run_{now:%Y_%m}", "runs_run_other", f"runs_run_{timezone.now():%Y_%m}"]
    assert Run.objects.count() == 3


@pytest.mark.parametrize("length", [NAME_LENGTH, VALUE_LENGTH])
def test_a_long_tag_is_not_cut_inside_a_secret(ours, length):
    long = "https://app:plum-tree-71".rjust(length - 1, "/") + "@db.internal/shop"
    send(ours, "passed", tags={long: "1"} if length == NAME_LENGTH else {"source": long})
    assert ours.send("GET", f"runs?tag={'x' * length}x:{'x' * length}x").status_code == 422
    assert "plum-tree" not in str(everything())


def test_a_passed_run_that_is_only_counted_is_not_held_to_the_strict_profiles_size(ours, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STRICT_KB", 1)
    Project.objects.update(keep_runs=False)
    ours.call("PATCH", "redaction/policy", {"profile": "strict"})
    assert ours.ingest(run("word " * 400) | {"outcome": "passed"})["skipped_runs"] == 1


def test_hiding_in_an_incident_does_not_deadlock_with_a_run_that_has_its_steps(transactional_db):
    ours = Api("acme/runs")
    incident = send(ours, "failed")["incident"]
    ours.post("uploads?outcome=passed", run("The parcel is on its way.", trace_id="t2"))
    with Race(pause_after=(duplicates, "find_and_lock")) as race:
        race.start(run_jobs)
        race.then(lambda: ours.twin().post(f"incidents/{incident}/hide", {"text": "parcel"}))
    assert (totals(ours), Job.objects.filter(attempts__gt=0).count()) == ((1, 1, 0), 0)


def test_a_word_that_is_hidden_everywhere_while_a_run_arrives_is_hidden_in_its_tags(transactional_db):
    ours = Api("acme/runs")
    first = send(ours, "passed", "Earlier.")["id"]
    ours.post("uploads?outcome=passed", run(trace_id="t2") | {"tags": {"release": "bluebird"}})

    def hide():
        ours.twin().post(f"runs/{first}/hide", {"text": "bluebird", "everywhere": True})
        with transaction.atomic():  # as every job is
            reredaction.redact_outside_incidents(ours.project.pk)
        Job.objects.filter(kind=kinds.REDACT_OUTSIDE.name).delete()

    with Race(pause_after=(privacy, "redact")) as race:
        race.start(run_jobs)
        race.then(hide)
    assert (totals(ours), "bluebird" in str(everything())) == ((2, 0, 0), False)


def test_passed_runs_have_a_limit_of_their_own_in_an_upload(ours, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_MEMBERS", 1)
    monkeypatch.setattr(limits, "MAX_BACKLOG_RUNS", 2)
    results = [exports.tau_bench(reward, task) for task, reward in enumerate([0.0, 1.0, 1.0, 1.0])]
    assert ours.ingest(results[:3])["skipped_runs"] == 2
    assert "more passed runs than" in ours.send("POST", "uploads", results).json()["detail"]
