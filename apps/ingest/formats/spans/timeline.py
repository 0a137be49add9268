"""Puts a trace's spans in order. Parents can be missing, ids can form a loop, and clocks can disagree."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from apps.core.text import as_text
from apps.ingest.formats.spans.content import Content, Role, content_of
from apps.ingest.formats.spans.span import Span

NO_TIME = datetime.min.replace(tzinfo=UTC)


@dataclass(eq=False)
class Node:
    span: Span
    content: Content
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)
    start: datetime = NO_TIME
    end: datetime = NO_TIME


class Moment(NamedTuple):
    node: Node
    opens: bool


def walk(spans: Sequence[Span]) -> list[Moment]:
    """Depth first: a span opens before its children, and closes after them."""
    ordered = sorted(spans, key=lambda span: span.start or NO_TIME)
    contents, below = {span.span_id: content_of(span) for span in spans}, defaultdict(list)
    parents = {span.span_id: span.parent_id for span in spans} | _recorded_twice(ordered, contents)
    for span in ordered:
        below[parents[span.span_id]].append(span)
    moments: list[Moment] = []
    unseen = set(contents)
    for root in sorted(ordered, key=lambda span: parents[span.span_id] in contents):
        stack = [Moment(Node(root, contents[root.span_id]), True)] if root.span_id in unseen else []
        unseen.discard(root.span_id)
        while stack:
            node, opens = moment = stack.pop()
            moments.append(moment)
            if opens:
                node.start = max(node.span.start or NO_TIME, node.parent.start if node.parent else NO_TIME)
                children = [span for span in below[node.span.span_id] if span.span_id in unseen]
                unseen -= {span.span_id for span in children}
                node.children = [Node(span, contents[span.span_id], node) for span in children]
                stack += [Moment(node, False), *(Moment(child, True) for child in reversed(node.children))]
            else:
                node.end = max(node.start, node.span.end or NO_TIME, *(child.end for child in node.children))
    return moments


def _recorded_twice(ordered: Sequence[Span], contents: dict[str, Content]) -> dict[str, str]:
    """A framework that traces by callbacks is not the parent of its client's spans, so their times must tell."""
    by_prompt: dict[str, list[Span]] = defaultdict(list)
    for span in ordered:
        if (held := contents[span.span_id]).role is Role.MODEL and held.prompt and span.start and span.end:
            by_prompt["".join(as_text(held.prompt[-1].content).split())].append(span)
    return {
        inner.span_id: outer.span_id
        for calls in by_prompt.values()
        for outer, inner in pairwise(calls)
        if outer.scope != inner.scope and (inner.end or NO_TIME) <= (outer.end or NO_TIME)
        if outer.parent_id != inner.span_id
    }


def by_time(moments: Sequence[Moment]) -> list[Moment]:
    """Branches that ran side by side are interleaved. Ties keep the order of the walk."""
    return sorted(moments, key=lambda moment: moment.node.start if moment.opens else moment.node.end)
