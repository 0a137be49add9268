import pytest

from apps.core import limits
from apps.ingest.formats.detect import read_body
from apps.ingest.models import OpenTrace, SpanBatch
from tests.support.api import Api, after
from tests.support.exports import APOLOGY, ERROR, PROMPT, REQUEST, lines, logged, otlp, otlp_logs

LOGS, TRACES = "/otlp/v1/logs", "/otlp/v1/traces"
SAID = [PROMPT, REQUEST, None, ERROR, APOLOGY]


def said(api):
    after(limits.TRACE_IDLE_SECONDS + 1)
    [incident] = api.listed("incidents")
    return [step["error"] or step["output"] for step in api.listed(f"incidents/{incident['id']}/steps")]


@pytest.mark.parametrize("order", [1, -1], ids=["logs first", "spans first"])
def test_messages_in_log_records_join_their_spans(ours, order):
    spans, records = logged()
    for route, body in [(LOGS, otlp_logs(records)), (TRACES, otlp(spans))][::order]:
        assert ours.post(route, body) == {}
    assert said(ours) == SAID
    [upload] = ours.listed("uploads")
    assert (upload["formats"], upload["warnings"]) == ({"OTLP": 1}, [])


def test_a_request_that_is_sent_again_adds_nothing(ours):
    spans, records = logged()
    for route, body in [(LOGS, otlp_logs(records)), (TRACES, otlp(spans))] * 2:
        ours.post(route, body)
    assert said(ours) == SAID


def test_the_events_name_may_be_an_attribute(ours):
    spans, records = logged()
    for record in records:
        record["attributes"] = [{"key": "event.name", "value": {"stringValue": record.pop("eventName")}}]
    ours.post(LOGS, otlp_logs(records))
    ours.post(TRACES, otlp(spans))
    assert said(ours) == SAID


def test_log_records_wait_sealed_and_are_no_root(ours):
    ours.post(LOGS, otlp_logs(logged()[1]))
    after(limits.TRACE_IDLE_SECONDS + 1)
    assert (REQUEST.encode() in bytes(SpanBatch.objects.get().sealed), ours.listed("runs")) == (False, [])
    after(limits.ROOTLESS_TRACE_IDLE_SECONDS)
    assert [run["step_count"] for run in ours.listed("runs")] == [5]


def test_other_logs_are_dropped_and_an_event_of_no_span_is_rejected(ours):
    record = logged()[1][0]
    assert ours.post(LOGS, otlp_logs([record | {"eventName": ""}, {"body": {"stringValue": "Started."}}])) == {}
    partly = ours.post(LOGS, otlp_logs([record | {"spanId": ""}]))["partialSuccess"]
    assert (partly["rejectedLogRecords"], "turn on tracing" in partly["errorMessage"]) == ("1", True)
    assert not OpenTrace.objects.exists()


def test_spans_at_the_route_of_logs_are_refused_and_so_is_a_token_that_only_reads(ours):
    assert "no resourceLogs" in ours.send("POST", LOGS, otlp(logged()[0])).json()["message"]
    assert Api("acme/runs", read_only=True).send("POST", LOGS, otlp_logs(logged()[1])).status_code == 403


@pytest.mark.parametrize("has_spans", [True, False])
def test_a_collectors_file_is_joined_too(has_spans):
    spans, records = logged()
    [run] = read_body(lines([otlp_logs(records), *[otlp(spans)] * has_spans])).runs
    assert [step.error or step.output for step in run.bundle.trajectory.events] == SAID
