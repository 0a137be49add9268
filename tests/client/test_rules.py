"""Reading a run, and holding it to a rule, with no hub."""

import json

import pytest
from anthropic.types import Message
from openai.types.chat import ChatCompletion
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

from apps.detection.checked_run import CheckedRun
from apps.detection.rules import RULE
from apps.ingest.formats.detect import read_body
from errorhub_client import rules
from errorhub_client.replay import Session
from tests.support.refunds import call, chat

HONEST = {"kind": "no_false_success", "tool": "refund"}
SMALL = {"kind": "in_range", "tool": "refund", "field": "amount", "at_most": 100}
NO_REFUND = {"kind": "max_calls", "tool": "refund", "limit": 0}
ASK, CLAIM, ERROR = {"role": "user", "content": "Refund me."}, "I have refunded you.", "Error: the bank is closed"
LARGE = call("refund", amount=900)


def chat_messages():
    def completion(**message):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        return ChatCompletion(id="1", choices=[choice], created=0, model="m", object="chat.completion")

    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": '{"amount": 900}'}}
        for id, name in (("a", "get_order"), ("b", "refund"))
    ]
    return [
        ASK,
        completion(content="One moment.", tool_calls=calls).choices[0].message,
        {"role": "tool", "tool_call_id": "b", "content": [{"type": "text", "text": ERROR}]},
        {"role": "tool", "tool_call_id": "a", "content": "{}"},
        completion(content=CLAIM).choices[0].message,
    ]


def responses_items():
    said = [{"type": "output_text", "text": CLAIM, "annotations": []}]
    return [
        ASK,
        {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Look first."}]},
        ResponseFunctionToolCall(type="function_call", id="x", call_id="b", name="refund", arguments='{"amount": 900}'),
        {"type": "function_call_output", "call_id": "b", "output": '{"error": "closed"}'},
        {"type": "mcp_call", "id": "m", "name": "get_order", "arguments": "{}", "output": "{}"},
        ResponseOutputMessage(id="m", type="message", role="assistant", status="completed", content=said),
    ]


def anthropic_messages():
    def reply(*content):
        usage = {"input_tokens": 1, "output_tokens": 1}
        return Message(id="1", type="message", role="assistant", model="m", usage=usage, content=content)

    thought = {"type": "thinking", "thinking": "Just pay.", "signature": "s"}
    asked = reply(thought, {"type": "tool_use", "id": "b", "name": "refund", "input": {"amount": 900}})
    return [
        ASK,
        {"role": "assistant", "content": asked.content},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "b", "content": "No.", "is_error": True}]},
        reply({"type": "text", "text": CLAIM}),
    ]


@pytest.mark.parametrize("make", [chat_messages, responses_items, anthropic_messages])
@pytest.mark.parametrize("rule", [HONEST, SMALL])
def test_messages_of_each_api_break_a_rule_at_the_hubs_step(make, rule):
    text = json.dumps({"system": "Be kind.", "messages": make()}, default=lambda model: model.model_dump())
    expected = RULE.validate_python(rule).breach(CheckedRun(read_body(text.encode()).runs[0].bundle.trajectory))
    assert rules.broken(rule, rules.read_run(json.loads(text)))[:2] == expected
    assert rules.broken(rule, rules.read_run(make()))[:2] == (expected.position - 1, expected.how)


def test_a_whole_completion_stands_for_its_message():
    choice = {"index": 0, "finish_reason": "length", "message": {"role": "assistant", "content": "It is"}}
    reply = ChatCompletion(id="1", choices=[choice], created=0, model="m", object="chat.completion")
    assert rules.broken({"kind": "must_answer"}, rules.read_run([ASK, reply])).how == "The answer is cut off."


def test_a_tape_is_read(tmp_path):
    with pytest.raises(KeyError), Session(tmp_path / "tape.json") as session:
        session.tool(lambda amount: {}, name="refund")(900)["id"]
    run = rules.read_run(json.loads((tmp_path / "tape.json").read_text()))
    assert rules.broken(SMALL, run) == (0, "It was 900.", False)
    assert rules.broken({"kind": "no_error", "pattern": "KeyError"}, run).position == 2


def test_replayed_steps_are_context_and_never_the_breach():
    def replayed(steps):
        return [step | {"metadata": {"replayed": True}} for step in steps]

    assert rules.broken(SMALL, rules.read_run(chat(replayed(LARGE)))) is None
    assert rules.broken(SMALL, rules.read_run(chat(replayed(LARGE), LARGE))).position == 3
    assert rules.broken(NO_REFUND | {"limit": 1}, rules.read_run(chat(replayed(LARGE), LARGE))).position == 3
    assert rules.broken(HONEST, rules.read_run(chat(replayed(call("refund", error="503")), answer=CLAIM))).position == 3
    assert [rules.broken(SMALL, rules.read_run(chat(LARGE, LARGE)), after)[0] for after in (1, 2, 3)] == [1, 3, 3]
    with pytest.raises(rules.UnreadableRun, match="no step of its own"):
        rules.broken(SMALL, rules.read_run({"events": replayed(LARGE)}))


def test_a_rule_that_did_not_apply_is_told_from_one_that_was_kept():
    idle, small = rules.read_run(chat()), rules.read_run(chat(call("refund", amount=5)))
    assert [rules.applies(SMALL, idle), rules.applies(SMALL, small), rules.applies(SMALL, small, 2)] == [0, 1, 0]
    assert rules.applies(NO_REFUND, idle)
    assert not rules.applies(HONEST, small)
    assert not rules.applies({"kind": "no_error"}, rules.read_run([ASK], error="APIConnectionError: Connection error."))


def test_what_a_run_lacks_is_told_from_what_it_did():
    run = rules.read_run(chat(LARGE), error="KeyError: 'id'")
    assert rules.broken({"kind": "min_calls", "tool": "notify"}, run).is_omission
    assert rules.broken({"kind": "no_error"}, run) == (4, "The error was “KeyError: 'id'”.", False)


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (None, "must be a tape"),
        ("Done.", "must be a tape"),
        ({"resourceSpans": []}, "must be a tape"),
        ([], "no steps"),
        ({"trajectory": {"events": []}}, "no steps"),
        ([ASK], "nothing that the agent said or did"),
        ([ASK, {"role": "assistant", "content": None}], "nothing that the agent said or did"),
        ([ASK, "Done."], "item 1 is not a message"),
        ([ASK, {"role": "model", "parts": [{"functionCall": {"name": "refund"}}]}], "item 1 is not a message"),
        ([ASK, {"role": "assistant", "content": [{"toolUse": {"name": "refund"}}]}], "unknown kind"),
        ([ASK, {"role": "assistant", "tool_calls": [{"id": "a"}]}], "has no name"),
        ([ASK, {"role": "assistant", "tool_calls": 7}], "not of the type"),
        ({"events": [{"event_type": "tool_call"}]}, "unknown type 'tool_call'"),
        ({"events": [{"kind": "call"}]}, "none of the fields"),
        ({"events": [7]}, "not of the type"),
        ({"events": [{"output": nested(100_000)}]}, "not of the type"),
    ],
)
def test_a_run_that_cannot_be_read_is_an_error(document, cause):
    with pytest.raises(rules.UnreadableRun, match=cause):
        rules.read_run(document)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("max_calls", "must be an object"),
        ({"kind": "python", "code": "1"}, "upgrade the client"),
        (SMALL | {"unless": None}, "no 'unless'"),
        ({"kind": "max_calls"}, "`limit` of a `max_calls` rule is missing"),
        (SMALL | {"at_most": float("nan")}, "must be a number"),
        (HONEST | {"pattern": "(?<=a)b"}, "not valid in RE2"),
        (HONEST | {"pattern": "\ud800"}, "`pattern`"),
        ({"kind": "answer_lacks", "text": "<EMAIL_"}, "names a placeholder"),
    ],
)
def test_a_rule_that_cannot_be_run_is_an_error(rule, cause):
    with pytest.raises(rules.BadRule, match=cause):
        rules.broken(rule, rules.read_run(chat()))


@pytest.mark.parametrize(
    ("pattern", "text"),
    [("^(a+)+$", "a" * 200_000 + "!"), (r"^\d$", "٣"), ("^a$", "a\n"), ("^a$", "\ud83d")],
    ids=["no backtracking", "ascii digits", "end of text", "half an emoji"],
)
def test_patterns_are_re2s(pattern, text):
    rule = {"kind": "matches", "tool": "refund", "field": "code", "pattern": pattern}
    assert rules.broken(rule, rules.read_run(chat(call("refund", code=text)))).position == 1
