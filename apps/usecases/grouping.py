"""Incidents find their problems: as they are filed, and again when the hub knows more."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from apps.contrast import baseline, baselines, explaining
from apps.core.errors import Conflict
from apps.history import events
from apps.incidents import storage
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Trajectory
from apps.jobs import kinds
from apps.problems import counts, faults, grouping, outdated, regrouping
from apps.problems.states import Sighting
from apps.runs.models import Run
from apps.runs.shapes import Remarks
from apps.teams import projects
from apps.teams.access import HUB, Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases import problem_titles
from apps.usecases.alerts import notice_spread
from apps.usecases.problems import notice_growth, recount

BATCH = 100

# After a baseline is built, the newest incidents are explained again: those that have just come, whose tasks the
# last one may not have known, and those that were compared with clearly fewer runs. So are the unexplained ones once
# runs have left it, since unknown runs that had failed too hid their fault.
EXPLAINED_AGAIN = 1000
MORE_RUNS = 1.05
STILL_COMING = timedelta(seconds=10)  # one that was being stored while the last was built


def count_occurrence(actor: Actor, incident: Incident, run: Run, new: tuple[Trajectory, Remarks] | None) -> None:
    """A new run is grouped first. From the lock on, the project's other uploads wait until the caller commits."""
    fault = new and faults.fault_of(incident, *new)
    counts.lock(incident.project_id)
    if fault:
        grouping.group(incident, fault)
        baselines.queue_if_stale(incident.project)
    if problem := grouping.problem_of.first(incident.pk):
        is_new, state = not problem.occurrences, problem.state
        counts.add(problem, seen := Sighting(run.tags.values.get("release"), run.happened_at))
        if is_new or problem.state != state:
            events.record(actor, f"problem.{'opened' if is_new else problem.state}", problem.uid, problem)
        else:
            notice_spread(actor, problem, seen, run.tags)
        notice_growth(problem)
        problem_titles.queue_if_due(problem)


def uncount_occurrences(actor: Actor, incident: Incident, occurrences: int, *, leaves: bool) -> None:
    counts.lock(incident.project_id)
    for member in Recurrence.objects.filter(incident=incident).select_related("problem"):
        if leaves:
            member.delete()
        problem, state = member.problem, member.problem.state
        counts.subtract(problem, occurrences)
        if problem.pk and problem.state != state:
            events.record(actor, f"problem.{problem.state}", problem.uid, problem)


def recount_problem(problem_id: int) -> None:
    live = Problem.objects.live().filter(pk=problem_id)
    if project_id := live.values_list("project", flat=True).first():
        counts.lock(project_id)
        for problem in live:
            recount(Actor.of_job(problem.team, HUB), problem)


def queue_incident(incident: Incident) -> None:
    """After a change to its steps, its diagnoses or what was expected of it."""
    if grouping.problem_of(incident.pk):
        kinds.REGROUP_INCIDENT.debounce(incident.team_id, incident.pk, 0)


def follow_correction(wrong: Diagnosis, right: Diagnosis) -> None:
    """A problem whose diagnosis was corrected takes the corrected one."""
    counts.lock(wrong.incident.project_id)
    Problem.objects.filter(diagnosis=wrong).update(diagnosis=right)


def regroup_incident(incident_id: int) -> None:
    if problem := grouping.problem_of.first(incident_id):
        _explain_again(problem, [incident_id])


def rebuild_baseline(project_id: int) -> None:
    if (project := Project.objects.filter(pk=project_id, deleted_at=None).first()) is None:
        return
    last_built, passed = baselines.rebuild(project)
    newest = project.incidents.order_by("-pk").values("pk")[:EXPLAINED_AGAIN]
    weight = faults.weight_of_history(project_id)
    is_behind = (
        Q(incident__created_at__gt=(last_built or timezone.now()) - STILL_COMING)
        | Q(compared_with__lt=weight / MORE_RUNS)
        | Q(compared_with__gt=weight * MORE_RUNS, is_sure=False)
    )
    counts.lock(project_id)
    if passed and Recurrence.objects.filter(is_behind, incident__in=newest).update(version=Recurrence.DUE):
        kinds.REGROUP_DUE.debounce(project.team_id, project_id, 0)


def queue_due() -> None:
    """At the start, for incidents that another release grouped."""
    Recurrence.objects.exclude(version__in=[Recurrence.DUE, baseline.VERSION]).update(version=Recurrence.DUE)
    due = Recurrence.objects.filter(version=Recurrence.DUE)
    for team_id, project_id in due.values_list("problem__team", "problem__project").distinct():
        kinds.REGROUP_DUE.debounce(team_id, project_id, 0)


def regroup_due(project_id: int) -> None:
    """Some incidents of one problem, in each job."""
    due = Recurrence.objects.filter(problem__project=project_id, problem__project__deleted_at=None)
    due = due.filter(version=Recurrence.DUE).order_by("problem", "pk")
    if first := due.select_related("problem").first():
        _explain_again(first.problem, list(due.filter(problem=first.problem).values_list("pk", flat=True)[:BATCH]))
        kinds.REGROUP_DUE.enqueue(first.problem.team_id, [project_id])


@transaction.atomic
def regroup_outdated(actor: Actor, project: Project) -> outdated.Preview:
    actor.require(Right.WRITE, project)
    counts.lock(project.pk)
    if (preview := outdated.preview(project)).waiting and preview.problems:
        raise Conflict("The hub is still reading the project's incidents. Try again when the preview is ready.")
    if preview.problems:
        for problem in outdated.regroup(project, preview.groups):
            recount(actor, problem)
        actor.record("project.regrouped", project.slug, problems=preview.problems, now=len(preview.groups))
    return preview


@transaction.atomic
def keep_outdated(actor: Actor, project: Project) -> None:
    """Declines the offer to regroup them."""
    actor.require(Right.WRITE, project)
    counts.lock(project.pk)
    if kept := outdated.of_project(project).update(grouping=Problem.Grouping.REVIEWED):
        actor.record("project.grouping_kept", project.slug, problems=kept)


def _explain_again(problem: Problem, incident_ids: list[int]) -> None:
    if problem.project.deleted_at:
        return
    project = projects.lock(problem.project, shared=True)  # text that is hidden meanwhile must not reach a title
    found = {}
    for incident in project.incidents.filter(pk__in=incident_ids):
        if (trajectory := storage.read_trajectory(incident)).events:  # or it was deleted meanwhile
            found[incident.pk] = faults.fault_of(incident, trajectory, explaining.remarks_of(incident))
    counts.lock(project.pk)
    actor = Actor.of_job(project.team, HUB)
    for current in project.problems.filter(recurrences__incident__in=found).distinct().order_by("pk"):
        current.refresh_from_db()  # it may have gained from the one before
        for changed in regrouping.settle(current, found):
            recount(actor, changed)
