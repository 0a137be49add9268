"""What a span's attributes say, in any of the conventions that instrumentations mix: gen_ai old and new, OpenInference,
OpenLLMetry, Google's ADK and the Vercel AI SDK.
"""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.ingest.formats import acts, loose, messages, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import label, mapping
from apps.ingest.formats.spans.span import Span


class Role(Enum):
    MODEL = auto()
    TOOL = auto()
    AGENT = auto()
    RETRIEVER = auto()
    GUARDRAIL = auto()
    OTHER = auto()


ROLE_KEYS = (
    *("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type"),
    *("mlflow.spanType", "langfuse.observation.type"),
)
ROLES = {
    **dict.fromkeys(("llm", "chat", "text_completion", "completion", "generate_content", "call_llm"), Role.MODEL),
    **dict.fromkeys(("chat_model", "generation"), Role.MODEL),
    **dict.fromkeys(("tool", "execute_tool"), Role.TOOL),
    **dict.fromkeys(("agent", "invoke_agent"), Role.AGENT),
    **dict.fromkeys(("retriever", "retrieval"), Role.RETRIEVER),
    **dict.fromkeys(("embedding", "embeddings"), Role.OTHER),
    "guardrail": Role.GUARDRAIL,
}

# In each list the first that a span has is read. They mostly repeat each other.
PROMPTS = (
    *("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "llm.prompts", "ai.prompt.messages"),
    "gcp.vertex.agent.llm_request",
)
REPLIES = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "gcp.vertex.agent.llm_response")
INPUTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "tool_arguments", "input.value", "traceloop.entity.input", "langfuse.observation.input"),
    *("mlflow.spanInputs", "langfuse.trace.input"),
)
OUTPUTS = (
    *("gen_ai.tool.call.result", "gen_ai.tool.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result"),
    *("tool_response", "retrieval.documents", "output.value", "traceloop.entity.output"),
    *("langfuse.observation.output", "ai.response.text", "final_result", "mlflow.spanOutputs", "langfuse.trace.output"),
)
TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
CALL_IDS = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id")
AGENT_NAMES = ("gen_ai.agent.name", "agent.name", "graph.node.id")

MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
REPLY_EVENT = "gen_ai.choice"

# OpenInference puts each item of a list under one of these.
ITEM_WRAPPERS = ("message", "message_content", "tool_call", "document")
MAX_KEY_PARTS = 12

# Attributes that describe what an agent could do, and not what it did.
DESCRIBES = re.compile(r"tools|definitions|description|schema|parameters|functions|template|metadata|^errorhub\.")

# Short attributes are kept with a step. Long ones repeat the history, and numbered ones belong to a list.
MAX_KEPT_LENGTH = 200
NUMBERED = re.compile(r"\.\d+(?:\.|$)")
NOT_KEPT = {*ROLE_KEYS, *PROMPTS, *REPLIES, *INPUTS, *OUTPUTS, "gen_ai.system_instructions", "metadata"}


@dataclass
class Content:
    role: Role
    agent: str | None
    tool: str
    call_id: str | None
    input: Json
    output: Json
    talks: bool  # its span holds messages
    prompt: list[Act] = field(default_factory=list)
    reply: list[Act] = field(default_factory=list)


def content_of(span: Span, read_as: Role | None = None) -> Content:
    attributes = dict(span.attributes)
    for event in span.events:  # some versions put the same attributes on an event
        if event.name.startswith("gen_ai.") and not MESSAGE_EVENT.fullmatch(event.name):
            attributes = {key: value for key, value in event.attributes.items() if "." in key} | attributes
    sent, received = _conversation(span, attributes)
    role = _role(attributes, talks=bool(sent or received))
    content = Content(
        read_as or role,
        agent=_agent(span, role),
        tool=label(attributes, *TOOL_NAMES, "traceloop.entity.name") or _bare_name(span),
        call_id=label(attributes, *CALL_IDS),
        input=embedded(_first(attributes, INPUTS)),
        output=_first(attributes, OUTPUTS),
        talks=bool(sent or received),
    )
    if content.role is Role.TOOL:
        content.input = next((embedded(act.content) for act in sent), None) if content.input is None else content.input
        content.output = content.output or next((act.content for act in received), None)
    elif content.role is Role.MODEL:
        received = received or messages.conversation(content.output, "assistant")
        received += messages.within({"role": "assistant", "tool_calls": calls}) if (calls := _calls(attributes)) else []
        sent = sent or messages.conversation(content.input, "user")
        # The Responses API gives the system prompt back with the reply.
        prompts = _system(attributes) or [act for act in received if act.role == "system"]
        content.prompt = sent if any(act.role == "system" for act in sent) else prompts + sent
        content.reply = [act for act in received if act.role != "system"]
    elif content.role in (Role.AGENT, Role.OTHER):
        content.input = content.input or next((act.content for act in reversed(sent) if act.role == "user"), None)
        content.output = content.output or next((act.content for act in reversed(received)), None)
    return content


def result_of(span: Span, content: Content) -> Act:
    output = messages.plain(embedded(content.output))
    if wrapped := [act for act in messages.within(output) if act.kind is Kind.RESULT]:
        return Act(
            Kind.RESULT, "tool", span.error or wrapped[-1].content, failed=bool(span.error) or wrapped[-1].failed
        )
    failed = bool(span.error) or tool_errors.is_error(output)
    output = messages.plain(loose.first(output, "content")) if _is_mcp_result(output) else output
    return Act(Kind.RESULT, "tool", acts.with_error(output, span.error), failed=failed)


def said_in(span: Span) -> list[Json]:
    """Whatever may be a part of the conversation, in a convention that is known here or not."""
    holders = [span.attributes, *(event.attributes for event in span.events if event.name != "exception")]
    return [value for holder in holders for key, value in holder.items() if not DESCRIBES.search(key)]


def kept_attributes(span: Span) -> JsonObject:
    return {
        key: value
        for key, value in span.attributes.items()
        if key not in NOT_KEPT and not NUMBERED.search(key) and len(str(value)) <= MAX_KEPT_LENGTH
    }


def _is_mcp_result(output: Json) -> bool:
    return isinstance(output, dict) and "content" in output and output.keys() <= {"content", "isError"}


def _role(attributes: JsonObject, talks: bool) -> Role:
    named = ((label(attributes, key) or "").lower() for key in ROLE_KEYS)
    if role := next((ROLES[name] for name in named if name in ROLES), None):
        return role
    if label(attributes, *TOOL_NAMES):
        return Role.TOOL
    return Role.MODEL if talks and not label(attributes, *ROLE_KEYS) else Role.OTHER


def _agent(span: Span, role: Role) -> str | None:
    named = label(span.attributes, *AGENT_NAMES) or (_bare_name(span) if role is Role.AGENT else None)
    return named or label(mapping(span.attributes.get("metadata")), "lc_agent_name")


def _bare_name(span: Span) -> str:
    return re.sub(r"^(?:execute_tool|invoke_agent) |\.(?:tool|agent)$", "", span.name)


def _conversation(span: Span, attributes: JsonObject) -> tuple[list[Act], list[Act]]:
    sent = messages.conversation(_first(attributes, PROMPTS), "user")
    received = messages.conversation(_first(attributes, REPLIES), "assistant")
    heard, answered = [], []
    for event in span.events:
        body = mapping(event.attributes.get("gen_ai.event.content")) or event.attributes
        if named := MESSAGE_EVENT.fullmatch(event.name):
            heard += messages.acts_of({"role": named[1], **body})
        elif event.name == REPLY_EVENT:
            answered += messages.acts_of({**body, **mapping(body.get("message"))})
    return [act for act in sent or heard if not _is_definition(act)], received or answered


def _is_definition(act: Act) -> bool:
    """Langfuse lists the tools on offer as if they were messages."""
    return act.kind is Kind.RESULT and not act.call_id and label(act.content, "type") == "function"


def _system(attributes: JsonObject) -> list[Act]:
    return messages.prompt_of({"system": embedded(attributes.get("gen_ai.system_instructions"))})


def _calls(attributes: JsonObject) -> Json:
    return attributes.get("ai.response.toolCalls")


def _first(attributes: JsonObject, names: tuple[str, ...]) -> Json:
    values = (attributes[name] if name in attributes else _assembled(attributes, name) for name in names)
    return next((_tidy(value) for value in values if value not in (None, "", [])), None)


def _assembled(attributes: JsonObject, name: str) -> Json:
    """The value that was flattened into keys such as `name.0.role`."""
    tree: JsonObject = {}
    for key, value in attributes.items():
        if key.startswith(f"{name}."):
            *path, leaf = key[len(name) + 1 :].split(".", MAX_KEY_PARTS)
            node = tree
            for part in path:
                if not isinstance(node.get(part), Branch):
                    node[part] = Branch()
                node = node[part]
            node.setdefault(leaf, value)
    return Branch(tree) or None


class Branch(dict[str, Json]):
    """A level of an assembled value, as opposed to an object that was an attribute's own value."""


def _tidy(value: Json) -> Json:
    """Numbered keys become lists, and the items lose their wrappers."""
    if isinstance(value, Branch):
        if all(re.fullmatch("[0-9]{1,9}", key) for key in value):
            return _tidy([value[key] for key in sorted(value, key=int)])
        return {key: _tidy(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    return [_tidy(_unwrapped(item)) for item in value]


def _unwrapped(item: Json) -> Json:
    if isinstance(item, dict) and any(key.partition(".")[0] in ITEM_WRAPPERS and "." in key for key in item):
        item = _assembled({f".{key}": value for key, value in item.items()}, "")
    if isinstance(item, dict) and len(item) == 1 and isinstance(inner := loose.first(item, *ITEM_WRAPPERS), dict):
        return Branch(inner)
    return item
