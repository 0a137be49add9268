import json

import pytest

from apps.ingest.formats import sessions
from apps.ingest.formats.detect import read_body
from tests.ingest.readers.kiln import ASK, END, OUT, called, facts, failed, records, said, thought
from tests.support.exports import lines
from tests.support.samples import only_run, outline, sample

META = {"type": "session_meta", "payload": {"id": "thread-1"}}
CALL = {"type": "function_call", "name": "shell", "arguments": "{}", "call_id": "c1"}


def item(payload):
    return {"type": "response_item", "payload": payload}


def event(kind, **payload):
    return {"type": "event_msg", "payload": {"type": kind, **payload}}


def user(*texts):
    return item({"type": "message", "role": "user", "content": [{"type": "input_text", "text": t} for t in texts]})


def output(text):
    return item({"type": "function_call_output", "call_id": "c1", "output": text})


def steps(*own):
    return outline(only_run(lines([META, *own])))


def test_a_rollout_tells_each_thing_once():
    run = only_run(sample("codex-cli/rollout.jsonl"))
    assert [speaker for speaker, _, _ in outline(run)[:4]] == ["system"] * 4
    assert outline(run)[4:] == [
        said("user", ASK),
        thought(),
        called("exec_command", {"cmd": "make test"}),
        failed("exec_command", f"Chunk ID: 1a\nWall time: 0.4 seconds\nProcess exited with code 2\nOutput:\n{OUT}"),
        said("assistant", END),
    ]
    assert facts(run) == ("thread-1", ASK, "gpt-5-codex", (200, 20))
    assert run.events[-1].timestamp.second == 14


@pytest.mark.parametrize("name", ["codex-cli/bare-items.jsonl", "codex-cli/document.json", "codex-exec/events.jsonl"])
def test_the_early_forms_are_read(name):
    assert outline(only_run(sample(name)))[-5:] == [
        said("user", ASK),
        thought(),
        called("shell", {"command": ["make", "test"]}),
        failed("shell", f"Exit code: 2\n{OUT}"),
        said("assistant", END),
    ]


def test_instructions_that_an_item_repeats_are_one_step():
    meta = {"type": "session_meta", "payload": {"instructions": "Be brief."}}
    repeated = "<user_instructions>Be brief.</user_instructions>"
    assert outline(only_run(lines([meta, user(repeated)]))) == [said("system", repeated)]


def test_a_tag_that_the_user_typed_is_the_request():
    typed = "<bug_report>It cracks.</bug_report>"
    assert steps(user(typed), event("user_message", message=typed)) == [said("user", typed)]
    told = event("item_completed", item={"type": "UserMessage", "content": [{"type": "text", "text": typed}]})
    assert steps(user(typed), told) == [said("user", typed)]


def test_the_editors_context_is_not_the_request():
    context = "# Context from my IDE setup:\n\n## Active file: curve.py"
    assert steps(user(f"{context}\n\n## My request for Codex:\n{ASK}\n")) == [
        said("system", context),
        said("user", ASK),
    ]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("apply_patch verification failed: no such file", "failed"),
        ("unsupported call: shell", "failed"),
        ("aborted", "failed"),
        ("aborted builds: 0", "tool.result"),
        (json.dumps({"output": "unsupported call is a phrase", "metadata": {"exit_code": 0}}), "tool.result"),
    ],
)
def test_a_call_that_codex_did_not_run_is_an_error(text, kind):
    assert steps(item(CALL), output(text))[-1][1] == kind


@pytest.mark.parametrize(
    "ended",
    [
        event("mcp_tool_call_end", call_id="c1", result={"Ok": {"content": [], "isError": True}}),
        event("patch_apply_end", call_id="c1", success=False),
        event("item_completed", item={"type": "CommandExecution", "id": "inside-a-script", "exit_code": 1}),
    ],
)
def test_an_event_may_be_all_that_tells_of_a_failure(ended):
    assert steps(item(CALL), ended, output(json.dumps([{"type": "text", "text": OUT}])))[-1] == failed("shell", OUT)


def test_errors_aborts_and_changes_to_the_history_are_steps():
    assert steps(
        user(ASK),
        {"type": "compacted", "payload": {"message": "", "replacement_history": [user(ASK)["payload"]]}},
        item({"type": "agent_message", "author": "lead", "recipient": "tester", "content": [{"text": "Go."}]}),
        event("turn_aborted", reason="interrupted"),
        event("thread_rolled_back", num_turns=1),
        event("error", message="Out of credit."),
        event("task_complete", error={"message": "Out of credit."}),
    )[1:] == [
        said("system", sessions.COMPACTED),
        ("lead", "handoff", {"to": "tester"}),
        failed("system", "The turn was aborted: interrupted."),
        said("system", sessions.REWOUND),
        failed("system", "Out of credit."),
    ]


def test_events_stand_in_for_items_that_were_taken_out():
    told = event("user_message", message=ASK), event("agent_message", message=END)
    assert steps(*told) == [said("user", ASK), said("assistant", END)]


def test_an_item_of_a_new_kind_is_warned_of():
    assert read_body(lines([META, user(ASK), item({"type": "hologram"})])).warnings == [sessions.UNKNOWN]
    new = {"type": "item.completed", "item": {"type": "hologram"}}
    assert read_body(lines([*records("codex-exec/items.jsonl"), new])).warnings == [sessions.UNKNOWN]


def test_exec_tells_each_item_once():
    run = only_run(sample("codex-exec/items.jsonl"))
    assert outline(run) == [
        thought(),
        ("assistant", "plan", "[ ] Test"),
        called("shell", {"command": "make test"}),
        failed("shell", f"Exit code: 2\n{OUT}"),
        called("apply_patch", {"changes": [{"path": "curve.py", "kind": "update"}]}),
        ("apply_patch", "tool.result", "completed"),
        said("assistant", END),
        failed("system", "rate_limit: Too many requests."),
    ]
    assert facts(run) == ("thread-1", None, None, (200, 20))


def test_exec_names_an_mcp_tool_and_gives_its_error():
    call = {"id": "i", "type": "mcp_tool_call", "tool": "fire", "arguments": {"cone": 6}, "status": "failed"}
    done = {"type": "item.completed", "item": call | {"error": {"message": OUT}}}
    assert outline(only_run(lines([done]))) == [called("fire", {"cone": 6}), failed("fire", OUT)]


def test_threads_that_were_appended_to_one_file_are_a_run_each():
    one = records("codex-exec/items.jsonl")
    reading = read_body(lines([*one, one[0] | {"thread_id": "thread-2"}, *one[1:]]))
    assert [run.bundle.trajectory.trace_id for run in reading.runs] == ["thread-1", "thread-2"]
