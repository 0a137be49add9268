"""Each provider's way to write reasoning, refusals, its own tools and how a reply ended."""

import json

import pytest

from apps.ingest.formats import messages
from tests.support.samples import only_run, outline

ASKED = {"role": "user", "content": "Is the ferry on time?"}


def after_request(*items):
    return outline(only_run([ASKED, *items]))[1:]


def reply(*parts, **fields):
    return {"role": "assistant", "content": list(parts), **fields}


def logged(response, **request):
    return only_run({"request": {"input": [ASKED], **request}, "response": response})


@pytest.mark.parametrize(
    "part",
    [
        {"type": "thinking", "thinking": "Look it up.", "signature": "c2ln"},
        {"type": "thinking", "thinking": [{"type": "text", "text": "Look it up."}]},
        {"type": "reasoning", "content": "Look it up."},
        {"type": "reasoning", "reasoning": "Look it up."},
        {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Look it up."}]},
        {"type": "reasoning_content", "reasoning_content": {"text": "Look it up.", "signature": "c2ln"}},
        {"reasoningContent": {"reasoningText": {"text": "Look it up.", "signature": "c2ln"}}},
        {"text": "Look it up.", "thought": True, "thoughtSignature": "c2ln"},
    ],
)
def test_a_reasoning_block_is_a_reflection_without_its_signature(part):
    assert after_request(reply(part, {"text": "Yes."})) == [
        ("assistant", "reflection", "Look it up."),
        ("assistant", "agent.step", "Yes."),
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"thinking": "Look it up."},
        {"additional_kwargs": {"reasoning_content": "Look it up."}},
        {"reasoning_details": [{"type": "reasoning.text", "text": "Look it up."}, {"type": "reasoning.encrypted"}]},
    ],
)
def test_reasoning_may_stand_beside_the_content(fields):
    assert after_request(reply("Yes.", **fields))[0] == ("assistant", "reflection", "Look it up.")


@pytest.mark.parametrize(
    "part",
    [
        {"type": "redacted_thinking", "data": "c2ln"},
        {"reasoningContent": {"redactedContent": "c2ln"}},
        {"text": "", "thoughtSignature": "c2ln"},
        {"cachePoint": {"type": "default"}},
    ],
)
def test_what_only_the_provider_can_read_is_no_step(part):
    encrypted = {"type": "reasoning", "summary": [], "encrypted_content": "c2ln"}
    assert after_request(encrypted, reply(part, {"text": "Yes."})) == [("assistant", "agent.step", "Yes.")]


@pytest.mark.parametrize(
    "message",
    [
        {"role": "assistant", "content": None, "refusal": "I will not."},
        reply({"type": "refusal", "refusal": "I will not."}),
        reply({"type": "refusal", "content": "I will not."}),
        reply(stop_reason="refusal", stop_details={"type": "refusal", "explanation": "I will not."}),
        {"type": "ai", "content": "", "additional_kwargs": {"refusal": "I will not."}},
    ],
)
def test_a_refusal_is_the_reply(message):
    assert after_request(message) == [("assistant", "agent.step", "I will not.")]


def test_anthropics_server_tools_have_results_and_errors():
    hit, fault = {"title": "Timetable"}, {"type": "web_search_tool_result_error", "error_code": "max_uses_exceeded"}
    blocks = [
        block
        for content in ([hit | {"encrypted_content": "c2ln"}], fault)
        for block in (
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "ferry"}},
            {"type": "web_search_tool_result", "tool_use_id": "s", "content": content},
        )
    ]
    assert after_request(reply(*blocks))[1::2] == [
        ("web_search", "tool.result", [hit]),
        ("web_search", "failed", json.dumps(fault)),
    ]


def test_a_server_tool_of_gen_ai_keeps_its_arguments_and_its_response():
    asked = {"type": "server_tool_call", "id": "s", "name": "python", "server_tool_call": {"code": "6*7"}}
    answer = {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"logs": "42"}}
    assert after_request({"role": "assistant", "parts": [asked, answer]}) == [
        ("assistant", "tool.call", {"tool": "python", "arguments": {"code": "6*7"}}),
        ("python", "tool.result", {"logs": "42"}),
    ]


@pytest.mark.parametrize(("outcome", "kind"), [("OUTCOME_OK", "tool.result"), ("OUTCOME_DEADLINE_EXCEEDED", "failed")])
def test_code_that_gemini_ran_is_a_call(outcome, kind):
    parts = [{"executableCode": {"code": "wait()"}}, {"codeExecutionResult": {"outcome": outcome, "output": "1"}}]
    assert after_request({"role": "model", "parts": parts}) == [
        ("assistant", "tool.call", {"tool": "code_execution", "arguments": {"code": "wait()"}}),
        ("code_execution", kind, "1"),
    ]


@pytest.mark.parametrize(
    ("tool", "key"),
    [("apply_patch", "operation"), ("computer", "actions"), ("computer", "action"), ("shell", "action")],
)
def test_the_responses_apis_own_calls_keep_their_arguments(tool, key):
    asked = {"type": f"{tool}_call", "id": "i", "call_id": "c", "status": "completed", key: {"path": "a.txt"}}
    answer = {"type": f"{tool}_call_output", "call_id": "c", "status": "failed", "output": "No."}
    assert after_request(asked, answer) == [
        ("assistant", "tool.call", {"tool": tool, "arguments": {"path": "a.txt"}}),
        (tool, "failed", "No."),
    ]


@pytest.mark.parametrize(
    ("outcome", "kind"),
    [({"exit_code": 0}, "tool.result"), ({"exit_code": 2}, "failed"), ({"type": "timeout"}, "failed")],
)
def test_a_shell_call_fails_by_the_outcome_of_any_command(outcome, kind):
    output = [{"stdout": "a", "outcome": outcome}, {"stdout": "b", "outcome": {"type": "exit", "exit_code": 0}}]
    assert after_request({"type": "shell_call_output", "call_id": "c", "output": output})[0][1] == kind


def test_a_hosted_call_is_answered_by_its_status():
    search = {"type": "web_search_call", "id": "w", "action": {"query": "ferry"}, "status": "failed"}
    assert after_request(search)[1] == ("web_search", "failed", "failed")


@pytest.mark.parametrize(
    ("output", "kind", "text"),
    [
        ({"type": "text", "value": "At nine."}, "tool.result", "At nine."),
        ({"type": "json", "value": {"at": 9}}, "tool.result", {"at": 9}),
        ({"type": "content", "value": [{"type": "text", "text": "At nine."}]}, "tool.result", "At nine."),
        ({"type": "error-text", "value": "No ferry."}, "failed", "No ferry."),
        ({"type": "error-json", "value": {"at": None}}, "failed", '{"at": null}'),
        ({"type": "execution-denied", "reason": "Too dear."}, "failed", "The call was denied. Too dear."),
    ],
)
def test_an_output_of_the_ai_sdk_is_unwrapped(output, kind, text):
    part = {"type": "tool-result", "toolCallId": "c", "toolName": "times", "output": output}
    assert after_request({"role": "tool", "content": [part]}) == [("times", kind, text)]


def test_an_approval_is_not_the_tools_result():
    part = {"type": "tool-approval-response", "approvalId": "a", "approved": True}
    assert after_request({"role": "tool", "content": [part]}) == [("system", "agent.step", "The call was approved.")]


CUT_OFF = {"object": "response", "incomplete_details": {"reason": "max_output_tokens"}}


@pytest.mark.parametrize(
    ("response", "text", "reason"),
    [
        (CUT_OFF | {"output": [reply("It is")]}, "It is", "max_output_tokens"),
        (CUT_OFF | {"output": [{"type": "reasoning", "summary": []}]}, None, "max_output_tokens"),
        (CUT_OFF | {"output": []}, None, "max_output_tokens"),
        ({"output": {"message": reply("It is")}, "stopReason": "max_tokens"}, "It is", "max_tokens"),
        ({"candidates": [{"content": reply("It is"), "finishReason": "MAX_TOKENS"}]}, "It is", "max_tokens"),
        ({"candidates": [{"finishReason": "SAFETY"}]}, None, "safety"),
        ({"promptFeedback": {"blockReason": "SAFETY"}}, None, "safety"),
    ],
)
def test_the_last_step_says_why_the_model_stopped(response, text, reason):
    [_, last] = logged(response).events
    assert (last.agent_name, last.output, last.metadata["finish_reason"]) == ("assistant", text, reason)


def test_a_response_on_its_own_says_why_it_stopped():
    last = only_run(CUT_OFF | {"output": [reply("It is")]}).events[-1]
    assert last.metadata["finish_reason"] == "max_output_tokens"


def test_a_response_that_failed_is_an_error():
    failed = {"object": "response", "output": [], "error": {"code": "server_error", "message": "Try again."}}
    assert outline(logged(failed))[1:] == [("assistant", "failed", "server_error: Try again.")]
    assert [act.failed for act in messages.conversation(failed, "assistant")] == [True]


def test_a_request_in_plain_text_is_read_and_its_instructions_are_told_once():
    run = logged({"instructions": "Be brief.", "output": [reply("Yes.")]}, input="On time?", instructions="Be brief.")
    assert [text for _, _, text in outline(run)] == ["Be brief.", "On time?", "Yes."]


@pytest.mark.parametrize(
    "usage",
    [
        {"usage": {"prompt_tokens": 30, "completion_tokens": 7, "cache_read_input_tokens": 20}},
        {"usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 7}},
        {"usage": {"inputTokens": 10, "cacheWriteInputTokens": 20, "outputTokens": 7}},
        {"usageMetadata": {"promptTokenCount": 30, "candidatesTokenCount": 3, "thoughtsTokenCount": 4}},
    ],
)
def test_the_model_and_its_tokens_are_counted_once(usage):
    message = reply("Yes.", model="m-1", **usage)
    for run in (logged(message), only_run([ASKED, message]), only_run({"messages": [ASKED, message], **usage})):
        assert (run.metadata["model"], run.metadata["usage"]) == ("m-1", {"input_tokens": 30, "output_tokens": 7})


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgr//vs="}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgr//vs="}},
        {"inline_data": {"mime_type": "image/png", "data": "iVBORw0KGgr__vs="}, "text": None},
        {"type": "file", "mediaType": "image/png", "data": "iVBORw0KGgr//vs="},
    ],
)
def test_an_attachment_is_a_line_that_keeps_its_data_for_the_stub(part):
    [act] = messages.acts_of({"role": "user", "content": ["Whose?", part]})
    assert act.content == "Whose?\nAttached file: data:image/png;base64,iVBORw0KGgr//vs="
