import json

from apps.ingest.formats.detect import read_body
from tests.support.runs import as_bytes
from tests.support.samples import only_run, outline, sample

NORTH = {"route": "north"}
STEPS = [
    ("user", "agent.step", "Book a seat on the north ferry."),
    ("desk", "reflection", "The clerk does bookings."),
    ("desk", "tool.call", {"tool": "transfer_to_agent", "arguments": {"agent_name": "clerk"}}),
    ("desk", "handoff", {"to": "clerk"}),
    ("clerk", "tool.call", {"tool": "times", "arguments": NORTH}),
    ("clerk", "tool.call", {"tool": "book", "arguments": NORTH}),
    ("times", "tool.result", "It leaves at nine."),
    ("book", "failed", '{"status": "error", "error_message": "The ferry is full."}'),
    ("clerk", "agent.step", "Your seat is booked."),
    ("user", "agent.step", "Is this my ticket?"),
    ("clerk", "failed", "SAFETY: The reply was blocked."),
]
RESULTS = "google-adk-evals/ferry.evalset_result.json"


def event(*parts, **fields):
    return {"author": "clerk", "invocationId": "i", "content": {"parts": list(parts)}, **fields}


def test_a_session_in_camel_case():
    run = only_run(sample("google-adk/session.json"))
    assert outline(run) == STEPS
    assert all(step.timestamp for step in run.events)
    assert run.events[8].metadata["state_delta"].keys() == {"answer"}
    assert run.metadata["model"] == "gemini-2.5-flash"
    assert run.metadata["usage"] == {"input_tokens": 150, "output_tokens": 30}


def test_a_runners_events_in_snake_case_lack_only_the_users_turns():
    assert outline(only_run(sample("google-adk/events.jsonl"))) == [step for step in STEPS if step[0] != "user"]


def test_a_streamed_reply_is_told_once_even_if_it_broke_off():
    pieces = [event({"text": "It is "}, partial=True), event({"text": "full"}, partial=True)]
    assert outline(only_run([*pieces, event({"text": "It is full."})])) == [("clerk", "agent.step", "It is full.")]
    assert outline(only_run(pieces)) == [("clerk", "agent.step", "It is full")]


def test_an_error_under_result_is_an_error():
    part = {"functionResponse": {"name": "book", "response": {"result": {"isError": True}}}}
    assert outline(only_run([event(part)])) == [("book", "failed", '{"isError": true}')]


def test_events_without_content_are_steps():
    summary = {"compactedContent": {"parts": [{"text": "A seat was asked for."}]}}
    events = [event(actions=each) for each in ({"stateDelta": {"a": 1}}, {"escalate": True}, {"compaction": summary})]
    assert outline(only_run([*events, event(inputTranscription={"text": "Hello?"}, author="user")])) == [
        ("clerk", "memory.write", {"state_delta": {"a": 1}}),
        ("system", "agent.step", "clerk escalated."),
        ("system", "agent.step", "A seat was asked for."),
        ("user", "agent.step", "Hello?"),
    ]


def test_an_eval_result_has_its_scores_and_what_was_expected():
    run = only_run(sample(RESULTS))
    assert (run.task_id, outline(run)[-5:]) == ("c1", STEPS[4:9])
    assert run.metadata["scores"] == {"response_match_score": 0.2}
    assert run.metadata["expected"] == [
        {"calls": [{"tool": "book", "arguments": NORTH}], "response": "The ferry is full."}
    ]


def test_an_eval_results_session_is_preferred_and_a_pass_is_skipped():
    results = json.loads(sample(RESULTS))
    [case] = results["eval_case_results"]
    case["session_details"] = json.loads(sample("google-adk/session.json"))
    assert outline(only_run(json.dumps(json.dumps(results)).encode())) == STEPS
    results["eval_case_results"].append(case | {"final_eval_status": 1})
    reading = read_body(as_bytes(results))
    assert (len(reading.runs), reading.skipped) == (1, 1)


def test_a_case_of_an_eval_set_is_its_conversation():
    between = {
        "toolUses": [{"name": "times", "args": NORTH}],
        "toolResponses": [{"name": "times", "response": {"at": 9}}],
        "intermediateResponses": [["clerk", [{"text": "Nine."}]]],
    }
    turn = {"userContent": {"parts": [{"text": "When?"}]}, "intermediateData": between}
    assert outline(only_run({"evalSetId": "s", "evalCases": [{"evalId": "c", "conversation": [turn]}]})) == [
        ("user", "agent.step", "When?"),
        ("agent", "tool.call", {"tool": "times", "arguments": NORTH}),
        ("times", "tool.result", {"at": 9}),
        ("clerk", "agent.step", "Nine."),
    ]
