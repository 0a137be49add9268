import json

import pytest

from tests.support.samples import only_run, outline, sample

TASK = "Book a seat on the north ferry."


@pytest.mark.parametrize("name", ["chat-result", "group-chat"])
def test_speakers_are_told_by_name_and_each_result_has_its_call(name):
    run = only_run(sample(f"ag2/{name}.json"))
    assert (run.goal, run.events[1].output) == (TASK, None)
    assert outline(run) == [
        ("user_proxy", "agent.step", TASK),
        ("clerk", "tool.call", {"tool": "times", "arguments": {"route": "north"}}),
        ("clerk", "tool.call", {"tool": "book", "arguments": {"route": "north"}}),
        ("times", "tool.result", "At nine."),
        ("book", "failed", "Error: The ferry is full."),
        ("clerk", "agent.step", "```sh\necho full; exit 3\n```"),
        ("user_proxy", "failed", "exitcode: 3 (execution failed)\nCode output: \n"),
        ("clerk", "agent.step", "Your seat is booked. TERMINATE"),
    ]


def test_the_task_is_the_first_message_though_its_role_is_assistant():
    chat = [
        {"role": "assistant", "name": "UserProxy", "content": TASK},
        {"role": "user", "name": "a", "content": "No."},
    ]
    assert only_run(chat).goal == TASK


def test_a_chat_result_has_its_model_and_cost():
    spent = {"total_cost": 0.5, "m-1": {"cost": 0.5, "prompt_tokens": 30, "completion_tokens": 7}}
    result = json.loads(sample("ag2/chat-result.json")) | {"cost": {"usage_including_cached_inference": spent}}
    about = only_run(result).metadata
    assert (about["model"], about["usage"]) == ("m-1", {"input_tokens": 30, "output_tokens": 7, "cost": 0.5})
