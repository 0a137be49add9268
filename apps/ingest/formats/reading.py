"""What the readers return."""

from collections import Counter
from dataclasses import dataclass, field

from apps.core import limits
from apps.core.errors import TooLarge
from apps.ingest.bundle import Run


@dataclass
class Reading:
    runs: list[Run] = field(default_factory=list)
    _warnings: Counter[str] = field(default_factory=Counter)

    def add(self, run: Run) -> None:
        if len(self.runs) == limits.MAX_ARCHIVE_MEMBERS:
            raise TooLarge(f"The upload holds more runs than the limit of {limits.MAX_ARCHIVE_MEMBERS:,}.")
        self.runs.append(run)

    def warn(self, sentence: str, times: int = 1) -> None:
        """Warnings are stored unredacted, so a sentence never quotes the upload, not even a file name."""
        self._warnings[sentence] += times

    @property
    def warnings(self) -> list[str]:
        return tallied(self._warnings)


def tallied(warnings: Counter[str]) -> list[str]:
    return [text if n == 1 else f"{text} ({n:,} times)" for text, n in warnings.items() if n]
