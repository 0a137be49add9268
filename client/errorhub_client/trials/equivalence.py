"""Equivalence of paired outcomes, by two one-sided tests.

Each p-value is against "the mean difference is at least the margin, one way or the other". So a small one shows
likeness, and too few pairs show nothing.
"""

import math
import statistics
from collections.abc import Sequence

ALPHA = 0.05
POWER = 0.8

# The t-test trusts the spread that it sees, and fewer pairs too often show none.
FEWEST_PAIRS_OF_NUMBERS = 30

# The exact test's work grows with the square of the pairs, and takes a few seconds here.
MOST_PAIRS = 500

# It takes the worst of this many rates of disagreement.
GRID = 100


def p_of_rates(only_first: int, only_second: int, pairs: int, margin: float, lost: int = 0) -> float:
    """For yes or no, from the pairs that disagree. Those that were `lost` count against the claim on either side."""
    return max(
        _p_below(only_first + lost, only_second, pairs, margin), _p_below(only_second + lost, only_first, pairs, margin)
    )


def p_of_means(differences: Sequence[float], margin: float) -> float:
    """For numbers, by Student's t."""
    room = margin - abs(statistics.fmean(differences))
    error = statistics.stdev(differences) / math.sqrt(len(differences))
    return _t_tail(room / error, len(differences) - 1) if error else float(room <= 0)


def fewest_pairs_of_rates(margin: float) -> int:
    """That can pass, if all agree."""
    # Below this, a difference of the whole margin leaves all in agreement too often for any test.
    pairs = math.ceil(math.log(ALPHA) / math.log1p(-margin))
    while pairs < MOST_PAIRS and p_of_rates(0, 0, pairs, margin) > ALPHA:
        pairs += 1
    return pairs


def pairs_needed(variance: float, margin: float) -> int:
    """About how many pass with the probability POWER if there is no difference. `variance` is of one pair's."""
    quantile = statistics.NormalDist().inv_cdf
    return math.ceil((quantile(1 - ALPHA) + quantile((1 + POWER) / 2)) ** 2 * variance / margin**2)


def score(up: int, down: int, pairs: int, margin: float) -> float:
    """Tango's score statistic for "pairs go up more often than down, by the margin"."""
    slope = (2 * pairs - up + down) * margin - up - down
    likeliest_down = (math.sqrt(slope**2 + 8 * pairs * down * margin * (1 - margin)) - slope) / (4 * pairs)
    return (up - down - pairs * margin) / math.sqrt(pairs * (2 * likeliest_down + margin * (1 - margin)))


def _p_below(up: int, down: int, pairs: int, margin: float) -> float:
    """The exact chance of so low a score. Its normal approximation would pass 11 agreeing pairs at 0.2, which is 9%."""
    seen = score(up, down, pairs, margin) + 1e-9
    log_factorial = [math.lgamma(n + 1) for n in range(pairs + 1)]
    tail = [
        (u, d, rest, log_factorial[pairs] - log_factorial[u] - log_factorial[d] - log_factorial[rest])
        for u in range(pairs + 1)
        for d, rest in enumerate(range(pairs - u, -1, -1))
        if score(u, d, pairs, margin) <= seen
    ]

    def chance(rate_down: float) -> float:
        rates = (rate_down + margin, rate_down, 1 - 2 * rate_down - margin)
        log_up, log_down, log_rest = (math.log(max(rate, 1e-300)) for rate in rates)
        return sum(math.exp(ways + u * log_up + d * log_down + rest * log_rest) for u, d, rest, ways in tail)

    # The points lie closer towards both ends, where the chance changes fastest.
    return min(1.0, max(chance((1 - margin) / 2 * math.sin(math.pi / 2 * n / GRID) ** 2) for n in range(GRID + 1)))


def _t_tail(t: float, freedom: int) -> float:
    """P(T > t), by the finite series that whole degrees of freedom give."""
    angle = math.atan(t / math.sqrt(freedom))
    term, total = math.cos(angle) if freedom % 2 else 1.0, 0.0
    for power in range(freedom % 2, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    between = 2 / math.pi * (angle + math.sin(angle) * total) if freedom % 2 else math.sin(angle) * total
    return min(1.0, max(0.0, (1 - between) / 2))
