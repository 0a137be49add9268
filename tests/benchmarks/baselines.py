"""What trivial rules score on the tasks of the other benchmarks. It needs no hub and no model."""

import itertools
import re
from collections import Counter
from statistics import fmean

import numpy as np

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)
from apps.incidents.shapes import Trajectory
from apps.retrieval.features.behaviour import tool_calls
from tests.benchmarks import corpora, diagnosis, redaction_quality
from tests.benchmarks.retrieval import quality
from tests.benchmarks.retrieval.common import arguments, print_row

SHUFFLES = 200
WORD = re.compile(r"\S+")


def changing_calls(case):
    """By the hub's own rule for which tools only read."""
    calls = tool_calls(Trajectory(**case.trajectory).events)
    return [call for call in calls if not call.failed and not call.only_reads]


def first_changing_tool(case):
    return next((call.tool for call in changing_calls(case)), None)


def commonest_steps(cases):
    """For each case, the steps that are most often guilty in the other folds."""
    fold = diagnosis.folds(cases)
    for case in cases:
        counts = Counter(other.position for other in cases if fold[other.task] != fold[case.task])
        yield [position for position, _ in counts.most_common()]


def guilty_step(data):
    print_row("Method", "Runs", *diagnosis.MEASURES, "Tokens")
    research, airline = corpora.who_and_when(data), diagnosis.airline(data)
    rules = {
        "Who&When, the commonest step": (research, commonest_steps(research)),
        "Airline, the commonest step": (airline, commonest_steps(airline)),
        "Airline, the first changing call": (airline, ([c.position for c in changing_calls(run)] for run in airline)),
    }
    for name, (cases, guesses) in rules.items():
        results = [(case, guessed, 0) for case, guessed in zip(cases, guesses, strict=True)]
        diagnosis.print_rows(name, results, by_length=cases is research)


def with_ties_shuffled(measure, keys, cases):
    """Cases with the query's key rank first. Order among them is chance, so the figure is a mean over shuffles."""
    same, rng = np.array([[a == b for b in keys] for a in keys]), np.random.default_rng(0)
    return fmean(measure(same + rng.random(same.shape) / 2, cases) for _ in range(SHUFFLES))


def retrieval(data):
    print_row("Method", *quality.COLUMNS[:3])
    airline, causes = corpora.airline(data), corpora.causes(data)
    measures = quality.same_failure_first, quality.precision_across_tasks
    print_row(
        "A random order",
        *(with_ties_shuffled(measure, [None] * len(airline), airline) for measure in measures),
        with_ties_shuffled(quality.precision_across_tasks, [None] * len(causes), causes),
    )
    tools = [first_changing_tool(case) for case in airline]
    print_row("The same first changing tool", *(with_ties_shuffled(m, tools, airline) for m in measures), "")


def verdicts():
    print_row("The failure returns with the fix in", "Tries", "At least one rerun passes")
    for rate, tries in ((0.68, 1), (0.68, 8), (0.34, 8), (0.05, 1)):
        print_row(f"{rate:.0%}", tries, f"{1 - rate**tries:.0%}")


def hide_digits(events):
    """Hide every word that holds a digit or an @."""
    return redaction_quality.with_words_hidden(events, WORD, lambda word: bool(re.search(r"[\d@]", word)))


def redaction(data):
    print_row("Hiding every word with a digit or an @", "Cases", "Share")
    figures = itertools.chain(
        redaction_quality.sentences(data, hide_digits),
        redaction_quality.customers(data, hide_digits, every=1),
        redaction_quality.kept(data, hide_digits, every=1),
    )
    for figure, outcomes in figures:
        print_row(figure, len(outcomes), f"{fmean(outcomes):.3f}")


def main():
    data = arguments(__doc__).parse_args().data
    for measure in (guilty_step, retrieval, redaction):
        measure(data)
        print()
    verdicts()


if __name__ == "__main__":
    main()
