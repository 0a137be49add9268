"""The locator on each labelled data set: with no diagnosis, with ten, and with many. No set learns from another."""

import random
from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

from apps.contrast import baseline, causes
from apps.contrast.findings import FailedRun
from apps.diagnosis import features, learning, locator
from apps.runs.outcomes import Outcome
from tests.benchmarks import labelled_runs
from tests.benchmarks.retrieval.common import print_row

FOLDS = 5
FEW, DRAWS = 10, 20
LONG_RUN = 40
COLUMNS = ["Commonest step", "No diagnosis", "In top three", "Ten diagnoses", "Four fifths"]


class Guess(NamedTuple):
    hit: bool
    probability: float | None
    is_long: bool


def few(runs):
    """What is learned from, and the runs of other tasks."""
    for seed in range(DRAWS):
        known = random.Random(seed).sample(range(len(runs)), FEW)
        tasks = {runs[n].task for n in known}
        yield known, [n for n, run in enumerate(runs) if run.task not in tasks]


def folds(runs):
    fold = {task: number % FOLDS for number, task in enumerate(sorted({run.task for run in runs}))}
    for k in range(FOLDS):
        yield [[n for n, run in enumerate(runs) if (fold[run.task] == k) == held] for held in (False, True)]


def guesses(everything, history):
    """For each column."""
    runs, found = [run for run in everything if run.guilty], defaultdict(list)
    explained = (causes.explain(FailedRun(run.trajectory), history, lambda n: everything[n].trajectory) for run in runs)
    steps = [features.of_run(run.trajectory, each.findings) for run, each in zip(runs, explained, strict=True)]

    def note(column, n, positions, probability=None):
        is_long = len(runs[n].trajectory.events) > LONG_RUN
        found[column].append(Guess(not set(positions).isdisjoint(runs[n].guilty), probability, is_long))

    taught = []
    for n, run in enumerate(runs):
        top = locator.suspects(learning.Model(), run.trajectory.events, steps[n], 3)
        note("No diagnosis", n, [top[0].position], top[0].probability)
        note("In top three", n, [suspect.position for suspect in top])
        # Where several steps are right, a person would confirm the one that is offered.
        guilty = top[0].position if top[0].position in run.guilty else run.guilty[0]
        taught.append(learning.Case(steps[n], guilty, run.trajectory.goal or ""))
    for column, splits in {"Ten diagnoses": few(runs), "Four fifths": folds(runs)}.items():
        for known, new in splits:
            model = learning.train(taught[n] for n in known)
            for n in new:
                [first] = locator.suspects(model, runs[n].trajectory.events, steps[n], 1)
                note(column, n, [first.position], first.probability)
    for known, new in folds(runs):
        [(commonest, _)] = Counter(runs[n].guilty[0] for n in known).most_common(1)
        for n in new:
            note("Commonest step", n, [commonest])
    return found


def cell(guessed):
    rate = f"{fmean(guess.hit for guess in guessed):.2f}"
    return rate if guessed[0].probability is None else f"{rate} ({fmean(guess.probability for guess in guessed):.2f})"


def print_agreement(sets):
    """Two papers' annotators labelled some of the same runs. No locator can agree with both more often than they do."""
    labels = defaultdict(dict)
    for name, runs in sets.items():
        for run in (run for run in runs if run.guilty and name.endswith("orchestrated")):
            labels[run.task, len(run.trajectory.events)][name] = run.guilty[0]
    twice = [(steps, len(set(by.values())) == 1) for (_, steps), by in labels.items() if len(by) > 1]
    for name, least in {"all runs": 0, f"runs over {LONG_RUN} steps": LONG_RUN}.items():
        agreed = [same for steps, same in twice if steps > least]
        print(f"Where two sets label one run, they agree in {sum(agreed)} of {len(agreed)} ({name}).")


def print_table(data, cache):
    print_row("Set", "Runs", *COLUMNS)
    long_runs, sets = defaultdict(lambda: defaultdict(list)), labelled_runs.load(data, cache)
    for name, runs in sets.items():
        histories = {name: baseline.EMPTY}
        if any(run.passed for run in runs):
            outcomes = (Outcome.PASSED if run.passed else Outcome.FAILED for run in runs)
            examples = map(baseline.Example, range(len(runs)), (run.trajectory for run in runs), outcomes)
            histories[f"{name}, with passed runs"] = baseline.build(examples)
        for label, history in histories.items():
            found = guesses(runs, history)
            print_row(label, len(found["No diagnosis"]), *(cell(found[column]) for column in COLUMNS))
        for column in COLUMNS:
            group = "with passed runs" if len(histories) > 1 else "in the sets with no passed runs"
            long_runs[group][column] += [guess for guess in found[column] if guess.is_long]
    for group, found in long_runs.items():
        cells = (cell(found[column]) for column in COLUMNS)
        print_row(f"Over {LONG_RUN} steps, {group}", len(found["No diagnosis"]), *cells)
    print_agreement(sets)
