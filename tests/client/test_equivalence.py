"""The client's equivalence tests, against SciPy and against their own promise."""

import itertools

import numpy as np
import pytest
from scipy import optimize, special, stats

from errorhub_client.trials import equivalence
from errorhub_client.trials.equivalence import ALPHA, p_of_means, p_of_rates


def tables(pairs):
    return [(up, down, pairs - up - down) for up in range(pairs + 1) for down in range(pairs + 1 - up)]


def chance(some_tables, up, down):
    rates = [up, down, max(0, 1 - up - down)]
    return stats.multinomial.pmf(some_tables, sum(some_tables[0]), rates).sum()


@pytest.mark.parametrize(("pairs", "shift"), list(itertools.product([2, 3, 30, 31, 500], [-0.3, 0, 0.9])))
def test_the_test_of_numbers_is_scipys_two_t_tests(pairs, shift):
    differences = np.random.default_rng(pairs).normal(shift, 1, pairs)
    sides = [
        stats.ttest_1samp(differences, 0.5, alternative="less"),
        stats.ttest_1samp(differences, -0.5, alternative="greater"),
    ]
    assert p_of_means(list(differences), 0.5) == pytest.approx(max(side.pvalue for side in sides), abs=1e-10)


def test_numbers_that_never_vary_are_judged_by_their_difference():
    assert (p_of_means([0.0] * 30, 1), p_of_means([1.0] * 30, 1)) == (0, 1)


@pytest.mark.parametrize(("up", "down", "pairs"), [(0, 0, 14), (3, 1, 20), (2, 9, 30), (12, 8, 20)])
def test_the_score_rests_on_the_likeliest_rates_at_the_margin(up, down, pairs):
    def misfit(rate):
        return -special.xlogy([up, down, pairs - up - down], [rate + 0.2, rate, 0.8 - 2 * rate]).sum()

    rate = optimize.minimize_scalar(misfit, bounds=(0, 0.4), method="bounded", options={"xatol": 1e-10}).x
    expected = (up - down - pairs * 0.2) / np.sqrt(pairs * (2 * rate + 0.2 - 0.2**2))
    assert equivalence.score(up, down, pairs, 0.2) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("up", "down", "pairs"), [(0, 0, 14), (3, 1, 20), (6, 5, 40)])
def test_the_test_of_rates_is_the_worst_of_scipys_multinomial_tails(up, down, pairs):
    seen = equivalence.score(up, down, pairs, 0.25)
    tail = [table for table in tables(pairs) if equivalence.score(*table[:2], pairs, 0.25) <= seen + 1e-9]
    worst = max(chance(tail, rate + 0.25, rate) for rate in np.linspace(0, 0.375, 376))
    assert p_of_rates(up, down, pairs, 0.25) == p_of_rates(down, up, pairs, 0.25) == pytest.approx(worst, rel=1e-3)


@pytest.mark.parametrize(("pairs", "margin"), [(14, 0.2), (20, 0.3), (12, 0.5)])
def test_a_difference_of_the_margin_or_more_passes_at_most_once_in_twenty(pairs, margin):
    passing = [table for table in tables(pairs) if p_of_rates(*table[:2], pairs, margin) <= ALPHA]
    rates = [(down + gap, down) for gap in (margin, margin + 0.1) for down in np.linspace(0, (1 - gap) / 2, 23)]
    assert ALPHA / 3 < max(chance(passing, up, down) for up, down in rates) <= ALPHA


@pytest.mark.parametrize("margin", [0.2, 0.3, 0.5])
def test_with_fewer_than_the_fewest_pairs_no_outcome_passes(margin):
    fewest = equivalence.fewest_pairs_of_rates(margin)
    assert min(p_of_rates(up, down, fewest - 1, margin) for up, down, _ in tables(fewest - 1)) > ALPHA
    assert p_of_rates(0, 0, fewest, margin) <= ALPHA


def test_a_lost_pair_counts_as_a_disagreement_either_way():
    assert p_of_rates(0, 2, 30, 0.2, lost=1) == p_of_rates(0, 3, 30, 0.2) > p_of_rates(0, 2, 30, 0.2)
