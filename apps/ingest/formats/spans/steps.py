"""A trace's spans to a run's steps: what was said, called and returned, each once, without the plumbing."""

from collections import deque
from collections.abc import Sequence
from itertools import islice, pairwise

from apps.core.json_text import embedded
from apps.core.types import JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.spans import content, dialogue, errors, events, roles, timeline
from apps.ingest.formats.spans.content import Role
from apps.ingest.formats.spans.history import History
from apps.ingest.formats.spans.plumbing import Plumbing
from apps.ingest.formats.spans.span import Span
from apps.ingest.formats.spans.timeline import Node
from apps.ingest.formats.transcript import MAX_OPEN_CALLS, Call, Transcript

DEFAULT_AGENT, EVALUATOR = "assistant", "evaluator"
LOOK_UPS = {Role.RETRIEVER: EventType.MEMORY_READ, Role.GUARDRAIL: EventType.GUARDRAIL}
CHAINS = (Role.AGENT, Role.OTHER)


class Steps:
    def __init__(self, spans: Sequence[Span]) -> None:
        walked = timeline.walk(spans)
        self.nodes = [node for node, opens in walked if opens]
        roles.settle(self.nodes)
        _hand_down_answers(self.nodes)
        self.transcript = Transcript()
        self.has_messages = any(node.content.prompt or node.content.reply for node in self.nodes)
        self.has_content = any(
            node.content.role not in (Role.OTHER, Role.TRANSPORT) or node.content.input or node.content.output
            for node in self.nodes
        )
        self._history = History(self.transcript)
        self._plumbing = Plumbing(self.nodes, self.has_messages)
        self._agents = _agents(self.nodes)
        self._instructions = _instructions(self.nodes)
        self._repeated = _repeated_model_calls(self.nodes)
        self._answered_apart = _answered_apart(self.nodes)
        self._errors = errors.told_by(self.nodes)
        self._calls: dict[Node, Call] = {}
        self._enclosing = _enclosing_tools(self.nodes)
        self._speaker: str | None = None
        self._untold: dict[Node, deque[Act]] = {}
        self.goal = _goal(self.nodes)
        self._begin()
        for node, opens in timeline.by_time(walked):
            if opens:
                self._open(node)
            else:
                self._close(node)
                self._judge(node)
        if not self.transcript.events:
            self._outline()

    def _begin(self) -> None:
        """The request came before any look-up, though only the first prompt holds it."""
        if call := next((node for node in self.nodes if node.content.prompt and node not in self._repeated), None):
            prompt = self._prompt(call)
            asked = (end for end, act in enumerate(prompt, 1) if (act.role, act.content) == ("user", self.goal))
            self._history.hear(prompt[: next(asked, 0)], self._agents[call], timestamp=self.nodes[0].span.start)

    def _outline(self) -> None:
        """A trace that says nothing still shows what ran."""
        for node in self.nodes:
            said = loose.without({"input": node.content.input, "output": node.content.output})
            self.transcript.step(
                self._agents[node], EventType.AGENT_STEP, module=node.span.name, **said, **_fields(node)
            )

    def _prompt(self, call: Node) -> list[Act]:
        prompt = call.content.prompt
        lacks_instructions = prompt and all(act.role not in ("system", "developer") for act in prompt)
        return self._instructions[call] + prompt if lacks_instructions else prompt

    def _go_on(self, call: Node | None, tool: Node | None = None) -> None:
        """The reply of an agent that ran its tools itself is told up to each tool's call, as the tool starts."""
        if call and (untold := self._untold.get(call)):
            ahead = enumerate(islice(untold, MAX_OPEN_CALLS), 1)
            end = next((n for n, act in ahead if act.call_id == tool.content.call_id), 0) if tool else len(untold)
            when = tool.span.start if tool else call.span.end
            self._history.tell([untold.popleft() for _ in range(end)], self._agents[call], {"timestamp": when})

    def _open(self, node: Node) -> None:
        held, when = node.content, node.span.start
        if held.role is Role.TOOL and held.call_id:
            self._go_on(node.parent, node)
        if held.role is Role.MODEL and node not in self._repeated:
            agent = self._take_turn(node)
            self._history.hear(self._prompt(node), agent, timestamp=when)
            if _speaks_after_its_tools(node):
                self._untold[node] = deque(held.reply)
            elif held.reply:
                self._history.tell(held.reply, agent, _fields(node))
            elif not (node.span.error or node in self._answered_apart):
                self.transcript.step(agent, EventType.LLM_CALL, module=node.span.name, **_fields(node))
        elif held.role is Role.TOOL and (outer := self._enclosing[node]) in self._calls and _same_call(outer, node):
            self._calls[node] = self._calls[outer]
        elif held.role is Role.TOOL and not _wraps_the_same_tool(node):
            asked = Act(Kind.CALL, "assistant", held.input, tool=held.tool, call_id=held.call_id)
            self._calls[node] = self._history.call_of_tool(asked, self._agents[node], timestamp=when)
        elif not self.has_messages and not self.transcript.events and node.children and held.input:
            self._history.hear(held.instructions + dialogue.asked(held.input), self._agents[node], timestamp=when)

    def _close(self, node: Node) -> None:
        span, held, agent = node.span, node.content, self._agents[node]
        if call := self._calls.get(node):
            self._history.close(call, content.result_of(span, held), self.has_messages, _fields(node))
            return
        self._go_on(node)
        said: JsonObject = loose.without({"error": self._errors.get(node)})
        if _repeats_its_look_up(node):
            if not said:
                return
        elif held.role in LOOK_UPS:
            said |= {"input": held.input, "output": embedded(held.output)}
        elif held.role is Role.TRANSPORT and said:
            said["input"] = errors.request_of(span)
        elif held.role in CHAINS:
            if agent == DEFAULT_AGENT:  # the program around an agent speaks for it
                agent = self._speaker or agent
            said = self._close_chain(node, agent, said)
        if said or not self.has_content:
            only_failed = "error" in said and "output" not in said
            kind = LOOK_UPS.get(held.role, EventType.ERROR if only_failed else EventType.AGENT_STEP)
            self.transcript.step(agent, kind, module=span.name, **said, **_fields(node))

    def _close_chain(self, node: Node, agent: str, said: JsonObject) -> JsonObject:
        held, when = node.content, node.span.end
        for act in self._plumbing.messages_of(node):
            if act.kind is Kind.RESULT:
                self._history.complete(act, timestamp=when)
            else:
                self._history.tell([act], agent, _fields(node) | {"timestamp": when})
        if (news := self._plumbing.news_of(node)) is not None:
            said["output"] = news
        if not node.children and not self.has_messages and held.input and (said or held.output is None):
            said["input"] = held.input
        return said

    def _judge(self, node: Node) -> None:
        for evaluation in events.evaluations(node.span):
            if evaluation.failed:
                verdict = f"{evaluation.name}: {evaluation.label}. {evaluation.explanation or ''}".strip()
                self.transcript.step(EVALUATOR, EventType.OBSERVATION, output=verdict, timestamp=node.span.end)

    def _take_turn(self, node: Node) -> str:
        agent = self._agents[node]
        if self._speaker not in (None, agent):
            self.transcript.hand_over(self._speaker or agent, agent, timestamp=node.span.start)
        self._speaker = agent
        return agent


def _goal(nodes: Sequence[Node]) -> str | None:
    """The request as the application got it, before a template wrapped it."""
    for node in nodes:
        if node.content.role in CHAINS and node.content.input and (node.children or len(nodes) == 1):
            return dialogue.request_in(node.content.input)
        if any(act.kind is Kind.CALL for act in node.content.reply):
            break  # what follows was asked for by a model
    return None


def _hand_down_answers(nodes: Sequence[Node]) -> None:
    """A loop of model calls ends on the reply of its last one, whose own span may have been saved before it had any."""
    for node in nodes:
        answer = [act for act in node.content.reply[-1:] if act.kind is Kind.SAY and act.content]
        calls = [child for child in node.children if child.content.role is Role.MODEL]
        if answer and calls and not (calls[-1].content.reply or calls[-1].span.error):
            earlier = [text for call in calls for act in call.content.reply for text in (act.content, act.preface)]
            if earlier and answer[0].content not in earlier:
                calls[-1].content.reply = answer


def _repeats_its_look_up(node: Node) -> bool:
    """LlamaIndex records `retrieve`, and inside it the `_retrieve` that does the work."""
    outer = node.parent
    if not outer or not (node.content.role is outer.content.role is Role.RETRIEVER):
        return False
    return node.span.name.replace("._", ".") == outer.span.name != node.span.name


def _speaks_after_its_tools(call: Node) -> bool:
    ran = {child.content.call_id for child in call.children if child.content.role is Role.TOOL} - {None}
    reply = call.content.reply
    return any(act.call_id in ran for act in reply) and reply[-1].kind is Kind.SAY


def _instructions(nodes: Sequence[Node]) -> dict[Node, list[Act]]:
    """Some frameworks record the system prompt with the agent, and not with its model calls."""
    found: dict[Node, list[Act]] = {}
    for node in nodes:
        starts_afresh = node.content.role in (Role.AGENT, Role.TOOL)
        found[node] = node.content.instructions or (found[node.parent] if node.parent and not starts_afresh else [])
    return found


def _answered_apart(nodes: Sequence[Node]) -> set[Node]:
    """Requests whose reply has a span of its own."""
    calls = [node for node in nodes if node.content.role is Role.MODEL]
    return {one for one, other in pairwise(calls) if other.content.reply and not other.content.prompt}


def _agents(nodes: Sequence[Node]) -> dict[Node, str]:
    agents: dict[Node, str] = {}
    for node in nodes:
        agents[node] = node.content.agent or (agents[node.parent] if node.parent else DEFAULT_AGENT)
    return agents


def _repeated_model_calls(nodes: Sequence[Node]) -> set[Node]:
    """A framework and its provider's client each record the same call, one inside the other. The innermost that has
    the reply is read.
    """
    replied_below: set[Node] = set()
    for node in reversed(nodes):
        if node.parent and (node.content.reply or node in replied_below) and node.content.role is not Role.TOOL:
            replied_below.add(node.parent)
    inside_one_that_is_read: set[Node] = set()
    for node in nodes:
        if (outer := node.parent) and node.content.role is not Role.TOOL:
            is_read = outer.content.role is Role.MODEL and outer not in replied_below
            if is_read or outer in inside_one_that_is_read:
                inside_one_that_is_read.add(node)
    return replied_below | inside_one_that_is_read


def _enclosing_tools(nodes: Sequence[Node]) -> dict[Node, Node]:
    """The tool that each span is the plumbing of, or else the span itself."""
    tools: dict[Node, Node] = {}
    for node in nodes:
        above = node.parent and (tools[node.parent] if node.parent.content.role is Role.OTHER else node.parent)
        tools[node] = above if above and above.content.role is Role.TOOL else node
    return tools


def _same_call(outer: Node, inner: Node) -> bool:
    """A framework and the tool's server each record it."""
    one, other = outer.content, inner.content
    return one.tool == other.tool and (not (one.call_id and other.call_id) or one.call_id == other.call_id)


def _wraps_the_same_tool(node: Node) -> bool:
    return any(child.content.role is Role.TOOL and child.content.tool == node.content.tool for child in node.children)


def _fields(node: Node) -> JsonObject:
    span = node.span
    duration = (span.end - span.start).total_seconds() * 1000 if span.start and span.end else None
    metadata = loose.without({"span_id": span.span_id, "attributes": content.kept_attributes(span)})
    return {"timestamp": span.start, "duration_ms": duration, "metadata": metadata}
