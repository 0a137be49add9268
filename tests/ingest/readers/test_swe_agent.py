import json

import pytest

from apps.ingest.formats.detect import read_body
from tests.support.runs import as_bytes, zipped
from tests.support.samples import only_run, outline, sample

OLD, NEW = (json.loads(sample(f"swe-agent/version-{n}.traj")) for n in (0, 1))
TASK = "The tide table crashes on empty input."


def test_typed_commands_are_calls_and_the_demonstration_is_left_out():
    run = only_run(OLD)
    assert run.goal == TASK
    assert outline(run)[2:] == [
        ("assistant", "tool.call", {"tool": "bash", "arguments": {"command": "python tides.py"}}),
        ("bash", "failed", OLD["trajectory"][0]["observation"]),
        ("assistant", "tool.call", {"tool": "edit", "arguments": {"command": "edit 4:4\n  return 0\nend_of_edit"}}),
        ("edit", "failed", "Your proposed edit has introduced new syntax error(s)."),
        ("system", "failed", "exit_cost: Exit due to cost limit"),
    ]
    assert run.events[2].output == "Run it first."
    assert run.metadata["usage"] == {"input_tokens": 900, "output_tokens": 40, "cost": 2.5}


def test_function_calls_reasoning_and_a_reply_that_was_turned_down():
    run = only_run(NEW)
    assert (run.goal, run.task_id, run.metadata["model"]) == (TASK, "tides-7", "demo-1")
    viewed = {"tool": "str_replace_editor", "arguments": {"command": "view", "path": "/repo/tides.py"}}
    assert outline(run)[2:] == [
        ("assistant", "agent.step", "I have no command."),
        ("system", "failed", "Every reply needs a tool call."),
        ("assistant", "reflection", "The file is short."),
        ("assistant", "tool.call", viewed),
        ("str_replace_editor", "tool.result", "1 print(1 / 0)"),
        ("assistant", "tool.call", {"tool": "submit", "arguments": {}}),
        ("submit", "tool.result", "diff --git a/tides.py b/tides.py"),
    ]
    assert run.events[6].duration_ms == 250


def test_a_history_alone_gives_the_steps():
    steps = outline(only_run({"history": NEW["history"]}))
    assert [kind for _, kind, _ in steps[2:]] == ["reflection", "tool.call", "tool.result", "tool.call"]
    assert steps[4][2] == "OBSERVATION:\n1 print(1 / 0)"


def test_each_attempt_is_a_run_and_the_copy_of_the_best_is_not():
    runs = read_body(as_bytes({"attempts": [OLD, NEW], **NEW})).runs
    assert [run.bundle.trajectory.metadata["exit_status"] for run in runs] == ["exit_cost", "submitted"]


@pytest.mark.parametrize(
    ("observation", "failed"),
    [
        ("bash: pytest: command not found", True),
        ("half of it\nEXECUTION TIMED OUT", True),
        ("The command 'sleep 99' was cancelled because it took too long.", True),
        ('12: print("No replacement was performed")', False),
    ],
)
def test_its_own_words_tell_of_a_failure(observation, failed):
    run = only_run({"trajectory": [OLD["trajectory"][0] | {"observation": observation}]})
    assert bool(run.events[-1].error) is failed


def test_in_an_archive_the_name_of_the_file_is_the_task():
    assert only_run(zipped({"runs/tides-7/tides-7.traj": OLD})).task_id == "tides-7"
