"""95% intervals for an accuracy, and for the difference between two accuracies on the same cases.

Duplicates are right or wrong together, so each function takes `size`, the number of independent cases that there are.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

import scipy

Z = 1.959964
ALPHA = 0.05

Interval = tuple[float, float]


def effective_size(clusters: Iterable[Hashable]) -> float:
    """Kish's, for cases that are wholly alike within a cluster. Ten clusters of three count as ten."""
    sizes = Counter(clusters).values()
    return sum(sizes) ** 2 / sum(size**2 for size in sizes)


def interval(share: float, size: float) -> Interval:
    """Wilson's. SciPy's takes whole counts only."""
    centre, spread = share + Z**2 / (2 * size), Z * math.sqrt(share * (1 - share) / size + (Z / (2 * size)) ** 2)
    return max(0, (centre - spread) / (1 + Z**2 / size)), min(1, (centre + spread) / (1 + Z**2 / size))


def paired_interval(won: float, lost: float, size: float) -> Interval:
    """Bonett and Price's. `won` and `lost` are the shares of cases that only the first, or the second, got right."""
    won, lost = ((share * size + 1) / (size + 2) for share in (won, lost))
    spread = Z * math.sqrt((won + lost - (won - lost) ** 2) / (size + 2))
    return max(-1, won - lost - spread), min(1, won - lost + spread)


def is_beyond_chance(won: float, lost: float, size: float) -> bool:
    """On a handful of cases the interval is too narrow, so McNemar's exact test must agree with it."""
    low, high = paired_interval(won, lost, size)
    fewer, more = sorted((won * size, lost * size))
    return not low <= 0 <= high and bool(2 * scipy.special.betainc(more, fewer + 1, 0.5) < ALPHA)
