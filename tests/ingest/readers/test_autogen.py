import json

from apps.ingest.formats import checks
from apps.ingest.formats.detect import read_body
from tests.support.runs import as_bytes
from tests.support.samples import only_run, outline, sample

TASK = "Book a seat on the north ferry."
BOOKING = [
    ("clerk", "reflection", "This needs a tool."),
    ("clerk", "tool.call", {"tool": "book", "arguments": {"route": "north"}}),
    ("book", "failed", "The ferry is full."),
    ("clerk", "agent.step", "Your seat is booked."),
]
SWARM = [
    ("user", "agent.step", TASK),
    ("desk", "reflection", "This needs a tool."),
    ("desk", "tool.call", {"tool": "transfer_to_clerk", "arguments": {}}),
    ("transfer_to_clerk", "tool.result", "Transferred to clerk, adopting the role of clerk immediately."),
    ("desk", "handoff", {"to": "clerk"}),
    *BOOKING,
]
MESSAGES = json.loads(sample("autogen/task-result.json"))["messages"]


def test_a_task_result_ends_in_the_limit_that_stopped_it():
    run = only_run(sample("autogen/task-result.json"))
    assert outline(run) == [
        *SWARM,
        ("system", "failed", "Maximum number of messages 4 reached, current message count: 4"),
    ]
    assert (run.goal, run.metadata["usage"]) == (TASK, {"input_tokens": 140, "output_tokens": 20})


def test_an_ordinary_stop_is_no_error():
    assert outline(only_run({"messages": MESSAGES, "stop_reason": "Text 'TERMINATE' mentioned"})) == SWARM


def test_a_teams_state_tells_its_thread_once():
    assert outline(only_run(sample("autogen/team-state.json"))) == SWARM


def test_a_thread_that_lacks_what_the_agents_remember_is_warned_of():
    state = json.loads(sample("autogen/team-state.json"))
    state["agent_states"]["clerk"]["message_buffer"] = [
        f"the {letter * 3} ferry is full" for letter in "abcdefghijklmnop"
    ]
    assert read_body(as_bytes(state)).warnings == [checks.TEXT_LOST]


def test_an_agents_state():
    assert outline(only_run(sample("autogen/agent-state.json"))) == [SWARM[0], *BOOKING]


def test_a_summary_on_its_own_gives_the_calls_and_results():
    [summary] = [message for message in MESSAGES if message["type"] == "ToolCallSummaryMessage"]
    assert outline(only_run({"chat_message": summary, "inner_messages": []})) == BOOKING[1:3]


def test_a_tool_that_returns_an_error_without_raising_has_failed():
    result = {"call_id": "c", "name": "book", "content": "Error: full", "is_error": False}
    message = {"source": "clerk", "type": "ToolCallExecutionEvent", "content": [result]}
    assert outline(only_run([message])) == [("book", "failed", "Error: full")]


def test_code_that_exits_badly_has_failed():
    assert [step[:2] for step in outline(only_run(sample("autogen/code.json")))][1:] == [
        ("coder", "tool.call"),
        ("code_executor", "failed"),
        ("coder", "agent.step"),
        ("w", "agent.step"),
        ("term", "failed"),
    ]


def test_a_run_of_studio_that_crashed():
    log = {"source": "llm_call_event", "type": "TextMessage", "content": '{"messages": []}'}
    rows = [{"config": message} for message in [*MESSAGES, log]]
    run = {
        "id": "7",
        "task": {"content": MESSAGES[:1]},
        "team_result": None,
        "messages": rows,
        "error_message": "Boom.",
    }
    read = only_run({"status": True, "data": {"runs": [run]}})
    assert (read.trace_id, read.goal, outline(read)) == ("7", TASK, [*SWARM, ("system", "failed", "Boom.")])
