"""Rules about what an agent says."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal, Self

from pydantic import Field, model_validator

from apps.core.text import as_text
from apps.detection.checked_run import CheckedRun, Value, is_outage, values_in
from apps.detection.outline import ANSWERING_TOOLS, OUT_OF_TOKENS
from apps.detection.rules.base import BaseRule, Name, Path, Verdicts, Words, fitting, quoted
from apps.detection.signs import numbers_in_context, plain_number
from apps.redaction.placeholders import PLACEHOLDER

# Numbers are compared in so many of the last replies and results, and in the start of each.
LAST, PASSAGE = 20, 3000
MAX_VALUES = 200

THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
# Chinese and Japanese have no spaces, so each of their characters is a word.
WORD = re.compile(r"\d+(?:\.\d+)?|[\u2e80-\u9fff]|[^\W\d_\u2e80-\u9fff]+")


class MustAnswer(BaseRule):
    """After its last call. A run that ends in an outage could not."""

    kind: Literal["must_answer"]
    label = "The run must end with an answer"

    @property
    def sentence(self) -> str:
        return "A run must end with an answer that is not empty or cut off."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        acted = max((call.position for call in run.calls if call.tool.lower() not in ANSWERING_TOOLS), default=-1)
        if run.answer is None or run.answer.position < acted:
            if not (run.crash and is_outage(run.crash.value)):
                yield run.last_position, "The run has no answer."
        elif run.trajectory.events[run.answer.position].metadata.get("finish_reason") in OUT_OF_TOKENS:
            yield run.answer.position, "The answer is cut off."
        else:
            yield run.answer.position, None if as_text(run.answer.value).strip() else "The answer is empty."


class MustSay(BaseRule):
    kind: Literal["must_say"]
    label = "Some reply must state a fact"
    text: Words = Field(description="As whole words, in any case. 1,200.50 is 1200.5.")

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if not WORD.search(self.text):
            raise ValueError("must have a word or a number in its text")
        return self

    @property
    def sentence(self) -> str:
        return f"Some reply must state “{self.text}”."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        fact = words(self.text)
        if any(fact in words(self.readable(text)) for _, text in fitting(reversed(run.replies))):
            yield run.last_position, None
        elif not run.met_outage():
            yield run.last_position, "No reply did."


class AnswerRule(BaseRule):
    text: Words = Field(description="In any case and spacing.")

    def is_in(self, answer: str) -> bool:
        return _plain(self.text) in _plain(self.readable(answer))


class AnswerHolds(AnswerRule):
    kind: Literal["answer_holds"]
    label = "The answer must hold some text"

    @property
    def sentence(self) -> str:
        return f"The answer must hold “{self.text}”."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        if run.answer is None:
            yield run.last_position, "The run has no answer."
        else:
            said = as_text(run.answer.value)
            yield run.answer.position, None if self.is_in(said) else f"It was {quoted(said)}."


class AnswerLacks(AnswerRule):
    kind: Literal["answer_lacks"]
    label = "The answer must not hold some text"
    if_it_never_applies = "No run has an answer."

    @property
    def sentence(self) -> str:
        return f"The answer must not hold “{self.text}”."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        if run.answer:
            said = as_text(run.answer.value)
            yield run.answer.position, f"It was {quoted(said)}." if self.is_in(said) else None


class AnswerAgrees(BaseRule):
    """A later reply states the field's value. With no field, none has another number between the same two words."""

    kind: Literal["answer_agrees"]
    label = "The replies must agree with a tool's result"
    tool: Name
    field: Path | None = None

    @property
    def sentence(self) -> str:
        if self.field:
            return f"A reply must state the {self.field} that {self.tool} returned."
        return f"No reply may contradict a number that {self.tool} returned."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        results = [call.result for call in run.calls_of(self.tool) if call.result]
        return self._stated(run, results) if self.field else self._contradicted(run, results[-LAST:])

    def _stated(self, run: CheckedRun, results: list[Value]) -> Verdicts:
        given = list(fitting(islice((value for each in results for value in values_in(each, self.field)), MAX_VALUES)))
        if given and run.answer and run.answer.position > given[0][0]:
            later = fitting(reply for reply in reversed(run.replies) if reply.position > given[0][0])
            said = "".join(words(self.readable(text)) for _, text in later)
            if any(PLACEHOLDER.search(text) or words(text) in said for _, text in given):
                yield run.answer.position, None
            elif not run.met_outage():
                yield run.answer.position, f"No reply stated {quoted(given[-1][1])}."

    def _contradicted(self, run: CheckedRun, results: list[Value]) -> Verdicts:
        given: dict[tuple[str, str], list[tuple[int, str]]] = {}
        for result in results:
            for before, number, after in self._numbers(result):
                given.setdefault((before, after), []).append((result.position, number))
        for reply in run.replies[-LAST:]:
            if any(result.position < reply.position for result in results):
                yield reply.position, next(self._contradictions(reply, given), None)

    def _contradictions(self, reply: Value, given: dict[tuple[str, str], list[tuple[int, str]]]) -> Iterator[str]:
        for before, number, after in self._numbers(reply):
            stated = {other for at, other in given.get((before, after), []) if at < reply.position}
            if len(stated) == 1 and number not in stated:
                yield f"It said “{before} {number} {after}”, and {self.tool} gave “{before} {min(stated)} {after}”."

    def _numbers(self, said: Value) -> Iterator[tuple[str, str, str]]:
        return numbers_in_context(self.readable(as_text(said.value)[:PASSAGE]).lower())


def words(text: str) -> str:
    """Between spaces, so that 12 is not found in 120."""
    return f" {' '.join(map(plain_number, WORD.findall(THOUSANDS.sub('', text.casefold()))))} "


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())
