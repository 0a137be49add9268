import json

import pytest

from apps.ingest.formats.detect import read_body
from tests.support.samples import only_run, outline, sample


@pytest.mark.parametrize("version", [0, 2])
def test_a_retry_is_the_failure_of_its_call_or_of_the_answer(version):
    run = only_run(sample(f"pydantic-ai/version-{version}.json"))
    steps = outline(run)[-9:]
    assert (run.goal, run.metadata["model"]) == ("Book a seat on the north ferry.", "m-1")
    assert run.events[-9].output == "Let me look."
    assert steps[0] == ("assistant", "tool.call", {"tool": "book", "arguments": {"route": "north"}})
    assert (steps[2], steps[3][:2]) == (("book", "failed", "The ferry is full."), ("times", "failed"))
    assert steps[5:] == [
        ("times", "tool.result", {"at": 9}),
        ("assistant", "agent.step", "Booked"),
        ("system", "failed", "Answer in a sentence."),
        ("assistant", "agent.step", "Your seat is booked."),
    ]


def test_instructions_are_told_once_and_thinking_is_a_reflection():
    run = only_run(sample("pydantic-ai/version-2.json"))
    assert [text for _, _, text in outline(run)].count("Be brief.") == 1
    assert outline(run)[3] == ("assistant", "reflection", "It needs a tool.")
    assert run.metadata["usage"] == {"input_tokens": 398, "output_tokens": 94}


def test_a_reply_that_was_interrupted_after_a_model_had_failed():
    part = {"part_kind": "tool-call", "tool_name": "book", "args": {"args_json": '{"seat": 4}'}}
    reply = {"kind": "response", "parts": [part], "failed_attempts": [{"error": "Overloaded."}], "state": "interrupted"}
    assert outline(only_run({"messages": [reply]})) == [
        ("assistant", "failed", "Overloaded."),
        ("assistant", "tool.call", {"tool": "book", "arguments": {"seat": 4}}),
        ("system", "failed", "The run was interrupted."),
    ]


def test_a_prompt_of_several_pieces_is_text():
    content = ["Whose?", {"kind": "cache-point"}, {"kind": "image-url", "url": "https://example.com/a.png"}]
    request = {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": content}]}
    assert only_run([request]).goal == "Whose?\nAttached file: https://example.com/a.png"


def test_messages_that_python_printed_are_read_back():
    run = only_run(sample("pydantic-ai/printed.json"))
    assert outline(run) == [
        ("user", "agent.step", "Book the north ferry."),
        ("assistant", "tool.call", {"tool": "book", "arguments": {"route": "north"}}),
        ("book", "failed", "The ferry is full."),
        ("assistant", "agent.step", "It's full."),
    ]
    assert (run.metadata["usage"]["input_tokens"], run.events[0].timestamp.second) == (50, 1)


def test_a_printed_message_that_is_cut_short_is_named():
    whole = json.loads(sample("pydantic-ai/printed.json"))
    reading = read_body(json.dumps({"messages": [*whole[:3], whole[3][:40]]}).encode())
    assert len(reading.runs[0].bundle.trajectory.events) == 3
    assert "messages[3] cannot be read back" in reading.left_out[0]


def test_a_file_that_was_encoded_twice_gives_the_same_steps():
    once = sample("pydantic-ai/version-2.json")
    assert outline(only_run(json.dumps(once.decode()).encode())) == outline(only_run(once))
