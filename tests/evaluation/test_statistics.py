import numpy as np
import pytest
from scipy import stats

from apps.evaluation import statistics
from apps.fixes.statistics import Count, wilson_interval


@pytest.mark.parametrize("count", [Count(0, 5), Count(7, 20), Count(30, 30)])
def test_an_accuracy_has_wilsons_interval(count):
    assert statistics.interval(count.hits / count.trials, count.trials) == pytest.approx(
        wilson_interval(count), abs=1e-6
    )


def test_duplicates_count_as_one_case():
    assert (statistics.effective_size("abcd"), statistics.effective_size("aaabbb")) == (4, 2)


@pytest.mark.parametrize(
    ("won", "lost", "size"), [(4, 0, 4), (5, 0, 40), (6, 0, 40), (12, 3, 60), (3, 12, 60), (0, 0, 9)]
)
def test_a_verdict_agrees_with_mcnemars_exact_test(won, lost, size):
    exact = bool(won + lost) and stats.binomtest(won, won + lost).pvalue < 0.05
    assert statistics.is_beyond_chance(won / size, lost / size, size) == exact


@pytest.mark.parametrize(("won", "lost", "size"), [(0.1, 0.1, 20), (0.2, 0.05, 50), (0.02, 0.01, 100)])
def test_the_paired_interval_covers_the_true_difference(won, lost, size):
    draws = np.random.default_rng(0).multinomial(size, [won, lost, 1 - won - lost], 2000) / size
    intervals = [statistics.paired_interval(w, x, size) for w, x, _ in draws]
    assert np.mean([low <= won - lost <= high for low, high in intervals]) > 0.94
