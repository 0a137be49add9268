"""From a fix's experiments to its verdict. A passing rerun is not a fix."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils import dateformat
from pydantic import BaseModel, Field

from apps.core.text import counted
from apps.fixes import statistics
from apps.fixes.drafts import ExperimentDraft, Intervention, Trial
from apps.fixes.evidence import CONVINCING, Evidence, Result, count, e_worse, recurred, task_failed
from apps.fixes.models import Verdict
from apps.fixes.statistics import Count, Table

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
    experiments: int = Field(0, description="Those that the verdict and both arms' figures rest on.")
    withdrawn: int = 0
    left_out: int = Field(0, description="From before the fix stopped working, or of one step beside whole runs.")
    control: ArmSummary = ArmSummary()
    treatment: ArmSummary = ArmSummary()
    difference: float | None = Field(None, description="The control arm's rate minus the treatment arm's.")
    interval: tuple[float, float] | None = Field(None, description="95%, not widened for repeated experiments.")
    e_value: float = Field(1, description="The evidence that the fix helps.")
    e_needed: float = Field(CONVINCING, description="The e-value that verifies it. It is higher for an attempt.")
    attempt: int | None = Field(None, description="Its number among the fixes that were tried in turn.")
    step_only: bool = Field(False, description="It rests on reruns of one step, and says nothing of the task.")
    lost_since: Loss | None = Field(None, description="Set while a fix that was verified no longer is.")
    trials_needed: int | None = Field(None, description="More in each arm that should settle it, at these rates.")
    replay_certified: bool | None = Field(None, description="Null when no experiment starts from an anchor.")
    verified_at: list[int] = Field([], description="Anchors whose certified experiments verify it by themselves.")


@dataclass(frozen=True)
class Record:
    """An experiment, with what the hub knows about it."""

    draft: ExperimentDraft
    id: str
    at: datetime
    attempt_number: int | None = None
    withdrawn_at: datetime | None = None


def assess(records: Sequence[Record]) -> Assessment:
    real = sorted((record for record in records if not record.draft.simulated), key=lambda record: record.at)
    if not real:
        return Assessment(sentence="It has only been simulated, which does not count.") if records else Assessment()
    evidence = _evidence(real)
    drafts = [real[place].draft for place in evidence.counted]
    replayed = [experiment for experiment in drafts if experiment.anchor is not None and not experiment.step_only]
    found = Assessment(
        verdict=evidence.verdict,
        experiments=len(drafts),
        withdrawn=len(evidence.withdrawn),
        left_out=len(real) - len(drafts) - len(evidence.withdrawn),
        control=summary([trial for experiment in drafts for trial in experiment.control]),
        treatment=summary([trial for experiment in drafts for trial in experiment.treatment]),
        e_value=evidence.e_value,
        e_needed=evidence.e_needed,
        attempt=evidence.attempt_number or None,
        step_only=evidence.is_of_one_step,
        replay_certified=all(experiment.certificate for experiment in replayed) if replayed else None,
    )
    control, treatment = (Count(arm.recurred, arm.trials) for arm in (found.control, found.treatment))
    if control.trials and treatment.trials:
        found.difference = control.hits / control.trials - treatment.hits / treatment.trials
        found.interval = statistics.difference_interval(control, treatment)
    if evidence.lost_at is not None:
        lost = real[evidence.lost_at]
        found.lost_since = Loss(experiment=lost.id, at=lost.at, release=lost.draft.release, commit=lost.draft.commit)
    if found.verdict in (Verdict.INCONCLUSIVE, Verdict.UNTESTED):
        found.trials_needed = _trials_needed(evidence, found)
    if found.verdict == Verdict.VERIFIED:
        found.verified_at = _verified_at(evidence, real)
    found.sentence = " ".join([*_loss(found, evidence), _sentence(found, evidence, drafts), *_caveats(found, evidence)])
    return found


def summary(trials: Sequence[Trial]) -> ArmSummary:
    came_back, failed = count(trials, recurred), count(trials, task_failed)
    return ArmSummary(
        trials=came_back.trials,
        recurred=came_back.hits,
        rate=came_back.hits / came_back.trials if came_back.trials else None,
        crashed=len(trials) - came_back.trials,
        tasks_graded=failed.trials,
        tasks_passed=failed.trials - failed.hits,
        detours=sum(bool(trial.failure_recurred and trial.task_passed) for trial in trials),
    )


def short_commit(commit: str) -> str:
    """Only a whole hash is cut, and what follows it stays."""
    return re.sub(r"^([0-9a-f]{12})[0-9a-f]{28,}", r"\1", commit)


def _evidence(records: Sequence[Record]) -> Evidence:
    """A withdrawal takes effect when it was made, so it cannot undo what the experiment had brought about by then."""
    recordings = [(record.at, False, place) for place, record in enumerate(records)]
    withdrawals = [(max(r.at, r.withdrawn_at), True, place) for place, r in enumerate(records) if r.withdrawn_at]
    evidence = Evidence()
    for _, is_withdrawal, place in sorted(recordings + withdrawals):
        if is_withdrawal:
            evidence.withdraw(place)
        else:
            evidence.add(Result.from_draft(records[place].draft, records[place].attempt_number))
    return evidence


def _trials_needed(evidence: Evidence, found: Assessment) -> int | None:
    seen = zip((found.control, found.treatment), HOPED_RATES, strict=True)
    rates = [(arm.recurred + hoped) / (arm.trials + 1) for arm, hoped in seen]
    for advised in FURTHER_TRIALS:
        size = round(advised / ROOM_FOR_BAD_LUCK)
        expected = Table(*(Count(round(rate * size), size) for rate in rates))
        if evidence.after(Result.from_counts(expected, found.step_only)).verdict != Verdict.INCONCLUSIVE:
            return advised
    return None


def _verified_at(evidence: Evidence, records: Sequence[Record]) -> list[int]:
    certified: dict[int, list[int]] = {}
    for place, experiment in enumerate(record.draft for record in records):
        if experiment.certificate and experiment.anchor is not None and not experiment.step_only:
            certified.setdefault(experiment.anchor, []).append(place)
    return sorted(step for step, places in certified.items() if evidence.is_verified_by(places))


def _loss(found: Assessment, evidence: Evidence) -> list[str]:
    if (lost := found.lost_since) is None:
        return []
    ran_on = {"release": lost.release, "commit": lost.commit and short_commit(lost.commit)}
    where = ", ".join(f"{name} {text}" for name, text in ran_on.items() if text)
    since = f"{dateformat.format(lost.at, 'j M Y')}{f' ({where})' if where else ''}"
    if evidence.lost_at in evidence.withdrawn:
        return [
            f"It has not been verified since {since}. That experiment is withdrawn, but only a new one can verify it."
        ]
    if evidence.lost_at == evidence.first:
        return [f"It was verified, but has not held since {since}."]
    return [f"It was verified until {since}, when the evidence fell short."]


def _sentence(found: Assessment, evidence: Evidence, experiments: Sequence[ExperimentDraft]) -> str:
    control, treatment = found.control, found.treatment
    unchanged = f"{control.recurred} of {counted(control.trials, 'unchanged rerun')}"
    with_fix = f" and {treatment.recurred} of {treatment.trials} with the fix"
    opening = "Since then the" if found.lost_since and evidence.lost_at == evidence.first else "The"
    came_back = f"{opening} failure came back in {unchanged}{with_fix if treatment.trials or treatment.crashed else ''}"
    clauses = [came_back if experiments else "No experiment counts for it now"]
    if e_worse([evidence.results[place].task_failed for place in evidence.counted]) >= CONVINCING:
        before, after = (f"{arm.tasks_passed} of {arm.tasks_graded}" for arm in (control, treatment))
        clauses.append(f"the task passed in {before} without the fix, but only {after} with it")
    if treatment.detours and found.verdict != Verdict.VERIFIED:
        clauses.append(f"{treatment.detours} passed the task by a detour around the failing step")
    if control.crashed or treatment.crashed:
        clauses.append(f"{control.crashed} crashed without the fix and {treatment.crashed} with it")
    if found.verdict == Verdict.UNTESTED and experiments:
        clauses.append("the fix has not been tried")
    elif found.verdict == Verdict.INCONCLUSIVE:
        clauses.append(_advice(found.trials_needed, evidence))
    if edits := [e for e in experiments if e.intervention != Intervention.AGENT and e.treatment]:
        kinds = ", ".join(sorted({edit.intervention for edit in edits}))
        share = "" if len(edits) == len(experiments) else f"in {len(edits)} of {len(experiments)} experiments, "
        world = "" if all(edit.environment_restored for edit in edits) else ", with the environment left as it was"
        clauses.append(f"{share}the change was an edit of the history ({kinds}){world}")
    if found.replay_certified is False:
        clauses.append("replay not certified")
    return "; ".join(clauses) + "."


def _advice(trials_needed: int | None, evidence: Evidence) -> str:
    if evidence.fix_crashes:
        return "those crashes could hide failures"
    if trials_needed is not None:
        return f"about {trials_needed} more of each, in one experiment, should settle it"
    if evidence.may_harm:
        return "an experiment that is set aside showed harm, which new ones that grade the task must outweigh"
    return f"at these rates, even {FURTHER_TRIALS[-1]} more of each would not settle it"


def _caveats(found: Assessment, evidence: Evidence) -> Iterator[str]:
    if found.lost_since and evidence.is_recovering:
        yield "The latest experiment speaks for it, but is not yet enough to win the verdict back."
    if found.step_only:
        yield "Only one step was rerun, so this tests the step and not the task."
    elif any(result.step_only for result in evidence.results):
        yield "Tests of one step do not count for it, now that it has whole runs."
    if found.withdrawn:
        yield f"That leaves out {counted(found.withdrawn, 'withdrawn experiment')}."
    if found.attempt and found.verdict in (Verdict.VERIFIED, Verdict.INCONCLUSIVE):
        yield f"As attempt {found.attempt} on this incident, it needs an e-value of {found.e_needed:,.0f}."
