"""Regrouping by fault the problems that an earlier release grouped by request, and on which nobody has decided."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from django.db.models import Count, QuerySet

from apps.incidents.groups import Fingerprint, Problem, Recurrence
from apps.problems import grouping, states
from apps.teams.models import Project


@dataclass
class Group:
    """What would be one problem."""

    fingerprint: Fingerprint
    sources: Counter[int] = field(default_factory=Counter)  # incidents, by the problem that they are in now
    joins: Fingerprint | None = None
    regresses: bool = False  # the resolved problem that it joins

    @property
    def title(self) -> str:
        return self.joins.problem.title if self.joins else self.fingerprint.title

    @property
    def incidents(self) -> int:
        return self.sources.total()

    @property
    def problems(self) -> int:
        return len(self.sources)

    @property
    def members(self) -> QuerySet[Recurrence]:
        return Recurrence.objects.filter(problem__in=self.sources, fingerprint__digest=self.fingerprint.digest)


@dataclass(frozen=True)
class Preview:
    problems: int  # that would be regrouped
    kept: int  # that people have decided on
    waiting: int  # incidents that have yet to be explained; until then there are no groups
    groups: list[Group]  # the largest first


def of_project(project: Project) -> QuerySet[Problem]:
    return project.problems.live().filter(grouping=Problem.Grouping.OUTDATED)


def preview(project: Project) -> Preview:
    outdated, groups = of_project(project), dict[str, Group]()
    waiting = Recurrence.objects.filter(problem__project=project, version=Recurrence.DUE).count()
    sized = Fingerprint.objects.filter(problem__in=outdated).annotate(size=Count("recurrences")).order_by("pk")
    for row in () if waiting else sized.iterator():
        groups.setdefault(row.digest, Group(row)).sources[row.problem_id] += row.size
    for digest, group in groups.items():
        group.joins = grouping.usual_home(digest, or_outdated=False)
        home = group.joins and group.joins.problem
        if home and home.state == Problem.State.RESOLVED and (triage := states.triage_of(home)):
            group.regresses = states.any_regresses(triage, states.sightings(group.members))
    kept = project.problems.live().filter(grouping=Problem.Grouping.REVIEWED).count()
    return Preview(outdated.count(), kept, waiting, sorted(groups.values(), key=lambda group: -group.incidents))


def regroup(project: Project, groups: list[Group]) -> list[Problem]:
    """A group keeps the id of the problem that gives it most. The other ids lead to where most of their incidents went.

    Returns the problems that have incidents now, which the caller recounts.
    """
    vacant, went = set(of_project(project).values_list("pk", flat=True)), defaultdict[int, Counter[int]](Counter)
    for group in groups:
        if (home := group.joins) is None:
            kept = next((pk for pk, _ in group.sources.most_common() if pk in vacant), 0)
            vacant.discard(kept)
            problem = project.problems.get(pk=kept) if kept else grouping.new_problem(project)
            home = grouping.add_fingerprint(problem, group.fingerprint)
        group.members.update(problem=home.problem, fingerprint=home)
        for source, incidents in group.sources.items():
            went[source][home.problem_id] += incidents
    of_project(project).update(grouping=Problem.Grouping.AUTOMATIC)
    Fingerprint.objects.filter(problem__in=vacant).delete()
    emptied = [Problem(pk=pk, merged_into_id=went[pk].most_common(1)[0][0]) for pk in vacant]
    Problem.objects.bulk_update(emptied, ["merged_into", "title", "hub_title"], batch_size=1000)
    return list(project.problems.filter(pk__in={pk for homes in went.values() for pk in homes}).order_by("pk"))
