"""Ordinary files in which a reader could drop, merge or misplace something without a word."""

import json

import pytest

from apps.ingest.formats.detect import read_body
from tests.ingest.test_readers import STEPS, bundle, steps
from tests.support import exports
from tests.support.exports import APOLOGY, ERROR, REQUEST, lines
from tests.support.runs import as_bytes

ASKED = {"role": "user", "content": REQUEST}


def said(content):
    return [text for _, _, text in steps(content)]


def span(number, start, end, attributes, parent=9, error=None):
    return {
        "trace_id": "t",
        "span_id": f"s{number}",
        "parent_id": parent and f"s{parent}",
        "name": f"span {number}",
        "start_time": 1_750_000_000 + start,
        "end_time": 1_750_000_000 + end,
        "attributes": attributes,
        "status": {"code": "ERROR", "message": error} if error else {},
    }


def tool(arguments, result=None, call_id=None):
    names = {"tool.name": "look_up", "tool_call.id": call_id}
    return names | {"input.value": json.dumps(arguments), "output.value": result}


def model(history, reply):
    return {"openinference.span.kind": "LLM", "input.value": json.dumps(history), "output.value": json.dumps(reply)}


def calls(*arguments, call_id=None):
    asked = [{"id": call_id, "function": {"name": "look_up", "arguments": json.dumps(each)}} for each in arguments]
    return {"role": "assistant", "tool_calls": asked}


def answers(content):
    """Each result, with the arguments of the call that it answers."""
    events = bundle(content).trajectory.events
    asked = {event.event_id: event.input["arguments"] for event in events if event.event_type == "tool.call"}
    return [(asked[e.parent_event_id], e.error or e.output) for e in events if e.event_type == "tool.result"]


def test_tools_that_run_side_by_side_each_keep_their_call_and_result():
    spans = [span(1, 1, 5, tool({"id": 1}, "one")), span(2, 2, 4, tool({"id": 2}, "two"))]
    assert answers(spans) == [({"id": 2}, "two"), ({"id": 1}, "one")]


def test_the_same_call_twice_at_once_keeps_both_results():
    spans = [span(1, 0, 1, model([ASKED], calls({}, {}))), span(2, 2, 5, tool({}, "a")), span(3, 3, 6, tool({}, "b"))]
    assert answers(spans) == [({}, "a"), ({}, "b")]
    assert len(steps(spans)) == 5


def test_a_tool_that_is_retried_under_one_call_id_keeps_every_attempt():
    attempts = [span(2, 2, 3, tool({}, call_id="c"), error="Timeout"), span(3, 4, 5, tool({}, "found", "c"))]
    assert answers([span(1, 0, 1, model([ASKED], calls({}, call_id="c"))), *attempts]) == [
        ({}, "Timeout"),
        ({}, "found"),
    ]


@pytest.mark.parametrize("second", [{"id": 2}, {"id": 1}])
def test_a_provider_that_gives_every_call_the_same_id_does_not_mix_up_the_results(second):
    history = [ASKED]
    for arguments, result in [({"id": 1}, "one"), (second, "two")]:
        history += [calls(arguments, call_id="call_0"), {"role": "tool", "tool_call_id": "call_0", "content": result}]
    history.append({"role": "assistant", "content": APOLOGY})
    spans = [span(n, n, n + 1, model(history[:n], history[n])) for n in (1, 3, 5)]
    assert answers(spans) == answers(history) == [({"id": 1}, "one"), (second, "two")]


def test_a_span_that_raised_keeps_what_it_was_asked():
    read = bundle([span(1, 0, 1, {"input.value": REQUEST}, parent=None, error=ERROR)]).trajectory
    assert (read.goal, [(event.input, event.error) for event in read.events]) == (REQUEST, [(REQUEST, ERROR)])


def test_a_span_that_is_marked_as_failed_and_gave_no_answer_is_a_run():
    assert said([span(1, 0, 1, {"input.value": REQUEST, "errorhub.failed": True}, parent=None)]) == [REQUEST]


def test_an_answer_that_quotes_a_tool_is_kept():
    found = "Order 7 was paid by card on the first of May"
    answer = f"{found}, so I refunded order 8."
    root = span(9, 0, 9, {"input.value": REQUEST, "output.value": answer}, parent=None)
    assert said([root, span(1, 1, 2, tool({}, found))])[-2:] == [found, answer]


def test_an_agent_that_runs_elsewhere_keeps_its_whole_conversation():
    last_call = exports.gen_ai()[2] | {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "assistant"}
    assert steps([span(1, 0, 1, last_call, parent=None)]) == STEPS


@pytest.mark.parametrize(
    "document",
    [
        {"trajectory": exports.openai()},
        {"trace_id": "t", "span_id": "s", "messages": exports.openai()},
        {"messages": exports.openai()[:4], "response": APOLOGY},
        {"messages": exports.openai(), "output": APOLOGY},
        {"request": {"messages": exports.openai()[:4]}, "response": {"choices": [{"message": exports.openai()[4]}]}},
    ],
    ids=["under trajectory", "with the ids of a span", "a reply as text", "the reply again", "a logged request"],
)
def test_messages_are_found_with_their_reply(document):
    assert steps(document) == STEPS


def test_the_error_that_ended_a_run_is_a_step():
    assert steps({"messages": [ASKED], "error": "RateLimitError: slow down"})[1:] == [
        ("system", "error", "RateLimitError: slow down")
    ]


def test_a_result_keeps_its_error_beside_its_content():
    [result] = bundle([{"role": "tool", "content": "3 of 9 rows", "error": "Timeout"}]).trajectory.events
    assert json.loads(result.error) == {"error": "Timeout", "output": "3 of 9 rows"}


def test_a_message_keeps_what_it_says_under_another_key():
    messages = [ASKED, {"role": "tool", "output": "No such order."}, {"role": "assistant", "thought": "Give up."}]
    assert said(messages) == [REQUEST, "No such order.", '{"thought": "Give up."}']


def test_a_reply_that_is_an_object_keeps_all_its_fields():
    reply = {"text": "Refund it.", "amount": 30}
    assert json.loads(said([{"role": "assistant", "content": reply}])[0]) == reply


@pytest.mark.parametrize("key", ["name", "sender", "agent", "agent_name"])
def test_a_speaker_is_kept(key):
    assert steps([{"role": "assistant", key: "Clerk", "content": "Done."}]) == [("Clerk", "agent.step", "Done.")]


def test_a_call_that_langchain_lists_twice_is_one_step():
    block = {"type": "tool_use", "id": "t1", "name": "refund", "input": {"order": 7}}
    message = {"type": "ai", "content": [block], "tool_calls": [{"id": "t1", "name": "refund", "args": {"order": 7}}]}
    assert steps([message]) == STEPS[2:3]


def test_lines_of_several_conversations_are_several_runs():
    log = [{"conversation_id": name, "role": role, "content": name} for role in ("user", "assistant") for name in "ab"]
    runs = [run.bundle.trajectory for run in read_body(lines(log)).runs]
    assert [(run.trace_id, [event.output for event in run.events]) for run in runs] == [
        ("a", ["a", "a"]),
        ("b", ["b", "b"]),
    ]


def test_what_claude_code_wrote_itself_is_not_the_task():
    def turn(content, **fields):
        return {"type": "user", "message": {"role": "user", "content": content}, **fields}

    opened = "<ide_opened_file>The user opened shop.py.</ide_opened_file>"
    transcript = [
        turn("<command-name>/clear</command-name>\n<command-args></command-args>"),
        turn("<local-command-stdout></local-command-stdout>"),
        turn([{"type": "text", "text": opened}, {"type": "text", "text": REQUEST}]),
        turn("Find the order.", isSidechain=True),
    ]
    assert bundle(lines(transcript)).trajectory.goal == REQUEST
    assert steps(lines(transcript))[2:] == [
        ("user", "agent.step", REQUEST),
        ("system", "agent.step", opened),
        ("assistant", "handoff", {"to": "subagent"}),
        ("assistant", "agent.step", "Find the order."),
    ]


def test_an_id_written_as_a_float_is_kept():
    assert bundle([exports.tau_bench(task=7.0)]).trajectory.trace_id == "task-7-trial-0"


def test_an_atif_observation_without_results_is_kept():
    document = exports.atif()
    document["steps"][2]["observation"] = ERROR
    assert steps(document) == STEPS


def test_converting_can_keep_passed_runs(ours):
    marked = exports.otlp(exports.otlp_spans([exports.gen_ai()[0] | {"errorhub.failed": "false"}]))
    passed = [exports.tau_bench(1.0), exports.who_and_when() | {"is_correct": True}, marked]
    passed = as_bytes([*passed, {"messages": [ASKED], "success": True}])
    assert [len(ours.post(f"convert{query}", passed)["bundles"]) for query in ("", "?keep_passed=true")] == [0, 4]


def test_a_call_that_a_framework_and_its_server_both_record_is_one_step():
    spans = [span(1, 1, 6, tool({}, "found")), span(2, 2, 5, {}, parent=1), span(3, 3, 4, tool({}, "found"), parent=2)]
    assert answers(spans) == [({}, "found")]
