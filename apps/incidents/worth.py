"""What each passage of a run is worth to someone who looks for its fault."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from apps.incidents.passages import EXACT, Part, Passage

BY_PART = {Part.ARGUMENTS: 8, Part.ERROR: 8, Part.REQUEST: 5, Part.SPEECH: 4, Part.REPORT: 2, Part.CONTEXT: 1.2}
DECISIONS = (Part.ARGUMENTS, Part.SPEECH)
GIVEN = (Part.REPORT, Part.ERROR, Part.REQUEST)

# A text opens with what it does and closes with what came of it. This far in from either end, worth has halved.
HEAD, TAIL = 400, 200
SLOWER = {Part.ARGUMENTS: 3, Part.CONTEXT: 5}  # a value or a rule matters as much in the middle
# Without its first words a step is not shown, and could not be blamed.
OPENING = 2

# The shares of a passage's worth that go to where it got a value: its first mention, and the latest report of it.
FIRST_MENTION, LATEST_REPORT = 0.9, 0.6
NAME = 0.3  # a capital letter is weaker evidence of a value than a digit is
NEIGHBOUR = 0.5  # a value means little without the fields around it
SOUGHT = 8

TROUBLE = re.compile(r"error|exception|traceback|fail|denied|not found|no such|timed out|invalid")
TROUBLE_WORTH = 4

# Links, markup, encoded data and rules.
FURNITURE = re.compile(r"https?://[^\s\"')]+|</?[a-z][^<>]{0,200}>|[\w+/%=]{40,}|[-=_|*#. ]{6,}")
MENU_LINE = 20  # characters; lines as short as this, with no number among them, are a menu
# The least of its worth that furniture keeps, and text that says little that is new.
FURNITURE_SHARE, STALE_SHARE = 0.15, 0.4

WORD = re.compile(r"\w+")
TOKEN = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\w+(?:[.-]\w+)*")
FIGURE_OR_IDENTIFIER = re.compile(r"[\d_.]")
ESCAPE = re.compile(r"\\[nrt]")


def of_passages(passages: Sequence[Passage], weights: Mapping[int, float], sought: str) -> list[float]:
    """`weights` are those of the steps. `sought` holds values to keep in sight, though no step may have used them."""
    own = [_own(p, novelty) * weights[p.position] for p, novelty in zip(passages, _novelties(passages), strict=True)]
    lent = _lent(passages, own, sought)
    worths = [max(pair) for pair in zip(own, lent, strict=True)]
    for a, b in itertools.pairwise(range(len(passages))):
        if passages[a].position == passages[b].position:
            worths[a], worths[b] = max(worths[a], NEIGHBOUR * lent[b]), max(worths[b], NEIGHBOUR * lent[a])
    return worths


def _own(passage: Passage, novelty: float) -> float:
    depth = min(passage.before / HEAD, passage.after / TAIL) / SLOWER.get(passage.part, 1)
    worth = BY_PART[passage.part] / (1 + depth)
    if passage.part not in EXACT and passage.repeats is None:
        worth *= max(FURNITURE_SHARE, 1 - _furniture(passage.text)) * max(STALE_SHARE, novelty)
        if passage.part is not Part.CONTEXT and TROUBLE.search(passage.text.lower()):
            worth = max(worth, TROUBLE_WORTH * novelty)
    return worth if passage.before else max(worth, BY_PART[passage.part] * OPENING)


def _novelties(passages: Sequence[Passage]) -> Iterator[float]:
    """The share of each one's pairs of words that are new to the run. Boilerplate with small changes has few."""
    seen: set[tuple[str, str]] = set()
    for passage in passages:
        pairs = set(itertools.pairwise(WORD.findall(passage.text) if passage.repeats is None else ()))
        yield len(pairs - seen) / len(pairs) if pairs else 1
        seen |= pairs


def _furniture(text: str) -> float:
    """Its share of the text."""
    if text.count("\n") * MENU_LINE > len(text) and not any(map(str.isdigit, text)):
        return 1
    return sum(map(len, FURNITURE.findall(text))) / max(1, len(text))


def _lent(passages: Sequence[Passage], own: Sequence[float], sought: str) -> list[float]:
    """The source of a value is worth almost as much as the later passage that uses it."""
    lent = [0.0] * len(passages)
    first: dict[str, int] = {}
    latest: dict[str, int] = {}

    def lend(value: str, worth: float, before: float) -> None:
        for sources, share in ((first, FIRST_MENTION), (latest, LATEST_REPORT)):
            if (source := sources.get(value)) is not None and passages[source].position < before:
                lent[source] = max(lent[source], worth * share)

    for n, passage in enumerate(passages):
        for value, weight in _values(passage.text if passage.repeats is None else ""):
            if passage.part in DECISIONS:
                lend(value, own[n] * weight, passage.position)
            first.setdefault(value, n)
            if passage.part in GIVEN:
                latest[value] = n
    for value, weight in _values(sought):
        lend(value, SOUGHT * weight, float("inf"))
    return lent


def _values(text: str) -> Iterator[tuple[str, float]]:
    """Numbers, ids, file names and names, each with how sure it is to be a value."""
    for token in TOKEN.findall(ESCAPE.sub(" ", text)):
        if token.isalpha():
            if len(token) > 2 and token[0].isupper():
                yield token.lower(), NAME
        elif len(token) > 1 and FIGURE_OR_IDENTIFIER.search(token):
            yield token.replace(",", "").removesuffix(".00").removesuffix(".0").lower(), 1
