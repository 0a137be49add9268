"""Which spans' errors are steps. An exception fails every span on its way up, and is told once, where it began."""

import re
from collections.abc import Sequence

from apps.ingest.formats.loose import label
from apps.ingest.formats.spans import content, roles
from apps.ingest.formats.spans.content import Role
from apps.ingest.formats.spans.span import NO_MESSAGE, Span
from apps.ingest.formats.spans.timeline import Node

MAX_CAUSES = 20  # the latest errors inside a span, with which its own is compared

PYTHON_FRAME = re.compile(r'^ *File ".*\n(?: .*\n|\n)*', re.MULTILINE)


def told_by(nodes: Sequence[Node]) -> dict[Node, str]:
    """A request that failed is told only if nothing else did, since its client tries again or raises."""
    failed, working = {node: _text(node) for node in nodes if node.span.error}, roles.above_work(nodes)
    own = {node: text for node, text in failed.items() if node.content.role is not Role.TRANSPORT or node in working}
    candidates = own or failed
    told: dict[Node, str] = {}
    below: dict[Node, list[Node]] = {}
    for node in reversed(nodes):
        inside = (cause for child in node.children for cause in (*below[child], child) if cause in told)
        below[node] = causes = list(inside)[-MAX_CAUSES:]
        if not (error := candidates.get(node)) or any(_repeats(error, told[cause]) for cause in causes):
            continue
        if causes and told[causes[-1]] is candidates[causes[-1]] and _ended(node, causes[-1]):
            told[causes[-1]] = content.with_error(error, told[causes[-1]])
        else:
            told[node] = error
    return told


def request_of(span: Span) -> str | None:
    method = label(span.attributes, "http.request.method", "http.method")
    target = label(span.attributes, "url.full", "http.url", "http.route", "url.path", "db.query.text", "db.statement")
    return " ".join(filter(None, (method, target))) or None


def _text(node: Node) -> str:
    status = label(node.span.attributes, "http.response.status_code", "http.status_code")
    error = node.span.error or ""
    return content.with_error(f"HTTP status {status}", error) if status and error == NO_MESSAGE else error


def _repeats(error: str, cause: str) -> bool:
    raised, caused = _raised(error), _raised(cause).partition("\n")[0]
    message = caused.partition(": ")[2] or caused
    is_bare = error == NO_MESSAGE or error.startswith("HTTP status ")
    return is_bare or raised in cause or (len(message) >= content.SHORTEST_MESSAGE and message in raised)


def _raised(error: str) -> str:
    """Without the traceback, which also names the errors that led to it."""
    return PYTHON_FRAME.split(error)[-1].strip() or error


def _ended(node: Node, cause: Node) -> bool:
    """An agent that gave up, and the exception that it then raised, are one failure in other words."""
    if cause.content.role is not Role.AGENT:
        return False
    while cause is not node and cause.parent and cause is cause.parent.children[-1]:
        cause = cause.parent
    return cause is node
