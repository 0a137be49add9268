"""A request in protobuf gives the spans that the same request gives as JSON."""

import json

from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from apps.core import json_text
from apps.ingest import span_batches
from apps.ingest.formats.readers import otlp
from apps.ingest.formats.reading import Reading

texts = st.sampled_from(["", " ", "a", " b ", "x\0y", "é🙂", "llm", "exception", "exception.message", "error.type"])
keys = texts | st.sampled_from(["service.version", "otel.status_code"])
plain = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"string_value": texts | st.just("ERROR")}),
    st.fixed_dictionaries({"bool_value": st.booleans()}),
    st.fixed_dictionaries({"int_value": st.integers(-(2**63), 2**63 - 1)}),
    st.fixed_dictionaries({"double_value": st.floats()}),
    st.fixed_dictionaries({"bytes_value": st.binary(max_size=4)}),
)


def pairs(values):
    return st.lists(st.fixed_dictionaries({"key": keys, "value": values}), max_size=3)


values = st.recursive(
    plain,
    lambda inner: (
        st.fixed_dictionaries({"array_value": st.fixed_dictionaries({"values": st.lists(inner, max_size=2)})})
        | st.fixed_dictionaries({"kvlist_value": st.fixed_dictionaries({"values": pairs(inner)})})
    ),
    max_leaves=3,
)
ids = st.sampled_from([b"\1" * 8, b"\2" * 8, b"\xab" * 16, b"\3" * 16, bytes(8), b"", b"odd"])
times = st.sampled_from([0, 1, 1_700_000_000_123_456_789, 2**64 - 1])
spans = st.fixed_dictionaries(
    {
        **dict.fromkeys(["trace_id", "span_id", "parent_span_id"], ids),
        **dict.fromkeys(["start_time_unix_nano", "end_time_unix_nano"], times),
        "name": texts,
        "kind": st.integers(0, 5),
        "flags": st.sampled_from([0, 0x100, 0x300]),
        "attributes": pairs(values),
        "events": st.lists(st.fixed_dictionaries({"name": texts, "attributes": pairs(plain)}), max_size=2),
        "status": st.fixed_dictionaries({"code": st.integers(0, 2), "message": texts}),
    }
)
groups = st.fixed_dictionaries({"scope": st.fixed_dictionaries({"name": texts}), "spans": st.lists(spans, max_size=3)})
resources = st.fixed_dictionaries(
    {"resource": st.fixed_dictionaries({"attributes": pairs(plain)}), "scope_spans": st.lists(groups, max_size=2)}
)


def told(batches, reading):
    read = [(batch.trace_id, batch.count, batch.has_root, span_batches.spans_in(batch.payload)) for batch in batches]
    return read, [refusal.detail for refusal in reading.refusals]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(resources, min_size=1, max_size=2))
def test_both_ways_give_the_same_spans_and_refusals(given):
    request, direct, by_json = ExportTraceServiceRequest(resource_spans=given), Reading(), Reading()
    document = json_text.parse(json.dumps(json_format.MessageToDict(request)).encode(), "It")
    assert told(span_batches.of_protobuf(request, "It", direct), direct) == told(
        span_batches.of_spans(otlp.spans_of(document, "It", by_json)), by_json
    )
