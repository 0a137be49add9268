"""OpenHands' events before version 1: actions, and observations that name their action as `cause`."""

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, messages, tokens, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.transcript import Call, Transcript

MAIN_AGENT = "assistant"
ROLES = {"user": "user", "agent": "assistant", "environment": "system"}

SILENT_ACTIONS = {"null", "initialize", "start", "change_agent_state", "recall", "condensation_request"}
SILENT_OBSERVATIONS = {"null", "think"}
FAILURES = {"error", "user_rejected", "loop_detection"}
# Set by the program, and not by the model.
SETTINGS = (
    *("thought", "action", "is_confirmed", "confirmation_state", "security_risk", "action_risk", "impl_source"),
    *("hidden", "blocking", "keep_prompt", "is_static", "include_extra", "kernel_init_code"),
)
RECALLED = ("repo_instructions", "additional_agent_instructions", "conversation_instructions")
# Whole files and pages, which it keeps beside what the model was shown.
UNSHOWN = ("old_content", "new_content", "diff", "axtree_object", "dom_object", "extra_element_properties")
NOTEBOOK_TRACEBACK = ("-" * 60, "Traceback (most recent call last)")


def is_event(value: Json) -> bool:
    """The issue resolver writes an event's arguments beside its kind."""
    if label(value, "action"):
        return (isinstance(value.get("args"), dict) and label(value, "source") in ROLES) or "wait_for_response" in value
    return bool(label(value, "observation")) and value.keys() >= {"content", "extras"}


def shown(event: JsonObject) -> JsonObject:
    return event | {"extras": loose.without(mapping(event.get("extras")), *UNSHOWN)}


class Steps:
    def __init__(self) -> None:
        self.transcript = Transcript()
        self.model: str | None = None
        self.metrics: Json = None
        self._agents = [MAIN_AGENT]
        self._calls: dict[str, Call] = {}
        self._unanswered: Call | None = None
        self._reply_id: str | None = None

    def add(self, event: JsonObject) -> None:
        when = loose.moment(event.get("timestamp"))
        self.metrics = event.get("llm_metrics") or self.metrics
        if kind := label(event, "action"):
            self._add_action(kind, event, mapping(event.get("args", event)), timestamp=when)
        elif (kind := label(event, "observation") or "") not in SILENT_OBSERVATIONS:
            self._add_observation(kind, event, mapping(event.get("extras", event)), timestamp=when)

    def _say(self, role: str, text: Json, kind: Kind = Kind.SAY, **fields: Json) -> None:
        if text:
            self.transcript.add(Act(kind, role, text), self._agents[-1], **fields)

    def _add_action(self, kind: str, event: JsonObject, args: JsonObject, **fields: Json) -> None:
        role, thought = ROLES.get(label(event, "source") or "", "assistant"), args.get("thought")
        reply = self._add_reasoning(mapping(first(event.get("tool_call_metadata"), "model_response")), **fields)
        if kind == "message":
            self._add_message(event, args, **fields)
        elif kind in ("system", "condensation"):
            self._say("system", first(args, "content", "summary"), **fields)
        elif kind == "think":
            self._say("assistant", thought, Kind.THINK, **fields)
        elif kind in ("finish", "reject"):
            outputs = first(args.get("outputs"), "content", "reason") or first(args, "outputs")
            said = dict.fromkeys(map(as_text, filter(None, [thought, args.get("final_thought"), outputs])))
            self._say("assistant", "\n".join(said) or event.get("message"), **fields)
        elif kind == "delegate":
            self._agents.append(label(args, "agent") or "subagent")
            task = first(args.get("inputs"), "task") or first(args, "inputs")
            self.transcript.hand_over(
                *self._agents[-2:], output="\n".join(map(as_text, filter(None, [thought, task]))), **fields
            )
        elif kind not in SILENT_ACTIONS:
            call = _call(kind, event, args, reply)
            call.role, call.preface = role, as_text(thought) or None
            self._unanswered = self.transcript.call(call, self._agents[-1], **fields)
            self._calls[label(event, "id") or ""] = self._unanswered

    def _add_reasoning(self, response: JsonObject, **fields: Json) -> JsonObject:
        """Returns the model's reply. Each of the calls that it made has a copy."""
        reply = mapping(first(next(iter(listed(response.get("choices"))), None), "message"))
        if response and label(response, "id") != self._reply_id:
            self._reply_id, self.model = label(response, "id"), self.model or label(response, "model")
            self.transcript.spend(*tokens.counts(response.get("usage"))[:2])
            self._say("assistant", reply.get("reasoning_content"), Kind.THINK, **fields)
        return reply

    def _add_message(self, event: JsonObject, args: JsonObject, **fields: Json) -> None:
        last, text = self.transcript.events[-1] if self.transcript.events else {}, args.get("content")
        if last.get("event_type") is EventType.HANDOFF and as_text(text).startswith("TASK: "):
            return  # the hand-off has it
        role = ROLES.get(label(event, "source") or "", "assistant" if args.get("wait_for_response") else "user")
        self.transcript.add(Act(Kind.SAY, role, text), self._agents[-1], **fields)

    def _add_observation(self, kind: str, event: JsonObject, extras: JsonObject, **fields: Json) -> None:
        content = event.get("content")
        if kind == "agent_state_changed":
            if (state := extras.get("agent_state")) in ("error", "rejected"):
                self.transcript.step(
                    "system", EventType.ERROR, error=extras.get("reason") or f"The agent's state is {state}.", **fields
                )
            elif state == "stopped":
                self._say("system", "The agent was stopped.", **fields)
        elif kind == "recall":
            known = [
                *map(extras.get, RECALLED),
                *(first(k, "content") for k in listed(extras.get("microagent_knowledge"))),
            ]
            self._say("system", "\n\n".join(map(as_text, filter(None, known))), **fields)
        elif kind == "delegate" and len(self._agents) > 1:
            self.transcript.hand_over(
                self._agents.pop(), self._agents[-1], output=content or extras.get("outputs"), **fields
            )
        else:
            cause, result = label(event, "cause"), _result(kind, event, extras)
            call = self._calls.get(cause) if cause and "id" in event else self._unanswered
            if call:
                self.transcript.answer(call, result, **fields)
                self._unanswered = None if call is self._unanswered else self._unanswered
            elif result.failed:
                self.transcript.step("system", EventType.ERROR, error=result.content or kind, **fields)
            else:
                self.transcript.step("environment", EventType.OBSERVATION, output=result.content, **fields)


def _call(kind: str, event: JsonObject, args: JsonObject, reply: JsonObject) -> Act:
    """As the model wrote it, where the file has that. An action also holds every default."""
    about = event.get("tool_call_metadata")
    written = (c for c in listed(reply.get("tool_calls")) if label(c, "id") == label(about, "tool_call_id"))
    arguments = embedded(first(first(next(written, None), "function"), "arguments"))
    if kind == "call_tool_mcp":
        return Act(Kind.CALL, "assistant", args.get("arguments"), tool=label(args, "name"))
    return Act(
        Kind.CALL, "assistant", arguments or loose.without(args, *SETTINGS), tool=label(about, "function_name") or kind
    )


def _result(kind: str, event: JsonObject, extras: JsonObject) -> Act:
    content, about = event.get("content"), mapping(extras.get("metadata"))
    failed = tool_errors.exit_failed(about.get("exit_code", extras.get("exit_code")))
    has_crashed = kind == "run_ipython" and all(mark in as_text(content) for mark in NOTEBOOK_TRACEBACK)
    if kind in FAILURES or has_crashed or event.get("success") is False or extras.get("error") is True:
        failed = True
    elif kind == "mcp" and (wrapped := mapping(content)).get("content"):
        content, failed = messages.plain(wrapped["content"]), loose.flag(wrapped.get("isError"))
    if failed:  # the suffix tells of the exit code, or that the command timed out
        content = acts.with_error(
            f"{as_text(content)}{as_text(about.get('suffix'))}".strip(), extras.get("last_browser_action_error")
        )
    return acts.result(content, flagged=failed)
