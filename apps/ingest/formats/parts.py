"""The parts of a message to acts: text, reasoning, calls, results and attachments. A shape unknown here stays JSON."""

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import acts, attachments, loose, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping

CALL_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
TOOL_KEYS = ("name", "toolName", "tool_name", "function_name", "toolType", "tool_type")
ARGUMENT_KEYS = (
    *("arguments", "input", "args", "parameters", "action", "actions", "operation", "queries", "code"),
    *("revised_prompt", "server_tool_call"),
)
RESULT_KEYS = ("output", "result", "results", "response", "content", "server_tool_call_response")
THOUGHT_KEYS = ("thinking", "reasoning", "reasoningText", "reasoning_content", "summary", "text", "content")

TEXT_TYPES = {"", "text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal"}
THOUGHT_TYPES = {"thinking", "reasoning", "reasoning_content", "redacted_thinking", "redacted-reasoning"}
CALL_TYPES = ("tool_use", "_call", "tool-call")
RESULT_TYPES = ("tool_result", "_call_output", "_call_response", "tool-result", "tool-error", "tool_search_output")
APPROVAL_TYPES = {"mcp_approval_request", "mcp_approval_response", "tool-approval-response"}
SILENT_TYPES = {"mcp_list_tools", "item_reference", "step-start", "tool-approval-request"}
# The Responses API runs these itself. No item answers them, so their status may be all that tells how they ended.
HOSTED_TYPES = {"web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call"}

# Gemini and Bedrock name a part by its one key.
CALL_WRAPPERS = ("function_call", "functionCall", "toolUse", "toolCall")
RESULT_WRAPPERS = ("function_response", "functionResponse", "toolResult", "toolResponse")
CODE_WRAPPERS = ("executableCode", "executable_code")
CODE_RESULT_WRAPPERS = ("codeExecutionResult", "code_execution_result")
WRAPPERS = {*CALL_WRAPPERS, *RESULT_WRAPPERS, *CODE_WRAPPERS, *CODE_RESULT_WRAPPERS, "reasoningContent"}
CODE_TOOL = "code_execution"

# Only the provider can read these.
OPAQUE_KEYS = ("thoughtSignature", "thought_signature", "cachePoint", "encrypted_content", "encrypted_stdout")

# The Vercel AI SDK says what kind each tool's output is, and so whether it is an error.
OUTPUT_FAILED = dict.fromkeys(("text", "json", "content")) | dict.fromkeys(("error-text", "error-json"), True)
DENIED = "The call was denied."


def type_of(value: Json) -> str:
    return (label(value, "type") or "").lower()


def is_item(value: JsonObject) -> bool:
    """The Responses API lists calls, results and thoughts beside its messages."""
    kind = type_of(value)
    is_known = kind in THOUGHT_TYPES or kind in APPROVAL_TYPES or kind in SILENT_TYPES
    return "role" not in value and (is_known or kind.endswith(CALL_TYPES + RESULT_TYPES))


def is_part(value: Json) -> bool:
    return isinstance(value, dict) and (_text(value) is not None or is_item(value) or bool(value.keys() & WRAPPERS))


def split(body: Json) -> list[Json]:
    """Spans hold a list of parts as JSON in a string. A reply that is itself JSON stays the text that it was."""
    parsed = embedded(body)
    if isinstance(parsed, list) and parsed and all(is_part(part) for part in parsed):
        return parsed
    return listed(body)


def plain(value: Json) -> Json:
    """Blocks of text become text. Anything else stays as it is."""
    texts = [_text(block) for block in value] if isinstance(value, list) else []
    return "\n".join(filter(None, texts)) if texts and None not in texts else value


def acts_of(part: Json, role: str) -> list[Act]:
    if not isinstance(part, dict):
        return [Act(Kind.SAY, role, as_text(part))] if part not in loose.EMPTY else []
    kind = type_of(part)
    if answer := mapping(first(part, *RESULT_WRAPPERS)) or (kind.endswith(RESULT_TYPES) and part):
        return [result(answer, first(answer, *RESULT_KEYS, "tools"))]
    if asked := mapping(first(part, *CALL_WRAPPERS)) or (kind.endswith(CALL_TYPES) and part):
        outcome = first(asked, "output", "result", "results", "outputs", "error")
        outcome = outcome or (kind in HOSTED_TYPES and label(asked, "status"))
        return [call(asked, role), *([result(asked, outcome)] if outcome else [])]
    if code := mapping(first(part, *CODE_WRAPPERS)):
        return [Act(Kind.CALL, role, loose.without(code, "id"), tool=CODE_TOOL, call_id=label(code, "id"))]
    if ran := mapping(first(part, *CODE_RESULT_WRAPPERS)):
        outcome = label(ran, "outcome") or ""
        failed = outcome.endswith(("FAILED", "DEADLINE_EXCEEDED"))
        return [acts.result(first(ran, "output") or outcome, tool=CODE_TOOL, call_id=label(ran, "id"), flagged=failed)]
    if kind in THOUGHT_TYPES or part.get("thought") is True or "reasoningContent" in part:
        thought = thought_in(part.get("reasoningContent", part))
        return [Act(Kind.THINK, role, thought)] if thought else []
    if kind in APPROVAL_TYPES:
        return [_approval(part)]
    if kind in SILENT_TYPES or not loose.without(part, "thought", *OPAQUE_KEYS):
        return []
    if attachments.is_attachment(part):
        return [Act(Kind.SAY, role, attachments.described(part) or as_text(part))]
    text = _text(part) if kind else label(part, "text") or _wrapped_text(part)
    return [] if text == "" else [Act(Kind.SAY, role, text or as_text(part))]


def thought_in(value: Json) -> str:
    """The words of a model's reasoning, without its signature."""
    if isinstance(value, dict):
        value = [value.get(key) for key in THOUGHT_KEYS]
    if isinstance(value, list):
        return "\n".join(dict.fromkeys(filter(None, map(thought_in, value))))
    return value if isinstance(value, str) else ""


def call(asked: JsonObject, role: str) -> Act:
    function, kind = mapping(first(asked, "function", "custom")) or asked, type_of(asked)
    tool = label(function, *TOOL_KEYS) or (kind.removesuffix("_call") if kind.endswith("_call") else None)
    arguments = next((function[key] for key in ARGUMENT_KEYS if function.get(key) is not None), None)
    return Act(Kind.CALL, role, embedded(arguments), tool=tool, call_id=label(asked, *CALL_ID_KEYS))


def result(holder: JsonObject, content: Json) -> Act:
    """`holder` is the message or the part that names the call, and may say that it failed."""
    content, failed = _outcome(content, type_of(holder))
    flagged = failed or loose.flag(first(holder, "is_error", "isError"))
    error = holder.get("error")
    if flagged is None and (error or holder.get("status") in ("error", "failed") or type_of(holder) == "tool-error"):
        flagged = True
    return acts.result(
        acts.with_error(content, error) if isinstance(error, str | dict) else content,
        tool=label(holder, *TOOL_KEYS),
        call_id=label(holder, *CALL_ID_KEYS),
        flagged=flagged,
    )


def _outcome(content: Json, kind: str) -> tuple[Json, bool | None]:
    """A result without its provider's wrapping, and True if the wrapping calls it an error."""
    inner = type_of(content)
    if inner == "execution-denied":
        return f"{DENIED} {label(content, 'reason') or ''}".strip(), True
    if inner in OUTPUT_FAILED and "value" in content and content.keys() <= {"type", "value", "providerOptions"}:
        return plain(content["value"]), OUTPUT_FAILED[inner]
    if kind == "shell_call_output" and isinstance(content, list):
        ends = [mapping(first(command, "outcome")) for command in content]
        failed = any(type_of(end) == "timeout" or tool_errors.exit_failed(end.get("exit_code")) for end in ends)
        return content[0] if len(content) == 1 else content, failed or None
    if kind.endswith("_tool_result"):  # of one of Anthropic's server tools
        return plain(_readable(content)), inner.endswith("_error") or None
    if isinstance(content, list) and len(content) == 1 and isinstance(content[0], dict) and [*content[0]] == ["json"]:
        return content[0]["json"], None  # Bedrock
    return plain(content), None


def _readable(value: Json) -> Json:
    if isinstance(value, list):
        return [_readable(item) for item in value]
    return loose.without(value, *OPAQUE_KEYS) if isinstance(value, dict) else value


def _approval(part: JsonObject) -> Act:
    if type_of(part).endswith("request"):
        asked = f"{label(part, *TOOL_KEYS) or 'a tool'} {as_text(part.get('arguments'))}"
        return Act(Kind.SAY, "system", f"Approval is needed to call {asked}".strip())
    verdict = "The call was approved." if loose.flag(first(part, "approve", "approved")) else DENIED
    return Act(Kind.SAY, "system", f"{verdict} {label(part, 'reason') or ''}".strip())


def _text(block: Json) -> str | None:
    if not isinstance(block, dict) or type_of(block) not in TEXT_TYPES or (not type_of(block) and len(block) > 1):
        return None
    text = block.get("text", block.get("content", block.get("refusal")))
    return text if isinstance(text, str) else None


def _wrapped_text(part: JsonObject) -> str | None:
    """Bedrock wraps text that a guardrail is to check, and text with citations."""
    guarded, cited = first(part.get("guardContent"), "text"), first(part.get("citationsContent"), "content")
    return thought_in(guarded or cited) or None
