"""The bounded views of a run. One vector of a whole trace finds nothing: the model reads only its system prompt."""

import functools
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from apps.core.json_text import mend_text
from apps.core.text import one_line
from apps.core.types import Json
from apps.incidents.roles import INSTRUCTIONS, PROMPTERS
from apps.incidents.shapes import Event, Trajectory
from apps.redaction.normalize.unescape import with_letters
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features import behaviour, error_lines, words
from apps.retrieval.features.words import Kind

# About a hundred tokens. Embedding is the dearest part of ingest, and longer passages measured no better.
PASSAGE_LENGTH = 400
LAST_ERRORS = 2
LAST_STEPS = 3

# The most that a sparsevec holds. A run with more distinct words loses its numbers and ids first.
MAX_TERMS = 16_000
LONGEST_WORD = 20

AT_STEP = re.compile(r"\b(?:at|in) step \d+,? *", re.IGNORECASE)
NAME_PART = re.compile(r"[A-Z]?[a-z]+|[^\W_a-z]+?(?=[A-Z][a-z]|[\W_a-z]|$)")
ROLES = PROMPTERS | {"agent"}
OPENS_JSON = re.compile(r"\s*[\[{]")


@dataclass(frozen=True)
class RunViews:
    task: str
    symptom: str
    error_lines: list[str]
    words: dict[int, int]  # each term, and the position of the first step that holds it
    errors: dict[int, int]  # the same for the words and signatures of error lines
    counts: Counter[int]  # how many steps hold each word whole, and not just as a part of an identifier
    behaviour: dict[str, float]


def extract(trajectory: Trajectory) -> RunViews:
    events = trajectory.events
    texts = [step_text(event) for event in events]
    lines: dict[str, int] = {}
    for position, (event, text) in enumerate(zip(events, texts, strict=True)):
        for line in step_error_lines(event, text):
            lines.setdefault(line, position)
    first_turn = next(
        (text for e, text in zip(events, texts, strict=True) if text and e.agent_name not in INSTRUCTIONS), ""
    )
    ending = [one_line(text, PASSAGE_LENGTH // 2) for text in reversed(texts) if text][:LAST_STEPS]
    spoken = (f"{event.agent_name} {text}" for event, text in zip(events, texts, strict=True))
    positions, counts = _word_terms([*enumerate(spoken), (-1, with_letters(trajectory.goal or ""))])
    return RunViews(
        task=passage(trajectory.goal or first_turn),
        symptom=passage("\n".join(dict.fromkeys([*list(lines)[: -LAST_ERRORS - 1 : -1], *ending]))),
        error_lines=list(lines),
        words=positions,
        counts=counts,
        errors=_error_terms(lines),
        behaviour=behaviour.features(events, list(lines)),
    )


def passage(text: str) -> str:
    """What the embedding model reads. A placeholder's random tag would only be noise to it."""
    return PLACEHOLDER.sub(lambda match: match["type"].lower(), one_line(text, PASSAGE_LENGTH))


def without_agents(cause: str, names: Collection[str]) -> str:
    """The same mistake reads the same whoever made it, and at whichever step. That a user made it does matter."""
    spelled = (
        "[ _-]?".join(map(re.escape, NAME_PART.findall(name[:80]))) for name in names if name.lower() not in ROLES
    )
    cause = AT_STEP.sub("", cause[: 2 * PASSAGE_LENGTH])
    if pattern := "|".join(sorted(filter(None, spelled), key=lambda name: (-len(name), name))):
        cause = re.sub(rf"(?:\bthe )?\b(?:{pattern})\b(?: agent)?", "the agent", cause, flags=re.IGNORECASE)
    return cause


def step_text(event: Event) -> str:
    return with_letters("\n".join(_strings([event.error, event.input, event.output])))


def step_error_lines(event: Event, text: str) -> list[str]:
    return [*error_lines.in_error(with_letters("\n".join(_strings(event.error)))), *error_lines.in_text(text)]


def line_terms(line: str) -> list[int]:
    signatures = [words.term(Kind.ERROR_LINE, signature) for signature in error_lines.signatures(line)]
    forms = (form for token in words.tokens(line) for form in (*words.forms(token), *words.stretch_forms(token)))
    return signatures + [words.term(Kind.ERROR_WORD, form) for form in forms]


def _strings(value: Json, inside_a_string: bool = False) -> Iterator[str]:
    """Keys and values, each on a line of its own. JSON in a string is opened, or its escapes would hide its lines."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _strings(item, inside_a_string)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, inside_a_string)
    elif isinstance(value, str) and not inside_a_string and OPENS_JSON.match(value):
        try:
            yield from [mend_text(text) for text in _strings(json.loads(value), True)]
        except (ValueError, RecursionError):
            yield value
    elif value is not None and value != "":
        yield str(value)


def _word_terms(texts: list[tuple[int, str]]) -> tuple[dict[int, int], Counter[int]]:
    first_seen: dict[str, int] = {}
    steps: Counter[str] = Counter()
    for position, text in reversed(texts):
        tokens = words.tokens(text)
        first_seen.update(dict.fromkeys(tokens, position))
        steps.update(tokens)
    positions: dict[int, int] = {}
    counts: Counter[int] = Counter()
    for token in sorted(first_seen, key=words.is_volatile):
        whole, parts = _terms_of_word(token) if token.isalpha() and len(token) <= LONGEST_WORD else _terms_of(token)
        for term in whole + parts:
            if len(positions) == MAX_TERMS:
                return positions, counts
            positions.setdefault(term, first_seen[token])
        for term in whole:
            counts[term] += steps[token]
    return positions, counts


def _terms_of(token: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Of the whole of it, and of its parts."""
    whole, parts = words.whole_forms(token), [*words.part_forms(token), *words.stretch_forms(token)]
    return tuple(words.term(Kind.WORD, form) for form in whole), tuple(words.term(Kind.WORD, form) for form in parts)


_terms_of_word = functools.lru_cache(maxsize=10_000)(_terms_of)  # some 3 MB, and most of the words in any run


def _error_terms(lines: dict[str, int]) -> dict[int, int]:
    terms: dict[int, int] = {}
    by_shape: dict[str, list[str]] = {}
    for line in lines:
        by_shape.setdefault(error_lines.signatures(line)[-1], []).append(line)
    # One line of each shape comes first, so that a flood of one error cannot crowd out the others.
    for line in [*(same[0] for same in by_shape.values()), *(line for same in by_shape.values() for line in same[1:])]:
        new = line_terms(line)
        if len(terms) + len(new) > MAX_TERMS:
            break
        for term in new:
            terms.setdefault(term, lines[line])
    return terms
