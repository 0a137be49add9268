import grpc
import pytest
from django.db import OperationalError
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from apps.core import limits
from apps.gateways.otlp import grpc as gateway
from apps.gateways.otlp import signals
from apps.ingest.models import SpanBatch
from tests.gateways.test_otlp import protobuf
from tests.support.api import Api
from tests.support.database import end_other_connections
from tests.support.exports import REQUEST, gen_ai, otlp_spans

pytestmark = pytest.mark.django_db(transaction=True)

SPANS = protobuf(otlp_spans(gen_ai()))


@pytest.fixture
def export(monkeypatch):
    monkeypatch.setattr(limits, "MAX_REQUEST_MB", 1)
    server, ours = gateway.server(threads=1), Api("acme/runs")
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with grpc.insecure_channel(f"127.0.0.1:{port}", options=[("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_unary(f"/{signals.TRACES.service}/Export")

        def send(body, token=ours.token):
            metadata = [("authorization", f"Bearer {token}")]
            return call.future(body, 60, metadata, compression=grpc.Compression.Gzip)

        yield send
    server.stop(None).wait()
    end_other_connections()


def test_good_spans_wait_and_a_bad_one_is_a_partial_success(export):
    spans = otlp_spans(gen_ai())
    reply = ExportTraceServiceResponse.FromString(export(protobuf([spans[0] | {"traceId": ""}, *spans])).result())
    assert (reply.partial_success.rejected_spans, SpanBatch.objects.count()) == (1, 1)


def test_each_refusal_has_its_code_and_keeps_nothing(export):
    assert export(SPANS, "wrong").code() is grpc.StatusCode.UNAUTHENTICATED
    assert export(SPANS, Api("acme/runs", read_only=True).token).code() is grpc.StatusCode.PERMISSION_DENIED
    damaged = export(b"\x0a\xff\xff")
    assert (damaged.code(), "protobuf" in damaged.details()) == (grpc.StatusCode.INVALID_ARGUMENT, True)
    assert export(SPANS * 1000).code() is grpc.StatusCode.RESOURCE_EXHAUSTED  # small until it is inflated
    assert not SpanBatch.objects.exists()


def test_a_team_past_its_limit_is_told_when_to_try_again(export, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_PER_MINUTE", 0)
    refused, retry = export(SPANS), RetryInfo()
    assert refused.code() is grpc.StatusCode.UNAVAILABLE
    assert Status.FromString(dict(refused.trailing_metadata())["grpc-status-details-bin"]).details[0].Unpack(retry)
    assert 0 < retry.retry_delay.seconds <= 60


@pytest.mark.parametrize(
    ("fault", "code"), [(OperationalError, grpc.StatusCode.UNAVAILABLE), (ValueError, grpc.StatusCode.INTERNAL)]
)
def test_a_fault_of_the_hub_does_not_quote_the_request(export, monkeypatch, fault, code):
    def fail(*_):
        raise fault(REQUEST)

    monkeypatch.setattr(signals, "receive_spans", fail)
    failed = export(SPANS)
    assert (failed.code(), REQUEST in failed.details()) == (code, False)
