"""An evaluation's figures. Only cases with all their answers count, so every row is about the same cases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal, NamedTuple

from django.db.models import Prefetch, QuerySet

from apps.core.text import counted
from apps.diagnosis import briefing
from apps.evaluation import statistics
from apps.evaluation.models import Case, Evaluation, LeaveOut, Lessons, Trial
from apps.evaluation.statistics import Interval
from apps.incidents.drafts import Method

BASELINE, RULES, LOCATOR = "baseline", "rules", "memory"
TITLES = {
    BASELINE: "the commonest step",
    RULES: "the rules",
    LOCATOR: "the locator",
    **{f"model_{kind}": f"the model with {kind.label}" for kind in Lessons},
    **{f"combined_{kind}": f"combined, with {kind.label}" for kind in Lessons},
}

# Below this, an interval is wider than any gain that lessons are likely to bring.
FEW_CASES = 30


class Progress(NamedTuple):
    stage: Literal["preparing", "asking"]
    done: int
    total: int

    @property
    def sentence(self) -> str:
        if self.stage == "preparing":
            return f"Prepared {self.done:,} of {counted(self.total, 'case')}"
        return f"The model has made {self.done:,} of {self.total:,} diagnoses"


@dataclass(frozen=True)
class Accuracy:
    right: int
    cases: int
    share: float
    interval: Interval


@dataclass(frozen=True)
class Row:
    """One way of naming a step."""

    name: str
    title: str
    step: Accuracy
    near: float  # within one step
    agent: float

    # For the model alone. All but `failed` are means over the cases.
    failed: int | None = None
    lessons: float | None = None
    tokens: float | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    title: str
    won: int  # cases that only the first got right
    lost: int
    difference: float
    interval: Interval
    verdict: Literal["better", "worse", "unclear"]


@dataclass(frozen=True)
class Agreement:
    """The model's accuracy where it names the locator's first suspect, and where it names another step."""

    lessons: Lessons
    title: str
    agreeing: Accuracy | None
    differing: Accuracy | None


@dataclass(frozen=True)
class Figures:
    cases: int
    rows: list[Row]
    comparisons: list[Comparison]
    agreement: list[Agreement]


class Failure(NamedTuple):
    error: str
    diagnoses: int


@dataclass(frozen=True)
class Report:
    """It also has every attribute of its evaluation."""

    evaluation: Evaluation
    progress: Progress
    can_resume: bool
    overall: Figures | None
    verified: Figures | None  # of the cases whose label an intervention has verified
    failures: list[Failure]
    notes: list[str]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.evaluation, name)


def progress_of(evaluation: Evaluation) -> Progress:
    cases, trials = evaluation.cases, evaluation.trials
    if not evaluation.lessons or cases.filter(is_prepared=False).exists():
        return Progress("preparing", cases.filter(is_prepared=True).count(), cases.count())
    return Progress("asking", trials.filter(is_done=True).count(), trials.count())


def can_resume(evaluation: Evaluation) -> bool:
    if evaluation.status == Evaluation.Status.READY:
        return evaluation.trials.filter(got_no_reply=True).exists()
    return not evaluation.is_running


def finished_cases(evaluation: Evaluation) -> QuerySet[Case]:
    finished = evaluation.cases.filter(is_prepared=True).exclude(trials__is_done=False)
    return finished.prefetch_related(Prefetch("trials", Trial.objects.defer("sealed")))


def of_evaluation(evaluation: Evaluation) -> Report:
    cases = list(finished_cases(evaluation))
    errors = Counter(trial.error for case in cases for trial in case.trials.all() if trial.error)
    return Report(
        evaluation,
        progress_of(evaluation),
        can_resume(evaluation),
        overall=_figures(evaluation, cases),
        verified=_figures(evaluation, [case for case in cases if case.is_verified]),
        failures=[Failure(*failure) for failure in errors.most_common()],
        notes=list(_notes(evaluation, cases)) if cases else [],
    )


def answers_of(case: Case) -> dict[str, int | None]:
    """The step that each row names. Where the model fails, the locator's answer is the combined one."""
    named: dict[str, int | None] = {BASELINE: case.evaluation.commonest_step, RULES: case.first_symptom}
    if case.suspects:
        named[LOCATOR] = case.suspects[0]
    suspects = dict(zip(case.suspects, case.probabilities, strict=True))
    named |= {f"model_{trial.lessons}": trial.position for trial in case.trials.all()}
    for trial in case.trials.all():
        combined = case.suspects[0] if trial.position is None else briefing.combine(trial.position, suspects).position
        named[f"combined_{trial.lessons}"] = combined
    return named


def _figures(evaluation: Evaluation, cases: Sequence[Case]) -> Figures | None:
    if not cases:
        return None
    answers = [answers_of(case) for case in cases]
    columns = {name: [named[name] for named in answers] for name in answers[0]}
    return Figures(
        len(cases),
        [_row(name, cases, steps) for name, steps in columns.items()],
        [_comparison(first, second, cases, columns) for first, second in _pairs(evaluation)],
        [_agreement(Lessons(kind), cases, columns[f"model_{kind}"]) for kind in evaluation.lessons],
    )


def _pairs(evaluation: Evaluation) -> list[tuple[str, str]]:
    """The few comparisons that a team acts on. Each further one is another chance of a false gain."""
    if not evaluation.lessons:
        return [(RULES if evaluation.method == Method.RULES else LOCATOR, BASELINE)]
    *others, model = (f"model_{kind}" for kind in evaluation.lessons)
    combined = f"combined_{evaluation.lessons[-1]}"
    return [
        *((model, other) for other in others),
        *((model, BASELINE), (model, LOCATOR), (combined, model), (combined, LOCATOR), (LOCATOR, BASELINE)),
    ]


def _accuracy(answered: Sequence[tuple[Case, int | None]]) -> Accuracy:
    right = sum(step == case.position for case, step in answered)
    share, size = right / len(answered), statistics.effective_size(case.cluster for case, _ in answered)
    return Accuracy(right, len(answered), share, statistics.interval(share, size))


def _row(name: str, cases: Sequence[Case], steps: Sequence[int | None]) -> Row:
    answered = list(zip(cases, steps, strict=True))
    near = fmean(step is not None and abs(step - case.position) <= 1 for case, step in answered)
    scores = (name, TITLES[name], _accuracy(answered), near, fmean(step in c.agents_steps for c, step in answered))
    trials = [trial for case in cases for trial in case.trials.all() if name == f"model_{trial.lessons}"]
    if not trials:
        return Row(*scores)
    return Row(
        *scores,
        failed=sum(trial.position is None for trial in trials),
        lessons=fmean(trial.lesson_count for trial in trials),
        tokens=fmean(trial.tokens for trial in trials),
        cost=fmean(trial.cost or 0 for trial in trials) or None,
    )


def _comparison(first: str, second: str, cases: Sequence[Case], columns: dict[str, list[int | None]]) -> Comparison:
    hits = Counter(
        (one == case.position, other == case.position)
        for case, one, other in zip(cases, columns[first], columns[second], strict=True)
    )
    won, lost = hits[True, False], hits[False, True]
    shares = (won / len(cases), lost / len(cases), statistics.effective_size(case.cluster for case in cases))
    return Comparison(
        first,
        second,
        f"{TITLES[first]} vs. {TITLES[second]}",
        won,
        lost,
        (won - lost) / len(cases),
        statistics.paired_interval(*shares),
        "unclear" if not statistics.is_beyond_chance(*shares) else "better" if won > lost else "worse",
    )


def _agreement(kind: Lessons, cases: Sequence[Case], steps: Sequence[int | None]) -> Agreement:
    answered = [(case, step) for case, step in zip(cases, steps, strict=True) if step is not None]
    agreeing = [(case, step) for case, step in answered if step == case.suspects[0]]
    differing = [(case, step) for case, step in answered if step != case.suspects[0]]
    return Agreement(kind, kind.label, *(_accuracy(part) if part else None for part in (agreeing, differing)))


def _notes(evaluation: Evaluation, cases: Sequence[Case]) -> Iterator[str]:
    """What a reader must know before believing the figures."""
    with_duplicates = sum(case.duplicates > 0 for case in cases)
    left_out = LeaveOut(evaluation.leave_out).label
    yield f"Each case was left out together with {left_out}. {counted(with_duplicates, 'case')} had any."
    size = round(statistics.effective_size(case.cluster for case in cases))
    if size < len(cases):
        yield f"Some cases are each other's duplicates, so the intervals are those of {counted(size, 'case')}."
    if size < FEW_CASES:
        yield f"With fewer than {FEW_CASES} independent cases, only a very large difference can show."
    if hubs_own := sum(case.is_hubs_own for case in cases):
        yield f"The hub itself proposed {hubs_own:,} of these labels, which flatters the method that proposed them."
    retrieved = [trial for case in cases for trial in case.trials.all() if trial.lessons == Lessons.RETRIEVED]
    if without := sum(not trial.lesson_count for trial in retrieved):
        yield f"No lesson was retrieved for {counted(without, 'case')}."
