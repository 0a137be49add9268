"""Two rates from production, in a form that may be looked at every day.

Given all the hits of both periods, the number in the second is binomial, and depends only on the ratio of the two
rates. So the earlier rate is never taken as known, however few runs it rests on.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from apps.fixes.statistics import Count, total

# The evidence that a claim needs: a false one reaches it 1 time in 20.
E_NEEDED = 20

# Logarithms of the ratios that the bet is spread over. It is wide, since a fix may end a problem or start one.
LOG_RATIOS = np.linspace(-12, 12, 2401)
SPREAD = 2.0
LOG_WEIGHTS = scipy.special.log_softmax(-0.5 * (LOG_RATIOS / SPREAD) ** 2)


@dataclass(frozen=True)
class Change:
    """Both periods have runs."""

    before: Count
    after: Count
    dispersion: float = 1

    @property
    def ratio(self) -> float:
        earlier, later = (count.hits / count.trials for count in (self.before, self.after))
        return later / earlier if earlier else math.inf

    @property
    def expected(self) -> float:
        """Hits afterwards, had nothing changed."""
        return self.before.hits / self.before.trials * self.after.trials

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The ratios that the evidence does not rule out. It is a 95% confidence sequence."""
        logs = self._log_likelihoods
        kept = np.flatnonzero(logs > scipy.special.logsumexp(logs + LOG_WEIGHTS) - math.log(E_NEEDED))
        low = 0.0 if kept[0] == 0 else math.exp(LOG_RATIOS[kept[0] - 1])
        return low, math.inf if kept[-1] == len(logs) - 1 else math.exp(LOG_RATIOS[kept[-1] + 1])

    def has_grown(self, e_needed: float) -> bool:
        """Whether the e-value against "it is no commoner than before" reaches this."""
        if self.after.hits <= self.expected:
            return False
        at_best = _log_likelihood_ratio([self.before, self.after]) / self.dispersion
        if at_best < math.log(e_needed):  # as for most of a project's problems
            return False
        logs, higher = self._log_likelihoods, LOG_RATIOS > 0
        mixed = scipy.special.logsumexp(logs[higher] + LOG_WEIGHTS[higher]) + math.log(2)
        return bool(mixed - logs[len(logs) // 2] >= math.log(e_needed))

    @cached_property
    def _log_likelihoods(self) -> NDArray[np.float64]:
        log_odds = LOG_RATIOS + math.log(self.after.trials / self.before.trials)
        logs = self.after.hits * log_odds - (self.before.hits + self.after.hits) * np.logaddexp(0, log_odds)
        return np.asarray(logs / self.dispersion)


def dispersion(*periods: Sequence[Count]) -> float:
    """How many times more a period's days differ than chance would make them, by the deviance. At least 1.

    Outages and batches make failures come in bursts, and a burst of fifty is not fifty pieces of evidence.
    """
    deviance, freedom = 0.0, 0
    for days in periods:
        if any(hits for hits, _ in days):
            deviance += 2 * _log_likelihood_ratio(days)
            freedom += sum(runs > 0 for _, runs in days) - 1
    return max(1.0, deviance / freedom) if freedom else 1.0


def chance_of_none(seen: Count, other_runs: int, dispersion: float) -> float:
    """That every hit falls among the runs where they were seen, and none among the others, if both have one rate."""
    return float((seen.trials / (seen.trials + other_runs)) ** (seen.hits / dispersion))


def clean_runs_needed(before: Count, dispersion: float, chance: float) -> int:
    """Runs without a hit that an unchanged rate gives with this chance, and after which the interval shows a fall."""
    needed = math.ceil(before.trials * math.expm1(min(30, -math.log(chance) * dispersion / before.hits)))
    while needed < 1000 * before.trials and Change(before, Count(0, needed), dispersion).interval[1] >= 1:
        needed = math.ceil(needed * 1.03)
    return needed


def _log_likelihood_ratio(counts: Sequence[Count]) -> float:
    """Of a rate for each count, to one rate for all."""
    all_hits, all_runs = total(counts)
    return sum(hits * math.log(hits * all_runs / (runs * all_hits)) for hits, runs in counts if hits)
