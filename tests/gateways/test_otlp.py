import base64
import gzip
from datetime import timedelta

import pytest
from django.db.models import F
from google.protobuf import json_format
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from apps.core import limits
from apps.ingest.models import OpenTrace, SpanBatch
from apps.jobs.models import Job
from apps.usecases.traces import purge_closed
from tests.support.api import Api, after
from tests.support.exports import ERROR, REQUEST, TRACE, gen_ai, otlp, otlp_spans

ROUTE, PROTOBUF = "/otlp/v1/traces", "application/x-protobuf"


def protobuf(spans):
    ids = ("traceId", "spanId", "parentSpanId")
    spans = [span | {key: base64.b64encode(bytes.fromhex(span[key])).decode() for key in ids} for span in spans]
    return json_format.ParseDict(otlp(spans), ExportTraceServiceRequest()).SerializeToString()


def marked(value, failed):
    *spans, root = otlp_spans(gen_ai(), failed=failed)
    return [*spans, root | {"attributes": [{"key": "errorhub.failed", "value": {"boolValue": value}}]}]


def test_spans_in_both_encodings_and_any_order_become_one_incident_once_idle(ours):
    first, tool, last, root = otlp_spans(gen_ai())
    assert ours.post(ROUTE, otlp([root, first])) == {}
    after(limits.TRACE_IDLE_SECONDS - 5)
    reply = ours.send(
        "POST", ROUTE, gzip.compress(protobuf([last, tool, first])), PROTOBUF, HTTP_CONTENT_ENCODING="gzip"
    )
    assert (reply.status_code, reply["Content-Type"], reply.content) == (200, PROTOBUF, b"")
    after(limits.TRACE_IDLE_SECONDS - 5)
    assert ours.listed("incidents") == []
    after(6)
    [incident] = ours.listed("incidents")
    assert (incident["trace_id"], incident["title"], incident["step_count"]) == (TRACE, REQUEST, 5)
    OpenTrace.objects.update(closed_at=F("closed_at") - timedelta(minutes=limits.LATE_SPAN_MINUTES))
    purge_closed()
    assert (OpenTrace.objects.count(), SpanBatch.objects.count(), Job.objects.count()) == (0, 0, 0)


def test_waiting_spans_are_sealed(ours):
    ours.post(ROUTE, otlp(otlp_spans(gen_ai())))
    stored = repr([*OpenTrace.objects.values(), *(bytes(batch.sealed) for batch in SpanBatch.objects.all())])
    assert SpanBatch.objects.count() == 1
    assert not any(text in stored for text in (TRACE, REQUEST, ERROR))


def test_a_trace_without_its_root_waits_longer_and_is_kept(ours):
    ours.post(ROUTE, otlp(otlp_spans(gen_ai())[:-1]))
    after(limits.TRACE_IDLE_SECONDS + 1)
    assert ours.listed("incidents") == []
    after(limits.ROOTLESS_TRACE_IDLE_SECONDS)
    assert len(ours.listed("incidents")) == 1


@pytest.mark.parametrize(
    ("spans", "outcome"),
    [(otlp_spans(gen_ai()[:1]), "unknown"), (marked(True, failed=False), "failed"), (marked(False, True), "passed")],
    ids=["no error", "marked as failed", "marked as passed after an error"],
)
def test_every_trace_is_a_run_and_only_a_failed_one_an_upload(ours, spans, outcome):
    ours.post(ROUTE, otlp(spans))
    after(limits.TRACE_IDLE_SECONDS + 1)
    assert [run["outcome"] for run in ours.listed("runs")] == [outcome]
    assert len(ours.listed("incidents")) == len(ours.listed("uploads")) == (outcome == "failed")


@pytest.mark.parametrize("mark", [{"kind": 2}, {"kind": "SPAN_KIND_SERVER"}, {"flags": 0x301}], ids=str)
def test_a_span_where_a_request_came_in_counts_as_the_root(ours, mark):
    *spans, root = otlp_spans(gen_ai())
    ours.send("POST", ROUTE, protobuf([*spans, root | {"parentSpanId": "ab" * 8} | mark]), PROTOBUF)
    after(limits.TRACE_IDLE_SECONDS + 1)
    assert len(ours.listed("incidents")) == 1


def test_the_span_of_a_server_that_the_agent_called_does_not_end_the_trace(ours):
    first, tool, last, root = otlp_spans(gen_ai())
    served = root | {"spanId": "cd" * 8, "parentSpanId": tool["spanId"], "kind": 2, "flags": 0x301}
    ours.post(ROUTE, otlp([served]))
    ours.post(ROUTE, otlp([first, tool]))
    after(limits.TRACE_IDLE_SECONDS + 1)
    assert ours.listed("incidents") == []
    ours.post(ROUTE, otlp([last, root]))
    after(limits.TRACE_IDLE_SECONDS + 1)
    assert [incident["step_count"] for incident in ours.listed("incidents")] == [5]


def test_two_teams_with_one_trace_id_stay_apart(ours, theirs):
    ours.post(ROUTE, otlp(otlp_spans(gen_ai())))
    theirs.post(ROUTE, otlp(otlp_spans(gen_ai())[-1:]))
    after(limits.TRACE_IDLE_SECONDS + 1)
    assert (len(ours.listed("incidents")), theirs.listed("incidents")) == (1, [])


def test_one_bad_span_does_not_lose_the_batch(ours):
    spans = otlp_spans(gen_ai())
    reply = ours.send("POST", ROUTE, protobuf([spans[0] | {"traceId": ""}, *spans]), PROTOBUF)
    partly = ExportTraceServiceResponse.FromString(reply.content).partial_success
    assert (partly.rejected_spans, "span 1 is not a span" in partly.error_message) == (1, True)
    after(limits.TRACE_IDLE_SECONDS + 1)
    assert ours.listed("incidents")[0]["step_count"] == 5


def test_a_full_trace_turns_further_spans_away(ours, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SPANS", 5)
    assert ours.post(ROUTE, otlp(otlp_spans(gen_ai()))) == {}
    assert ours.post(ROUTE, otlp(otlp_spans(gen_ai())))["partialSuccess"]["rejectedSpans"] == "4"


def test_a_failed_trace_that_cannot_become_a_run_shows_in_the_uploads(ours, monkeypatch):
    ours.post(ROUTE, otlp(otlp_spans(gen_ai())))
    monkeypatch.setattr(limits, "MAX_STEPS", 2)
    after(limits.TRACE_IDLE_SECONDS + 1)
    [upload] = ours.listed("uploads")
    assert (upload["refused_records"], "limit of 2" in upload["warnings"][0]) == (1, True)


def test_errors_come_in_the_encoding_of_the_request(ours):
    damaged = ours.send("POST", ROUTE, b"\x0a\xff\xff", PROTOBUF)
    assert (damaged.status_code, "protobuf" in Status.FromString(damaged.content).message) == (400, True)
    other = ours.send("POST", ROUTE, {"messages": []})
    assert (other.status_code, "no resourceSpans" in other.json()["message"]) == (400, True)
    assert ours.send("POST", ROUTE, b"", CONTENT_TYPE=PROTOBUF).status_code == 200
    assert ours.send("POST", "/otlp/v1/metrics", {}).status_code == 404


def test_it_needs_a_token_that_writes(db, client):
    assert client.post(ROUTE, {}, "application/json").status_code == 401
    assert Api("acme/runs", read_only=True).send("POST", ROUTE, otlp(otlp_spans(gen_ai()))).status_code == 403
    assert not OpenTrace.objects.exists()


@pytest.mark.parametrize(
    ("route", "field"), [(ROUTE, b"\x12\x00"), ("/otlp/v1/logs", b"\x12\x00"), (ROUTE, b"\x1a\x00")]
)
def test_protobuf_with_too_many_fields_is_refused(ours, monkeypatch, route, field):
    monkeypatch.setattr(limits, "MAX_JSON_OBJECTS", 20)

    def status(count):
        scope = b"\x12" + bytes([2 * count]) + field * count
        return ours.send("POST", route, b"\x0a" + bytes([len(scope)]) + scope, PROTOBUF).status_code

    assert status(39) == 413
    assert route != ROUTE or status(38) == 200


def test_long_texts_are_one_field_each_and_a_cut_request_is_still_unreadable(ours, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_OBJECTS", 200)
    body = protobuf(otlp_spans(gen_ai()))
    assert len(body) > 4 * limits.MAX_JSON_OBJECTS
    statuses = [ours.send("POST", ROUTE, sent, PROTOBUF).status_code for sent in (body, body[:-9], b"\x0b" + body)]
    assert statuses == [200, 400, 400]


def test_a_padded_key_of_a_resource_counts_in_protobuf_as_in_json(ours):
    request = ExportTraceServiceRequest.FromString(protobuf(otlp_spans(gen_ai())))
    request.resource_spans[0].resource.attributes.add(key=" service.version", value={"string_value": "7"})
    ours.send("POST", ROUTE, request.SerializeToString(), PROTOBUF)
    after(limits.TRACE_IDLE_SECONDS + 1)
    assert [row["value"] for row in ours.get("rates?by=release")["results"]] == ["7"]
