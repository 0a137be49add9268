"""Deleting in bulk: what has outlived its project's retention, a whole project, a whole team.

Incidents go one at a time, through their hooks, so that no locator or category keeps anything of them.
"""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.fixes import fixes
from apps.fixes.models import Fix
from apps.incidents import changes
from apps.incidents.models import Diagnosis, Incident
from apps.jobs.queue import JobKind
from apps.teams.access import Actor
from apps.teams.models import Project, Team

# As many as a short job deletes.
BATCH = 20


def expired(project: Project) -> QuerySet[Incident]:
    """A failure that keeps occurring is kept."""
    if not project.retention_days:
        return Incident.objects.none()
    cutoff = timezone.now() - timedelta(project.retention_days)
    return project.incidents.filter(created_at__lt=cutoff).exclude(occurrences__created_at__gte=cutoff)


def enforce() -> None:
    """Runs every hour, as a django-q2 schedule."""
    for project in Project.objects.exclude(retention_days=None):
        if expired(project).exists():
            EXPIRE.debounce(project.team_id, project.pk, 0)


def expire(project_id: int) -> None:
    project = Project.objects.filter(pk=project_id).first()
    if project and (incidents := list(expired(project)[:BATCH])):
        for incident in incidents:
            changes.delete(Actor.of_job(project.team, "retention"), incident)
        EXPIRE.enqueue(project.team_id, [project.pk])


def empty(project_id: int) -> None:
    project = Project.objects.filter(pk=project_id).first()
    if project and _erase(project.incidents.all()[:BATCH]):
        EMPTY.enqueue(project.team_id, [project.pk])
    elif project:
        project.delete()


def delete_team(team: Team) -> None:
    """At once. Jobs belong to a team, so the caller must have other teams' locators trained again."""
    with transaction.atomic():
        team.memberships.all().delete()
        for project in team.projects.all():
            project.tokens.all().delete()
            project.uploads.all().delete()
    while _erase(team.incidents.all()[:BATCH]):
        pass
    for diagnosis in Diagnosis.objects.filter(team=team):  # on other teams' incidents
        changes.delete_layer(Actor.operator(team), diagnosis, diagnosis.incident)
    for fix in Fix.objects.filter(team=team):
        fixes.delete(Actor.operator(team), fix)
    team.delete()


def _erase(incidents: Iterable[Incident]) -> bool:
    """Whether there were any. The audit log has the deletion of their project, and needs no line for each."""
    chosen = list(incidents)
    for incident in chosen:
        changes.erase(incident)
    return bool(chosen)


EXPIRE = JobKind("expire", expire, background=True)
EMPTY = JobKind("delete_project", empty)
