"""What came of a case's trials, and how to say it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from errorhub_client.cases import Case, CaseResult, CaseStatus
from errorhub_client.cli import output

WORST_FIRST: tuple[CaseStatus, ...] = ("regressed", "crashed", "undecided", "passed")
LONGEST_LINE = 600


@dataclass(frozen=True)
class Trial:
    outcome: Literal["clean", "recurred", "crashed"]
    reason: str = ""
    step: int | None = None  # at which the failure recurred
    applied: bool = True  # the run had what the rule is about
    files: dict[str, bytes] = field(default_factory=dict)  # to keep, by the end of their names

    def of(self, source: str) -> "Trial":
        return replace(self, reason=f"{self.reason} ({source})")


@dataclass
class Result:
    case: Case
    status: CaseStatus = "undecided"
    trials: list[Trial] = field(default_factory=list)  # those that count, in the order in which they were started
    reason: str = ""  # of a status that the trials do not explain
    notes: list[str] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    seconds: float = 0

    def count(self, outcome: str) -> int:
        return sum(trial.outcome == outcome for trial in self.trials)

    @property
    def name(self) -> str:
        """With the id, since CI systems take two tests of one name for one."""
        return f"{line(self.case['title'], 120)} [{line(self.case['id'], 64)}]".lstrip()

    @property
    def summary(self) -> str:
        if not self.trials:
            return f"Not run. {line(self.reason)}"
        trials, recurred, crashed = output.counted(len(self.trials), "trial"), *map(self.count, ("recurred", "crashed"))
        if not recurred:
            return f"{crashed} of {trials} crashed." if crashed else f"The failure did not recur in {trials}."
        return f"The failure recurred in {recurred} of {trials}{f', and {crashed} crashed' if crashed else ''}."

    @property
    def details(self) -> list[str]:
        """Each line opens with words of ours, since CI systems obey some lines of a log."""
        lines = [f"Check: {self.case['rule_sentence']}"] if self.case["rule_sentence"] and self.trials else []
        failures = Counter((t.outcome, t.step, t.reason) for t in self.trials if t.outcome != "clean")
        for (outcome, step, reason), times in failures.most_common(3):
            where = "" if step is None else f" at step {step}"
            lines.append(f"{outcome.capitalize()}{where}{f', {times} times' if times > 1 else ''}: {reason}")
        if self.trials and self.reason:
            lines.append(f"{self.status.capitalize()}: {self.reason}")
        lines += [f"Kept: {path}" for path in self.kept]
        lines += [f"Case: {self.case['url']}"] if self.case["url"] else []
        return [line(text) for text in lines]

    @property
    def warnings(self) -> list[str]:
        found = list(self.notes)
        if self.status == "passed" and not any(trial.applied for trial in self.trials if trial.outcome != "crashed"):
            found.append(
                "The check never applied, so this pass says little. Has a tool or a field been renamed? "
                + self.case["rule_sentence"]
            )
        if self.status == "passed" and (crash := next((t for t in self.trials if t.outcome == "crashed"), None)):
            found.append(f"It passed although a trial crashed: {crash.reason}")
        return [line(text) for text in found]

    def posted(self) -> CaseResult:
        """Only counts: a trial's text is not redacted."""
        return {
            "case": self.case["id"],
            "status": self.status,
            "trials": len(self.trials),
            "recurred": self.count("recurred"),
            "crashed": self.count("crashed"),
        }


def line(text: str, length: int = LONGEST_LINE) -> str:
    """One line that a terminal shows and does not obey."""
    return output.text(text, length=length).plain


def worst(statuses: Iterable[CaseStatus]) -> CaseStatus:
    return min(statuses, key=WORST_FIRST.index)
