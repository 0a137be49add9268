"""What a span is, where only the rest of its trace can tell."""

from collections.abc import Sequence

from apps.ingest.formats.acts import Kind
from apps.ingest.formats.loose import label, mapping
from apps.ingest.formats.spans import content
from apps.ingest.formats.spans.content import Role
from apps.ingest.formats.spans.conventions import KEYS
from apps.ingest.formats.spans.span import Span
from apps.ingest.formats.spans.timeline import Node

WORK = (Role.MODEL, Role.TOOL, Role.RETRIEVER, Role.GUARDRAIL)

# What LangGraph calls a graph that was given no name, and the node in which a prebuilt agent calls its model.
UNNAMED_GRAPH, MODEL_NODE = "LangGraph", "agent"
GRAPH_NODE = "langgraph_node"
METADATA = ("traceloop.association.properties", "langfuse.observation.metadata", "metadata")


def settle(nodes: Sequence[Node]) -> None:
    if not any(node.content.role is Role.MODEL for node in nodes):
        _read_remote_agents(nodes)
        return
    _find_tools(nodes)
    working = above_work(nodes)
    for node in nodes:
        held, attributes = node.content, node.span.attributes
        if held.role is not Role.AGENT or label(attributes, *KEYS.agent):
            continue
        # Instrumentations of LangChain take any runnable with "agent" in its name for one.
        if node not in working and not held.talks:
            held.role, held.agent = Role.OTHER, None
        elif node.span.name == MODEL_NODE == graph_node(node.span) and (graph := node.parent):
            held.role, held.agent = Role.OTHER, None if held.agent == MODEL_NODE else held.agent
            if graph.span.name != UNNAMED_GRAPH:
                graph.content.agent = graph.content.agent or graph.span.name


def above_work(nodes: Sequence[Node]) -> set[Node]:
    """The spans inside which a model, a tool or the like ran."""
    found: set[Node] = set()
    for node in reversed(nodes):
        if node.parent and (node.content.role in WORK or node in found):
            found.add(node.parent)
    return found


def graph_node(span: Span) -> str | None:
    """The node of a LangGraph graph that the span is, or ran in."""
    metadata = mapping(span.attributes.get("metadata"))
    return label(metadata, GRAPH_NODE) or label(span.attributes, *(f"{place}.{GRAPH_NODE}" for place in METADATA))


def _read_remote_agents(nodes: Sequence[Node]) -> None:
    """When an agent's model calls are not traced, its own span holds the conversation."""
    working = above_work(nodes)
    for node in nodes:
        if node.content.role is Role.AGENT and node.content.talks:
            whole = content.content_of(node.span, read_as=Role.MODEL)
            if node not in working or any(act.kind is Kind.CALL for act in whole.reply):
                node.content = whole


def _find_tools(nodes: Sequence[Node]) -> None:
    """Some tracers give a tool's span no kind. It has the name of a tool that a model has asked for."""
    asked: set[str | None] = set()
    working = above_work(nodes)
    for node in nodes:
        asked.update(act.tool for act in node.content.reply if act.kind is Kind.CALL)
        if node.content.role is Role.OTHER and node.content.tool in asked and node not in working:
            node.content = content.content_of(node.span, read_as=Role.TOOL)
