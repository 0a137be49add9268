"""Simulates the false alarms of the tests for a spike and for a worse release, and how often each catches a real one.

python -m tests.benchmarks.alerts
"""

import os
from typing import NamedTuple

import django
import numpy as np

WEEK = 168


class Shares(NamedTuple):
    hub: float
    doubled_count: float  # the trivial rule: five failures, and twice the usual number


def spike_days(random, runs_an_hour, rate, drift, days, looks=60, times=1):
    """The share of days with an alert. With `times`, the rate is that much higher for two hours, and only those count.

    Traffic follows the day, from a fifth of the mean to 1.8 times it. Each hour's rate varies by `drift`, as a
    coefficient of variation. The test is made `looks` times an hour, as the hub makes it.
    """
    from apps.alerts.statistics import LEAST_HITS, is_spike
    from apps.fixes.statistics import Count

    alarms = np.zeros(2)
    for _ in range(days):
        hours = np.arange(WEEK + 25)
        volume = runs_an_hour * (1 + 0.8 * np.sin(2 * np.pi * (hours + random.integers(24)) / 24))
        rates = rate * (random.gamma(drift**-2, drift**2, len(hours)) if drift else np.ones(len(hours)))
        rates[-2:] *= times
        runs = random.poisson(volume[:, None] / looks, (len(hours), looks))
        hits = random.binomial(runs, np.minimum(rates, 1)[:, None])
        fired = np.zeros(2, bool)
        for hour in hours[-2:] if times > 1 else hours[-24:]:
            week = slice(hour - 1 - WEEK, hour - 1)
            usual = Count(int(hits[week].sum()), int(runs[week].sum()))
            recent_hits, recent_runs = (part[hour - 1].sum() + part[hour].cumsum() for part in (hits, runs))
            for look in np.flatnonzero(recent_hits >= LEAST_HITS):
                recent = Count(int(recent_hits[look]), int(recent_runs[look]))
                fired |= [is_spike(recent, usual), recent.hits > 2 * 2 * usual.hits / WEEK]
        alarms += fired
    return Shares(*(alarms / days))


def releases(random, runs, rate, times, trials, looks=500):
    """The share of releases with an alert, by the hub and by a rate that is a tenth higher after 50 runs."""
    from apps.alerts.statistics import is_worse
    from apps.fixes.statistics import Count

    alarms = np.zeros(2)
    for _ in range(trials):
        before = Count(int(random.binomial(runs, rate)), runs)
        hits = random.binomial(runs // looks, rate * times, looks).cumsum()
        seen = [Count(int(failed), (runs // looks) * (look + 1)) for look, failed in enumerate(hits)]
        higher = (now.trials >= 50 and now.hits / now.trials > 1.1 * before.hits / runs for now in seen)
        alarms += [any(is_worse(now, before) for now in seen), any(higher)]
    return alarms / trials


def main():
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "errorhub.settings")
    django.setup()
    random = np.random.default_rng(0)
    print("Spikes: runs an hour, rate, drift | days with a false alarm: hub, count | caught at 3x, 5x, 10x")
    for runs_an_hour, rate in [(20, 0.05), (200, 0.02), (2000, 0.01), (20_000, 0.01)]:
        for drift in (0, 0.3):
            quiet = spike_days(random, runs_an_hour, rate, drift, days=1000)
            caught = [spike_days(random, runs_an_hour, rate, drift, days=200, times=n).hub for n in (3, 5, 10)]
            print(
                runs_an_hour,
                rate,
                drift,
                f"| {quiet.hub:.1%} {quiet.doubled_count:.0%} |",
                *(f"{c:.0%}" for c in caught),
            )
    print("Releases: runs of each, rate | false alarms: hub, higher rate | caught at 1.5x, 2x, 3x")
    for runs, rate in [(500, 0.1), (5000, 0.05), (50_000, 0.02)]:
        hub, trivial = releases(random, runs, rate, 1, trials=2000)
        caught = [releases(random, runs, rate, times, trials=200)[0] for times in (1.5, 2, 3)]
        print(runs, rate, f"| {hub:.2%} {trivial:.0%} |", *(f"{share:.0%}" for share in caught))


if __name__ == "__main__":
    main()
