"""What the readers are given, and what they return."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from apps.core import limits
from apps.core.compression import Budget
from apps.core.errors import Refusal, TooLarge
from apps.core.json_text import mend_text
from apps.core.text import counted
from apps.core.types import Json
from apps.ingest.bundle import SentRun
from apps.runs.outcomes import Outcome

PASSED = "A run that its file marks as passed was skipped."

# More would bury the other warnings, and each is redacted while the sender waits.
REFUSALS_SHOWN = 20


class Record(NamedTuple):
    place: str  # such as "runs.jsonl, line 3"
    value: Json


class WholeUploadTooLarge(TooLarge):
    """Leaving out one record would not help."""


@dataclass
class Reading:
    runs: list[SentRun] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)  # of single records. They can quote the upload.
    skipped: int = 0
    keep_passed: bool = False
    formats: Counter[str] = field(default_factory=Counter)  # how many runs were read as each
    budget: Budget = field(default_factory=Budget)  # how far the upload may still inflate
    _added: Counter[bool] = field(default_factory=Counter)  # by whether they passed
    _warnings: Counter[str] = field(default_factory=Counter)

    def add(self, run: SentRun) -> None:
        is_passed = run.bundle.outcome is Outcome.PASSED
        limit, what = (limits.MAX_BACKLOG_RUNS, "passed runs") if is_passed else (limits.MAX_ARCHIVE_MEMBERS, "runs")
        if self._added[is_passed] == limit:
            raise WholeUploadTooLarge(f"The upload holds more {what} than the limit of {limit:,}.")
        self._added[is_passed] += 1
        self.runs.append(run)

    @contextlib.contextmanager
    def read_as(self, format_name: str) -> Iterator[None]:
        """The runs that are added or skipped meanwhile are of this format, unless an inner one has claimed them."""
        try:
            yield
        finally:
            if unclaimed := len(self.runs) + self.skipped - self.formats.total():
                self.formats[format_name] += unclaimed

    @contextlib.contextmanager
    def in_file(self, path: PurePosixPath) -> Iterator[None]:
        """Like `record`, for one of several files. Its runs remember its name."""
        before = len(self.runs)
        with self.record():
            yield
        for run in self.runs[before:] if path.parts else []:
            run.file = mend_text(str(path))

    def skip_if(self, passed: bool | None) -> bool:
        """Whether the reader is to leave this run out, as a query for similar failures does."""
        if skips := bool(passed) and not self.keep_passed:
            self.skipped += 1
            self.warn(PASSED)
        return skips

    def refuse(self, refusal: Refusal) -> None:
        """One record is bad, and the rest are still read."""
        if len(self.refusals) == limits.MAX_BAD_RECORDS:
            first = self.refusals[0].detail
            raise WholeUploadTooLarge(f"More records are bad than the limit of {limits.MAX_BAD_RECORDS:,}. {first}")
        self.refusals.append(refusal)

    @contextlib.contextmanager
    def record(self) -> Iterator[None]:
        try:
            yield
        except WholeUploadTooLarge:
            raise
        except Refusal as refusal:
            self.refuse(refusal)

    def warn(self, sentence: str, times: int = 1) -> None:
        """Warnings are stored unredacted, so a sentence never quotes the upload, not even a file name."""
        self._warnings[sentence] += times

    @property
    def warnings(self) -> list[str]:
        return tallied(self._warnings)

    @property
    def left_out(self) -> list[str]:
        """A sentence for each bad record. Unlike the warnings, they must be redacted before they are stored."""
        sentences = [f"Left out: {refusal.detail}" for refusal in self.refusals[:REFUSALS_SHOWN]]
        unshown = len(self.refusals) - len(sentences)
        return sentences + ([f"Left out: {counted(unshown, 'more bad record')}."] if unshown else [])


def tallied(warnings: Counter[str]) -> list[str]:
    return [text if n == 1 else f"{text} ({n:,} times)" for text, n in warnings.items() if n]
