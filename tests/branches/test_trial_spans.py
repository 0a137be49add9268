"""An instrumented agent sends its spans under `ehub verify` too. These are the real SDK's, as it encodes them."""

import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

from apps.core import limits
from apps.detection.models import Detector
from apps.ingest import trials
from apps.runs.models import Run, RunText, Tally, WaitingOutcome
from tests.support import exports
from tests.support.api import after

TRIAL = "service.version=1.0,errorhub.trial=treatment"
REAL = "service.version=1.0"


class OneTraceId(RandomIdGenerator):
    def generate_trace_id(self):
        return int(exports.TRACE, 16)


@pytest.fixture
def spans(monkeypatch):
    def of_a_failed_run(resource, called_by=None):
        monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", resource)
        provider, exporter = TracerProvider(id_generator=OneTraceId()), InMemorySpanExporter()
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        tracer = provider.get_tracer("clerks")
        parent = called_by and trace.set_span_in_context(trace.NonRecordingSpan(called_by.context))
        with tracer.start_as_current_span("agent", parent, trace.SpanKind.SERVER, {"errorhub.failed": True}):
            for attributes in exports.gen_ai():
                tracer.start_span("step", attributes=attributes).end()
        return exporter.get_finished_spans()

    return of_a_failed_run


def send(api, message, signal="traces"):
    reply = api.send("POST", f"/otlp/v1/{signal}", message.SerializeToString(), "application/x-protobuf")
    assert (reply.status_code, reply.content) == (200, b"")
    after(limits.ROOTLESS_TRACE_IDLE_SECONDS + 1)


def counted(api):
    return api.get("rates")["total"]["runs"], len(api.listed("incidents")), len(api.listed("problems"))


def test_a_trial_leaves_nothing_to_count_or_learn_from(ours, spans):
    ours.post("outcomes", {"trace_id": exports.TRACE, "outcome": "failed"})
    send(ours, encode_spans(spans(TRIAL)))
    assert counted(ours) == (0, 0, 0)
    assert not any(model.objects.exists() for model in (Run, RunText, Tally, Detector, WaitingOutcome))


@pytest.mark.parametrize("resource", [REAL, "errorhub.trial=false", "errorhub.trial=0", "errorhub.trial="])
def test_the_same_spans_count_without_the_mark(ours, spans, resource):
    send(ours, encode_spans(spans(resource)))
    assert counted(ours) == (1, 1, 1)


@pytest.mark.parametrize("service_first", [False, True])
def test_a_service_that_the_trial_called_does_not_count_either(ours, spans, service_first):
    own = spans(TRIAL)
    batches = [own, spans(REAL, called_by=own[-1])]
    for batch in reversed(batches) if service_first else batches:
        send(ours, encode_spans(batch))
    assert counted(ours) == (0, 0, 0)


def test_a_trial_that_repeats_a_real_trace_id_leaves_that_run_alone(ours, spans):
    send(ours, encode_spans(spans(REAL)))
    before = ours.listed("runs")
    send(ours, encode_spans(spans(TRIAL)))
    assert (counted(ours), ours.listed("runs")) == ((1, 1, 1), before)


@pytest.mark.parametrize(("resource", "runs"), [(TRIAL, 0), (REAL, 1)])
def test_log_records_alone_are_known_by_their_resource(ours, spans, resource, runs):
    context = trace.set_span_in_context(trace.NonRecordingSpan(spans(resource)[0].context))
    provider, exporter = LoggerProvider(), InMemoryLogRecordExporter()
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    provider.get_logger("clerks").emit(event_name="gen_ai.user.message", body={"content": "Hello."}, context=context)
    send(ours, encode_logs(exporter.get_finished_logs()), "logs")
    assert counted(ours)[0] == runs


def test_a_trial_in_a_file_is_left_out_of_an_upload_and_still_converts(ours, spans):
    file = "".join(f"{span.to_json(indent=None)}\n" for span in spans(TRIAL)).encode()
    [bundle] = ours.post("convert", file)["bundles"]
    for sent in (file, bundle):
        assert (ours.ingest(sent)["warnings"], counted(ours)) == ([trials.LEFT_OUT], (0, 0, 0))
