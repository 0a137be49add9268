"""Simulated fixes, and two simpler rules to set the hub's against."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from apps.fixes import statistics
from apps.fixes.evidence import CONVINCING, Evidence, Result
from apps.fixes.statistics import Count, Table

# How often the failure comes back without the fix and with it.
WORKS, USELESS = (0.68, 0.05), (0.68, 0.68)


class Pooled:
    """All experiments taken together, whatever their order."""

    def __init__(self):
        self.gains = np.zeros((3, len(statistics.ODDS_RATIOS)))

    def add(self, result):
        self.gains += statistics.gains([result.recurred, result.recurred.swapped(), result.task_failed.swapped()])
        helps, *harms = statistics.payout(self.gains)
        self.is_verified = bool(helps >= CONVINCING > sum(harms) / 2)


class Latest:
    """The latest experiment alone."""

    def add(self, result):
        alone = Pooled()
        alone.add(result)
        self.is_verified = alone.is_verified


def drawn(rng, rates, size):
    return Table(*(Count(hits, size) for hits in rng.binomial(size, rates).tolist()))


def nights(rule, rng, stretches, size=15, task_fails=None, drift=0.0, attempt_number=None):
    """Whether one fix is verified after each experiment. A stretch is a pair of rates and a number of experiments."""
    judge, verified = rule(), []
    for rates, length in stretches:
        for _ in range(length):
            tonight = expit(logit(rates) + rng.normal(0, drift))
            result = Result.from_counts(drawn(rng, tonight, size), attempt_number=attempt_number)
            if task_fails:
                result = replace(result, task_failed=drawn(rng, (task_fails, task_fails), size))
            judge.add(result)
            verified.append(judge.is_verified)
    return verified


def first_night(verified, wanted):
    return verified.index(wanted) + 1 if wanted in verified else float("inf")


def withdrawing(rng, experiments, naive):
    """Whether a useless fix is ever verified, if each experiment that speaks against it is withdrawn.

    The naive rule forgets what is withdrawn.
    """
    evidence = Evidence()
    for place in range(experiments):
        table = drawn(rng, USELESS, 15)
        is_bad = statistics.e_more_often([table]) < 1
        if not (naive and is_bad):
            evidence.add(Result.from_counts(table))
        if is_bad and not naive:
            evidence.withdraw(place)
        if evidence.is_verified:
            return True
    return False


def tried_in_turn(rng, fixes, naive):
    """Whether any of several useless fixes is verified, with three experiments each. The naive rule numbers none."""
    numbers = [None] * fixes if naive else range(1, fixes + 1)
    return any(any(nights(Evidence, rng, [(USELESS, 3)], attempt_number=number)) for number in numbers)
