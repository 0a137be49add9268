"""From a fix's experiments to its verdict. A passing rerun is not a fix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, Field

from apps.core.text import counted
from apps.fixes import statistics
from apps.fixes.drafts import ExperimentDraft, Intervention, Trial
from apps.fixes.models import Verdict
from apps.fixes.statistics import Count, Table

# A claim that is false reaches this at most once in twenty fixes, however often they are tried.
CONVINCING = 20

# A failure that comes back in half of its reruns misses this many in a row 3% of the time.
NOT_REPRODUCED_AFTER = 5

# The sizes of arm that advice is given in.
FURTHER_TRIALS = (5, 10, 15, 20, 30, 50, 100, 200)

# With just enough trials for the expected outcome, every other experiment would fall short.
ROOM_FOR_BAD_LUCK = 1.5

# Until the trials say otherwise, advice assumes a failure that mostly comes back, and a fix that works.
HOPED_RATES = (0.7, 0.05)


class ArmSummary(BaseModel):
    trials: int = Field(0, description="Without those that crashed.")
    recurred: int = 0
    rate: float | None = None
    crashed: int = 0
    tasks_graded: int = 0
    tasks_passed: int = 0
    detours: int = Field(0, description="The task passed around a step that still failed.")


class Loss(BaseModel):
    """The first experiment in which a verified fix no longer held."""

    experiment: str
    at: datetime
    release: str | None
    commit: str | None


class Assessment(BaseModel):
    """It is stored in this form, so a later release must still read it."""

    verdict: Verdict = Verdict.UNTESTED
    sentence: str = "It has not been tried."
    experiments: int = 0
    control: ArmSummary = ArmSummary()
    treatment: ArmSummary = ArmSummary()
    difference: float | None = Field(None, description="The control arm's rate minus the treatment arm's.")
    interval: tuple[float, float] | None = Field(None, description="95%, not widened for repeated experiments.")
    e_value: float = Field(1, description="The evidence that the fix helps.")
    e_needed: float = Field(CONVINCING, description="The e-value that verifies it. It is higher for an attempt.")
    lost_since: Loss | None = Field(None, description="Set while a fix that was verified no longer is.")
    trials_needed: int | None = Field(None, description="More in each arm that should settle it, at these rates.")
    replay_certified: bool | None = Field(None, description="Null when no experiment starts from an anchor.")
    verified_at: list[int] = Field([], description="Anchors whose certified experiments verify it by themselves.")


@dataclass(frozen=True)
class Tables:
    """A table for each experiment, with the control arm first."""

    recurred: list[Table]
    task_failed: list[Table]
    crashed: list[Table]

    @classmethod
    def from_experiments(cls, experiments: Sequence[ExperimentDraft]) -> "Tables":
        def tables(outcome: Callable[[Trial], bool | None]) -> list[Table]:
            return [Table(_count(e.control, outcome), _count(e.treatment, outcome)) for e in experiments]

        return cls(
            tables(lambda trial: trial.failure_recurred),
            tables(_task_failed),
            tables(lambda trial: trial.failure_recurred is None),
        )

    @property
    def fix_crashes(self) -> bool:
        return _e_worse(self.crashed) >= CONVINCING


def assess(experiments: Sequence[ExperimentDraft]) -> Assessment:
    real = [experiment for experiment in experiments if not experiment.simulated]
    if not real:
        return Assessment(sentence="It has only been simulated, which does not count.") if experiments else Assessment()
    tables = Tables.from_experiments(real)
    anchored = [experiment for experiment in real if experiment.anchor is not None]
    found = Assessment(
        verdict=verdict_of(tables),
        experiments=len(real),
        control=_summary([trial for experiment in real for trial in experiment.control]),
        treatment=_summary([trial for experiment in real for trial in experiment.treatment]),
        e_value=statistics.e_more_often(tables.recurred),
        replay_certified=all(experiment.certificate for experiment in anchored) if anchored else None,
    )
    control, treatment = _pooled(tables.recurred)
    if control.trials and treatment.trials:
        found.difference = control.hits / control.trials - treatment.hits / treatment.trials
        found.interval = statistics.difference_interval(control, treatment)
    if found.verdict in (Verdict.INCONCLUSIVE, Verdict.UNTESTED):
        found.trials_needed = _trials_needed(tables)
    if found.verdict == Verdict.VERIFIED:
        found.verified_at = _verified_at(anchored)
    found.sentence = _sentence(found, tables, real)
    return found


def verdict_of(tables: Tables) -> Verdict:
    control, _ = _pooled(tables.recurred)
    if (_e_worse(tables.recurred) + _e_worse(tables.task_failed)) / 2 >= CONVINCING:  # their mean is an e-value too
        return Verdict.HARMFUL
    if control.trials >= NOT_REPRODUCED_AFTER and not control.hits:
        return Verdict.NOT_REPRODUCED
    if not any(table.second.trials for table in tables.crashed):
        return Verdict.UNTESTED
    if statistics.e_more_often(tables.recurred) >= CONVINCING:
        # Otherwise a fix could look good by crashing in just the runs that would have failed.
        return Verdict.INCONCLUSIVE if tables.fix_crashes else Verdict.VERIFIED
    return Verdict.INEFFECTIVE if statistics.e_not_halved(tables.recurred) >= CONVINCING else Verdict.INCONCLUSIVE


def _e_worse(tables: Sequence[Table]) -> float:
    return statistics.e_more_often([table.swapped() for table in tables])


def _count(trials: Sequence[Trial], outcome: Callable[[Trial], bool | None]) -> Count:
    known = [hit for trial in trials if (hit := outcome(trial)) is not None]
    return Count(sum(known), len(known))


def _task_failed(trial: Trial) -> bool | None:
    return None if trial.failure_recurred is None or trial.task_passed is None else not trial.task_passed


def _pooled(tables: Sequence[Table]) -> Table:
    return Table(statistics.total([t.first for t in tables]), statistics.total([t.second for t in tables]))


def _summary(trials: Sequence[Trial]) -> ArmSummary:
    recurred, failed = _count(trials, lambda trial: trial.failure_recurred), _count(trials, _task_failed)
    return ArmSummary(
        trials=recurred.trials,
        recurred=recurred.hits,
        rate=recurred.hits / recurred.trials if recurred.trials else None,
        crashed=len(trials) - recurred.trials,
        tasks_graded=failed.trials,
        tasks_passed=failed.trials - failed.hits,
        detours=sum(bool(trial.failure_recurred and trial.task_passed) for trial in trials),
    )


def _trials_needed(tables: Tables) -> int | None:
    seen = zip(_pooled(tables.recurred), HOPED_RATES, strict=True)
    rates = [(count.hits + hoped) / (count.trials + 1) for count, hoped in seen]
    for advised in FURTHER_TRIALS:
        size = round(advised / ROOM_FOR_BAD_LUCK)
        expected, sound = Table(*(Count(round(rate * size), size) for rate in rates)), Count(0, size)
        extended = Tables([*tables.recurred, expected], tables.task_failed, [*tables.crashed, Table(sound, sound)])
        if verdict_of(extended) != Verdict.INCONCLUSIVE:
            return advised
    return None


def _verified_at(anchored: Sequence[ExperimentDraft]) -> list[int]:
    certified: dict[int, list[ExperimentDraft]] = {}
    for experiment in anchored:
        if experiment.certificate and experiment.anchor is not None:
            certified.setdefault(experiment.anchor, []).append(experiment)
    return sorted(
        step for step, group in certified.items() if verdict_of(Tables.from_experiments(group)) == Verdict.VERIFIED
    )


def _sentence(found: Assessment, tables: Tables, experiments: Sequence[ExperimentDraft]) -> str:
    control, treatment = found.control, found.treatment
    unchanged = f"{control.recurred} of {counted(control.trials, 'unchanged rerun')}"
    with_fix = f"{treatment.recurred} of {treatment.trials} with the fix"
    tried = treatment.trials or treatment.crashed
    clauses = [f"The failure came back in {unchanged}{f' and {with_fix}' if tried else ''}"]
    if _e_worse(tables.task_failed) >= CONVINCING:
        before, after = (f"{arm.tasks_passed} of {arm.tasks_graded}" for arm in (control, treatment))
        clauses.append(f"the task passed in {before} without the fix, but only {after} with it")
    if treatment.detours and found.verdict != Verdict.VERIFIED:
        clauses.append(f"{treatment.detours} passed the task by a detour around the failing step")
    if control.crashed or treatment.crashed:
        clauses.append(f"{control.crashed} crashed without the fix and {treatment.crashed} with it")
    if found.verdict == Verdict.UNTESTED:
        clauses.append("the fix has not been tried")
    elif found.verdict == Verdict.INCONCLUSIVE:
        clauses.append(_advice(found.trials_needed, tables))
    if edits := [e for e in experiments if e.intervention != Intervention.AGENT and e.treatment]:
        kinds = ", ".join(sorted({edit.intervention for edit in edits}))
        share = "" if len(edits) == len(experiments) else f"in {len(edits)} of {len(experiments)} experiments, "
        world = "" if all(edit.environment_restored for edit in edits) else ", with the environment left as it was"
        clauses.append(f"{share}the change was an edit of the history ({kinds}){world}")
    if found.replay_certified is False:
        clauses.append("replay not certified")
    return "; ".join(clauses) + "."


def _advice(trials_needed: int | None, tables: Tables) -> str:
    if tables.fix_crashes:
        return "those crashes could hide failures"
    if trials_needed is None:
        return f"at these rates, even {FURTHER_TRIALS[-1]} more of each would not settle it"
    return f"about {trials_needed} more of each, in one experiment, should settle it"
