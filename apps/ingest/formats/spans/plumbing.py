"""Tells what a chain, a node or a function adds to a run from what it only passes on."""

import re
from collections.abc import Iterator, Sequence

from ahocorasick_rs import AhoCorasick

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.spans import dialogue, roles, values
from apps.ingest.formats.spans.content import Role
from apps.ingest.formats.spans.history import text_key
from apps.ingest.formats.spans.timeline import Node

# A stretch of text that survives being quoted, and is long enough to tell a message by.
PHRASE = re.compile(r"\w[\w ,.]{23,47}")
SHORTEST_ID = 12  # a shorter one may turn up in other text by chance

# Where a graph goes next: the name of a node, or LangGraph's own objects.
NODE_NAME = re.compile(r"[\w:.-]{1,100}")
LANGGRAPH_ROUTE = re.compile(r"__end__$|(?:Send|Command)(?:\(|$)")

# In this span the OpenAI Agents SDK asks a server which tools it has.
LISTS_TOOLS = "mcp_tools"


class Plumbing:
    def __init__(self, nodes: Sequence[Node], has_messages: bool) -> None:
        self._has_messages = has_messages
        texts = {as_text(text) for node in nodes for text in _texts(node)} - {""}
        acts = (act for node in nodes for act in (*node.content.prompt, *node.content.reply))
        ids = {act.call_id for act in acts if act.call_id and len(act.call_id) >= SHORTEST_ID}
        self._known = {text_key(text) for text in texts}
        self._phrases = AhoCorasick([*{phrase[0] for text in texts if (phrase := PHRASE.search(text))}, *ids])
        self._encloses = roles.above_work(nodes)

    def messages_of(self, node: Node) -> list[Act]:
        """A graph's state may hold what no model was sent or gave: a last result, or a reply that the program made."""
        held = dialogue.within(node.content.output) if self._has_messages else []
        said = (act for act in reversed(held) if act.kind is not Kind.THINK)
        last = next(said, None)
        if last and last.kind is Kind.SAY and last.role == "assistant" and last.content and self._is_new(last.content):
            return [last]
        return [act for act in held if act.kind is Kind.RESULT and act.call_id]

    def news_of(self, node: Node) -> Json:
        """What the span returned, unless the run's other steps hold it, or it is the framework's own business."""
        output = embedded(node.content.output)
        is_inner = node in self._encloses and node.parent and node.content.role is Role.OTHER
        is_empty = next(values.leaves(output), None) is None
        if is_inner or is_empty or node.span.name == LISTS_TOOLS or _is_route(node, output):
            return None
        # Without messages no reply holds a text, whatever it quotes.
        if (self._has_messages or not isinstance(output, str)) and self._passes_on(node, output):
            return None
        if not self._is_new(output):
            return None
        above = node.parent
        while above and above not in self._encloses:
            self._encloses.add(above)
            above = above.parent
        return output

    def _passes_on(self, node: Node, output: Json) -> bool:
        if self._phrases.find_matches_as_indexes(as_text(output)):
            return True
        texts = [leaf for leaf in values.leaves(output) if isinstance(leaf, str)]
        is_state = output == node.content.input or any(map(values.is_repr, texts)) or bool(dialogue.within(output))
        return self._has_messages and (is_state or any(text_key(text) in self._known for text in texts))

    def _is_new(self, value: Json) -> bool:
        """True only once."""
        key = text_key(as_text(value))
        is_new = key not in self._known
        self._known.add(key)
        return is_new


def _texts(node: Node) -> Iterator[Json]:
    held = node.content
    if held.role in (Role.TOOL, Role.RETRIEVER, Role.GUARDRAIL):
        yield from (held.input, held.output)
    for act in (*held.prompt, *held.reply):
        yield from (act.content, act.preface)


def _is_route(node: Node, output: Json) -> bool:
    """An edge of a graph is given the state, and returns only where to go."""
    said = [as_text(leaf) for leaf in values.leaves(output)]
    if any(map(LANGGRAPH_ROUTE.match, said)) and (len(said) == 1 or not isinstance(output, dict) or len(output) == 1):
        return True
    if node.children or not node.parent or not all(map(NODE_NAME.fullmatch, said)):
        return False
    inside = roles.graph_node(node.span)
    if isinstance(output, dict) and [*output] != ["output"]:  # JavaScript's handler wraps what is no object
        return False
    return inside == roles.graph_node(node.parent.span) if inside else bool(dialogue.within(node.content.input))
