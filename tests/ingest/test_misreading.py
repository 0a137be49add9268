"""The checks that every format's runs pass through, and what a refusal says."""

import pytest

from apps.core.errors import Invalid
from apps.ingest.formats import checks
from apps.ingest.formats.detect import read_body
from tests.support import exports
from tests.support.runs import as_bytes, trajectory, zipped
from tests.support.samples import sample

USER, REPLY = {"role": "user", "content": "Count the crates."}, {"role": "assistant", "content": "There are nine."}
ELSEWHERE = [f"the {colour} crate stands alone" for colour in ("red", "blue", "green", "black", "white", "grey")]


def call(number):
    return {"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": {"name": "count", "arguments": "{}"}}]}


DOUBTFUL = {
    checks.MOSTLY_EMPTY: trajectory("Count the crates.", {"agent_name": "a"}, {"agent_name": "b"}),
    checks.TEXT_LOST: {"messages": [USER, REPLY], "turns": ELSEWHERE},
    checks.NO_RESULTS: [USER, call(1), REPLY, call(2), REPLY],
    checks.RAW_JSON: [USER, {"type": "file_change", "path": "crates.txt"}, REPLY],
}


@pytest.mark.parametrize("warning", DOUBTFUL)
def test_each_sign_of_a_misread_run_gives_its_warning_and_no_other(warning):
    assert read_body(as_bytes(DOUBTFUL[warning])).warnings == [warning]


def test_a_run_may_end_on_a_call_and_its_tools_may_be_described_at_length():
    assert read_body(as_bytes({"messages": [USER, call(1)], "tools": ELSEWHERE})).warnings == []


def test_a_run_whose_text_is_all_lost_is_refused():
    with pytest.raises(Invalid, match="none of it could be read into steps"):
        read_body(as_bytes({"events": [{"event_id": "e1", "words": ELSEWHERE}]}))


@pytest.mark.parametrize("events", [[], "none", [{"who": "a", "said": "b", "output": None}]], ids=str)
def test_events_alone_do_not_make_a_bundle(events):
    with pytest.raises(Invalid, match=r"Its keys are: app_name, events\. The nearest formats are: .*Google ADK"):
        read_body(as_bytes({"app_name": "shop", "events": events}))


def test_a_cline_tasks_folder_is_one_run():
    files = {"api_conversation_history.json": sample("cline/xml-calls.json"), "task_metadata.json": {"files": []}}
    files["ui_messages.json"] = sample("cline-ui-messages/ui_messages.json")
    reading = read_body(zipped({f"tasks/7/{name}": content for name, content in files.items()}))
    assert (reading.formats, reading.left_out + reading.warnings) == ({"Cline": 1}, [])


def test_a_damaged_parquet_file_in_an_archive_is_named():
    reading = read_body(zipped({"chat.json": exports.openai(), "spans.parquet": b"PAR1 and no more"}))
    assert (len(reading.runs), "spans.parquet" in reading.left_out[0]) == (1, True)
