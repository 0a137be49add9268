"""How often `ehub verify` gives a distributional certificate, and `ehub repair` a verdict, rightly and wrongly."""

import bisect
import functools
from collections import Counter
from datetime import UTC, datetime

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
import numpy as np
from scipy import stats

from apps.fixes import verdicts
from apps.fixes.drafts import ExperimentDraft
from errorhub_client.trials import attempts, equivalence
from errorhub_client.trials.equivalence import ALPHA
from tests.benchmarks.retrieval.common import print_row
from tests.support.trials import arm

SIMULATIONS, LOOPS, ROUNDS = 5000, 1000, 3
NOW = datetime.now(UTC)


def heading(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def passing_tables(tables, pairs, margin):
    """The p-value grows with the worse side's score, so a few of them find where passing ends."""
    ranked = sorted(tables, key=lambda table: equivalence.score(max(table[:2]), min(table[:2]), pairs, margin))
    return ranked[: bisect.bisect(ranked, ALPHA, key=lambda table: equivalence.p_of_rates(*table[:2], pairs, margin))]


def certificates_of_rates():
    """Exact, by summing over every outcome. The baseline passes whenever the seen difference is within the margin."""
    heading("Margin", "Pairs", "False, at worst", "Baseline's", "Faithful, rate 0.5", "0.8", "0.95")
    for margin, pairs in [(0.3, 20), (0.3, 48), (0.2, 40), (0.2, 108)]:
        tables = [(up, down, pairs - up - down) for up in range(pairs + 1) for down in range(pairs + 1 - up)]
        near = [table for table in tables if abs(table[0] - table[1]) < margin * pairs]
        passing = passing_tables(near, pairs, margin)

        def chance(some, up, down, pairs=pairs):
            return stats.multinomial.pmf(some, pairs, [up, down, max(0, 1 - up - down)]).sum()

        downs = np.linspace(0, (1 - margin) / 2, 211)
        false = [max(chance(some, down + margin, down) for down in downs) for some in (passing, near)]
        power = [chance(passing, rate * (1 - rate), rate * (1 - rate)) for rate in (0.5, 0.8, 0.95)]
        print_row(margin, pairs, *(f"{share:.1%}" for share in (*false, *power)))


def certificates_of_numbers(rng):
    """The margin is 1. In a false case, the restored runs' mean is higher by just that."""
    shapes = {
        "Normal, SD 1": lambda size, shift: rng.normal(shift, 1, size),
        "Poisson counts, mean 2": lambda size, shift: rng.poisson(2 + shift, size) - rng.poisson(2, size),
        "Exponential, mean 1": lambda size, shift: rng.exponential(1 + shift, size) - rng.exponential(1, size),
        "One run in 20 differs, by 20": lambda size, shift: 20.0 * shift * (rng.random(size) < 0.05),
    }
    heading("Metric", "Pairs", "False", "Baseline's", "Faithful")
    for name, draw in shapes.items():
        for pairs in (30, 100):
            false, faithful = (draw((SIMULATIONS, pairs), shift).astype(float) for shift in (1, 0))
            passed = [
                np.mean([equivalence.p_of_means(r, 1) <= ALPHA for r in rows.tolist()]) for rows in (false, faithful)
            ]
            shares = passed[0], np.mean(abs(false.mean(axis=1)) < 1), passed[1]
            print_row(name, pairs, *(f"{share:.1%}" for share in shares))


@functools.cache
def assessed(history, number):
    drafts = [ExperimentDraft(control=arm(a, size), treatment=arm(b, size)) for a, b, size in history]
    return verdicts.assess([verdicts.Record(draft, "", NOW, number) for draft in drafts]).model_dump(mode="json")


def attempt(rng, control, treatment, number, first=attempts.FIRST_TRIALS, most=attempts.MOST_TRIALS):
    """Its verdict, and its trials in each arm."""
    history, size, used = (), first, 0
    while size:
        history += ((int(rng.binomial(size, control)), int(rng.binomial(size, treatment)), size),)
        found, used = assessed(history, number), used + size
        size = attempts.further_trials(found, most - used)
    return found["verdict"], used


def repairs(rng):
    """The baseline gives each attempt 15 trials, and no more."""
    heading("Recurs without, with", *(f"Attempt {n}" for n in range(1, ROUNDS + 1)), "Trials", "Baseline's attempt 3")
    for control, treatment in [(0.9, 0.05), (0.7, 0.1), (0.5, 0.05), (0.6, 0.3), (0.6, 0.6)]:
        runs = [[attempt(rng, control, treatment, n) for _ in range(LOOPS)] for n in range(1, ROUNDS + 1)]
        fixed = [attempt(rng, control, treatment, ROUNDS, 15, 15) for _ in range(LOOPS)]
        shares = [f"{Counter(verdict for verdict, _ in some)['verified'] / LOOPS:.1%}" for some in (*runs, fixed)]
        print_row(f"{control}, {treatment}", *shares[:-1], f"{np.mean([used for _, used in runs[-1]]):.0f}", shares[-1])

    heading("Ten useless fixes, recurring in", "One is verified", "Baseline: one rerun of one passes")
    for rate in (0.5, 0.8):
        bought = [any(attempt(rng, rate, rate, n)[0] == "verified" for n in range(1, 11)) for _ in range(LOOPS)]
        print_row(rate, f"{np.mean(bought):.1%}", f"{1 - rate**10:.1%}")


if __name__ == "__main__":
    certificates_of_rates()
    certificates_of_numbers(np.random.default_rng(0))
    repairs(np.random.default_rng(0))
