"""What a project's latest runs say about a check: whom it would fail, and which names it can use."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from apps.core.json_text import embedded
from apps.core.text import counted
from apps.core.types import Json
from apps.detection.checked_run import CheckedRun
from apps.detection.rules import AnyRule
from apps.incidents import storage
from apps.runs import texts
from apps.runs.models import Run, RunText
from apps.runs.outcomes import TEACHERS, Outcome
from apps.teams.models import Project

# Someone waits for both.
TRIAL_RUNS, TRIAL_SECONDS = 500, 5
NAMING_RUNS, NAMING_SECONDS = 100, 0.5
MAX_RUN_STEPS, MAX_RUN_BYTES = 2000, 4_000_000
BATCH = 20

EXAMPLES_OF_AN_OUTCOME = 4
MAX_TOOLS, MAX_FIELDS, MAX_DEPTH, MAX_NAME_LENGTH = 200, 30, 3, 200

# A run that passed and would be failed is the first thing to look at.
OUTCOMES = (Outcome.PASSED, Outcome.FAILED, Outcome.UNKNOWN)


@dataclass(frozen=True)
class Example:
    run: Run
    title: str
    outcome: Outcome
    position: int
    reason: str


@dataclass
class Share:
    runs: int = 0
    would_fail: int = 0


@dataclass
class Trial:
    """A run counts as passed or failed only on the word of a person, an evaluator or its file."""

    rule: AnyRule
    applies_to: int = 0
    by_outcome: dict[Outcome, Share] = field(default_factory=lambda: {outcome: Share() for outcome in OUTCOMES})
    examples: list[Example] = field(default_factory=list)

    @property
    def runs(self) -> int:
        return sum(share.runs for share in self.by_outcome.values())

    @property
    def would_fail(self) -> int:
        return sum(share.would_fail for share in self.by_outcome.values())

    @property
    def summary(self) -> str:
        if not self.runs:
            return "The project has no runs with steps to try it on."
        latest = f"the latest {counted(self.runs, 'run')}" if self.runs > 1 else "the one run"
        if not self.applies_to:
            return f"It finds nothing to check in {latest}. {self.rule.if_it_never_applies}"
        if not self.would_fail:
            return f"It would fail none of {latest}. It applies to {self.applies_to:,} of them."
        passed, failed, unknown = (self.by_outcome[outcome].would_fail for outcome in OUTCOMES)
        return (
            f"It would fail {self.would_fail:,} of {latest}: {failed:,} known to have failed, "
            f"{passed:,} known to have passed, and {unknown:,} with no outcome given."
        )


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: list[str]
    result: list[str]


def trial(project: Project, rule: AnyRule) -> Trial:
    """It changes nothing."""
    found = Trial(rule)
    for run, checked in _latest(project, TRIAL_RUNS, TRIAL_SECONDS):
        outcome = Outcome(run.outcome) if run.source in TEACHERS else Outcome.UNKNOWN
        share = found.by_outcome[outcome]
        share.runs += 1
        found.applies_to += rule.applies_to(checked)
        if breach := rule.breach(checked):
            share.would_fail += 1
            if share.would_fail <= EXAMPLES_OF_AN_OUTCOME:
                found.examples.append(Example(run, storage.title_of(checked.trajectory), outcome, *breach))
    found.examples.sort(key=lambda example: OUTCOMES.index(example.outcome))
    return found


def tools(project: Project) -> list[Tool]:
    """By name, each with its commonest fields."""
    seen: dict[str, tuple[Counter[str], Counter[str]]] = {}
    for _, checked in _latest(project, NAMING_RUNS, NAMING_SECONDS):
        for call in checked.calls:
            if call.tool in seen or (len(seen) < MAX_TOOLS and len(call.tool) <= MAX_NAME_LENGTH):
                arguments, result = seen.setdefault(call.tool, (Counter(), Counter()))
                arguments.update(_paths(call.arguments.value))
                result.update(_paths(call.result.value if call.result else None))
    return [
        Tool(name, *(sorted(path for path, _ in paths.most_common(MAX_FIELDS)) for paths in seen[name]))
        for name in sorted(seen)
    ]


def _latest(project: Project, most: int, seconds: float) -> Iterator[tuple[Run, CheckedRun]]:
    """Of those that have their steps, the latest first, until the time is up."""
    kept = project.run_texts.filter(size__gt=0, size__lte=MAX_RUN_BYTES).order_by("-created_at")
    filed = project.runs.filter(outcome=Outcome.FAILED, incident__isnull=False).order_by("-happened_at", "-pk")
    ids = sorted({*chain(*(rows.values_list("pk", flat=True)[:most] for rows in (kept, filed)))}, reverse=True)[:most]
    return read(project, ids, seconds)


def read(project: Project, ids: Sequence[int], seconds: float) -> Iterator[tuple[Run, CheckedRun]]:
    """Those of these runs that have their steps, until the time is up."""
    deadline = time.monotonic() + seconds
    for start in range(0, len(ids), BATCH):
        runs = project.runs.filter(pk__in=ids[start : start + BATCH], step_count__lte=MAX_RUN_STEPS)
        own = RunText.objects.filter(size__lte=MAX_RUN_BYTES).only("contents").in_bulk(ids[start : start + BATCH])
        for run in runs.select_related("incident").order_by("-pk"):
            if (contents := texts.contents_of(run, own.get(run.pk) or RunText())) and contents.trajectory.events:
                yield run, CheckedRun(contents.trajectory)
            if time.monotonic() > deadline:
                return


def _paths(value: Json, path: tuple[str, ...] = ()) -> Iterator[str]:
    value = embedded(value)
    while isinstance(value, list) and value:
        value = embedded(value[0])
    if isinstance(value, dict):
        for key in [key for key in value if key.isidentifier()][: MAX_FIELDS if len(path) < MAX_DEPTH else 0]:
            yield from _paths(value[key], (*path, key))
    elif path:
        yield ".".join(path)
