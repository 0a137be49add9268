import json

import pytest

from apps.ingest.formats.detect import read_body
from tests.support.runs import as_bytes
from tests.support.samples import only_run, outline, sample

OLD, NEW = (json.loads(sample(f"mini-swe-agent/version-{n}.traj.json")) for n in (1, 2))


def bash(command):
    return ("assistant", "tool.call", {"tool": "bash", "arguments": {"command": command}})


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def test_fenced_commands_are_calls_and_the_users_turns_their_results():
    run = only_run(OLD)
    assert (run.goal, run.task_id) == ("The ferry timetable loses its last line.", "ferry-3")
    assert outline(run)[2:] == [
        ("assistant", "agent.step", OLD["messages"][2]["content"]),
        ("system", "failed", "Give exactly one command."),
        bash("cat ferry.py"),
        ("bash", "failed", OLD["messages"][5]["content"]),
        bash("sleep 99"),
        ("bash", "failed", "The last command <command>sleep 99</command> timed out."),
        ("system", "failed", "LimitsExceeded"),
    ]
    assert (run.events[4].output, run.events[4].timestamp.year) == ("Look.", 2026)


def test_tool_calls_are_judged_by_their_return_codes():
    run = only_run(NEW)
    assert outline(run)[2:] == [
        ("assistant", "agent.step", "All is well."),
        ("system", "failed", "Call the bash tool."),
        ("assistant", "reflection", "Start with the log."),
        bash("cat log"),
        bash("make"),
        ("bash", "tool.result", "Error: an old entry"),
        ("bash", "failed", "Exit code 2\nno rule"),
        bash("submit"),
        ("bash", "tool.result", "the patch"),
    ]
    assert [step.parent_event_id for step in run.events if step.agent_name == "bash"] == ["evt_5", "evt_6", "evt_9"]
    assert run.metadata["usage"] == {"input_tokens": 200, "output_tokens": 20, "cost": 0.5}
    assert run.metadata["model"] == "demo-1"


def test_the_responses_api():
    call = {"type": "function_call", "call_id": "a", "name": "bash", "arguments": '{"command": "make"}'}
    output = {"type": "function_call_output", "call_id": "a", "output": "no rule", "extra": {"returncode": 2}}
    crash = said("exit", "gone", extra={"exit_status": "OSError", "exception_str": "gone"})
    run = only_run(NEW | {"messages": [said("user", "Go."), {"object": "response", "output": [call]}, output, crash]})
    assert outline(run)[1:] == [bash("make"), ("bash", "failed", "no rule"), ("system", "failed", "OSError: gone")]


@pytest.mark.parametrize(
    "reply",
    [
        "```bash\nls\n```",
        "Not this:\n```bash\nrm x\n```\n```mswea_bash_command\nls\n```",
        "<mswea_bash_command>ls</mswea_bash_command>",
    ],
)
def test_a_bare_list_is_told_by_its_return_codes(reply):
    turns = [said("user", "Go."), said("assistant", reply), said("user", "<returncode>0</returncode>")]
    assert outline(only_run(turns))[1:] == [bash("ls"), ("bash", "tool.result", "<returncode>0</returncode>")]


def test_a_chat_that_shows_a_command_is_not_claimed():
    turns = [said("user", "How?"), said("assistant", "```bash\nls\n```"), said("user", "Thanks.")]
    assert list(read_body(as_bytes(turns)).formats) == ["Chat messages"]


@pytest.mark.parametrize(
    "turn",
    [said("user", "Interrupted by user: stop"), said("user", "stop", extra={"interrupt_type": "UserRejection"})],
)
def test_an_interruption_is_the_users_own(turn):
    run = only_run({"trajectory_format": "mini-swe-agent-1", "messages": [*OLD["messages"][:7], turn]})
    assert outline(run)[-1] == ("user", "agent.step", turn["content"])


def test_the_earliest_template_gives_results_too():
    told = "<args>\n['bash', '-c', 'make']\n</args>\n<returncode>\n2\n</returncode>\n<stderr>\nNo rule.\n</stderr>"
    turns = [("user", "Build it."), ("assistant", "```bash\nmake\n```"), ("user", told)]
    run = only_run([{"role": role, "content": content} for role, content in turns])
    assert outline(run)[1:] == [bash("make"), ("bash", "failed", told)]
