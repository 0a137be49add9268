"""All that is known of one problem. Each part is read when it is first asked for."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import scipy
from django.db.models import Count, QuerySet

from apps.contrast import baselines, explaining, traits
from apps.contrast.findings import Finding, Kind, Trait
from apps.core.text import counted, share
from apps.fixes.models import Fix
from apps.incidents import storage
from apps.incidents.drafts import State
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Trajectory
from apps.problems import faults, grouping, listing, states
from apps.problems.models import Comment, Merge
from apps.runs.models import Run, Tally
from apps.runs.rates import Rate, Rates
from apps.runs.selection import Selection
from apps.teams.models import Project

SAMPLE = 30  # of the newest incidents
SAMPLE_STEPS = 5000  # in all
EXAMPLES = 3
TAGS = 8
LAYERS = 10

# The chance that a problem which has nothing to do with any tag is said to be tied to one.
FALSE_TIES = 0.05


class TagShare(NamedTuple):
    name: str
    value: str
    share: float  # of the problem's runs
    base_share: float  # of all runs
    is_tied: bool


class Example(NamedTuple):
    incident: Incident
    finding: Finding | None
    nearest_passed_run: str | None


class Regression(NamedTuple):
    """The latest run that a resolution should have prevented."""

    incident: Incident
    release: str | None
    happened_at: datetime


@dataclass
class Details:
    problem: Problem

    @cached_property
    def summary(self) -> listing.Summary:
        return listing.summaries([self.problem])[0]

    @cached_property
    def rates(self) -> Rates:
        return Rates(self.problem.project, Selection(problem=self.problem.uid))

    @property
    def how_often(self) -> str:
        rate = self.rates.total.rate
        return counted(self.problem.occurrences, "failed run") + (f", {share(rate)} of all runs" if rate else "")

    @property
    def by_day(self) -> list[Rate]:
        return self.rates.over_time(Tally.Grain.DAY)

    @property
    def by_release(self) -> list[Rate]:
        return [rate for rate in self.rates.by_tag("release") if rate.value]

    @cached_property
    def tags(self) -> list[TagShare]:
        """Those that its runs have more often than runs in general, the least likely by chance first."""
        total = self.rates.total
        values = [(name, rate) for name in self.rates.tag_names for rate in self.rates.by_tag(name) if rate.value]
        tested = [(name, rate) for name, rate in values if rate.runs < total.runs]
        raised = [
            (scipy.stats.hypergeom.sf(rate.failed - 1, total.runs, rate.runs, total.failed), name, rate)
            for name, rate in tested
            if rate.failed * total.runs > total.failed * rate.runs
        ]
        return [
            TagShare(name, str(rate.value), rate.failed / total.failed, rate.runs / total.runs, is_tied)
            for chance, name, rate in sorted(raised, key=lambda row: row[0])[:TAGS]
            for is_tied in [bool(chance * len(tested) < FALSE_TIES)]
        ]

    @cached_property
    def traits(self) -> list[Trait]:
        project = self.problem.project
        runs = [trajectory for _, trajectory in self._sample]
        return traits.shared_by(runs, baselines.of_project(project.pk), explaining.reader(project))

    @cached_property
    def examples(self) -> list[Example]:
        """A merged problem has several faults, and each gets an example before any gets a second."""
        faults_seen, turns = Counter[str](), {}
        for member, _ in self._sample:
            faults_seen[member.fingerprint.digest] += 1
            turns[member.pk] = faults_seen[member.fingerprint.digest]
        chosen = sorted(self._sample, key=lambda pair: turns[pair[0].pk])[:EXAMPLES]
        return [self._example(member, trajectory) for member, trajectory in chosen]

    @cached_property
    def regression(self) -> Regression | None:
        if (run := states.latest_regression(self.problem)) and run.incident:
            return Regression(run.incident, run.tags.values.get("release"), run.happened_at)
        return None

    @cached_property
    def cause(self) -> Finding | None:
        """Of its most typical incident. Unlike the examples, it reads only that run."""
        for member in most_typical(self.problem)[:1]:
            if (trajectory := storage.read_trajectory(member.incident)).events:
                return self._example(member, trajectory).finding
        return None

    @property
    def incidents(self) -> QuerySet[Incident]:
        return Incident.objects.filter(recurrence__problem=self.problem).order_by("-pk")

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        return confirmed_for(self.problem)

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """Of its incidents, the confirmed first. Any can be confirmed for the whole problem."""
        causes = Diagnosis.objects.visible_to(self.problem.team).causes().filter(incident__in=self.incidents)
        return list(causes.best_first().select_related("incident", "team")[:LAYERS])

    @cached_property
    def fixes(self) -> list[Fix]:
        return list(_fixes(self.problem)[:LAYERS])

    @cached_property
    def merges(self) -> list[Merge]:
        return list(self.problem.merges.prefetch_related("parts").order_by("-pk"))

    @property
    def comments(self) -> QuerySet[Comment]:
        """With those of the problems that were merged into it."""
        return Comment.objects.filter(problem__in=self.problem.with_parts()).order_by("created_at", "pk")

    @cached_property
    def split_from(self) -> Problem | None:
        source = self.problem.split_from and self.problem.team.problems.find(self.problem.split_from.uid)
        return source if source != self.problem else None

    @cached_property
    def _sample(self) -> list[tuple[Recurrence, Trajectory]]:
        """The most typical first, as far as they fit."""
        sample, steps = [], 0
        for member in most_typical(self.problem):
            if steps < SAMPLE_STEPS and (trajectory := storage.read_trajectory(member.incident)).events:
                sample.append((member, trajectory))
                steps += len(trajectory.events)
        return sample

    def _example(self, member: Recurrence, trajectory: Trajectory) -> Example:
        project, incident = self.problem.project, member.incident
        explanation = explaining.in_project(project, trajectory, explaining.remarks_of(incident))
        known = [finding for finding in explanation.findings if finding.kind != Kind.UNKNOWN]
        finding = next((each for each in known if each.position == member.position), next(iter(known), None))
        nearest = Run.objects.filter(project=project, pk=explanation.nearest_run or 0).values_list("uid", flat=True)
        return Example(incident, finding, nearest.first())


def most_typical(problem: Problem) -> list[Recurrence]:
    """Of its newest incidents, first those whose fault is clear and that have most in common with the others."""
    members = list(problem.recurrences.select_related("incident", "fingerprint").order_by("-pk")[:SAMPLE])
    held = Counter(term for member in members for term in member.terms)

    def typicality(member: Recurrence) -> float:
        return (0.5 + member.probability) * sum(held[term] for term in member.terms) / (len(member.terms) + 1)

    return sorted(members, key=typicality, reverse=True)


def commonest_among(runs: QuerySet[Run]) -> Problem | None:
    counted = runs.values_list(listing.OF_A_RUN).annotate(runs=Count("pk")).order_by("-runs")
    return Problem.objects.filter(pk__in=[problem for problem, _ in counted[:1]]).first()


def problem_with(project: Project, finding: Finding) -> Problem | None:
    """Where runs with this fault usually go. To be unexplained like others is no match."""
    home = grouping.usual_home(faults.digest_of(finding.fingerprint, project.pk))
    return home.problem if home and finding.kind not in faults.VAGUE else None


def confirmed_for(problem: Problem) -> Diagnosis | None:
    """The diagnosis of the whole problem, for as long as it is confirmed for one of its incidents."""
    confirmed = Diagnosis.objects.visible_to(problem.team).filter(pk=problem.diagnosis_id or 0, state=State.CONFIRMED)
    return confirmed.filter(incident__recurrence__problem=problem).select_related("incident", "team").first()


def best_fix(problem: Problem) -> Fix | None:
    """Of any of its incidents. What mends one run of a vague problem says nothing about the others."""
    return None if problem.kind in faults.VAGUE else _fixes(problem).first()


def _fixes(problem: Problem) -> QuerySet[Fix]:
    visible = Fix.objects.visible_to(problem.team).filter(incident__recurrence__problem=problem)
    return visible.worth_trying().select_related("incident", "team")
