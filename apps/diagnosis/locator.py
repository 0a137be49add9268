"""The method `memory`: a conditional logit over a run's steps, which learns corrections to a prior."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from apps.contrast.findings import Finding, Kind
from apps.diagnosis import features, heuristics
from apps.diagnosis.features import Features, Terms
from apps.incidents.shapes import Trajectory

# Log odds, set by reasoning and fitted to no data.
PRIOR = {
    heuristics.PROMPT: -2.5,  # the fault is the agent's
    heuristics.REPORT: -2.5,
    heuristics.EARLY: 0.4,  # of two wrong steps, the later often only follows from the earlier
    heuristics.BEFORE_FIRST_ERROR: 0.7,  # an error is a symptom of something before it
    heuristics.AFTER_FIRST_ERROR: -0.3,
    heuristics.CHANGE: 0.7,  # a change cannot be taken back, and later steps build on it
    heuristics.FIRST_CHANGE: 0.7,
    heuristics.ADMITS: 0.4,
    heuristics.SOURCE: 0.3,
}

MIN_CASES = 3
MIN_RUNS_WITH_A_TERM = 2

# These bound a training's time and memory, to some seconds and a few hundred MB.
MAX_ROWS = 15_000
MAX_ROWS_OF_A_RUN = 130
MAX_ITERATIONS = 60
MAX_WEIGHTS = 50_000

MAX_REASONS = 3
MIN_REASON = 0.03
WORDS_IN_A_REASON = 3
SHORT_WORD = 4  # up to here, most words tell a reader nothing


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


@dataclass(frozen=True)
class Suspect:
    position: int
    agent: str
    probability: float
    reasons: list[str]
    finding: Finding | None  # its sentence is the first reason


def train(cases: Iterable[tuple[Trajectory, int]]) -> Model:
    """From runs with their guilty positions. It takes them in order, until it has enough rows."""
    runs: list[tuple[Terms, NDArray[np.float32], list[int], list[float]]] = []
    rows = 0
    for trajectory, guilty in cases:
        kept = _guilty_first(features.of_run(trajectory), guilty)
        terms, values = np.concatenate([s.terms for s in kept]), np.concatenate([s.values for s in kept])
        runs.append((terms, values, [len(step.terms) for step in kept], [_prior(step) for step in kept]))
        if (rows := rows + len(kept)) >= MAX_ROWS:
            break
    if len(runs) < MIN_CASES:
        return Model()
    all_terms, all_values, widths, priors = zip(*runs, strict=True)
    known, counts = np.unique(np.concatenate([np.unique(terms) for terms in all_terms]), return_counts=True)
    known = known[counts >= MIN_RUNS_WITH_A_TERM]
    matrix = sparse.vstack([_matrix(known, *run) for run in zip(all_terms, all_values, widths, strict=True)], "csr")
    weights = _fit(matrix, np.concatenate(priors), np.array([len(run) for run in priors]))
    strongest = np.sort(np.argsort(-np.abs(weights))[:MAX_WEIGHTS])
    return Model(len(runs), known[strongest], weights[strongest].astype(np.float32))


def suspects(model: Model, trajectory: Trajectory, findings: Sequence[Finding], k: int) -> list[Suspect]:
    """The likeliest first. Over all steps, the probabilities sum to one."""
    run = features.of_run(trajectory)
    parts = [model.weights_of(step.terms) * step.values for step in run]
    chances = special.softmax([_prior(step) + float(part.sum()) for step, part in zip(run, parts, strict=True)])
    left, claimed = 1.0, dict[int, Finding]()
    shares = np.zeros(len(run))
    for finding in sorted(findings, key=lambda finding: -finding.probability):
        if finding.kind != Kind.UNKNOWN and claimed.setdefault(finding.position, finding) is finding:
            shares[finding.position] = left * finding.probability
            left *= 1 - finding.probability
    chances = shares + left * chances
    phrases = [_by_phrase(step, part) for step, part in zip(run, parts, strict=True)]
    usual, found = defaultdict[str, float](float), []
    for phrase, part in (pair for step in phrases for pair in step.items()):
        usual[phrase] += part / len(run)
    for position in np.argsort(-chances, kind="stable")[:k].tolist():
        reasons = _reasons(run[position], parts[position], phrases[position], usual)
        cause, agent = claimed.get(position), trajectory.events[position].agent_name
        found.append(Suspect(position, agent, float(chances[position]), [cause.text] if cause else reasons, cause))
    return found


def _prior(step: Features) -> float:
    return sum(PRIOR.get(sign, 0) * strength for sign, strength in step.signs.items())


def _guilty_first(run: list[Features], guilty: int) -> list[Features]:
    others = run[:guilty] + run[guilty + 1 :]
    return [run[guilty], *others[:: 1 + len(others) // MAX_ROWS_OF_A_RUN]]


def _matrix(known: Terms, terms: Terms, values: NDArray[np.float32], widths: Sequence[int]) -> sparse.csr_array:
    is_known = np.isin(terms, known)
    rows = np.repeat(np.arange(len(widths)), widths)[is_known]
    return sparse.csr_array(
        (values[is_known], (rows, np.searchsorted(known, terms[is_known]))), (len(widths), len(known))
    )


def _fit(matrix: sparse.csr_array, priors: NDArray[np.float64], sizes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each run's rows lie together, the guilty step's first."""
    starts = np.cumsum(sizes) - sizes

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = priors + matrix @ weights
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        totals = np.add.reduceat(np.exp(scores), starts)
        errors = np.exp(scores) / np.repeat(totals, sizes)
        errors[starts] -= 1
        return float((np.log(totals) - scores[starts]).sum() + weights @ weights / 2), matrix.T @ errors + weights

    start = np.zeros(matrix.shape[1])
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": MAX_ITERATIONS}).x


def _by_phrase(step: Features, parts: NDArray[np.float32]) -> dict[str, float]:
    learned = zip(step.phrases, parts[: len(step.phrases)].tolist(), strict=True)
    return {phrase: part + PRIOR.get(phrase, 0) * step.signs.get(phrase, 0) for phrase, part in learned}


def _reasons(step: Features, parts: NDArray[np.float32], own: dict[str, float], usual: dict[str, float]) -> list[str]:
    """What lifts this step most above the run's average step."""
    lifts = {phrase: part - usual[phrase] for phrase, part in own.items()}
    # For a sign whose weight is against it, a lift comes from having little of it, which the phrase would misstate.
    lifts = {p: lift for p, lift in lifts.items() if own[p] * step.signs.get(p, 1) > 0}
    if heuristics.FIRST_CHANGE in lifts:
        lifts.pop(heuristics.CHANGE, None)  # which would only repeat it
    of_words = parts[len(step.phrases) :][: len(step.words)]
    heaviest = (step.words[i] for i in np.argsort(-of_words) if of_words[i] > 0)
    if telling := [word for word in heaviest if len(word) > SHORT_WORD or not word.isascii()][:WORDS_IN_A_REASON]:
        wording = f"its wording is like that of past guilty steps ({', '.join(telling)})"
        lifts[wording] = float(parts[len(step.phrases) :].sum())
    best = sorted((phrase for phrase in lifts if lifts[phrase] >= MIN_REASON), key=lambda phrase: -lifts[phrase])
    return best[:MAX_REASONS] or ["little speaks against it"]
