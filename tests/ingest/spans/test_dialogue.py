import json

import pytest

from apps.ingest.formats.detect import read_body
from apps.ingest.formats.spans import traces
from tests.ingest.spans.traces import (
    ANSWER,
    ANSWERED,
    ASKED,
    ASKS,
    REPLY,
    REQUEST,
    TOLD,
    USER,
    WHOLE_RUN,
    chat,
    kind,
    run_of,
    span,
    steps_of,
    trace,
)
from tests.support.runs import as_bytes
from tests.support.samples import outline

ROTA = span("rota", kind("TOOL", {"kiln": 4}, TOLD["content"]))


def flat(side, *messages):
    return {f"llm.{side}_messages.{n}.message.{k}": v for n, message in enumerate(messages) for k, v in message.items()}


def model(*events, **attributes):
    return span("chat", {"gen_ai.operation.name": "chat", **attributes}, events=events)


def test_messages_that_were_cut_are_read_from_the_whole_request():
    assert (
        steps_of(chat({"messages": [USER, ASKS, TOLD]}, REPLY, flat("input", USER, {"role": "assistant"}))) == WHOLE_RUN
    )


def test_a_refusal_and_reasoning_are_read_from_the_whole_reply():
    whole = {"role": "assistant", "content": None, "reasoning_content": "Kilns are hot.", "refusal": "I will not."}
    steps = steps_of(chat([USER], {"choices": [{"message": whole}]}, flat("output", {"role": "assistant"})))
    assert steps[1:] == [("assistant", "reflection", "Kilns are hot."), ("assistant", "agent.step", "I will not.")]


def test_an_error_in_a_response_is_a_failed_step():
    response = {"object": "response", "output": [], "error": {"code": "server_error", "message": "It broke."}}
    assert steps_of(chat([USER], response)) == [ASKED, ("assistant", "failed", "server_error: It broke.")]


def test_why_a_model_stopped_is_kept():
    run = run_of(chat([USER], REPLY, {"gen_ai.response.finish_reasons": ["length"]}))
    assert run.events[-1].metadata["finish_reason"] == "length"


def test_calls_that_are_written_as_a_messages_content_are_told_once():
    asks = {"role": "assistant", "content": json.dumps(ASKS["tool_calls"])}
    history = [USER, asks | {"role": "tool"}, {"role": "tool", "content": TOLD["content"]}]
    assert steps_of(chat([USER], [asks]), ROTA, chat(history, REPLY)) == WHOLE_RUN


def test_the_tokens_of_a_stream_are_one_reply_and_choices_are_not():
    tokens = [{"role": "assistant", "content": token} for token in ("It", " is", " under", " repair", ".")]
    assert steps_of(chat([USER], None, flat("output", *tokens))) == [ASKED, ANSWERED]
    assert len(steps_of(chat([USER], None, flat("output", *[REPLY] * 5)))) == 6


def test_a_prompt_that_is_one_text_does_not_repeat_the_history():
    history = f"user: {REQUEST}\nassistant: None\ntool: {TOLD['content']}"
    assert steps_of(chat(f"user: {REQUEST}", ASKS), ROTA, chat(history, ANSWER)) == WHOLE_RUN


def test_calls_and_results_that_are_retold_as_text_are_told_once():
    retold = [
        {"role": "tool-call", "content": "Calling rota"},
        {"role": "tool-response", "content": "Observation:\nMay"},
    ]
    assert steps_of(chat([USER], ASKS), ROTA, chat([USER, *retold], REPLY)) == WHOLE_RUN
    assert steps_of(chat([USER], "print(month)"), chat([USER, *retold], REPLY))[2] == ("tool", "tool.result", "May")


def test_tools_on_offer_are_no_results():
    offer = {"role": "tool", "content": json.dumps({"type": "function", "function": {"name": "rota"}})}
    assert steps_of(chat([USER, offer], REPLY)) == [ASKED, ANSWERED]


def test_an_agents_instructions_stand_in_for_its_calls():
    agent = span("assistant", kind("AGENT") | {"gen_ai.system_instructions": "Be brief."}, chat([USER], REPLY))
    assert steps_of(agent) == [("system", "agent.step", "Be brief."), ASKED, ANSWERED]


@pytest.mark.parametrize(
    "written",
    [
        lambda fields: fields,
        lambda fields: {key: json.dumps(v) if isinstance(v, dict | list) else v for key, v in fields.items()},
        lambda fields: {"body": json.dumps(fields)},
        lambda fields: {"gen_ai.event.content": json.dumps(fields)},
    ],
    ids=["structured", "values as JSON", "a body as JSON", "in one attribute"],
)
def test_each_message_may_be_an_event(written):
    events = {
        "system.message": {"content": "Be brief."},
        "user.message": {"content": REQUEST},
        "assistant.message": {"tool_calls": ASKS["tool_calls"]},
        "tool.message": {"id": "c1", "content": TOLD["content"]},
        "choice": {"index": 0, "finish_reason": "stop", "message": {"content": ANSWER}},
    }
    steps = steps_of(model(*((f"gen_ai.{name}", written(fields)) for name, fields in events.items())))
    assert steps == [("system", "agent.step", "Be brief."), *WHOLE_RUN]


def test_an_event_may_be_only_a_text_or_hold_googles_content():
    reply = {"content": {"role": "model", "parts": [{"text": ANSWER}]}, "index": 0}
    assert steps_of(model(("gen_ai.user.message", {"body": REQUEST}), ("gen_ai.choice", reply))) == [ASKED, ANSWERED]


@pytest.mark.parametrize("written", [list, json.dumps])
def test_one_event_may_hold_the_whole_call_with_a_servers_tool(written):
    search = [
        {"type": "server_tool_call", "id": "s1", "name": "rota", "server_tool_call": {"kiln": 4}},
        {"type": "server_tool_call_response", "id": "s1", "server_tool_call_response": TOLD["content"]},
        {"type": "text", "content": ANSWER},
    ]
    details = {
        "gen_ai.input.messages": written([USER]),
        "gen_ai.output.messages": written([{"role": "assistant", "parts": search}]),
        "gen_ai.usage.input_tokens": 9,
    }
    run = run_of(model(("gen_ai.client.inference.operation.details", details)))
    assert (outline(run), run.metadata["usage"]) == (WHOLE_RUN, {"input_tokens": 9})


def test_events_without_their_content_are_warned_of():
    silent = model(("gen_ai.user.message", {"content": "<elided>"}), ("gen_ai.choice", {"index": 0, "message": {}}))
    assert traces.NO_MESSAGES in read_body(as_bytes(trace(silent))).warnings


def test_a_retrieval_has_its_query_and_its_documents():
    found = [{"id": "rota", "content": "All are in service."}]
    attributes = {"operation.name": "retrieval", "retrieval.query.text": "kiln 4", "retrieval.documents": found}
    [step] = run_of(span("search", {f"gen_ai.{key}": value for key, value in attributes.items()})).events
    assert (step.event_type, step.input, step.output) == ("memory.read", "kiln 4", found)
