import json

import pytest

from tests.support.samples import only_run, outline, sample

OPENING = [("user", "agent.step", "Book a seat on the north ferry."), ("assistant", "reflection", "It needs a tool.")]
TIMES, BOOK = (
    ("assistant", "tool.call", {"tool": tool, "arguments": {"route": "north"}}) for tool in ("times", "book")
)
AT_NINE, FULL = ("times", "tool.result", {"at": 9}), ("book", "failed", "The ferry is full.")
ANSWER = ("assistant", "agent.step", "Source: Times https://example.com/t\nYour seat is booked.")


def reply(*parts):
    return outline(only_run({"messages": [{"role": "assistant", "parts": [{"type": "step-start"}, *parts]}]}))


@pytest.mark.parametrize("name", ["ui-4", "steps-4"])
def test_version_4_tells_everything_once(name):
    assert outline(only_run(sample(f"vercel-ai-sdk/{name}.json"))) == [
        *OPENING,
        BOOK,
        ("book", "failed", '{"error": "The ferry is full."}'),
        ("assistant", "agent.step", "Your seat is booked."),
    ]


def test_a_message_from_before_there_were_parts():
    asked, answer = json.loads(sample("vercel-ai-sdk/ui-4.json"))
    del answer["parts"]
    assert [kind for _, kind, _ in outline(only_run([asked, answer]))][1:] == ["tool.call", "failed", "agent.step"]


def test_a_tool_part_is_a_call_and_its_result():
    assert outline(only_run(sample("vercel-ai-sdk/ui-6.json"))) == [*OPENING, TIMES, AT_NINE, BOOK, FULL, ANSWER]


def test_a_result_finds_the_error_that_json_lost():
    run = only_run(sample("vercel-ai-sdk/result-6.json"))
    assert outline(run) == [*OPENING, TIMES, BOOK, AT_NINE, FULL, ANSWER]
    assert run.events[-1].metadata["finish_reason"] == "length"
    assert (run.metadata["model"], run.metadata["usage"]) == ("m-1", {"input_tokens": 100, "output_tokens": 16})


def test_a_call_may_be_denied_or_still_waiting():
    part = {"type": "dynamic-tool", "toolName": "book", "toolCallId": "c", "input": {"route": "north"}}
    denied = part | {"state": "output-denied", "approval": {"approved": False, "reason": "Too dear."}}
    assert reply(denied, part | {"state": "approval-requested"}) == [
        BOOK,
        ("book", "failed", "The call was denied. Too dear."),
        BOOK,
    ]


def test_an_apps_data_is_not_the_models_words():
    assert reply({"type": "data-seats", "data": [4]}) == [("system", "observation", {"seats": [4]})]
