from datetime import timedelta

import pytest
from django.db.models import F

from apps.core import limits
from apps.incidents.models import Occurrence
from apps.ingest.models import OpenTrace
from apps.runs.models import Run
from apps.teams.models import Project
from apps.usecases import arrivals, incidents
from apps.usecases.traces import purge_closed
from tests.runs.traffic import assert_tallies_match_the_runs, judge, totals
from tests.support.api import Api, after, run_all_jobs
from tests.support.exports import APOLOGY, ERROR, TRACE, any_value, gen_ai, otlp, otlp_logs, otlp_spans
from tests.support.races import Race

FIRST, TOOL, LAST, ROOT = otlp_spans(gen_ai())


def attributes(values):
    return [{"key": key, "value": any_value(value)} for key, value in values.items()]


def export(api, *spans, resource=None):
    body = otlp(list(spans))
    body["resourceSpans"][0]["resource"] = {"attributes": attributes(resource or {})}
    api.post("/otlp/v1/traces", body)
    after(limits.TRACE_IDLE_SECONDS + 1)
    return api.listed("runs")


def said(api, run):
    steps = api.get(f"runs/{run['id']}/bundle")["trajectory"]["events"]
    return [step.get("error") or step.get("output") for step in steps][3:]


def forget_the_spans():
    OpenTrace.objects.update(closed_at=F("closed_at") - timedelta(minutes=limits.LATE_SPAN_MINUTES))
    purge_closed()


def test_tags_come_from_the_resource_and_the_spans(ours):
    resource = {"service.version": "1.4.0", "deployment.environment.name": "prod", "host.name": "box-1"}
    root = ROOT | {"attributes": attributes({"user.id": "u-1", "errorhub.tag.tier": "gold"})}
    first = FIRST | {"attributes": FIRST["attributes"] + attributes({"gen_ai.request.model": "gpt-4o"})}
    [run] = export(ours, first, root, resource=resource)
    assert run["tags"] | {"user": None} == {
        "model": "gpt-4o",
        "release": "1.4.0",
        "environment": "prod",
        "framework": "clerks",
        "tier": "gold",
        "user": None,
    }
    assert (ours.listed("runs?user=u-1"), "u-1" in str(ours.get(f"runs/{run['id']}/bundle"))) == ([run], False)


@pytest.mark.parametrize("is_much_later", [False, True])
def test_late_spans_join_their_run(ours, is_much_later):
    [before] = export(ours, FIRST, ROOT)
    if is_much_later:
        forget_the_spans()
    export(ours, TOOL, LAST)
    [run] = export(ours, TOOL, LAST)
    assert (run["id"], run["step_count"], said(ours, run)) == (before["id"], 5, [ERROR, APOLOGY])
    assert (before["outcome"], totals(ours), len(ours.listed("incidents"))) == ("unknown", (0, 1, 0), 1)


@pytest.mark.parametrize("is_much_later", [False, True])
def test_an_incident_grows_with_its_run_and_keeps_what_was_written_and_hidden(ours, is_much_later):
    [before] = export(ours, FIRST, TOOL, ROOT)
    ours.post(f"incidents/{before['incident']}/diagnoses", {"explanation": "A wrong id.", "position": 2})
    ours.post(f"runs/{before['id']}/hide", {"text": "such order"})
    if is_much_later:
        forget_the_spans()
    [run] = export(ours, LAST)
    incident = ours.get(f"incidents/{run['incident']}")
    assert (incident["id"], incident["step_count"], incident["diagnosis"]["position"]) == (before["incident"], 5, 2)
    assert ("such order" in str(said(ours, run)), run["problem"]) == (False, before["problem"])


def test_an_outcome_holds_when_the_run_is_read_again(ours):
    export(ours, FIRST, ROOT)
    judge(ours, "passed", TRACE)
    assert [run["outcome"] for run in export(ours, TOOL, LAST)] == ["passed"]


@pytest.mark.parametrize("when", ["before", "soon after", "long after"])
def test_a_thumbs_down_in_a_span_files_its_run_and_makes_no_empty_one(ours, when):
    thumbs_down = ROOT | {"spanId": "ab" * 8, "attributes": attributes({"errorhub.failed": "true"})}
    first, second = ([thumbs_down], [FIRST, ROOT])[:: 1 if when == "before" else -1]
    export(ours, *first)
    if when != "soon after":
        forget_the_spans()
    [run] = export(ours, *second)
    assert [(each["id"], each["step_count"]) for each in ours.listed("incidents")] == [(run["incident"], 3)]


def test_an_evaluation_in_a_late_log_record_is_an_outcome(ours):
    export(ours, FIRST, ROOT)
    forget_the_spans()
    result = {"name": "truth", "score.label": "fail", "explanation": "Order 7 does not exist."}
    record = {"traceId": TRACE, "spanId": FIRST["spanId"], "eventName": "gen_ai.evaluation.result"}
    record["attributes"] = attributes({f"gen_ai.evaluation.{key}": value for key, value in result.items()})
    ours.post("/otlp/v1/logs", otlp_logs([record]))
    after(limits.TRACE_IDLE_SECONDS + 1)
    [run] = ours.listed("runs")
    assert (bool(run["incident"]), run["outcomes"][0]["reason"]) == (True, "truth: Order 7 does not exist.")


def test_a_trace_without_content_counts_and_a_web_request_does_not(ours):
    assert export(ours, ROOT | {"attributes": attributes({"http.route": "/"}), "status": {"code": 2}}) == []
    [run] = export(ours, *otlp_spans([{"gen_ai.operation.name": "chat"}], trace="cd" * 16))
    assert run["outcome"] == "unknown"


def test_a_deleted_run_does_not_come_back_from_its_sealed_spans(ours):
    [run] = export(ours, FIRST, ROOT)
    ours.call("DELETE", f"runs/{run['id']}")
    assert (OpenTrace.objects.count(), totals(ours)) == (0, (0, 0, 0))


def test_a_trace_that_cannot_be_stored_at_once_waits_as_an_upload(ours, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(arrivals, "_redact", None)
        assert export(ours, FIRST, ROOT) == []
    run_all_jobs()
    assert [run["outcome"] for run in ours.listed("runs")] == ["unknown"]


def test_spans_that_come_much_later_leave_the_runs_tags_and_measures(ours):
    used = attributes({"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 900})
    first, root = FIRST | {"attributes": FIRST["attributes"] + used}, ROOT | {"attributes": attributes({"user.id": 7})}
    [before] = export(ours, first, root, resource={"service.version": "1.4.0"})
    for _ in range(2):
        forget_the_spans()
        [run] = export(ours, TOOL, LAST, resource={"service.version": "1.4.0"})
        assert (run["tags"], run["input_tokens"], run["step_count"]) == (before["tags"], 900, 5)


def test_the_steps_of_a_withdrawn_incident_that_was_deleted_do_not_come_back(ours):
    [run] = export(ours, FIRST, TOOL, ROOT)
    judge(ours, "passed", TRACE)
    ours.call("DELETE", f"incidents/{run['incident']}")
    assert [(run["outcome"], run["has_steps"]) for run in export(ours, LAST)] == [("passed", False)]


def test_a_late_span_does_not_share_again_what_was_unshared(ours):
    Project.objects.update(default_visibility="hub")
    [before] = export(ours, FIRST, TOOL, ROOT)
    export(ours, *(span | {"traceId": "cd" * 16} for span in (FIRST, TOOL, ROOT)))
    ours.call("PATCH", f"incidents/{before['incident']}", {"visibility": "team"})
    export(ours, LAST)
    assert [incident["visibility"] for incident in ours.listed("incidents")] == ["team", "team"]


def test_a_late_span_counts_right_when_the_incident_is_deleted_meanwhile(transactional_db):
    ours = Api("acme/runs")
    [run] = export(ours, FIRST, TOOL, ROOT)
    ours.post("/otlp/v1/traces", otlp([LAST]))
    with Race(pause_after=(incidents, "erase_incidents")) as race:
        race.start(lambda: ours.twin().call("DELETE", f"incidents/{run['incident']}"))
        race.then(lambda: after(limits.TRACE_IDLE_SECONDS + 1))
    assert_tallies_match_the_runs()
    assert Run.objects.exclude(occurrence_id=None).count() == Occurrence.objects.count()


def test_a_run_that_is_deleted_while_a_late_span_waits_does_not_come_back(ours):
    [run] = export(ours, FIRST, ROOT)
    ours.post("/otlp/v1/traces", otlp([LAST]))
    ours.call("DELETE", f"runs/{run['id']}")
    after(limits.ROOTLESS_TRACE_IDLE_SECONDS + 1)
    assert ours.listed("runs") == []
