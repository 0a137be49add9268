"""What a span says, in any of the conventions."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, messages, parts, reprs, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import label, listed, mapping
from apps.ingest.formats.spans import dialogue, events, tags, values
from apps.ingest.formats.spans.conventions import KEYS
from apps.ingest.formats.spans.span import NO_MESSAGE, Span
from apps.runs.tags import USER


class Role(Enum):
    MODEL = auto()
    TOOL = auto()
    AGENT = auto()
    RETRIEVER = auto()
    GUARDRAIL = auto()
    TRANSPORT = auto()  # a request to a server or a database
    OTHER = auto()


ROLES = {
    **dict.fromkeys(("llm", "chat", "chat_model", "generation", "generate_content", "call_llm"), Role.MODEL),
    **dict.fromkeys(("text_completion", "completion"), Role.MODEL),
    **dict.fromkeys(("tool", "execute_tool"), Role.TOOL),
    **dict.fromkeys(("agent", "invoke_agent"), Role.AGENT),
    **dict.fromkeys(("retriever", "retrieval"), Role.RETRIEVER),
    **dict.fromkeys(("embedding", "embeddings"), Role.OTHER),
    "guardrail": Role.GUARDRAIL,
}
TRANSPORTS = ("http.", "url.", "db.", "rpc.")

# An error's message is known again, whatever introduces it, if it has this many characters.
INTRODUCTION, SHORTEST_MESSAGE = re.compile(r"(?:Error|Exception)(?::| -) "), 10

# A span is named after its operation, or after the method that ran.
DECORATION = re.compile(r"^(?:execute_tool|invoke_agent) |\.(?:tool|agent)$")
AGENT_NAME = re.compile(r"(?:\w+ \[(?P<bracketed>.+)\]|(?P<owner>.+)\.[a-z_]+)")
UUID = re.compile(r"[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}")

# Attributes that describe what an agent could do, and not what it did.
DESCRIBES = re.compile(
    r"tools|definitions|description|schema|parameters|functions|template|metadata|annotations\.|^errorhub\."
)

# Short attributes are kept with a step. Long ones repeat the history, and numbered ones belong to a list.
MAX_KEPT_LENGTH = 200
NUMBERED = re.compile(r"\.\d+(?:\.|$)")
NOT_KEPT = {*KEYS.role, *KEYS.prompt, *KEYS.reply, *KEYS.input, *KEYS.output, *KEYS.instructions, "metadata"}
NOT_KEPT |= set(tags.USUAL[USER])  # a run keeps only a digest of its user

# What may stand beside a tool's result in an envelope: MCP's, LangChain's and LlamaIndex's.
ENVELOPES = {
    "content": {"isError", "is_error", "structuredContent", "_meta", "meta", "tool_call_id", "status"},
    "blocks": {"tool_name", "raw_input", "raw_output", "is_error"},
}
TEXT_BLOCK = {"type", "text", "annotations", "meta", "_meta"}  # of MCP


@dataclass
class Content:
    role: Role
    agent: str | None
    tool: str
    call_id: str | None
    input: Json
    output: Json
    talks: bool  # its span holds messages
    instructions: list[Act] = field(default_factory=list)
    prompt: list[Act] = field(default_factory=list)
    reply: list[Act] = field(default_factory=list)


def content_of(span: Span, read_as: Role | None = None) -> Content:
    attributes = span.attributes
    heard, answered = events.conversation(span)
    sent = dialogue.read(_messages(attributes, KEYS.prompt) or heard, "user")
    received = dialogue.read(_messages(attributes, KEYS.reply) or answered, "assistant")
    role = _role(attributes, talks=bool(sent or received))
    content = Content(
        read_as or role,
        agent=_agent(span, role),
        tool=label(attributes, *KEYS.tool, "traceloop.entity.name") or DECORATION.sub("", span.name),
        call_id=label(attributes, *KEYS.call_id),
        input=values.arguments(embedded(values.first(attributes, KEYS.input))),
        output=values.first(attributes, KEYS.output),
        talks=bool(sent or received),
        instructions=messages.prompt_of({"system": embedded(values.first(attributes, KEYS.instructions))}),
    )
    if content.role is Role.TOOL:
        content.input = next((embedded(act.content) for act in sent), None) if content.input is None else content.input
        content.output = next((act.content for act in received), None) if content.output is None else content.output
    elif content.role is Role.MODEL:
        _read_model_call(content, sent, received, attributes)
    elif content.role in (Role.AGENT, Role.OTHER):
        content.instructions = content.instructions or [act for act in sent if act.role == "system"]
        content.input = content.input or next((act.content for act in reversed(sent) if act.role == "user"), None)
        content.output = content.output or next((act.content for act in reversed(received)), None)
    return content


def is_of_an_agent(span: Span) -> bool:
    names = (*span.attributes, *(event.name for event in span.events))
    return any(name.startswith(KEYS.namespaces) for name in names)


def result_of(span: Span, content: Content) -> Act:
    output = messages.plain(_without_repr(embedded(content.output)))
    if (wrapped := messages.within(output)) and wrapped[-1].kind is Kind.RESULT:
        output, failed = wrapped[-1].content, wrapped[-1].failed
    else:
        output, failed = _opened(output), tool_errors.is_error(output)
    if not span.error:
        return Act(Kind.RESULT, "tool", output, failed=failed or (tool_errors.is_error(output) and not wrapped))
    return Act(Kind.RESULT, "tool", with_error(output, span.error), failed=True)


def with_error(output: Json, error: str) -> str:
    """A step has one outcome: what was raised, and then what the model was told of it, if that says more."""
    fields = mapping(output)
    told = label(fields, "error") if len(fields) == 1 else None
    told = told or ("" if output in loose.EMPTY else as_text(output).strip())
    message = INTRODUCTION.split(told)[-1] if "\n" not in told else told
    if told in error or (len(message) >= SHORTEST_MESSAGE and message in error):
        return error
    return told if error in told or error == NO_MESSAGE else f"{error}\n{told}"


def said_in(span: Span) -> list[Json]:
    """Whatever may be a part of the conversation, in a convention that is known here or not."""
    told = (event.attributes for event in span.events if event.name not in ("exception", events.EVALUATION))
    return [
        value
        for holder in (span.attributes, *told)
        for key, value in holder.items()
        if not DESCRIBES.search(key) and not key.startswith(TRANSPORTS)
    ]


def kept_attributes(span: Span) -> JsonObject:
    return {
        key: value
        for key, value in span.attributes.items()
        if key not in NOT_KEPT and not NUMBERED.search(key) and len(str(value)) <= MAX_KEPT_LENGTH
    }


def _read_model_call(call: Content, sent: list[Act], received: list[Act], attributes: JsonObject) -> None:
    given, returned = dialogue.within(call.input), dialogue.within(call.output)
    if not (call.talks or returned) and "messages" in mapping(call.output):
        call.role = Role.OTHER  # it only prepares a request
        return
    sent = dialogue.fuller(sent, given) or dialogue.asked(call.input)
    received = dialogue.fuller(dialogue.without_tokens(received), returned) or dialogue.read(call.output, "assistant")
    # The Responses API gives the system prompt back with the reply.
    instructions = call.instructions or [act for act in received if act.role == "system"]
    sent = [act for act in sent if dialogue.says_something(act) or act.kind is Kind.RESULT]
    call.prompt = sent if any(act.role == "system" for act in sent) else instructions + sent
    call.reply = [act for act in received if act.role != "system"]
    if not any(act.content for act in call.prompt) and not any(map(dialogue.says_something, call.reply)):
        call.reply = []  # its content was not captured
    stop = next(iter(listed(embedded(loose.first(attributes, *KEYS.stop)))), None)
    stop = stop or next((act.metadata.get("finish_reason") for act in reversed(returned)), None)
    if call.reply and isinstance(stop, str):
        call.reply[-1].metadata.setdefault("finish_reason", stop.lower())


def _messages(attributes: JsonObject, names: tuple[str, ...]) -> Json:
    found = values.first(attributes, names)
    return None if found == "{}" else found  # Google's ADK leaves these on a tool's span


def _without_repr(output: Json) -> Json:
    """Some instrumentations of LangChain record a tool's message as Python prints it."""
    text = output["output"] if isinstance(output, dict) and [*output] == ["output"] else output
    if isinstance(text, str) and text.startswith("content=") and "tool_call_id" in (fields := reprs.fields(text)):
        return fields | {"role": "tool"}
    return output


def _opened(output: Json) -> Json:
    if parts.type_of(output) == "text" and "text" in output and output.keys() <= TEXT_BLOCK:
        return output["text"]
    for key, beside in ENVELOPES.items():
        if isinstance(output, dict) and output.get(key) and output.keys() <= {key, *beside}:
            is_envelope = "status" not in output or "tool_call_id" in output or isinstance(output[key], list)
            return parts.plain(output[key]) if is_envelope else output
    return output


def _role(attributes: JsonObject, talks: bool) -> Role:
    # OpenInference's kind is the surest, since readers of other tools' files set it.
    named = ((label(attributes, key) or "").lower() for key in ("openinference.span.kind", *KEYS.role))
    if role := next((ROLES[name] for name in named if name in ROLES), None):
        return role
    if label(attributes, *KEYS.tool):
        return Role.TOOL
    if talks and (label(attributes, *KEYS.role) or "span") == "span":
        return Role.MODEL
    is_transport = any(key.startswith(TRANSPORTS) for key in attributes)
    return Role.TRANSPORT if is_transport and not loose.first(attributes, *KEYS.input, *KEYS.output) else Role.OTHER


def _agent(span: Span, role: Role) -> str | None:
    name = label(span.attributes, *KEYS.agent) or label(mapping(span.attributes.get("metadata")), "lc_agent_name")
    if not name and role is Role.AGENT:
        name = DECORATION.sub("", span.name[:200])
        name = (found["bracketed"] or found["owner"]) if (found := AGENT_NAME.fullmatch(name)) else name
    return None if UUID.search(name or "") else name  # each run has another
