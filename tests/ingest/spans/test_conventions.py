import json

import pytest

from tests.ingest.spans.traces import (
    ANSWER,
    ANSWERED,
    ASKED,
    ASKS,
    CALLED,
    REPLY,
    REQUEST,
    RETURNED,
    TOLD,
    USER,
    WHOLE_RUN,
    chat,
    kind,
    run_of,
    span,
    steps_of,
)
from tests.support.samples import outline


def mlflow(name, kind, given, returned, **more):
    values = {"spanType": kind, "spanInputs": given, "spanOutputs": returned, **more}
    return span(name, {f"mlflow.{key}": json.dumps(value) for key, value in values.items()})


def langfuse(name, kind, **fields):
    return span(name, {f"langfuse.observation.{key}": value for key, value in {"type": kind, **fields}.items()})


def test_mlflow_writes_every_value_as_json():
    used = {"chat.tokenUsage": {"input_tokens": 7, "output_tokens": 3}}
    run = run_of(
        mlflow("Completions", "CHAT_MODEL", {"model": "m1", "messages": [USER]}, {"choices": [{"message": ASKS}]}),
        mlflow("rota", "TOOL", {"kiln": 4}, TOLD["content"]),
        mlflow("Completions", "CHAT_MODEL", {"messages": [USER, ASKS, TOLD]}, REPLY, **used),
    )
    assert outline(run) == WHOLE_RUN
    assert (run.metadata["model"], run.metadata["usage"]) == ("m1", {"input_tokens": 7, "output_tokens": 3})


def test_the_langfuse_sdk_tells_a_failure_by_its_level():
    assert steps_of(
        langfuse("llm", "generation", input=[USER], output=ASKS),
        langfuse("rota", "tool", input={"kiln": 4}, level="ERROR", status_message="No rota."),
    ) == [ASKED, CALLED, ("rota", "failed", "No rota.")]


def test_the_vercel_ai_sdk_gives_a_reply_in_pieces_and_a_result_as_json():
    def generate(prompt, **reply):
        return span("ai.doGenerate", {"ai.prompt.messages": prompt} | {f"ai.response.{k}": v for k, v in reply.items()})

    asked = [{"toolCallId": "c1", "toolName": "rota", "input": '{"kiln": 4}'}]
    ran = {"name": "rota", "id": "c1", "args": {"kiln": 4}, "result": json.dumps(TOLD["content"])}
    calls = [
        generate([USER], toolCalls=asked, reasoning="I need the rota."),
        span("ai.toolCall", {f"ai.toolCall.{key}": value for key, value in ran.items()}),
        generate([USER, ASKS, TOLD], text=ANSWER),
    ]
    steps = steps_of(span("ai.generateText", {"ai.prompt": {"prompt": REQUEST}, "ai.response.text": ANSWER}, *calls))
    assert steps == [ASKED, ("assistant", "reflection", "I need the rota."), *WHOLE_RUN[1:]]


def test_openllmetry_wraps_what_langchain_passes():
    given = {"input_str": "{'kiln': 4}", "inputs": {"kiln": 4}, "tags": [], "kwargs": {}}
    fields = {"span.kind": "tool", "entity.input": given, "entity.output": {"output": TOLD["content"], "kwargs": {}}}
    assert steps_of(span("rota.tool", {f"traceloop.{key}": value for key, value in fields.items()})) == [
        CALLED,
        RETURNED,
    ]


@pytest.mark.parametrize(
    "returned",
    [
        {"content": [{"type": "text", "text": TOLD["content"]}], "isError": False},
        {"blocks": [{"text": TOLD["content"]}], "tool_name": "rota", "is_error": False},
    ],
    ids=["MCP", "LlamaIndex"],
)
def test_a_tools_arguments_and_result_lose_their_envelopes(returned):
    assert steps_of(span("rota", kind("TOOL", {"args": [], "kwargs": {"kiln": 4}}, returned))) == [CALLED, RETURNED]


def test_older_pydantic_ai_keeps_its_events_in_an_attribute():
    events = [USER | {"event.name": "gen_ai.user.message"}, {"event.name": "gen_ai.choice", "message": REPLY}]
    assert steps_of(span("chat", {"gen_ai.operation.name": "chat", "events": events})) == [ASKED, ANSWERED]


def test_a_crews_goal_is_its_first_task():
    wrapped = {"role": "user", "content": f"Current Task: {REQUEST}"}
    assert run_of(span("kickoff", {"crew_tasks": [{"description": REQUEST}]}, chat([wrapped], REPLY))).goal == REQUEST


def test_phoenixs_annotations_are_scores():
    notes = {"trace.annotations.0.annotation.name": "truth", "trace.annotations.0.annotation.score": 0.5}
    assert run_of(chat([USER], REPLY, notes)).metadata["scores"] == {"truth": 0.5}


def emitted(target, role, attributes=None):
    return span(f"{target}-1", {"target": target} | kind(role) | (attributes or {}))


def test_beeais_react_agent_is_read_from_its_updates():
    step = {"thought": "I need the rota.", "tool.name": "rota", "tool.parameters": {"kiln": 4}}
    retold = {"role": "assistant", "content": "Thought: I need the rota.\nFunction Name: rota"}
    assert steps_of(
        emitted("backend.openai.chat.start", "LLM", {"input.value": [USER]}),
        emitted("agent.react.update", "AGENT", {"thought": step["thought"]}),
        emitted("agent.react.update", "AGENT", step),
        emitted("tool.rota.success", "TOOL", {"output.value": TOLD["content"]}),
        emitted("agent.react.update", "AGENT", step | {"output.value": TOLD["content"]}),
        emitted("backend.openai.chat.start", "LLM", {"input.value": [USER, retold]}),
        emitted("agent.react.partial_update", "AGENT", {"output.value": "It is"}),
        emitted("agent.react.update", "AGENT", {"thought": "I know it.", "output.value": ANSWER}),
    ) == [ASKED, ("assistant", "reflection", step["thought"]), *WHOLE_RUN[1:]]


def test_beeais_other_agents_have_one_call_for_a_tools_events():
    ran = {"tool.parameters": {"kiln": 4}, "output.value": TOLD["content"]}
    events = [emitted(f"tool.rota.{event}", "TOOL", ran) for event in ("start", "success", "finish")]
    assert steps_of(*events) == [CALLED, RETURNED]
