"""Whether the lessons given are about the asker's fault, how true their scores are, and whether pitfalls foresee it.

Each set is uploaded with its passed runs, and every failed run gets a confirmed diagnosis at its labelled step. Each
then asks in turn, with itself and some others left out.
"""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
from django.conf import settings

from apps.core import model_files
from apps.incidents.drafts import DiagnosisDraft, State
from apps.incidents.groups import Recurrence
from apps.incidents.models import Incident
from apps.lessons import choosing, failures, pitfalls
from apps.lessons.choosing import choose
from apps.retrieval import search
from apps.retrieval.index import spaces
from apps.retrieval.scoring.fusion import DEFAULT_MIN_SCORE
from apps.teams.access import Actor
from apps.usecases.diagnoses import add_diagnosis
from errorhub.runtime.database import open_hub
from tests.benchmarks import corpora
from tests.benchmarks.contrast import lines, planted_steps
from tests.benchmarks.retrieval.common import Corpus, arguments, print_row
from tests.support.api import Api, run_all_jobs

BANDS = [(0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 0.9), (0.9, 1)]


class Row(NamedTuple):
    upload: dict
    task: str
    fault: str | None  # None for a passed run
    position: int | None = None


class Case(NamedTuple):
    incident: Incident
    task: str
    fault: str


def support(data):
    for row in lines(data, "support"):
        yield Row(row["otlp"], row["trace_id"], None if row["truth"] in ("ok", "recovered") else row["truth"])


def tau2(data, domain):
    for row in lines(data, "tau2"):
        if row["framework"] == f"tau2/{domain}":
            run = corpora.trajectory(row["id"], row["events"], row["goal"], row["framework"])
            yield Row({"trajectory": run}, row["task"], None if row["passed"] else row["category"], row["position"])


def tau_airline(data):
    for row in corpora.load(data / "tau-bench/historical_trajectories/gpt-4o-airline.json"):
        events = [corpora.chat_event(message) for message in row["traj"]]
        run = corpora.trajectory(f"{row['task_id']}/{row['trial']}", events, events[1]["output"])
        fault, position = None if row["reward"] else corpora.airline_fault(row), corpora.first_wrong_write(row)
        yield Row({"trajectory": run}, str(row["task_id"]), fault, position if position >= 0 else None)


SETS = {
    "support": support,
    "tau2-airline": lambda data: tau2(data, "airline"),
    "tau-airline": tau_airline,
    "tau2-retail": lambda data: tau2(data, "retail"),
}


def taught(name, rows):
    api, cases = Api(f"{name}/runs"), {}
    for row in (row for row in rows if row.fault is None):
        api.ingest(row.upload, "?outcome=passed")
    for row in (row for row in rows if row.fault):
        incident = Incident.objects.get(uid=api.upload(row.upload, "?visibility=hub"))
        cases.setdefault(incident.pk, (Case(incident, row.task, row.fault), row.position))
    run_all_jobs()
    for case, position in cases.values():
        if name == "support":
            position = planted_steps(case.fault, api.bundle(case.incident.uid)["trajectory"]["events"])[0]
        draft = DiagnosisDraft(explanation=case.fault, position=position, state=State.CONFIRMED)
        add_diagnosis(api.actor, case.incident, draft)
    run_all_jobs()
    return api, [case for case, _ in cases.values()]


def by_search(asked):
    """The baseline: the three closest results that have a diagnosis."""
    wider = replace(asked, scope=replace(asked.scope, k=20, min_score=DEFAULT_MIN_SCORE))
    return [seen.incident.pk for seen in wider.results(collapse=True) if seen.diagnosis][:3]


class Tally:
    """For each query: whether each lesson was about its fault."""

    def __init__(self):
        self.answers, self.scored = defaultdict(list), defaultdict(list)

    def ask(self, name, setting, actor, asked, allowed, fault, failure=None):
        """`allowed` has the fault of each incident that may teach."""
        asked = asked.among(Incident.objects.filter(pk__in=allowed))
        found = [(each.score, allowed[each.incident.pk] == fault) for each in choose(actor, asked, 0, failure).lessons]
        least = choosing.least_beside([score for score, _ in found])
        self.scored[name] += found
        self.answers[name, setting, "hub"].append([is_right for score, is_right in found if score >= least])
        self.answers[name, setting, "search"].append([allowed[pk] == fault for pk in by_search(asked)])

    def print(self):
        columns = ("Same fault", "Given its lesson", "Lessons a query")
        print_row("Set", "Teachers", "Queries", *columns, *(f"Baseline: {column.lower()}" for column in columns))
        for name, setting in dict.fromkeys(key[:2] for key in self.answers):
            hub, baseline = (self.answers[name, setting, method] for method in ("hub", "search"))
            print_row(name, setting, len(hub), *figures(hub), *figures(baseline))
        print_row("Set", *(f"Score {low} to {high}" for low, high in BANDS), "Brier", "Brier of the mean")
        for name, scored in self.scored.items():
            bands = [[pair for pair in scored if low <= pair[0] < high] for low, high in BANDS]
            cells = [
                f"{fmean(s for s, _ in b):.2f} / {fmean(r for _, r in b):.2f} ({len(b)})" if b else "" for b in bands
            ]
            mean = fmean(is_right for _, is_right in scored)
            print_row(name, *cells, fmean((score - is_right) ** 2 for score, is_right in scored), mean * (1 - mean))


def figures(answers):
    given = [is_right for answer in answers for is_right in answer]
    return fmean(given) if given else "", fmean(map(any, answers)), len(given) / len(answers)


def ask_as_runs(tally, name, api, cases, askers):
    outsider = Api("outsiders/runs").actor
    for case in askers:
        others = [other for other in cases if other is not case]
        apart = [other for other in others if other.task != case.task]
        by_actor = [
            (
                api.actor,
                {
                    "all others": others,
                    "other tasks": apart,
                    "other faults only": [other for other in others if other.fault != case.fault],
                },
            ),
            (outsider, {"another team's, other tasks": apart}),
        ]
        for actor, teachers in by_actor:
            asked, failure = search.begin(actor.team, case.incident), failures.of_incident(actor.team, case.incident)
            for setting, allowed in teachers.items():
                if (name, setting) != ("support", "all others"):  # no task recurs there
                    tally.ask(
                        name, setting, actor, asked, {c.incident.pk: c.fault for c in allowed}, case.fault, failure
                    )


def ask_in_words(tally, team, incidents, cases):
    """AgentRx's descriptions of failures. Here a lesson is right if it has the same category."""
    for case in cases:
        allowed = {pk: other.label for pk, other in zip(incidents, cases, strict=True) if other.task != case.task}
        tally.ask(
            "AgentRx, in words",
            "other tasks",
            Actor.operator(team),
            search.begin(team, case.reason),
            allowed,
            case.label,
        )


def print_pitfalls(name, api, cases, askers):
    """How often a run's own fault is among the three pitfalls of its request, and among the three biggest problems."""
    problems = dict(Recurrence.objects.filter(problem__project=api.project).values_list("incident", "problem"))
    # Over all runs: where problems are about equally big, leaving one run out would push its problem down.
    hits, sizes = defaultdict(list), Counter(problems.values())
    for case in askers:
        others = [other for other in cases if other is not case]
        for setting, known in {"all others": others, "other tasks": [o for o in others if o.task != case.task]}.items():
            members = defaultdict(Counter)
            for other in known:
                members[problems[other.incident.pk]][other.fault] += 1
            incidents = Incident.objects.filter(pk__in=[other.incident.pk for other in known])
            found = pitfalls.among(incidents, api.project, pitfalls.Task(task=case.incident.title))
            biggest = sorted(members, key=lambda problem: -sizes[problem])[:3]
            for method, named in {
                "hub": [problems[each.lesson.incident.pk] for each in found],
                "biggest": biggest,
            }.items():
                hits[setting, method].append(
                    any(members[problem].most_common(1)[0][0] == case.fault for problem in named)
                )
    print_row(name, *(f"{setting}, {method}: {fmean(found):.2f}" for (setting, method), found in hits.items()))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--askers", type=int, default=50, help="the most failed runs of a set that ask")
    asked, tally, sets = parser.parse_args(), Tally(), {}
    with open_hub():
        settings.ALLOWED_HOSTS = ["testserver"]
        model_files.fetch(settings.EMBEDDING_MODEL)
        spaces.adopt_configured_model()
        for name, read in SETS.items():
            api, cases = taught(name, list(read(asked.data)))
            sets[name] = api, cases, drawn(cases, asked.askers)
            ask_as_runs(tally, name, *sets[name])
        described = Corpus("causes", corpora.causes(asked.data))
        ask_in_words(tally, described.team, described.incidents, described.cases)
        tally.print()
        for name, prepared in sets.items():
            print_pitfalls(name, *prepared)


def drawn(cases, most):
    return random.Random(0).sample(cases, min(most, len(cases)))


if __name__ == "__main__":
    main()
