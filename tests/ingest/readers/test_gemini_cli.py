import pytest

from apps.ingest.formats import sessions
from tests.ingest.readers.kiln import ASK, END, OUT, SAY, THINK, called, facts, failed, records, said, thought
from tests.support.exports import lines
from tests.support.samples import only_run, outline, sample

WORK = [
    called("run_shell_command", {"command": "make test"}),
    failed("run_shell_command", f"Output: {OUT}\nExit Code: 2\nProcess Group PGID: 71"),
    said("assistant", END),
]


def steps(*messages):
    return outline(only_run({"sessionId": "session-1", "projectHash": "ab12", "messages": list(messages)}))


def turn(response, name="run_shell_command", status="success"):
    result = response and [{"functionResponse": {"id": "c1", "name": name, "response": response}}]
    return {
        "type": "gemini",
        "content": "",
        "toolCalls": [{"id": "c1", "name": name, "status": status, "result": result}],
    }


@pytest.mark.parametrize("name", ["session.json", "session.jsonl"])
def test_a_session_tells_each_thing_once(name):
    run = only_run(sample(f"gemini-cli/{name}"))
    assert outline(run) == [said("user", ASK), thought(f"Plan\n{THINK}"), *WORK]
    assert facts(run) == ("session-1", ASK, "gemini-2.5-pro", (200, 20))
    assert (run.events[2].output, run.events[2].timestamp.second) == (SAY, 2)


@pytest.mark.parametrize(
    "shape", [lambda h: {"history": h}, lambda h: h, lambda h: {"clientHistory": h, "history": [1]}]
)
def test_the_opening_of_a_checkpoint_is_the_programs(shape):
    run = only_run(shape(records("gemini-cli/checkpoint.json")["history"]))
    assert [speaker for speaker, _, _ in outline(run)[:2]] == ["system", "system"]
    assert outline(run)[2:] == [said("user", ASK), *WORK]


def test_what_was_rewound_or_compressed_still_happened():
    summary = "<state_snapshot>The tests ran.</state_snapshot>"
    copy = [
        {"id": "n1", "type": "user", "content": summary},
        {"id": "n2", "type": "gemini", "content": [{"text": END}]},
    ]
    log = [*records("gemini-cli/session.jsonl"), {"$rewindTo": "m1"}, {"$set": {"messages": copy}}]
    assert outline(only_run(lines(log)))[2:] == [*WORK, said("system", sessions.REWOUND), said("system", summary)]


@pytest.mark.parametrize("is_joined", [False, True])
def test_attached_files_are_not_the_request(is_joined):
    texts = [ASK, "\n--- Content from referenced files ---", "\ncone = 6"]
    content = "".join(texts) if is_joined else [{"text": text} for text in texts]
    assert steps({"type": "user", "content": content}) == [
        said("user", ASK),
        said("system", "".join(texts[1:]).strip()),
    ]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (turn({"output": "<untrusted_context>\nOutput: no\nExit Code: 1\n</untrusted_context>"}), "failed"),
        (turn({"output": "Output: ok\nError: (none)\nExit Code: 0\nSignal: (none)"}), "tool.result"),
        (turn({"output": "The log says:\nExit Code: 1"}, "read_file"), "tool.result"),
        (turn({"error": "No such file."}, "read_file"), "failed"),
        (turn(None, status="cancelled"), "failed"),
        (turn(None, status="scheduled"), "tool.call"),
    ],
)
def test_which_calls_failed(message, kind):
    assert steps(message)[-1][1] == kind


def test_a_call_whose_id_is_used_again_is_kept():
    assert [what for _, _, what in steps(turn({"output": "a"}), turn({"output": "b"}))[1::2]] == ["a", "b"]


def test_the_programs_notices_and_errors_are_steps():
    told = {"type": "info", "content": "Request cancelled."}, {"type": "error", "content": "Out of quota."}
    assert steps(*told) == [said("system", "Request cancelled."), failed("system", "Out of quota.")]


def test_a_stream_is_joined_into_steps():
    run = only_run(sample("gemini-cli-stream/stream.jsonl"))
    assert outline(run) == [
        said("user", ASK),
        said("assistant", SAY),
        called("read_file", {"file_path": "curve.py"}),
        failed("read_file", "There is no curve.py."),
        failed("system", "The turns ran out."),
    ]
    assert facts(run) == ("session-1", ASK, "gemini-2.5-pro", (200, 20))


@pytest.mark.parametrize("request_parts", [ASK, [{"text": ASK}], {"role": "user", "parts": [{"text": ASK}]}])
def test_an_error_report_ends_on_its_request_and_its_error(request_parts):
    setup = "This is the Gemini CLI. We are setting up the context for our chat."
    context = [{"role": "user", "parts": [{"text": setup}]}, request_parts]
    run = only_run({"error": {"message": "No capacity is left.", "stack": "at send"}, "context": context})
    assert outline(run) == [said("system", setup), said("user", ASK), failed("system", "No capacity is left.")]


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("Failed to edit, the text was not found.", "failed"),
        ("Error: The path must be absolute.", "failed"),
        ("The file was changed.", "tool.result"),
    ],
)
def test_an_old_checkpoint_tells_an_error_only_by_its_words(output, kind):
    history = [
        {"role": "model", "parts": [{"functionCall": {"name": "replace", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "replace", "response": {"output": output}}}]},
    ]
    assert outline(only_run({"history": history, "authType": "oauth-personal"}))[-1] == ("replace", kind, output)
