"""How often simulated fixes gain and lose their verdicts, beside simpler rules. It needs no hub and no data."""

import argparse
from statistics import fmean, median

import numpy as np

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)
from tests.benchmarks.retrieval.common import print_row
from tests.support.verdicts import USELESS, WORKS, Latest, Pooled, first_night, nights, tried_in_turn, withdrawing

# isort: split
from apps.fixes.evidence import Evidence

RULES = (Pooled, Latest, Evidence)
NAMES = ("Pooled", "Latest alone", "The hub")
HALVES = (0.68, 0.34)


def percent(outcomes):
    return f"{fmean(outcomes):.1%}" if outcomes else "-"


def simulated(rule, fixes, stretches, **design):
    """Whether each fix is verified after each experiment. Every rule gets the same trials."""
    rng = np.random.default_rng(7)
    return [nights(rule, rng, stretches, **design) for _ in range(fixes)]


def false_losses(fixes):
    print_row("Still works: ever loses its verdict (nights without it, once verified)", *NAMES)
    for name, stretches, design in [
        ("68% to 5%", [(WORKS, 100)], {}),
        ("68% to 5%, 5 trials an arm", [(WORKS, 100)], {"size": 5}),
        ("68% to 5%, the task fails in 30% either way", [(WORKS, 100)], {"task_fails": 0.3}),
        ("68% to 5%, both odds vary from night to night", [(WORKS, 100)], {"drift": 0.5}),
        ("68% to 34%", [(HALVES, 100)], {}),
        ("68% to 5%, then 95% to 32%", [(WORKS, 50), ((0.95, 0.32), 50)], {}),
    ]:
        cells = []
        for rule in RULES:
            since = [run[run.index(True) :] for run in simulated(rule, fixes, stretches, **design) if any(run)]
            cells.append(f"{percent([not all(run) for run in since])} ({percent([not v for r in since for v in r])})")
        print_row(name, *cells)


def reversions(fixes):
    print_row("Reverted: lost at once, within three (median experiments)", *NAMES)
    for rates, history in [(WORKS, 1), (WORKS, 10), (WORKS, 100), (HALVES, 10)]:
        cells = []
        for rule in RULES:
            runs = simulated(rule, fixes, [(rates, history), (USELESS, 30)])
            waits = [first_night(run[history:], False) for run in runs if run[history - 1]]
            middle = "over 30" if median(waits) > 30 else f"{median(waits):.0f}"
            cells.append(f"{percent([w == 1 for w in waits])}, {percent([w <= 3 for w in waits])} ({middle})")
        print_row(f"{rates[0]:.0%} to {rates[1]:.0%} for {history}", *cells)


def winning_back(fixes):
    print_row("Applied again after this many without it", "Back at once", "Within three")
    for without in (1, 30):
        runs = simulated(Evidence, fixes, [(WORKS, 10), (USELESS, without), (WORKS, 3)])
        waits = [first_night(run[-3:], True) for run in runs if run[9] and not run[-4]]
        print_row(without, percent([w == 1 for w in waits]), percent([w <= 3 for w in waits]))


def false_verdicts(fixes):
    print_row("Ever verified, though useless", "Baseline", "The hub")
    latest, ours = (simulated(rule, fixes, [(USELESS, 100)]) for rule in (Latest, Evidence))
    print_row("100 experiments (latest alone)", *(percent([any(run) for run in runs]) for runs in (latest, ours)))
    latest, ours = (simulated(rule, fixes, [(WORKS, 2), (USELESS, 100)]) for rule in (Latest, Evidence))
    again = ([any(run[1 + first_night(run[2:], False) :]) for run in runs if run[1]] for runs in (latest, ours))
    print_row("100 after its reversion (latest alone)", *map(percent, again))
    rng = np.random.default_rng(7)
    for name, trial in [
        ("30, each bad one withdrawn (deleted)", withdrawing),
        ("30 attempts (20 each)", tried_in_turn),
    ]:
        print_row(name, *(percent([trial(rng, 30, naive) for _ in range(fixes)]) for naive in (True, False)))


def attempts(fixes):
    print_row("A fix that works, as attempt", "Needs", "Verified by one experiment", "By two")
    for number in (None, 1, 2, 3, 5, 10):
        runs = simulated(Evidence, fixes, [(WORKS, 2)], attempt_number=number)
        needed = 20 * number * (number + 1) if number else 20
        print_row(number or "none", needed, percent([run[0] for run in runs]), percent([any(run) for run in runs]))


def main():
    measures = {m.__name__: m for m in (false_losses, reversions, winning_back, false_verdicts, attempts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixes", type=int, default=1000, help="For each cell.")
    parser.add_argument("--only", nargs="+", choices=measures, default=list(measures))
    asked = parser.parse_args()
    for name in asked.only:
        measures[name](asked.fixes)
        print(flush=True)


if __name__ == "__main__":
    main()
