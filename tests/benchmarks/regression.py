"""False alarms, misses and trials of `ehub test`, beside running each case once and a fixed number of times.

    python -m tests.benchmarks.regression [--suites 2000]

The figures are exact. A simulation through the runner's own counting then checks those of the sequential test.
"""

import argparse
import itertools
import math
import random

from errorhub_client.regression import scheduling
from errorhub_client.regression.results import Result, Trial
from errorhub_client.regression.sequential import Chances, Design

HEALTHY, REGRESSED, SIZES = (0, 0.02, 0.05, 0.1), (0.3, 0.5, 0.7, 1), (1, 100)
DESIGN = Design()


class Fixed:
    """Passes with at most `allowed` failures in `trials`."""

    def __init__(self, trials, allowed):
        self.trials, self.allowed = trials, allowed

    def chances(self, rate):
        n = self.trials
        passed = sum(math.comb(n, k) * rate**k * (1 - rate) ** (n - k) for k in range(self.allowed + 1))
        return Chances(passed, 1 - passed, 0, n)


def smallest_fixed(tolerated, size):
    """With the same bounds on both errors as the sequential test."""
    return next(
        test
        for trials in itertools.count(1)
        for test in (Fixed(trials, allowed) for allowed in range(trials))
        if test.chances(tolerated).regressed <= DESIGN.false_alarm_rate / size
        and test.chances(DESIGN.regressed_rate).passed <= DESIGN.miss_rate
    )


def simulated(test, rate, cases, rng):
    """The results of so many cases."""

    def trial():
        return Trial("recurred" if rng.random() < rate else "clean")

    series = [scheduling.Series(Result({}), test, trial, allow_crashes=False) for _ in range(cases)]
    scheduling.in_turn(series, lambda _: None)
    return [one.result for one in series]


def row(size, tolerated, name, test):
    healthy = test.chances(tolerated)
    regressed = [f"{each.passed:.1%} in {each.mean_trials:.1f}" for each in map(test.chances, REGRESSED)]
    cells = [
        size,
        f"{tolerated:.0%}",
        name,
        f"{1 - healthy.passed**size:.1%}",
        f"{healthy.mean_trials:.1f}",
        *regressed,
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=2000, help="to simulate for each row")
    suites, rng = parser.parse_args().suites, random.Random(0)
    missed = " | ".join(f"Missed at {rate:.0%}, in trials" for rate in REGRESSED)
    print(f"| Cases | Healthy rate | Method | False alarms of the suite | Trials a healthy case | {missed} |")
    print("|---" * (5 + len(REGRESSED)) + "|")
    for size, tolerated in itertools.product(SIZES, HEALTHY):
        fixed = smallest_fixed(tolerated, size)
        print(row(size, tolerated, "Baseline: run once", Fixed(1, 0)))
        print(row(size, tolerated, f"Baseline: {fixed.trials} trials, {fixed.allowed} may fail", fixed))
        print(row(size, tolerated, "Sequential", DESIGN.test(tolerated, size)))
    print(f"\nSimulated, {suites:,} suites for each row:\n")
    print("| Cases | Healthy rate | False alarms of the suite | Trials a healthy case | Missed at 50% | Most trials |")
    print("|---" * 6 + "|")
    for size, tolerated in itertools.product(SIZES, HEALTHY):
        test, alarms, trials = DESIGN.test(tolerated, size), 0, 0
        for _ in range(suites):
            results = simulated(test, tolerated, size, rng)
            alarms += any(result.status != "passed" for result in results)
            trials += sum(len(result.trials) for result in results)
        misses = sum(result.status == "passed" for result in simulated(test, DESIGN.regressed_rate, suites, rng))
        figures = f"{alarms / suites:.1%} | {trials / suites / size:.1f} | {misses / suites:.1%} | {test.last_trial}"
        print(f"| {size} | {tolerated:.0%} | {figures} |")


if __name__ == "__main__":
    main()
