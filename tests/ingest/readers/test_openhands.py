import json
from pathlib import PurePosixPath

import pytest

from apps.core import limits
from apps.core.errors import Invalid, TooLarge
from apps.ingest.formats.archives import File
from apps.ingest.formats.detect import read_body, read_files
from tests.support.runs import as_bytes, zipped
from tests.support.samples import only_run, outline, sample

V0, V1 = (json.loads(sample(f"openhands/version-{n}.json")) for n in (0, 1))
EVALUATED = json.loads(sample("openhands/output.jsonl").splitlines()[0])


def call(tool, agent="assistant", **arguments):
    return (agent, "tool.call", {"tool": tool, "arguments": arguments})


def action(kind, source="agent", **args):
    return {"id": 1, "source": source, "action": kind, "args": args}


def observation(kind, content, cause=1, **extras):
    return {"id": 2, "source": "agent", "cause": cause, "observation": kind, "content": content, "extras": extras}


def test_version_0():
    run = only_run(V0)
    assert run.goal == "Start the loom server."
    assert outline(run) == [
        ("system", "agent.step", "You run commands."),
        ("user", "agent.step", V0[2]["args"]["content"]),
        ("system", "agent.step", "Use port 9."),
        ("assistant", "reflection", "Check the port too."),
        call("execute_bash", command="./loom serve"),
        call("execute_bash", command="cat loom.log"),
        ("execute_bash", "tool.result", "Error: an old entry"),
        ("execute_bash", "failed", "the port is taken\n[Exit code 1.]"),
        ("assistant", "reflection", "Another loom is running."),
        ("assistant", "agent.step", "It cannot start."),
    ]
    assert [step.parent_event_id for step in run.events[6:8]] == ["evt_5", "evt_4"]
    assert all(step.timestamp for step in run.events)
    assert run.metadata == {"model": "demo-1", "usage": {"input_tokens": 100, "output_tokens": 10}}


@pytest.mark.parametrize(
    ("seen", "error"),
    [
        (observation("run", "no rule", exit_code=2), "no rule"),
        (observation("error", "No such file."), "No such file."),
        (observation("browse", "", error=True, last_browser_action_error="Timed out."), "Timed out."),
        (observation("mcp", '{"content": [{"type": "text", "text": "Denied."}], "isError": true}'), "Denied."),
        (
            observation("run_ipython", "-" * 75 + "\nKeyError   Traceback (most recent call last)\n[Jupyter]"),
            "KeyError",
        ),
    ],
)
def test_what_version_0_calls_a_failure(seen, error):
    result = only_run([action("run"), seen]).events[1]
    assert error in result.error
    assert result.parent_event_id == "evt_0"


def test_an_error_with_no_cause_is_a_step_of_its_own():
    stuck = observation("agent_state_changed", "", None, agent_state="error", reason="It is stuck.")
    events = [action("run"), observation("run", "ok"), observation("error", "No such tool.", None), stuck]
    assert outline(only_run(events))[2:] == [
        ("system", "failed", "No such tool."),
        ("system", "failed", "It is stuck."),
    ]


def test_a_delegate_speaks_until_it_reports_back():
    run = only_run(
        [
            action("delegate", agent="Browser", inputs={"task": "Find the manual."}),
            action("message", "user", content="TASK: Find the manual."),
            action("finish", outputs={"content": "There is none."}),
            observation("delegate", "It has finished."),
            action("message", content="I give up."),
        ]
    )
    assert outline(run) == [
        ("assistant", "handoff", {"to": "Browser"}),
        ("Browser", "agent.step", "There is none."),
        ("Browser", "handoff", {"to": "assistant"}),
        ("assistant", "agent.step", "I give up."),
    ]
    assert run.events[0].output == "Find the manual."


def test_pairs_and_the_resolvers_flat_events():
    asked, nothing = action("message", "user", content="Go."), observation("null", "")
    pairs = [[asked, nothing], [action("run", command="make"), observation("run", "no rule", exit_code=2)]]
    flat = [
        {"action": "message", "content": "Go.", "wait_for_response": False},
        {"action": "run", "command": "make", "thought": "", "is_confirmed": "confirmed"},
        {"observation": "run", "content": "no rule", "exit_code": 2},
    ]
    steps = [("user", "agent.step", "Go."), call("run", command="make"), ("run", "failed", "no rule")]
    assert [outline(only_run(file)) for file in (pairs, {"history": pairs}, {"history": flat})] == [steps] * 3


def test_an_evaluation_gives_its_task_verdict_and_crash():
    first, second = (run.bundle.trajectory for run in read_body(sample("openhands/output.jsonl")).runs)
    assert (first.task_id, first.goal) == ("loom-1", "The loom is down.")
    assert outline(first)[-1] == ("system", "failed", "RuntimeError: too many iterations")
    assert first.metadata == {
        "git_patch": "diff --git a/loom b/loom",
        "model": "demo-2",
        "expected": {"FAIL_TO_PASS": ["test_serve"]},
        "scores": {"resolved": False},
        "usage": {"input_tokens": 700, "output_tokens": 30, "cost": 0.25},
    }
    assert outline(second) == [
        ("user", "agent.step", "Oil the loom."),
        ("system", "failed", "The sandbox did not start."),
    ]


@pytest.mark.parametrize(
    ("verdict", "skipped"),
    [({"report": {"resolved": True}}, 1), ({"test_result": {"score": True}}, 1), ({"test_result": {"score": 1}}, 0)],
)
def test_only_a_true_pass_mark_skips_a_run(verdict, skipped):
    assert read_body(as_bytes(EVALUATED | {"report": None} | verdict)).skipped == skipped


def test_version_1():
    run = only_run(V1)
    assert outline(run) == [
        ("system", "agent.step", "You run commands."),
        ("user", "agent.step", "Start the loom server."),
        ("system", "agent.step", "Use port 9."),
        ("assistant", "reflection", "Check the port too."),
        call("terminal", command="./loom serve"),
        ("terminal", "failed", "the port is taken"),
        ("assistant", "reflection", "Another loom is running."),
        call("weave", rows=2),
        ("weave", "failed", "There is no such tool."),
        ("assistant", "agent.step", "It cannot start."),
    ]
    assert run.metadata == {"model": "demo-1", "usage": {"input_tokens": 700, "output_tokens": 30, "cost": 0.25}}


@pytest.mark.parametrize(
    ("event", "step"),
    [
        (
            {"kind": "ConversationErrorEvent", "code": "Limit", "detail": "Too long."},
            ("system", "failed", "Limit: Too long."),
        ),
        ({"kind": "Condensation", "summary": "So far, nothing."}, ("system", "agent.step", "So far, nothing.")),
        ({"kind": "PauseEvent"}, ("system", "agent.step", "The user paused the agent.")),
        ({"kind": "HookExecutionEvent", "blocked": True, "reason": "Not here."}, ("hook", "failed", "Not here.")),
        (
            {"kind": "ACPToolCallEvent", "tool_kind": "read", "status": "failed", "raw_output": "No."},
            ("read", "failed", "No."),
        ),
    ],
)
def test_other_events_of_version_1(event, step):
    assert outline(only_run([*V1, event]))[-1] == step


def test_an_unknown_event_is_kept_and_warned_of():
    reading = read_body(as_bytes([*V1, {"kind": "NovelEvent", "note": "new"}]))
    assert reading.runs[0].bundle.trajectory.events[-1].output["data"] == {"note": "new"}
    assert "raw JSON" in reading.warnings[0]


@pytest.mark.parametrize(("key", "events"), [("trajectory", V0), ("events", V0), ("items", V1), ("history", V1)])
def test_events_inside_an_object(key, events):
    assert only_run({key: events}) == only_run(events)


def numbered(pattern, events):
    return {pattern.format(n, 99 - n): event for n, event in enumerate(events)}


@pytest.mark.parametrize(
    ("events", "files"),
    [
        (V0, numbered("s/events/{}.json", V0) | {"s/event_cache/0-25.json": V0, "s/metadata.json": {}}),
        (V1, numbered("c/events/event-{:05}-ab.json", V1) | {"c/base_state.json": {}, "c/events/.eventlog.lock": b""}),
        (V1, numbered("event_{:06}_ab.json", V1) | {"meta.json": {}}),
        (V1, numbered("c/{1:032}.json", V1)),
    ],
)
def test_a_folder_with_a_file_for_each_event_is_one_run(events, files):
    assert only_run(zipped(files)) == only_run(events)


def test_each_conversation_of_an_archive_is_a_run_with_its_own_state():
    state = {"id": "c-1", "execution_status": "stuck", "agent": {"llm": {"model": "demo-3"}}}
    files = numbered("a/events/{}.json", V0) | numbered("b/events/event-{:05}-ab.json", V1)
    old, new = (run.bundle.trajectory for run in read_body(zipped(files | {"b/base_state.json": state})).runs)
    assert old == only_run(V0)
    assert (new.trace_id, new.metadata["model"]) == ("c-1", "demo-3")
    assert "stuck" in new.events[-1].error


def test_event_files_sent_side_by_side_and_one_of_them_damaged():
    files = numbered("event-{:05}-ab.json", [b"{", *V1[1:]])
    reading = read_files([File(PurePosixPath(name), as_bytes(event)) for name, event in files.items()])
    assert outline(reading.runs[0].bundle.trajectory) == outline(only_run(V1))[1:]
    assert "event-00000-ab.json is not valid JSON" in reading.left_out[0]


def test_one_event_alone_is_refused():
    with pytest.raises(Invalid, match="Zip the conversation's folder"):
        read_body(as_bytes(V1[1]))


def test_a_folders_events_share_the_limit_on_objects(monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_OBJECTS", 20)
    with pytest.raises(TooLarge, match="limit of 20"):
        read_body(zipped(numbered("event_{:06}_ab.json", V1)))
