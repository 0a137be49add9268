"""What all kinds of rule share."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar, NamedTuple

from pydantic import AfterValidator, StringConstraints

from apps.core.text import as_text, one_line
from apps.detection import patterns
from apps.detection.checked_run import CheckedRun, Value
from apps.incidents.drafts import Strict
from apps.redaction.placeholders import PLACEHOLDER
from apps.redaction.spans import Entity

# One check reads this much of a run's values with its pattern, so that the largest run cannot hold up a worker.
PATTERN_CHARACTERS = 500_000
QUOTED_LENGTH = 80

NAMES_A_PLACEHOLDER = re.compile(rf"<(?:{'|'.join(Entity)})_")


def _valid_pattern(pattern: str) -> str:
    patterns.compiled(pattern)
    return pattern


def _valid_path(path: str) -> str:
    """JSONPath's spelling is taken too."""
    path = re.sub(r"\[(\d+)\]", r".\1", re.sub(r"^\$\.|\[\*?\]", "", path)).removeprefix(".")
    if "" in path.split("."):
        raise ValueError("must be names with dots between them, such as items.price")
    return path


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Path = Annotated[Name, AfterValidator(_valid_path)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Pattern = Annotated[str, StringConstraints(min_length=1, max_length=500), AfterValidator(_valid_pattern)]


class Breach(NamedTuple):
    position: int
    how: str


# A step that a rule is about, and how it breaks the rule. None means that it keeps it.
Verdicts = Iterator[tuple[int, str | None]]


class BaseRule(Strict):
    """It is stored in this form, so a later release must still read it."""

    label: ClassVar[str]
    if_it_never_applies: ClassVar[str] = "Is each name spelt as in the runs?"

    @property
    def sentence(self) -> str:
        raise NotImplementedError

    def verdicts(self, run: CheckedRun) -> Verdicts:
        raise NotImplementedError

    def applies_to(self, run: CheckedRun) -> bool:
        """Whether the run has what the rule is about."""
        return next(self.verdicts(run), None) is not None

    def breaches(self, run: CheckedRun) -> Iterator[Breach]:
        return (Breach(position, how) for position, how in self.verdicts(run) if how)

    def breach(self, run: CheckedRun) -> Breach | None:
        return next(self.breaches(run), None)

    @property
    def seeks_placeholders(self) -> bool:
        """Then it means something only in a redacted run."""
        return any(NAMES_A_PLACEHOLDER.search(getattr(self, name, None) or "") for name in ("pattern", "text"))

    def readable(self, text: str) -> str:
        """The letters and digits of a placeholder are not the agent's."""
        return text if self.seeks_placeholders else PLACEHOLDER.sub("\ufffd", text)


def fitting(values: Iterable[Value]) -> Iterator[tuple[int, str]]:
    """As text, without those for which a pattern has no room left."""
    room = PATTERN_CHARACTERS
    for position, value in values:
        if len(text := as_text(value)) <= room:
            room -= len(text)
            yield position, text


def may_match(pattern: str, text: str) -> bool:
    """What a placeholder hides is unknown, so it may."""
    return bool(patterns.compiled(pattern).search(text) or PLACEHOLDER.search(text))


def quoted(text: str) -> str:
    return f"“{one_line(text, QUOTED_LENGTH)}”"
