"""The tests behind a spike and a worse release. tests/benchmarks/alerts.py simulates their false alarms."""

import scipy

from apps.fixes.statistics import Count

# Each test is repeated every minute, so one look must be far stricter than the usual 5%.
LEVEL = 0.001

# Real rates drift from hour to hour, and with much traffic any drift is significant. So a margin is tested.
SPIKE_RATIO, RELEASE_RATIO = 2.0, 1.1

LEAST_HITS = 5
LEAST_USUAL_RUNS = 50


def is_spike(recent: Count, usual: Count) -> bool:
    return _is_higher(recent, usual, SPIKE_RATIO)


def is_worse(release: Count, before: Count) -> bool:
    return _is_higher(release, before, RELEASE_RATIO)


def _is_higher(new: Count, old: Count, ratio: float) -> bool:
    """If the rate were only `ratio` times the old one, each failure would fall among the new runs with this chance."""
    if new.hits < LEAST_HITS or old.trials < LEAST_USUAL_RUNS or new.hits * old.trials <= ratio * old.hits * new.trials:
        return False
    chance = ratio * new.trials / (ratio * new.trials + old.trials)
    return bool(scipy.special.bdtrc(new.hits - 1, new.hits + old.hits, chance) < LEVEL)
