"""What a project's runs usually do. It holds hashed terms, numbers and the runs' ids, and no text."""

import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from apps.contrast import actions, answers, habits, symptoms
from apps.contrast.actions import Action
from apps.contrast.effects import Effects
from apps.contrast.findings import Finding
from apps.contrast.invariants import Bound, Invariants, Precedence
from apps.contrast.likeness import Task, TermIndex, task_of
from apps.core.text import counted
from apps.detection.features import term
from apps.detection.outline import Call, Outline, outline
from apps.incidents.shapes import Trajectory
from apps.runs.outcomes import Outcome

# Raise it with any change to what is stored or to a fingerprint. Baselines are built again, and runs grouped again.
VERSION = 4

MAX_CHANGES = 40  # of one run
INDEXES = Task._fields


class Example(NamedTuple):
    run: int
    trajectory: Trajectory
    outcome: Outcome  # unknown runs fill in where few have passed


class PassedRun(BaseModel):
    id: int
    is_unknown: bool
    steps: int
    tools: set[int]
    changes: list[Action]
    hands_over: bool
    answer: int | None
    figures: set[int]  # that it stated


class Summary(BaseModel):
    runs: list[PassedRun] = []
    failed: int = 0
    only_reads: dict[int, bool] = {}
    bounds: list[Bound] = []
    precedences: list[Precedence] = []
    # How many runs show each sign and habit, by its fingerprint.
    in_passed: dict[int, int] = {}
    in_failed: dict[int, int] = {}


@dataclass(frozen=True, eq=False)
class Baseline:
    summary: Summary = field(default_factory=Summary)
    # Their rows are the summary's runs.
    wording: TermIndex = field(default_factory=lambda: TermIndex.of([]))
    records: TermIndex = field(default_factory=lambda: TermIndex.of([]))
    phrasing: TermIndex = field(default_factory=lambda: TermIndex.of([]))

    @property
    def passed(self) -> int:
        """With the unknown ones."""
        return len(self.summary.runs)

    def changes(self, run: Outline) -> list[Call]:
        """Its successful calls that change the world."""
        return [call for call in actions.successful_calls(run) if self.may_change(call)][:MAX_CHANGES]

    def may_change(self, call: Call) -> bool:
        if call.read_only_hint is not None:
            return not call.read_only_hint
        return not self.summary.only_reads.get(term(call.tool), call.only_reads)

    def counts(self, finding: Finding) -> tuple[int, int]:
        """The passed and the failed runs that show this sign or habit."""
        key = _key(finding)
        return self.summary.in_passed.get(key, 0), self.summary.in_failed.get(key, 0)

    def to_bytes(self) -> bytes:
        arrays = {f"{name} {key}": array for name in INDEXES for key, array in getattr(self, name).to_arrays().items()}
        summary = np.frombuffer(self.summary.model_dump_json().encode(), np.uint8)
        np.savez_compressed(buffer := io.BytesIO(), summary=summary, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Baseline":
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            indexes = (TermIndex.from_arrays(stored[f"{name} terms"], stored[f"{name} ends"]) for name in INDEXES)
            return cls(Summary.model_validate_json(stored["summary"].tobytes()), *indexes)


EMPTY = Baseline()


def build(examples: Iterable[Example]) -> Baseline:
    summary, effects, invariants = Summary(), Effects(), Invariants()
    tasks: list[Task] = []
    in_passed, in_failed = Counter[int](), Counter[int]()
    for example in examples:
        run = outline(example.trajectory)
        shown = {_key(finding) for finding in without_history(run)}
        if example.outcome == Outcome.FAILED:
            summary.failed += 1
            in_failed.update(shown)
            continue
        in_passed.update(shown)
        calls = actions.successful_calls(run)
        effects.add(calls)
        invariants.add(calls)
        tasks.append(task_of(run))
        summary.runs.append(_passed_run(example, run, calls))
    summary.only_reads = effects.only_reads()
    for passed in summary.runs:  # only now is it known which calls are changes
        passed.changes = [action for action in passed.changes if not summary.only_reads[action.tool]][:MAX_CHANGES]
    summary.bounds, summary.precedences = invariants.bounds(), invariants.precedences()
    summary.in_passed, summary.in_failed = dict(in_passed), dict(in_failed)
    return Baseline(summary, *(TermIndex.of([getattr(task, name) for task in tasks]) for name in INDEXES))


def without_history(run: Outline) -> list[Finding]:
    return [*symptoms.findings(run), *habits.findings(run)]


def described(runs: list[PassedRun], count: int | None = None) -> str:
    """Such as "14 passed runs"."""
    count = len(runs) if count is None else count
    if any(run.is_unknown for run in runs):
        return f"{counted(count, 'run')} that did not fail"
    return counted(count, "passed run")


def _key(finding: Finding) -> int:
    return term("\n".join(finding.fingerprint))


def _passed_run(example: Example, run: Outline, calls: list[Call]) -> PassedRun:
    answer = answers.final(run)
    return PassedRun(
        id=example.run,
        is_unknown=example.outcome == Outcome.UNKNOWN,
        steps=run.steps,
        tools={term(call.tool) for call in (*run.calls, *run.user_calls)},
        changes=[actions.action_of(call) for call in calls],
        hands_over=bool(actions.hand_over(run)),
        answer=term(answer.whole) if answer else None,
        figures=set(map(term, answers.figures(run))),
    )
