"""Simulated traffic around a release, judged by the hub and by the obvious rules, once a day."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import numpy as np

from apps.shipping.observation import Finding, observe
from apps.shipping.traffic import Cell, Measure, Traffic

START = date(2026, 1, 1)
OWN = 1
CLAIMS = ("improved", "grew", "offered")

# The obvious offer: a week without the problem.
QUIET_DAYS = 7


@dataclass(frozen=True)
class World:
    runs_a_day: int = 200
    rate: float = 0.02
    ratio: float = 1  # of the problem's rate since the release
    others: int = 20  # problems, of 0.5% each
    other_ratio: float = 1  # of the first of those
    takes_over: str = ""  # what the problem loses goes to a "new" problem, or to an "old" one
    spread: float = 0  # of each problem's rate from day to day, as a coefficient of variation
    judged: tuple[float, float] = (1, 1)  # the share of runs that get an outcome, before and since
    delay: int = 0  # days until a failure's outcome comes; passes are known at once
    days_before: int = 14
    looks: int = 14


def days_of(world, rng):
    """For each day, the runs that passed, those of each problem, and those that nobody judged."""
    for day in range(-world.days_before, world.looks):
        rates = np.array([world.rate, 0, *[0.005] * world.others])
        if day >= 0:
            rates[0] *= world.ratio
            rates[2:3] *= world.other_ratio
            if world.takes_over:
                rates[1 if world.takes_over == "new" else 2] += world.rate - rates[0]
        if world.spread:
            rates *= rng.gamma(world.spread**-2, world.spread**2, len(rates))
        rates /= max(1, rates.sum() + 1e-9)
        judged = rng.binomial(runs := max(1, rng.poisson(world.runs_a_day)), world.judged[day >= 0])
        *hits, passed = rng.multinomial(judged, [*rates, 1 - rates.sum()]).tolist()
        yield day, passed, {problem: n for problem, n in enumerate(hits, OWN) if n}, runs - judged


def traffic_on(world, days, today):
    cells = []
    for day, passed, hits, unknown in days[: world.days_before + today + 1]:
        known = hits if day + world.delay <= today else {}
        failed, waiting = sum(known.values()), sum(hits.values()) - sum(known.values())
        cells.append(
            Cell(START + timedelta(day), "new" if day >= 0 else "old", None, passed, failed, unknown + waiting, known)
        )
    is_silent = world.delay or world.judged != (1, 1)
    settled = START + timedelta(today - world.delay + 1) if world.delay else date.max
    return Traffic("new", cells, ["old"], ["new"], date.min, range(world.others + 3) if is_silent else (), settled)


def by_the_hub(traffic):
    seen = observe(traffic, OWN)
    grew = seen.others and any(each.is_clear for each in (*seen.others.risen, seen.others.overall))
    return seen.finding is Finding.IMPROVED and not seen.successor, bool(grew), seen.seems_resolved


def by_obvious_rules(traffic):
    """A z-test of two proportions for each problem, at 5%, and a quiet week."""
    before, after = traffic.before, traffic.after
    old_runs, new_runs = (sum(cell.runs for cell in cells) for cells in (before, after))

    def z(problem):
        old, new = (sum(cell.by_problem.get(problem, 0) for cell in cells) for cells in (before, after))
        rate = (old + new) / (old_runs + new_runs)
        error = math.sqrt(rate * (1 - rate) * (1 / old_runs + 1 / new_runs))
        return error and (new / new_runs - old / old_runs) / error

    others = {problem for cell in after for problem in cell.by_problem} - {OWN}
    is_quiet = len(after) >= QUIET_DAYS and not Measure(OWN).in_all(after).hits
    return z(OWN) < -1.96, any(z(problem) > 1.96 for problem in others), is_quiet


def shares(world, judge, repeats, seed=0):
    """For each claim, the share of releases on which it was ever made."""
    rng, made = np.random.default_rng(seed), []
    for _ in range(repeats):
        on = partial(traffic_on, world, list(days_of(world, rng)))
        made.append(np.any([judge(on(today)) for today in range(world.looks)], axis=0))
    return dict(zip(CLAIMS, np.mean(made, axis=0).tolist(), strict=True))
