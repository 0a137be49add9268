"""E-values for two arms of reruns.

An e-value is the payout of a bet against a hypothesis. If the hypothesis is true, the chance that it ever reaches 20 is
at most 1 in 20, however many experiments are added and however often someone looks (Ville's inequality).
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # which loads its parts when they are first used
from numpy.typing import NDArray

# The bet is split between a fix that about halves the failure and one that nearly ends it. Any choice keeps the error
# rate; this one needs the fewest trials for such fixes.
ODDS_RATIOS = np.array([4.0, 16.0])

# Keeps an e-value a finite number.
MAX_LOG_E = 700

Floats = NDArray[np.float64]


class Count(NamedTuple):
    hits: int
    trials: int


class Table(NamedTuple):
    """One experiment."""

    first: Count
    second: Count

    def swapped(self) -> "Table":
        return Table(self.second, self.first)


def total(counts: Sequence[Count]) -> Count:
    return Count(sum(count.hits for count in counts), sum(count.trials for count in counts))


def e_more_often(tables: Sequence[Table]) -> float:
    """Against "hits are no likelier in the first arm than in the second".

    Each table is conditioned on its total, as in Fisher's exact test, so the base rate may drift between experiments.
    """
    return float(payout(gains(tables).sum(axis=0)))


def gains(tables: Sequence[Table]) -> Floats:
    """The logarithm of what each table multiplies that bet by: a row for each, and a column for each odds ratio."""
    return np.array([_log_likelihood_ratios(table) for table in tables]).reshape(len(tables), len(ODDS_RATIOS))


def payout(summed_gains: Floats) -> Floats:
    logs = np.logaddexp.reduce(summed_gains, axis=-1) - math.log(len(ODDS_RATIOS))
    return np.asarray(np.exp(np.minimum(logs, MAX_LOG_E)))


def payouts_from_each(rows: Floats) -> Floats:
    """Of a bet that began at each row of gains, and ran to the last."""
    return payout(rows[::-1].cumsum(axis=0)[::-1])


def odds_of_rise(counts: Sequence[Count]) -> Floats:
    """For each count but the first: the Bayes factor of "the rate has been higher from here on" to "it never changed".

    Every rate has Jeffreys's prior. Allowing only a rise halves the prior's room, and so doubles the factor.
    """
    so_far = np.array(counts).cumsum(axis=0)
    before, after = so_far[:-1].T, (so_far[-1] - so_far[:-1]).T
    logs = _log_marginal(*before) + _log_marginal(*after) - _log_marginal(*so_far[-1])
    has_risen = after[0] * before[1] > before[0] * after[1]
    return np.where(has_risen, 2 * np.exp(np.minimum(logs, MAX_LOG_E)), 0)


def e_not_halved(tables: Sequence[Table]) -> float:
    """Against "the second arm's rate is at most half of the first's".

    It compares one rate for both arms, under Jeffreys's prior, with the best fit that the hypothesis allows. Unlike a
    conditional test, it also learns from a failure that comes back every time.
    """
    paired = [table for table in tables if table.first.trials and table.second.trials]
    first, second = total([table.first for table in paired]), total([table.second for table in paired])
    if 2 * second.hits * first.trials <= first.hits * second.trials:
        return 0.0
    hits, trials = total([first, second])
    one_rate = float(_log_marginal(hits, trials))
    # The likeliest rate of the first arm, given that the second's is half of it, is the lower root of a quadratic.
    b = (second.trials + first.hits) / 2 + second.hits + first.trials
    rate = min(1.0, (b - math.sqrt(max(0, b * b - 2 * trials * hits))) / trials)
    return math.exp(min(MAX_LOG_E, one_rate - _log_likelihood(first, rate) - _log_likelihood(second, rate / 2)))


def wilson_interval(count: Count) -> tuple[float, float]:
    low, high = scipy.stats.binomtest(*count).proportion_ci(0.95, method="wilson")
    return float(low), float(high)


def difference_interval(first: Count, second: Count) -> tuple[float, float]:
    """Newcombe's 95% interval for the first rate minus the second."""
    a, b = first.hits / first.trials, second.hits / second.trials
    (a_low, a_high), (b_low, b_high) = wilson_interval(first), wilson_interval(second)
    return a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)


@functools.lru_cache(maxsize=4096)
def _log_likelihood_ratios(table: Table) -> Floats:
    """Of the noncentral hypergeometric distribution at each odds ratio, to the central one."""
    first, second = table
    hits = first.hits + second.hits
    splits = np.arange(max(0, hits - second.trials), min(first.trials, hits) + 1)
    ways = _log_choose(first.trials, splits) + _log_choose(second.trials, hits - splits)
    tilted = ways[:, None] + np.outer(splits - first.hits, np.log(ODDS_RATIOS))
    return np.asarray(scipy.special.logsumexp(ways) - scipy.special.logsumexp(tilted, axis=0))


def _log_marginal(hits: int | NDArray[np.int64], trials: int | NDArray[np.int64]) -> Floats:
    """The likelihood of one unknown rate, under Jeffreys's prior."""
    return np.asarray(scipy.special.betaln(hits + 0.5, trials - hits + 0.5) - scipy.special.betaln(0.5, 0.5))


def _log_choose(n: int, k: NDArray[np.int64]) -> Floats:
    return np.asarray(scipy.special.gammaln(n + 1) - scipy.special.gammaln(k + 1) - scipy.special.gammaln(n - k + 1))


def _log_likelihood(count: Count, rate: float) -> float:
    return float(scipy.special.xlogy(count.hits, rate) + scipy.special.xlog1py(count.trials - count.hits, -rate))
