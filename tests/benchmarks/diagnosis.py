"""How often a method names the guilty agent and step, in five folds by task, on a throwaway hub.

With --every-set, it prints the locator's figures on each labelled data set instead, which needs no hub.
`errorhub evaluate` measures the LLM methods.
"""

import random
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)
from apps.usecases.diagnoses import add_diagnosis, delete_diagnosis

# isort: split
from django.conf import settings

from apps.core import model_files
from apps.diagnosis import leads
from apps.fixes.statistics import Count, wilson_interval
from apps.incidents.drafts import LEADS, DiagnosisDraft, Method, State
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Trajectory
from apps.retrieval import search
from apps.retrieval.index import spaces
from apps.teams.access import Actor
from errorhub.runtime.database import open_hub
from tests.benchmarks import corpora, every_set
from tests.benchmarks.retrieval.common import Corpus, arguments, print_row
from tests.support.api import run_all_jobs

FOLDS = 5
LONG_RUN = 40
MEASURES = ["Agent", "Step", "Step ±1", "Agent and step", "Among three"]


def airline(data):
    wrong = [case for case in corpora.airline(data) if case.position >= 0]
    return [replace(case, label="assistant", reason=case.label.replace(":", " ").replace("-", " ")) for case in wrong]


def folds(cases):
    """Each task's fold."""
    return {task: number % FOLDS for number, task in enumerate(sorted({case.task for case in cases}))}


class Bench:
    """Every run is uploaded without its label. `teach` confirms the labels of some."""

    def __init__(self, cases):
        corpus = Corpus("bench", [replace(case, reason="") for case in cases])
        self.team, self.actor, self.rng = corpus.team, Actor.operator(corpus.team), random.Random(0)
        self.incidents = {case.trace_id: pk for case, pk in zip(cases, corpus.incidents, strict=True)}

    def incident(self, case):
        return Incident.objects.get(pk=self.incidents[case.trace_id])

    def teach(self, cases):
        for diagnosis in Diagnosis.objects.exclude(incident__in=[self.incidents[case.trace_id] for case in cases]):
            delete_diagnosis(self.actor, diagnosis)
        taught = set(Diagnosis.objects.values_list("incident", flat=True))
        for case in (case for case in cases if self.incidents[case.trace_id] not in taught):
            draft = DiagnosisDraft(explanation=case.reason, position=case.position, state=State.CONFIRMED)
            add_diagnosis(self.actor, self.incident(case), draft)
        run_all_jobs()

    def guesses(self, method, case):
        """The best first."""
        located = leads.of_query(self.actor, None, Trajectory(**case.trajectory))
        return [found.position for found in (located.suspects if method == Method.MEMORY else located.symptoms)]


def hits(case, guesses):
    events = case.trajectory["events"]
    guesses = [guess for guess in guesses if guess < len(events)]
    if not guesses:
        return [False] * len(MEASURES)
    agent, off = events[guesses[0]]["agent_name"].lower() == case.label.lower(), abs(guesses[0] - case.position)
    return [agent, off == 0, off <= 1, agent and off == 0, case.position in guesses[:3]]


def print_rows(name, results, by_length):
    short = [result for result in results if len(result[0].trajectory["events"]) <= LONG_RUN]
    groups = {"all": results}
    if by_length:
        groups |= {f"up to {LONG_RUN} steps": short, "longer": [result for result in results if result not in short]}
    for group, chosen in groups.items():
        counts = [Count(sum(column), len(chosen)) for column in zip(*(hits(c, g) for c, g in chosen), strict=True)]
        cells = ["{:.2f} ({:.2f}–{:.2f})".format(n.hits / n.trials, *wilson_interval(n)) for n in counts]
        if chosen:
            print_row(name, f"{len(chosen)}, {group}", *cells)


def print_cost(bench, cases):
    times = defaultdict(list)
    for case in cases:
        for name, query in {
            "locate": lambda _, run: leads.of_query(bench.actor, None, run),
            "retrieve": search.search,
        }.items():
            start = time.perf_counter()
            query(bench.team, Trajectory(**case.trajectory))
            times[name].append(time.perf_counter() - start)
    ratios = [a / b for a, b in zip(times["locate"], times["retrieve"], strict=True)]
    print(f"\nlocate costs {median(ratios):.2f} of a trajectory query at the median, and {max(ratios):.2f} at most.")


def options():
    parser = arguments(__doc__)
    parser.add_argument("--runs", choices=["who-and-when", "airline"], default="who-and-when")
    parser.add_argument("--every-set", action="store_true")
    parser.add_argument("--cache", type=Path, help="a folder for the redacted runs of --every-set")
    parser.add_argument("--method", nargs="+", type=Method, choices=LEADS, default=[Method.MEMORY])
    parser.add_argument("--cases", type=int, nargs="+", default=[], help="also learn from only this many")
    parser.add_argument("--limit", type=int, help="judge only this many runs of each fold, drawn at random")
    return parser.parse_args()


def judge(bench, known, new, asked, results):
    for size in asked.cases:
        bench.teach(bench.rng.sample(known, min(size, len(known))))
        results[f"memory, {size} cases"] += [(case, bench.guesses(Method.MEMORY, case)) for case in new]
    bench.teach(known)
    commonest = [position for position, _ in Counter(case.position for case in known).most_common()]
    results["the commonest step"] += [(case, commonest) for case in new]
    for method in asked.method:
        results[method] += [(case, bench.guesses(method, case)) for case in new]


def main():
    asked = options()
    if asked.every_set:
        every_set.print_table(asked.data, asked.cache)
        return
    cases = (airline if asked.runs == "airline" else corpora.who_and_when)(asked.data)
    fold = folds(cases)
    with open_hub():
        model_files.fetch(settings.EMBEDDING_MODEL)
        spaces.adopt_configured_model()
        bench, results = Bench(cases), defaultdict(list)
        for k in range(FOLDS):
            known, new = ([case for case in cases if (fold[case.task] == k) == held] for held in (False, True))
            if asked.limit:  # the first of a fold are all short runs of one framework
                new = random.Random(k).sample(new, min(asked.limit, len(new)))
            judge(bench, known, new, asked, results)
        print_row("Method", "Runs", *MEASURES)
        for name, judged in results.items():
            print_rows(name, judged, by_length=not name.endswith("cases"))
        print_cost(bench, [case for case, _ in results["the commonest step"]])


if __name__ == "__main__":
    main()
