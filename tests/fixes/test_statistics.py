import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from apps.fixes import statistics
from apps.fixes.evidence import Evidence, Result
from apps.fixes.models import Verdict
from apps.fixes.statistics import Count, Table
from tests.support.verdicts import (
    USELESS,
    WORKS,
    Latest,
    Pooled,
    drawn,
    first_night,
    nights,
    tried_in_turn,
    withdrawing,
)


def mean_of(e_value, rates, sizes):
    """Exact: over every table that can occur."""
    total = 0.0
    for hits in itertools.product(*(range(size + 1) for size in sizes)):
        total += stats.binom.pmf(hits, sizes, rates).prod() * e_value([Table(*map(Count, hits, sizes))])
    return total


@pytest.mark.parametrize("sizes", [(1, 1), (10, 10), (15, 4)])
def test_an_e_value_averages_one_at_most_where_its_hypothesis_holds(sizes):
    for rate in (0.05, 0.68, 1.0):
        assert mean_of(statistics.e_more_often, (rate, rate), sizes) == pytest.approx(1)
        assert mean_of(statistics.e_more_often, (rate / 2, rate), sizes) <= 1
        assert mean_of(statistics.e_not_halved, (rate, rate / 2), sizes) <= 1


def test_the_e_value_agrees_with_scipys_distributions():
    likelihoods = [stats.nchypergeom_fisher.pmf(11, 29, 15, 12, odds) for odds in statistics.ODDS_RATIOS]
    expected = np.mean(likelihoods) / stats.hypergeom.pmf(11, 29, 15, 12)
    assert statistics.e_more_often([Table(Count(11, 15), Count(1, 14))]) == pytest.approx(expected)


def test_the_interval_is_newcombes():
    assert statistics.wilson_interval(Count(3, 10)) == pytest.approx(
        stats.binomtest(3, 10).proportion_ci(method="wilson")
    )
    assert statistics.difference_interval(Count(56, 70), Count(48, 80)) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_pooling_a_bad_day_with_a_good_one_verifies_nothing():
    days = [Table(Count(90, 100), Count(9, 10)), Table(Count(1, 10), Count(10, 100))]
    assert statistics.e_more_often(days) < 1


def ever(verdict, rates, size, tries, fixes=2000):
    """The share of simulated fixes that get the verdict after any of their experiments."""
    rng, reached = np.random.default_rng(7), 0
    for draws in rng.binomial(size, rates, (fixes, tries, 2)).tolist():
        evidence = Evidence()
        for control, treatment in draws:
            table = Table(Count(control, size), Count(treatment, size))
            evidence.add(replace(Result.from_counts(table), task_failed=table))
            if evidence.verdict == verdict:
                reached += 1
                break
    return reached / fixes


@pytest.mark.parametrize(
    ("verdict", "rates", "size", "tries", "share"),
    [
        (Verdict.VERIFIED, (0.68, 0.68), 1, 1, 0.0),
        (Verdict.VERIFIED, (0.68, 0.68), 15, 1, 0.01),
        (Verdict.VERIFIED, (0.68, 0.68), 10, 8, 0.02),
        (Verdict.VERIFIED, (0.68, 0.05), 15, 1, 0.95),
        (Verdict.VERIFIED, (0.68, 0.34), 10, 8, 0.94),
        (Verdict.HARMFUL, (0.68, 0.68), 10, 8, 0.02),
        (Verdict.INEFFECTIVE, (0.68, 0.34), 10, 8, 0.0),
        (Verdict.INEFFECTIVE, (0.68, 0.68), 10, 8, 0.97),
    ],
)
def test_simulated_fixes_get_each_verdict_as_often_as_the_docs_say(verdict, rates, size, tries, share):
    assert ever(verdict, rates, size, tries, fixes=1000) == pytest.approx(share, abs=0.015)


def test_the_odds_of_a_rise_are_a_ratio_of_beta_binomial_likelihoods():
    def marginal(hits, trials):
        return stats.betabinom.pmf(hits, trials, 0.5, 0.5) / math.comb(trials, hits)

    odds = statistics.odds_of_rise([Count(1, 15), Count(10, 15), Count(2, 10)])
    assert odds == pytest.approx([2 * marginal(1, 15) * marginal(12, 25) / marginal(13, 40), 0])


def simulated(rule, fixes, *stretches):
    rng = np.random.default_rng(7)
    return [nights(rule, rng, stretches) for _ in range(fixes)]


def test_a_fix_that_works_keeps_its_verdict_and_loses_it_soon_after_it_is_reverted():
    def kept_and_lost(rule):
        runs = simulated(rule, 60, (WORKS, 30), (USELESS, 2))
        return np.mean([all(run[2:30]) for run in runs]), np.mean([not run[-1] for run in runs])

    assert min(kept_and_lost(Evidence)) >= 0.95
    assert kept_and_lost(Pooled)[1] == 0
    assert kept_and_lost(Latest)[0] < 0.5


def test_a_fix_that_stays_reverted_seldom_wins_its_verdict_back():
    def won_back(rule):
        runs = simulated(rule, 150, (WORKS, 2), (USELESS, 25))
        return np.mean([any(run[1 + first_night(run[2:], False) :]) for run in runs])

    assert won_back(Evidence) <= 0.05 < won_back(Latest)


@pytest.mark.parametrize("cheat", [withdrawing, tried_in_turn])
def test_neither_withdrawing_the_bad_experiments_nor_trying_many_fixes_buys_a_verdict(cheat):
    rng = np.random.default_rng(7)
    hubs, naive = (np.mean([cheat(rng, 12, naive) for _ in range(150)]) for naive in (False, True))
    assert hubs <= 0.05 < naive


def test_no_withdrawal_in_any_history_verifies_a_fix_or_raises_its_e_value():
    rng, unverified = np.random.default_rng(7), 0
    for _ in range(150):
        evidence = Evidence()
        for place in range(10):
            rates = [WORKS, USELESS, (0.68, 0.34), (0.05, 0.68)][rng.choice(4, p=[0.5, 0.25, 0.2, 0.05])]
            result = Result.from_counts(drawn(rng, rates, 15), step_only=rng.random() < 0.2)
            evidence.add(replace(result, task_failed=drawn(rng, (0.3, rng.choice([0.3, 0.8], p=[0.9, 0.1])), 15)))
            if rng.random() < 0.4:
                was_verified, e_value = evidence.is_verified, evidence.e_value
                evidence.withdraw(int(rng.integers(place + 1)))
                assert evidence.e_value <= e_value * (1 + 1e-9)
                assert was_verified or evidence.verdict != Verdict.VERIFIED
                unverified += not was_verified
    assert unverified > 100
