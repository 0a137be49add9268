"""A run as numbers and hashed terms. Its ids, tags and scores are not read, since they may hold its outcome."""

import string
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from apps.detection import results, signs
from apps.detection.outline import Outline, Turn
from apps.detection.results import Result
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features.words import IS_UNSPACED

Floats: TypeAlias = NDArray[np.float32]

TEXT_CHARACTERS = 30_000  # of each kind of text
LAST_TURNS = 2
# An order number says more about which task it is than a word does.
IDENTIFIER_COUNT = 3

SEPARATORS = str.maketrans(dict.fromkeys(string.punctuation.replace("_", "") + "‘’“”–—…", " "))
DOUBT = ("wait", "maybe", "perhaps", "might", "however", "actually", "assume", "assuming", "seems", "unsure")

# Each is a phrase that names a count. Before any outcome says otherwise, more of those marked is worse.
MEASURES = {
    "steps": True,
    "characters written by the agent": True,
    "calls that changed something": True,
    "failed calls": True,
    "words of doubt": True,
    "calls": False,
    "different tools": False,
    "repeated calls": False,
    "values in the calls that changed something": False,
    "characters of arguments": False,
    "characters of results": False,
    "characters in the last result": False,
    "messages from the user": False,
    "characters from the user": False,
    "calls made by the user": False,
    "characters in the answer": False,
    "characters in a usual turn": False,
    "steps after the first change": False,
    "steps after the last call": False,
    "different answers": False,
}


@dataclass(frozen=True)
class Bag:
    terms: NDArray[np.uint32]
    weights: Floats


@dataclass(frozen=True)
class Features:
    signs: Floats  # 1 for each kind that the run shows
    measures: Floats
    wording: Bag  # all that the agent wrote
    ending: Bag  # the last words of each side, and the last result
    tools: Bag
    task: Bag
    result: int  # 0 for none
    parts: Bag


def of_run(run: Outline, found: Iterable[signs.Sign], result: Result | None) -> Features:
    written = words(" ".join(turn.text for turn in agent_turns(run)))
    kinds = {sign.kind for sign in found}
    return Features(
        signs=np.array([kind in kinds for kind in signs.Kind], np.float32),
        measures=np.array(_measures(run, sum(written[word] for word in DOUBT)), np.float32),
        wording=_bag(_without_numbers(written)),
        ending=_bag(_without_numbers(words(" ".join(turn.text for turn in last_turns(run))))),
        tools=_bag(dict.fromkeys((call.tool for call in run.calls), 1)),
        task=_bag(_task(run)),
        result=term(result.whole) | 1 if result else 0,
        parts=_bag(dict.fromkeys(sorted(result.parts) if result else (), 1)),
    )


def agent_turns(run: Outline) -> list[Turn]:
    return sorted([*run.replies, *run.thoughts], key=lambda turn: turn.position)


def last_turns(run: Outline) -> list[Turn]:
    last_result = [Turn(call.result_position or call.position, call.tool, call.result) for call in run.calls[-1:]]
    return [*agent_turns(run)[-LAST_TURNS:], *run.requests[1:][-LAST_TURNS:], *last_result]


def words(text: str) -> Counter[str]:
    """Splitting is several times as fast as a pattern. A script without spaces gives pairs of characters."""
    if len(text) > TEXT_CHARACTERS:
        text = f"{text[: TEXT_CHARACTERS // 2]} {text[-TEXT_CHARACTERS // 2 :]}"
    found = PLACEHOLDER.sub(" ", text).lower().translate(SEPARATORS).split()
    if not text.isascii() and IS_UNSPACED.search(text):
        found = [piece for word in found for piece in _pieces(word)]
    return Counter(found)


def term(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _pieces(word: str) -> list[str]:
    return [word[n : n + 2] for n in range(len(word) - 1)] if IS_UNSPACED.search(word) else [word]


def _without_numbers(counts: Counter[str]) -> dict[str, int]:
    return {word: count for word, count in counts.items() if word.isalpha()}


def _bag(counts: dict[str, int]) -> Bag:
    terms = np.fromiter(map(term, counts), np.uint32, len(counts))
    return Bag(terms, 1 + np.log(np.fromiter(counts.values(), np.float32, len(counts))))


def _task(run: Outline) -> dict[str, int]:
    """What the user said, and the records that the agent looked at."""
    said = words(" ".join([run.task, *(turn.text for turn in run.requests[1:])]))
    sent = words(" ".join(value for call in run.calls if not call.is_workbench for _, value in call.arguments))
    identifiers = (word for word in (*said, *sent) if not word.isalpha())
    return dict.fromkeys(said, 1) | dict.fromkeys(identifiers, IDENTIFIER_COUNT)


def _measures(run: Outline, doubts: int) -> list[float]:
    """In the order of MEASURES."""
    calls, changes, turns = run.calls, results.changes(run), agent_turns(run)
    written = sum(len(turn.text) for turn in turns)
    return [
        run.steps,
        written,
        len(changes),
        sum(call.failed for call in calls),
        doubts,
        len(calls),
        len({call.tool for call in calls}),
        len(calls) - len({(call.tool, *call.arguments) for call in calls}),
        sum(len(call.arguments) for call in changes),
        sum(len(value) for call in calls for _, value in call.arguments),
        sum(len(call.result) for call in calls),
        len(calls[-1].result) if calls else 0,
        len(run.requests),
        sum(len(turn.text) for turn in run.requests),
        len(run.user_calls),
        len(run.answer.text) if run.answer else 0,
        written / max(1, len(turns)),
        run.steps - changes[0].position if changes else 0,
        run.steps - calls[-1].position if calls else 0,
        len({answer for _, answer in results.announced_answers(run)}),
    ]
