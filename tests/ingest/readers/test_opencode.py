import pytest

from apps.ingest.formats import sessions
from apps.ingest.formats.detect import read_body
from tests.ingest.readers.kiln import ASK, END, OUT, SAY, called, facts, failed, records, said, thought
from tests.support.exports import lines
from tests.support.samples import only_run, outline, sample


def work(agent):
    return [
        thought(speaker=agent),
        said(agent, SAY),
        called("bash", {"command": "make test"}, agent),
        failed("bash", f"Exit code: 2\n{OUT}"),
        failed("system", "APIError: Too many requests."),
    ]


def export(*parts, role="assistant"):
    return {"info": {"id": "ses_1"}, "messages": [{"info": {"role": role}, "parts": list(parts)}]}


def tool(name, status="completed", **state):
    return {"type": "tool", "tool": name, "callID": "c1", "state": {"status": status, **state}}


@pytest.mark.parametrize("shape", [lambda document: document, lambda document: document["messages"]])
def test_an_export_and_the_servers_list(shape):
    run = only_run(shape(records("opencode/export.json")))
    assert outline(run) == [said("system", "The plan mode is off."), said("user", ASK), *work("build")]
    assert facts(run) == ("ses_1", ASK, "kimi-k2", (100, 10, 0.25))
    assert [step.timestamp.second for step in run.events] == [1, 1, 2, 3, 4, 5, 6]


def test_the_parts_of_a_stream_are_in_the_order_they_began():
    run = only_run(sample("opencode/run.jsonl"))
    assert outline(run) == work("assistant")
    assert facts(run) == ("ses_1", None, None, (100, 10, 0.25))


@pytest.mark.parametrize(
    ("part", "kind"),
    [
        (tool("read", "error", error="No such file."), "failed"),
        (tool("invalid", output="There is no such tool."), "failed"),
        (tool("bash", output="<bash_metadata>It timed out.</bash_metadata>", metadata={"exit": None}), "failed"),
        (tool("bash", output="Error: is a word in the log", metadata={"exit": 0}), "tool.result"),
        (tool("bash", "running"), "tool.call"),
    ],
)
def test_which_calls_failed(part, kind):
    assert outline(only_run(export(part)))[-1][1] == kind


def test_a_task_is_handed_to_its_subagent():
    steps = outline(only_run(export(tool("task", input={"subagent_type": "explore"}, output=END))))
    assert steps[1:] == [("assistant", "handoff", {"to": "explore"}), ("task", "tool.result", END)]
    run = only_run(export({"type": "subtask", "agent": "review", "prompt": ASK}, role="user"))
    assert (run.goal, outline(run)) == (ASK, [("user", "handoff", {"to": "review"})])


def test_files_retries_compaction_and_the_limit_on_output_are_told():
    run = only_run(
        export(
            {"type": "file", "filename": "crack.png", "url": "data:image/png;base64,AAAA"},
            {"type": "retry", "error": {"name": "APIError", "data": {"message": "Busy."}}},
            {"type": "compaction", "auto": True},
            {"type": "patch", "hash": "ab12", "files": ["curve.py"]},
            {"type": "text", "text": SAY},
            {"type": "step-finish", "reason": "length"},
        )
    )
    assert [what for _, _, what in outline(run)] == ["Attached: crack.png", "APIError: Busy.", sessions.COMPACTED, SAY]
    assert run.events[-1].metadata == {"finish_reason": "length"}


def test_a_part_of_a_new_kind_is_warned_of():
    document = export({"type": "text", "text": SAY}, {"type": "hologram"})
    assert read_body(lines([document])).warnings == [sessions.UNKNOWN]


@pytest.mark.parametrize(("gap", "encoding"), [("\n", "utf-8"), ("", "utf-8"), ("\r\n", "utf-16")])
def test_what_the_export_prints_first_is_skipped(gap, encoding):
    export = sample("opencode/export.json")
    printed = f"Exporting session: ses_1{gap}{export.decode()}".encode(encoding)
    assert outline(only_run(printed)) == outline(only_run(export))
