"""The events of OpenHands' agent SDK, on which version 1 is built. Each names its class as `kind`."""

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.transcript import Transcript

# Each kind, and a field that is particular to it.
MARKS = {
    "SystemPromptEvent": "system_prompt",
    "MessageEvent": "llm_message",
    "ActionEvent": "tool_name",
    "ObservationEvent": "observation",
    "AgentErrorEvent": "error",
    "ConversationErrorEvent": "detail",
    "ConversationStateUpdateEvent": "key",
}
SILENT = {"CondensationRequest", "StreamingDeltaEvent", "TokenEvent", "LLMCompletionLogEvent"}
HALTS = {"PauseEvent": "The user paused the agent.", "InterruptEvent": "The user interrupted the agent."}
STUCK = "The agent was stopped, because it was stuck in a loop."
ENVELOPE = ("id", "timestamp", "source", "parent_id", "kind")
UNSHOWN = ("old_content", "new_content", "screenshot_data")


def is_event(value: Json) -> bool:
    return (kind := label(value, "kind")) in MARKS and MARKS[kind] in value and "source" in value


def shown(event: JsonObject) -> Json:
    """Without settings, logs, and the whole files that an editor keeps."""
    if event.get("kind") in (*SILENT, "ConversationStateUpdateEvent"):
        return None
    return event | {"observation": loose.without(mapping(event.get("observation")), *UNSHOWN)}


class Steps:
    def __init__(self) -> None:
        self.transcript = Transcript()
        self.model: str | None = None
        self.metrics: Json = None
        self._status: Json = None

    def add(self, event: JsonObject) -> None:
        kind, when = label(event, "kind") or "", loose.moment(event.get("timestamp"))
        if kind == "ConversationStateUpdateEvent":
            key, value = label(event, "key") or "", event.get("value")
            self.add_state(mapping(value) if key == "full_state" else {key: value}, timestamp=when)
        elif kind in ("ConversationErrorEvent", "ServerErrorEvent"):
            error = ": ".join(filter(None, [label(event, "code"), label(event, "detail")]))
            self.transcript.step("system", EventType.ERROR, error=error or kind, timestamp=when)
        elif kind == "HookExecutionEvent":
            if event.get("blocked") or event.get("success") is False:
                error = first(event, "reason", "error", "stderr") or "A hook failed."
                self.transcript.step(
                    "hook", EventType.GUARDRAIL, input=event.get("hook_command"), error=error, timestamp=when
                )
        elif kind not in SILENT:
            for act in _acts(kind, event):
                self.transcript.add(act, timestamp=when)

    def add_state(self, state: JsonObject, **fields: Json) -> None:
        """A change of the conversation's state, or all of it."""
        self.model = self.model or label(first(state.get("agent"), "llm"), "model") or label(state, "llm_model")
        by_model = mapping(first(state.get("stats"), "usage_to_metrics", "service_to_metrics"))
        self.metrics = list(by_model.values()) or state.get("metrics") or self.metrics
        status = first(state, "execution_status", "agent_status") or self._status
        if status == "stuck" != self._status:
            self.transcript.step("system", EventType.ERROR, error=STUCK, **fields)
        self._status = status


def _acts(kind: str, event: JsonObject) -> list[Act]:
    tool, call_id = label(event, "tool_name"), label(event, "tool_call_id")
    added = _said("system", event.get("extended_content"))
    match kind:
        case "SystemPromptEvent":
            return _said("system", [event.get("system_prompt"), event.get("dynamic_context")])
        case "MessageEvent":
            message = mapping(event.get("llm_message"))
            role = "system" if event.get("source") == "environment" else label(message, "role") or "user"
            return [*_thoughts(message), Act(Kind.SAY, role, _text(message.get("content"))), *added]
        case "ActionEvent":
            return [*_thoughts(event), *_action(event, tool, call_id)]
        case "ObservationEvent":
            seen = mapping(event.get("observation"))
            is_echo = seen.get("kind") in ("ThinkObservation", "FinishObservation")
            return added if is_echo else [_result(seen, tool, call_id), *added]
        case "AgentErrorEvent" | "UserRejectObservation":
            return [acts.result(first(event, "error", "rejection_reason"), tool=tool, call_id=call_id, flagged=True)]
        case "ACPToolCallEvent":  # another agent's call, which is told of again each time its status changes
            if event.get("status") in ("pending", "in_progress"):
                return []
            call = Act(
                Kind.CALL,
                "assistant",
                first(event, "raw_input", "title"),
                tool=label(event, "tool_kind", "title"),
                call_id=call_id,
            )
            failed = bool(event.get("is_error")) or event.get("status") == "failed"
            return [call, acts.result(first(event, "raw_output", "content"), call_id=call_id, flagged=failed)]
        case "Condensation" | "CondensationSummaryEvent":
            return _said("system", event.get("summary"))
    return [Act(Kind.SAY, "system", HALTS.get(kind) or {"type": kind, "data": loose.without(event, *ENVELOPE)})]


def _text(content: Json) -> str:
    parts = (part.get("text", f"[{part.get('type')}]") if isinstance(part, dict) else part for part in listed(content))
    return "\n".join(filter(None, map(as_text, parts)))


def _said(role: str, content: Json, kind: Kind = Kind.SAY) -> list[Act]:
    return [Act(kind, role, text)] if (text := _text(content)) else []


def _thoughts(holder: JsonObject) -> list[Act]:
    """Providers give the same reasoning in more than one of these."""
    blocks = [first(block, "thinking") for block in listed(holder.get("thinking_blocks"))]
    item = first(holder.get("responses_reasoning_item"), "content", "summary")
    return _said("assistant", holder.get("reasoning_content") or _text(blocks) or item, Kind.THINK)


def _action(event: JsonObject, tool: str | None, call_id: str | None) -> list[Act]:
    action, said = mapping(event.get("action")), _text(event.get("thought"))
    if action.get("kind") == "ThinkAction":
        return _said("assistant", said) + _said("assistant", action.get("thought"), Kind.THINK)
    if action.get("kind") == "FinishAction":
        return _said("assistant", list(dict.fromkeys([said, as_text(action.get("message"))])))
    call = mapping(event.get("tool_call"))
    arguments = embedded(first(first(call, "function") or call, "arguments")) or loose.without(action, "kind")
    if isinstance(arguments, dict) and action:  # it asks the model for these two along with every tool's own
        arguments = {k: v for k, v in arguments.items() if k in action or k not in ("security_risk", "summary")}
    return [Act(Kind.CALL, "assistant", arguments, tool=tool, call_id=call_id, preface=said or None)]


def _result(seen: JsonObject, tool: str | None, call_id: str | None) -> Act:
    """`is_error` is false for a command that ran, whatever its exit code. Early versions had `output` and `error`."""
    about, text = mapping(seen.get("metadata")), _text(first(seen, "content", "output"))
    exited_badly = tool_errors.exit_failed(seen.get("exit_code", about.get("exit_code")))
    failed = bool(exited_badly or first(seen, "is_error") or seen.get("error") or seen.get("timeout") is True)
    if failed:
        text = f"{text}{as_text(about.get('suffix'))}".strip()
    content = text if seen.keys() & {"content", "output"} else loose.without(seen, "kind", *UNSHOWN)
    flagged = failed or (False if exited_badly is False or "is_error" in seen else None)
    return acts.result(acts.with_error(content, label(seen, "error")), tool=tool, call_id=call_id, flagged=flagged)
