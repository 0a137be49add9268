import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.core import limits
from apps.core.errors import Invalid, Refusal, TooLarge
from apps.ingest.formats.detect import read_body
from tests.support import exports
from tests.support.exports import APOLOGY, ARGUMENTS, ERROR, PROMPT, REQUEST, SAME_RUN, TOOL, lines
from tests.support.mutations import mutated
from tests.support.runs import as_bytes, fake_key, report, run, trajectory, zipped

STEPS = [
    ("system", "agent.step", PROMPT),
    ("user", "agent.step", REQUEST),
    ("assistant", "tool.call", {"tool": TOOL, "arguments": ARGUMENTS}),
    (TOOL, "tool.result", ERROR),
    ("assistant", "agent.step", APOLOGY),
]


def bundle(content):
    [only] = read_body(as_bytes(content)).runs
    return only.bundle


def steps(content):
    return [(e.agent_name, e.event_type, e.error or e.input or e.output) for e in bundle(content).trajectory.events]


@pytest.mark.parametrize("name", SAME_RUN)
def test_every_format_gives_the_same_steps(name):
    assert steps(SAME_RUN[name]) == STEPS
    read = bundle(SAME_RUN[name]).trajectory
    assert (read.goal, read.events[3].error, read.events[3].parent_event_id) == (
        REQUEST,
        ERROR,
        read.events[2].event_id,
    )


@pytest.mark.parametrize("name", [name for name, content in SAME_RUN.items() if isinstance(content, list)])
def test_a_list_may_come_as_json_lines_from_windows(name):
    assert steps(b"\xef\xbb\xbf" + lines(SAME_RUN[name]).replace(b"\n", b"\r\n\r\n")) == STEPS


def test_results_find_their_calls_in_any_order():
    calls = [{"id": name, "function": {"name": name, "arguments": "{not json"}} for name in ("pay", "mail")]
    results = [{"role": "tool", "tool_call_id": name, "content": f"{name} done"} for name in ("mail", "pay")]
    events = bundle([{"role": "assistant", "name": "Clerk", "content": "Both.", "tool_calls": calls}, *results])
    assert [(e.agent_name, e.output, e.parent_event_id) for e in events.trajectory.events] == [
        ("Clerk", "Both.", None),
        ("Clerk", None, None),
        ("mail", "mail done", "evt_1"),
        ("pay", "pay done", "evt_0"),
    ]
    assert events.trajectory.events[0].input == {"tool": "pay", "arguments": "{not json"}


def test_labels_become_a_diagnosis_and_hand_offs_are_kept():
    read = bundle(exports.who_and_when())
    assert [(e.agent_name, e.event_type, e.input) for e in read.trajectory.events[1:]] == [
        ("Lead", "agent.step", None),
        ("Lead", "handoff", {"to": "Clerk"}),
        ("Clerk", "agent.step", None),
    ]
    [diagnosis] = read.diagnoses
    assert (diagnosis.agent, diagnosis.position, diagnosis.explanation) == ("Clerk", 3, "It refunded another order.")
    assert "mistake" not in read.trajectory.model_dump_json()


def test_a_subagent_of_claude_code_is_handed_the_work():
    aside = {"type": "assistant", "isSidechain": True, "message": {"role": "assistant", "content": "Looking."}}
    assert steps(lines([*exports.claude_code(), aside]))[5:] == [
        ("assistant", "handoff", {"to": "subagent"}),
        ("subagent", "agent.step", "Looking."),
    ]


def test_a_line_with_a_message_is_a_turn_whatever_its_type_is_called():
    records = exports.claude_code()
    records[2]["type"], records[3]["message"]["role"] = "User.", " assistant "
    assert steps(lines(records)) == STEPS


def test_what_an_agent_really_says_twice_stays_twice():
    history = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": "Waiting."}] * 3
    calls = [
        {
            "openinference.span.kind": "LLM",
            "input.value": json.dumps(history[:n]),
            "output.value": json.dumps(history[n]),
        }
        for n in (1, 3, 5)
    ]
    assert [said for _, _, said in steps(exports.otlp(exports.otlp_spans(calls, failed=False)))] == [
        "Go on.",
        "Waiting.",
    ] * 3


def test_spans_may_be_shuffled_repeated_orphaned_and_spread_over_lines():
    first, tool, last, _root = exports.otlp_spans(exports.gen_ai())
    assert steps(lines(exports.otlp(spans) for spans in ([last], [tool, first], [last]))) == STEPS


def test_each_trace_of_a_file_is_a_run():
    spans = [span for trace in "12" for span in exports.otlp_spans(exports.gen_ai(), trace * 32)]
    assert [r.bundle.trajectory.trace_id for r in read_body(as_bytes(exports.otlp(spans))).runs] == ["1" * 32, "2" * 32]


def test_passed_runs_are_skipped_and_counted(ours):
    upload = ours.ingest(
        [exports.tau_bench(1.0), exports.tau_bench(0.0), exports.who_and_when() | {"is_correct": True}]
    )
    assert (upload["status"], upload["runs"], upload["skipped_runs"]) == ("ready", 1, 2)
    only_passed = ours.ingest([exports.tau_bench(1.0)])
    assert (only_passed["status"], only_passed["incidents"], only_passed["skipped_runs"]) == ("ready", [], 1)


def test_a_bad_record_is_reported_by_its_place_and_the_rest_load(ours):
    body = lines([trajectory("a"), {"events": 1}]) + b'{"events": [{"out\n' + lines([trajectory("b")])
    upload = ours.ingest(body)
    assert (len(upload["incidents"]), upload["refused_records"]) == (2, 2)
    assert "line 3" in upload["warnings"][0]
    assert "line 2: trajectory.events must be a list" in upload["warnings"][1]
    assert ours.listed("uploads") == [upload]


def test_the_name_of_a_bad_file_is_redacted_before_it_is_stored(ours):
    upload = ours.ingest(zipped({"good.json": trajectory(), f"{fake_key()}.json": b"{"}))
    assert "is not valid JSON" in upload["warnings"][0]
    assert fake_key() not in upload["warnings"][0]


def test_many_bad_records_are_summed_up_and_too_many_refuse_the_file(monkeypatch):
    body = lines([trajectory(), *[{"events": 1}] * 25])
    assert read_body(body).left_out[20:] == ["Left out: 5 more bad records."]
    monkeypatch.setattr(limits, "MAX_BAD_RECORDS", 24)
    with pytest.raises(TooLarge, match="limit of 24"):
        read_body(body)


def test_a_trace_of_something_other_than_an_agent_is_refused():
    with pytest.raises(Invalid, match="no span of an agent's work"):
        read_body(as_bytes(exports.otlp(exports.otlp_spans([{"http.method": "GET"}], failed=False))))


def test_converting_stores_nothing_and_its_bundles_take_another_report(ours):
    [converted] = ours.post("convert", run(report=report("First.", suggestions=["Mend one."])))["bundles"]
    assert (ours.listed("uploads"), ours.listed("incidents")) == ([], [])
    exported = ours.bundle(ours.upload(converted | {"report": report("Second.", suggestions=["Mend two."])}))
    explained = {diagnosis["id"]: diagnosis["explanation"] for diagnosis in exported["diagnoses"]}
    assert {f["summary"]: explained[f["diagnosis"]] for f in exported["fixes"]} == {
        "Mend one.": "First.",
        "Mend two.": "Second.",
    }


@pytest.mark.parametrize("name", [*SAME_RUN, "Who&When"])
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=False))
def test_mutated_input_gives_runs_that_can_be_sealed_or_a_refusal(name, rng):
    content = mutated(SAME_RUN.get(name) or exports.who_and_when(), rng)
    try:
        reading = read_body(as_bytes(content))
        outcome = [r.model_dump_json() for r in reading.runs] or reading.skipped
    except Refusal as refusal:
        outcome = refusal.detail.endswith(".")
    assert outcome
