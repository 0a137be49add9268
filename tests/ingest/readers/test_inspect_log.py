import json

import pytest

from apps.core import limits
from apps.core.errors import Invalid, TooLarge
from apps.ingest.formats.detect import read_body
from tests.support.runs import as_bytes, zipped
from tests.support.samples import only_run, outline, sample

LOG = json.loads(sample("inspect/log.json"))
[SAMPLE] = LOG["samples"]
HEADER = {key: value for key, value in LOG.items() if key != "samples"}


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def asks(call_id="t1"):
    return said("assistant", "", tool_calls=[{"id": call_id, "function": "count", "arguments": {}}])


def generated(request, reply):
    return {"event": "model", "input": request, "output": {"choices": [{"message": reply}]}}


def steps(*messages, **fields):
    return outline(only_run({"id": 1, "epoch": 1, "input": "Go.", "target": "", "messages": messages, **fields}))


GO, CALL = said("user", "Go."), ("assistant", "tool.call", {"tool": "count", "arguments": {}})


def test_events_give_the_subagents_work_and_leave_out_the_graders():
    run = only_run(LOG)
    assert outline(run) == [
        ("user", "agent.step", "Count the rows of harvest.csv."),
        ("assistant", "reflection", "A helper can count."),
        ("assistant", "tool.call", {"tool": "counter", "arguments": {"input": "Use wc."}}),
        ("assistant", "handoff", {"to": "counter"}),
        ("assistant", "agent.step", "Use wc."),
        ("counter", "tool.call", {"tool": "bash", "arguments": {"cmd": "wc -l harvest.csv"}}),
        ("bash", "failed", "The command ran out of time."),
        ("counter", "agent.step", "No idea."),
        ("counter", "handoff", {"to": "assistant"}),
        ("counter", "tool.result", "No idea."),
        ("assistant", "tool.call", {"tool": "submit", "arguments": {"answer": "12"}}),
        ("submit", "tool.result", "12"),
    ]
    assert run.events[9].parent_event_id == "evt_2"
    assert all(step.timestamp for step in run.events)


def test_a_run_has_its_task_target_scores_and_usage():
    run = only_run(LOG)
    assert (run.trace_id, run.task_id, run.goal) == ("sample-1", "row_count/1", SAMPLE["input"])
    assert run.metadata == {
        "task": "row_count",
        "epoch": 1,
        "model": "demo/demo-1",
        "expected": "340",
        "scores": {"graded": "I"},
        "grading": {"graded": {"answer": "12", "explanation": "It is far too low."}},
        "usage": {"input_tokens": 48, "output_tokens": 20},
    }


def test_every_form_of_a_log_gives_the_same_run():
    unfinished = zipped({"_journal/start.json": HEADER, "samples/1_epoch_1.json": SAMPLE})
    unpacked = zipped({"logs/a/header.json": HEADER, "logs/a/samples/1_epoch_1.json": SAMPLE})
    assert only_run(sample("inspect/log.eval")) == only_run(unfinished) == only_run(unpacked) == only_run(LOG)
    assert only_run(SAMPLE).events == only_run(LOG).events


@pytest.mark.parametrize(
    ("values", "skipped"),
    [(["C"], 1), ([True, "C"], 1), (["C", "I"], 0), (["P"], 0), ([1.0], 0), (["C", 0.2], 0), ([], 0)],
)
def test_a_sample_has_passed_when_every_scorer_calls_it_correct(values, skipped):
    scores = {f"scorer_{n}": {"value": value} for n, value in enumerate(values)}
    assert read_body(as_bytes(SAMPLE | {"scores": scores})).skipped == skipped


def test_without_events_the_messages_are_the_steps():
    result = said("tool", "", tool_call_id="t1", function="count", error={"type": "timeout", "message": "Too slow."})
    again = [said("assistant", "No."), GO, said("assistant", "No.")]
    assert [what for _, _, what in steps(GO, asks(), result, *again)] == [
        "Go.",
        CALL[2],
        "Too slow.",
        "No.",
        "Go.",
        "No.",
    ]


def test_a_reply_that_the_events_lack_is_taken_from_the_messages():
    told = steps(
        GO, said("assistant", "One."), said("assistant", "Two."), events=[generated([GO], said("assistant", "One."))]
    )
    assert [what for _, _, what in told] == ["Go.", "One.", "Two."]


def test_a_bridged_agent_has_its_results_only_in_its_requests():
    one, two = (said("tool", text, tool_call_id="t1") for text in ("one", "two"))
    history = [GO, asks(), one, asks(), two, said("assistant", "Done.")]
    events = [generated(history[:n], history[n]) for n in (1, 3, 5)]
    assert [what for _, _, what in steps(GO, events=events)] == ["Go.", CALL[2], "one", CALL[2], "two", "Done."]


def test_a_nudge_is_the_systems_each_time_but_not_for_a_retry():
    nudge, wait = said("user", "Please proceed to the next step."), said("assistant", "Wait.")
    history = [GO, wait, nudge, wait, nudge, wait]
    events = [generated(history[:n], wait) for n in (1, 3, 5)]
    events.insert(2, {"event": "model", "input": history[:5], "error": "Overloaded."})
    assert [(who, kind) for who, kind, _ in steps(*history, events=events)][2:] == [
        ("system", "agent.step"),
        ("assistant", "agent.step"),
        ("system", "agent.step"),
        ("assistant", "failed"),
        ("assistant", "agent.step"),
    ]


def test_older_logs_mark_a_grader_with_steps():
    grading = [{"event": "step", "action": "begin", "type": "scorer"}, generated([], said("assistant", "GRADE: I"))]
    assert steps(GO, events=[generated([GO], asks()), *grading])[1:] == [CALL]


def test_server_tools_hidden_reasoning_and_media():
    parts = [
        {"type": "reasoning", "reasoning": "b3BhcXVl", "summary": "Look it up.", "redacted": True},
        {"type": "tool_use", "id": "s", "name": "search", "arguments": '{"q": "rye"}', "result": "", "error": "Down."},
        {"type": "image", "image": "attachment://aa11"},
    ]
    assert steps(said("assistant", parts)) == [
        ("assistant", "reflection", "Look it up."),
        ("assistant", "tool.call", {"tool": "search", "arguments": {"q": "rye"}}),
        ("search", "failed", "Down."),
        ("assistant", "agent.step", "[image]"),
    ]


LIMIT = {"type": "token", "limit": 500}


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"limit": LIMIT}, "The sample reached its token limit of 500."),
        ({"limit": LIMIT, "events": [{"event": "sample_limit", "message": "Too many tokens."}]}, "Too many tokens."),
        ({"error": {"message": "OSError()", "traceback": "..."}}, "OSError()"),
        ({"error": {"message": "OSError()"}, "events": [{"event": "model", "error": "OSError()"}]}, "OSError()"),
    ],
)
def test_a_limit_or_a_crash_is_one_step(fields, error):
    assert [step[1:] for step in steps(GO, **fields)[1:]] == [("failed", error)]


def test_the_goal_is_the_last_request_of_an_input_with_examples():
    given = [said("user", "Count the example."), said("assistant", "3"), GO]
    assert only_run(SAMPLE | {"input": given}).goal == "Go."


def test_a_log_with_no_samples_gives_its_crash_or_is_refused():
    assert outline(only_run(HEADER | {"error": {"message": "No sandbox."}})) == [("system", "failed", "No sandbox.")]
    with pytest.raises(Invalid, match="Inspect log with no samples"):
        read_body(zipped({"header.json": HEADER}))


def test_an_attachment_counts_each_time_it_is_used(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INFLATED_MB", 1)
    with pytest.raises(TooLarge, match="limit of 1 MB"):
        steps(*[said("user", "attachment://a")] * 20, attachments={"a": "rye " * 25_000})


def test_answers_that_were_reworded_as_replies_are_not_told_twice():
    events = [generated([GO], asks("t1")), {"event": "tool", "id": "t1", "result": "1"}, generated([], asks("t2"))]
    told = steps(GO, said("assistant", "1"), said("assistant", "2"), events=events)
    assert [kind for _, kind, _ in told] == ["agent.step", "tool.call", "tool.result", "tool.call"]
