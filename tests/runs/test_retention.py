from datetime import timedelta

from django.apps import apps
from django.db import connection
from django.db.models import F
from django.utils import timezone

from apps.incidents.models import Incident
from apps.ingest.models import Upload
from apps.runs import partitions
from apps.runs.models import Run, RunText
from apps.teams.models import Project
from apps.usecases import run_retention
from apps.usecases.projects import delete_project
from apps.usecases.retention import delete_team
from apps.usecases.uploads import purge_without_incidents
from tests.runs.traffic import judge, send, totals
from tests.support.api import run_all_jobs
from tests.support.routes import everything

OLD_RUNS = {"only counted": "passed", "in the sample": "passed", "filed": "failed"}


def age(days):
    for model, fields in {
        Run: ["created_at", "happened_at"],
        RunText: ["created_at"],
        Incident: ["withdrawn_at"],
    }.items():
        model.objects.update(**{field: F(field) - timedelta(days) for field in fields})
    run_retention.queue_projects()
    run_all_jobs()


def with_steps(api):
    return {run["trace_id"] for run in api.listed("runs") if run["has_steps"]}


def result(tool):
    return {"event_type": "tool.result", "agent_name": tool, "output": "Done."}


def test_steps_go_after_the_window_and_the_counts_and_a_varied_sample_stay(ours, monkeypatch):
    monkeypatch.setattr(run_retention, "SAMPLE_RUNS", 2)
    monkeypatch.setattr(run_retention, "BATCH", 2)
    for trace_id, tool in enumerate(["rare", "usual", "usual", "usual", "usual"]):
        send(ours, "passed", result(tool), trace_id=f"t{trace_id}")
    send(ours, "failed", trace_id="filed")
    age(13)
    assert len(with_steps(ours)) == 6
    age(2)
    assert (with_steps(ours), totals(ours)) == ({"t0", "t4", "filed"}, (5, 1, 0))
    assert (judge(ours, "failed", "t1")["incident"], totals(ours)) == (None, (4, 2, 0))
    age(run_retention.SAMPLE_DAYS)
    assert with_steps(ours) == {"filed"}


def test_past_the_budget_the_oldest_steps_go(ours):
    Project.objects.update(run_budget_mb=1)
    for number in range(4):
        send(ours, "passed", trace_id=f"t{number}")
    RunText.objects.update(size=400_000)
    age(0)
    assert with_steps(ours) == {"t2", "t3"}


def test_a_project_that_stops_keeping_steps_loses_them_all(ours):
    send(ours, "passed")
    Project.objects.update(keep_runs=False)
    age(0)
    assert (with_steps(ours), totals(ours)) == (set(), (1, 0, 0))


def test_a_withdrawn_incident_goes_with_the_window_unless_someone_wrote_on_it(ours):
    noted = send(ours, "failed", "One.")["incident"]
    send(ours, "failed", "The quokka.", trace_id="t2")
    ours.post(f"incidents/{noted}/notes", {"text": "Keep this."})
    for trace_id in ("t1", "t2"):
        judge(ours, "passed", trace_id)
    age(15)
    assert (Incident.objects.get().uid, "quokka" in str(everything()), totals(ours)) == (noted, False, (2, 0, 0))


def test_retention_deletes_the_rows_and_leaves_the_rates(ours):
    Project.objects.update(retention_days=30)
    send(ours, "passed")
    age(31)
    assert (ours.listed("runs"), RunText.objects.count(), totals(ours)) == ([], 0, (1, 0, 0))


def test_what_a_person_deletes_leaves_the_rates_too(ours):
    first, _, other = (send(ours, "failed", text, trace_id=t) for t, text in {"a": "x", "b": "x", "c": "y"}.items())
    ours.call("DELETE", f"runs/{first['id']}")
    assert (totals(ours), ours.get(f"incidents/{first['incident']}")["occurrences"]) == ((0, 2, 0), 1)
    ours.call("DELETE", f"runs/{other['id']}")
    ours.call("DELETE", f"incidents/{first['incident']}")
    assert (totals(ours), Run.objects.count(), Incident.objects.count(), RunText.objects.count()) == (
        (0, 0, 0),
        0,
        0,
        0,
    )


def test_a_deleted_project_or_team_leaves_nothing_of_its_runs(ours, theirs):
    for api in (ours, theirs):
        send(api, "passed", tags={"release": "1"})
        send(api, "failed", "x", trace_id="t2")
        judge(api, "failed", "never")
    delete_project(ours.actor, ours.project)
    delete_team(theirs.actor)
    run_all_jobs()
    models = [*apps.get_app_config("runs").get_models(), *apps.get_app_config("detection").get_models()]
    assert [model for model in models if model.objects.exists()] == []


def test_hiding_reaches_a_runs_steps_tags_and_reasons_and_its_incident(ours):
    def leaky(outcome, number):
        fields = {"goal": "A bluebird", "expected": "bluebird", "tags": {"team": "bluebird", "model": "m"}}
        stored = send(ours, outcome, f"Bluebird {number}.", trace_id=f"bluebird{number}", **fields)
        judge(ours, outcome, f"bluebird{number}", reason="The bluebird.")
        return stored["id"]

    first, *_ = (leaky(outcome, number) for number, outcome in enumerate(["passed", "passed", "unknown", "failed"]))
    assert ours.post(f"runs/{first}/hide", {"text": "bluebird"}) == {"found": True}
    assert "bluebird" not in str([ours.get(f"runs/{first}"), ours.get(f"runs/{first}/bundle")]).lower()
    assert "bluebird" not in str(judge(ours, "passed", "bluebird0", reason="A bluebird again."))
    ours.post(f"runs/{first}/hide", {"text": "bluebird", "everywhere": True})
    judge(ours, "failed", "bluebird1")  # before the background work has reached it
    run_all_jobs()
    leaky("passed", 9)
    assert ("bluebird" in str(everything()).lower(), totals(ours, "?model=m")) == (False, (2, 2, 1))


def test_an_upload_that_made_no_incident_is_forgotten_after_a_week(ours):
    send(ours, "passed")
    send(ours, "failed", "x", trace_id="t2")
    Upload.objects.update(created_at=F("created_at") - timedelta(8))
    purge_without_incidents()
    assert [len(upload["incidents"]) for upload in ours.listed("uploads")] == [1]


def test_an_old_month_is_dropped_whole_but_for_what_an_incident_or_a_text_needs(ours, settings, monkeypatch):
    long_ago = timezone.now() - timedelta(200)
    with monkeypatch.context() as earlier:
        earlier.setattr(timezone, "now", lambda: long_ago)
        partitions.add_coming()
        old = {name: send(ours, outcome, name, trace_id=name)["id"] for name, outcome in OLD_RUNS.items()}
    RunText.objects.filter(run__uid=old["only counted"]).delete()
    new = send(ours, "passed", trace_id="new")["id"]
    connection.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")  # as the commit would

    for months, gone in [(None, set()), (8, set()), (3, {old["only counted"]}), (3, {old["only counted"]})]:
        settings.RUN_MONTHS = months
        partitions.drop_old()
        assert {run["id"] for run in ours.listed("runs")} == {new, *old.values()} - gone
    with connection.cursor() as cursor:
        cursor.execute("SELECT tableoid::regclass::text FROM runs_run WHERE uid = %s", [old["filed"]])
        assert cursor.fetchall() == [(f"runs_run_{long_ago:%Y_%m}_kept",)]
    assert totals(ours) == (3, 1, 0)
    assert judge(ours, "passed", "filed")["id"] == old["filed"]
