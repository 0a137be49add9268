import json

import pytest

from tests.ingest.readers.kiln import ASK, END, OUT, SAY, called, facts, failed, said, thought
from tests.support.samples import only_run, outline, sample

ENVIRONMENT = "<environment_details>\nNo tabs are open.\n</environment_details>"
READ = "<read_file>\n<path>curve.py</path>\n</read_file>"
BATCH = failed("run_commands", f"make test\n[Command exited with code 2]\n{OUT}\n\nls\ncurve.py")


def steps(*turns):
    """The assistant's turns are strings, and the user's are lists of blocks."""
    history = [
        {"role": "assistant", "content": turn}
        if isinstance(turn, str)
        else {"role": "user", "content": [{"type": "text", "text": text} for text in turn]}
        for turn in ([ENVIRONMENT], *turns)
    ]
    return outline(only_run(history))[1:]


def shown(*messages):
    own = [("text", ASK), *messages]
    texts = ((kind, text if isinstance(text, str) else json.dumps(text)) for kind, text in own)
    return outline(only_run([{"ts": n, "type": "say", "say": k, "text": t} for n, (k, t) in enumerate(texts)]))[1:]


@pytest.mark.parametrize(
    "name", ["cline/xml-calls.json", "cline/native-calls.json", "cline-ui-messages/ui_messages.json"]
)
def test_each_file_of_a_task_gives_the_same_steps(name):
    run = only_run(sample(name))
    assert outline(run) == [
        said("user", ASK),
        said("system", ENVIRONMENT),
        thought(),
        said("assistant", SAY),
        called("execute_command", {"command": "make test"}),
        failed("execute_command", f"Command failed with exit code 2.\nOutput:\n{OUT}"),
        called("attempt_completion", {"result": END}),
    ]
    assert facts(run) == (None, ASK, "claude-sonnet-4-5", (200, 20, 0.5))
    assert all(step.timestamp for step in run.events)


def test_a_written_file_may_hold_tags_and_prose_may_name_a_tool():
    page = "<content>a</content><path>b</path>"
    reply = f"I use <write_to_file> now.\n<write_to_file><path>a.xml</path><content>{page}</content></write_to_file>"
    assert steps(reply) == [
        said("assistant", "I use <write_to_file> now."),
        called("write_to_file", {"path": "a.xml", "content": page}),
    ]


def test_a_call_that_was_cut_off_is_a_call():
    assert steps("<read_file>\n<path>cur") == [called("read_file", {"path": "cur"})]


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        ("The tool execution failed with the following error:\n<error>\nNo file.\n</error>", "failed"),
        ("The user denied this operation.", "failed"),
        ("Command executed in terminal within working directory '/srv'. Exit code: 1\nOutput:", "failed"),
        ("Command executed in terminal within working directory '/srv'. Exit code: 0\nOutput:", "tool.result"),
        ('{"status":"error","message":"The tool execution failed"}', "failed"),
        ("Notes on the text: The tool execution failed. <feedback>Good.</feedback>", "tool.result"),
    ],
)
def test_which_results_are_errors(result, kind):
    assert steps(READ, [f"[read_file for 'curve.py'] Result:\n{result}"])[1:] == [("read_file", kind, result)]


def test_a_second_call_that_was_not_run_has_its_own_result():
    history = [
        {"role": "assistant", "content": READ},  # the task was resumed, so this one has no result
        {"role": "assistant", "content": READ * 2},
        {"role": "user", "content": ["[read_file for 'curve.py'] Result:\n6", "Tool [read_file] was not executed."]},
    ]
    results = only_run(history).events[3:]
    assert [(step.parent_event_id, bool(step.error)) for step in results] == [("evt_1", False), ("evt_2", True)]


def test_the_users_answer_is_the_users():
    question = "<ask_followup_question><question>Which cone?</question></ask_followup_question>"
    answer = "[ask_followup_question for 'Which cone?'] Result:\n<answer>\nSix.\n</answer>"
    assert steps(question, [answer])[-1] == said("user", "Six.")
    resumed = "[TASK RESUMPTION] Go on.\n<user_message>\nUse cone six.\n</user_message>"
    assert steps([resumed]) == [said("system", "[TASK RESUMPTION] Go on."), said("user", "Use cone six.")]


def test_each_reply_without_a_call_is_an_error():
    complaint = "[ERROR] You did not use a tool in your previous response!"
    assert steps(END, [complaint], END, [complaint]) == [said("assistant", END), failed("system", complaint)] * 2


def test_the_screens_output_stands_in_where_requests_are_not_kept():
    request = ("api_req_started", {"apiProtocol": "anthropic"})
    listing = ("tool", {"tool": "listFilesTopLevel", "path": ".", "content": "curve.py"})
    assert shown(listing, request, ("command", "make"), ("command_output", OUT), ("error", "It hung."), request) == [
        called("list_files", {"path": "."}),
        ("list_files", "tool.result", "curve.py"),
        called("execute_command", {"command": "make"}),
        failed("execute_command", f"{OUT}\nIt hung."),
    ]


def test_a_call_that_was_never_shown_is_told_by_its_result():
    error = "The tool execution failed with the following error:\nNo file."
    request = {"request": f"[read_file for 'curve.py'] Result:\n\n{error}"}
    assert shown(("error", "No file."), ("api_req_started", request)) == [
        called("read_file", {"target": "curve.py"}),
        failed("read_file", error),
    ]


def test_feedback_plans_and_stops_on_the_screen():
    request = {"request": "<feedback>\nGo on.\n</feedback>", "cancelReason": "user_cancelled"}
    told = ("task_progress", "- [ ] Test"), ("user_feedback", "Go on."), ("api_req_started", request)
    assert shown(*told, ("mistake_limit_reached", "Too many mistakes.")) == [
        ("assistant", "plan", "- [ ] Test"),
        said("user", "Go on."),
        failed("system", "The request was stopped: user_cancelled."),
        failed("system", "Too many mistakes."),
    ]


def test_a_session_of_the_sdk():
    run = only_run(sample("cline-sdk/session.messages.json"))
    assert outline(run) == [
        said("system", "You write code."),
        said("user", ASK),
        said("system", "[SYSTEM] Submit when you are done."),
        thought(),
        called("run_commands", {"commands": ["make test", "ls"]}),
        BATCH,
        failed("system", "Too many requests."),
    ]
    assert facts(run) == ("session-1", ASK, "claude-sonnet-4-5", (100, 10, 0.25))


def test_the_events_of_the_sdk():
    run = only_run(sample("cline-sdk/events.jsonl"))
    assert outline(run) == [
        thought(),
        said("assistant", SAY),
        called("run_commands", {"commands": ["make test", "ls"]}),
        BATCH,
        failed("system", "Too many requests."),
    ]
    assert facts(run) == ("session-1", None, "claude-sonnet-4-5", (100, 10, 0.25))
