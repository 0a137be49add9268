"""Learns corrections to the locator's prior from confirmed diagnoses, as a conditional logit over each run's steps."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from apps.diagnosis import features
from apps.diagnosis.features import Features, Terms

Numbers: TypeAlias = NDArray[np.float64]

MIN_CASES = 3
MIN_RUNS_WITH_A_TERM = 2
FOLDS = 5

# The chance, before any case, that the guilty steps share one mark, and how many log odds that mark may then add.
HABIT_CHANCE = 0.15
HABIT_LIFTS = np.array([1.5, 2, 3, 4, 6])
MANY_CASES = 70  # from here the plain fit does about as well by itself

# How far the left-out cases may move the weight of the prior, and of what was learned, from 1: standard deviations.
BLEND_SPREAD = np.array([0.3, 0.4])

# These bound a training's time and memory, to some seconds and a few hundred MB.
MAX_ROWS = 15_000
MAX_ROWS_OF_A_RUN = 130
MAX_ITERATIONS = 60
MAX_WEIGHTS = 50_000


class Case(NamedTuple):
    steps: list[Features]
    guilty: int
    task: str  # runs of one task are left out together


@dataclass(frozen=True)
class Model:
    cases: int = 0
    terms: Terms = field(default_factory=lambda: np.array([], np.uint32))  # sorted
    weights: NDArray[np.float32] = field(default_factory=lambda: np.array([], np.float32))

    def weights_of(self, terms: Terms) -> NDArray[np.float32]:
        if not len(self.terms):
            return np.zeros(len(terms), np.float32)
        places = np.searchsorted(self.terms, terms).clip(max=len(self.terms) - 1)
        return np.where(self.terms[places] == terms, self.weights[places], np.float32(0))


class _Run(NamedTuple):
    """Its steps end to end, the guilty one first."""

    task: str
    terms: Terms
    values: NDArray[np.float32]
    widths: list[int]
    priors: list[float]


def train(cases: Iterable[Case]) -> Model:
    """It takes the cases in order, until it has enough rows."""
    runs, rows = [], 0
    for case in cases:
        runs.append(_packed(case))
        if (rows := rows + len(runs[-1].widths)) >= MAX_ROWS:
            break
    if len(runs) < MIN_CASES:
        return Model()
    runs.sort(key=lambda run: run.task)
    known, counts = np.unique(np.concatenate([np.unique(run.terms) for run in runs]), return_counts=True)
    known = known[counts >= MIN_RUNS_WITH_A_TERM]
    matrix = sparse.vstack([_matrix(known, run) for run in runs], "csr")
    priors, sizes = np.concatenate([run.priors for run in runs]), np.array([len(run.priors) for run in runs])
    of_prior, of_learned = _blend(matrix, priors, sizes)
    weights = of_learned * _learn(matrix, priors, sizes)
    weights[known == features.PRIOR_TERM] += (of_prior - 1) / features.PRIOR_SCALE
    strongest = np.sort(np.argsort(-np.abs(weights))[:MAX_WEIGHTS])
    return Model(len(runs), known[strongest], weights[strongest].astype(np.float32))


def _packed(case: Case) -> _Run:
    others = case.steps[: case.guilty] + case.steps[case.guilty + 1 :]
    if len(others) > MAX_ROWS_OF_A_RUN:  # its likeliest rivals teach the most
        others = sorted(others, key=lambda step: -step.prior)[:MAX_ROWS_OF_A_RUN]
    kept = [case.steps[case.guilty], *others]
    terms, values = np.concatenate([step.terms for step in kept]), np.concatenate([step.values for step in kept])
    return _Run(case.task, terms, values, [len(step.terms) for step in kept], [step.prior for step in kept])


def _matrix(known: Terms, run: _Run) -> sparse.csr_array:
    is_known, height = np.isin(run.terms, known), len(run.widths)
    rows, columns = np.repeat(np.arange(height), run.widths)[is_known], np.searchsorted(known, run.terms[is_known])
    return sparse.csr_array((run.values[is_known], (rows, columns)), (height, len(known)))


def _blend(matrix: sparse.csr_array, priors: Numbers, sizes: NDArray[np.int64]) -> Numbers:
    """The weights of the prior and of what is learned that best predict cases that were left out.

    So a few cases that all agree count for much, a few that teach nothing for little, and probabilities are calibrated.
    """
    folds, learned = np.arange(len(sizes)) * FOLDS // len(sizes), np.zeros(len(priors))
    for fold in np.unique(folds):
        rows = np.repeat(folds != fold, sizes)
        learned[~rows] = matrix[~rows] @ _learn(matrix[rows], priors[rows], sizes[folds != fold])
    scaled = sparse.csr_array(np.column_stack([priors, learned]) * BLEND_SPREAD)
    blend: Numbers = 1 + BLEND_SPREAD * _fit(scaled, priors + learned, sizes)
    return blend.clip(min=0)


def _learn(matrix: sparse.csr_array, priors: Numbers, sizes: NDArray[np.int64]) -> Numbers:
    habit = _habit(matrix, priors, sizes) if len(sizes) < MANY_CASES else np.zeros(matrix.shape[1])
    return habit + _fit(matrix, priors + matrix @ habit, sizes)


def _habit(matrix: sparse.csr_array, priors: Numbers, sizes: NDArray[np.int64]) -> Numbers:
    """Often most guilty steps share one mark: a position, an agent's first turn, a tool.

    A penalty on all weights alike needs many cases to learn that. So this first weighs each mark as the only one that
    matters, and gives the posterior mean (Bayesian single-effect regression).
    """
    tops, starts = matrix.max(axis=0).toarray().ravel(), np.cumsum(sizes) - sizes
    # A mark is there or not, so its column holds one value. Words weigh less than any.
    columns = np.flatnonzero(
        (tops >= features.SIGN_SCALE) & (tops == matrix.min(axis=0, explicit=True).toarray().ravel())
    )
    weights, marks = np.zeros(len(tops)), matrix[:, columns].sign()
    if not len(columns):
        return weights
    by_run = sparse.csr_array((np.exp(_log_chances(priors, sizes)), np.arange(len(priors)), [*starts, len(priors)]))
    expected, hits = by_run @ marks, marks[starts].sum(axis=0)
    evidence = np.array([hits * lift - (expected * np.expm1(lift)).log1p().sum(axis=0) for lift in HABIT_LIFTS])
    evidence += special.logit(HABIT_CHANCE) - np.log(evidence.size)
    posterior = np.exp(evidence - np.logaddexp(0, special.logsumexp(evidence)))
    weights[columns] = HABIT_LIFTS @ posterior / tops[columns]
    return weights


def _fit(matrix: sparse.csr_array, offsets: Numbers, sizes: NDArray[np.int64]) -> Numbers:
    """Each run's rows lie together, the guilty step's first."""
    starts = np.cumsum(sizes) - sizes

    def loss(weights: Numbers) -> tuple[float, Numbers]:
        logs = _log_chances(offsets + matrix @ weights, sizes)
        errors = np.exp(logs)
        errors[starts] -= 1
        return float(weights @ weights / 2 - logs[starts].sum()), matrix.T @ errors + weights

    start = np.zeros(matrix.shape[1])
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-5, options={"maxiter": MAX_ITERATIONS}).x


def _log_chances(scores: Numbers, sizes: NDArray[np.int64]) -> Numbers:
    """A log softmax within each run."""
    starts = np.cumsum(sizes) - sizes
    scores = scores - np.repeat(np.maximum.reduceat(scores, starts), sizes)
    totals = np.add.reduceat(np.exp(scores), starts)
    logs: Numbers = scores - np.repeat(np.log(totals), sizes)
    return logs
