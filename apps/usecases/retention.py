"""Deleting in bulk: what has outlived its project's retention, a deleted project's incidents, a whole team."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.diagnosis import training
from apps.fixes.models import Fix
from apps.incidents.models import Diagnosis, Incident
from apps.jobs import kinds
from apps.runs.models import Run
from apps.teams.access import Actor
from apps.teams.models import Project, Team, Token
from apps.teams.rights import Right
from apps.usecases import run_retention
from apps.usecases.diagnoses import erase_diagnosis
from apps.usecases.fixes import erase_fix
from apps.usecases.incidents import erase_incidents, erase_runs
from apps.usecases.locking import lock_incident
from apps.usecases.reredaction import guest_incidents

# As many as a short job deletes.
BATCH = 20


def queue_expired() -> None:
    for project in Project.objects.exclude(retention_days=None):
        if _expired(project).exists():
            kinds.EXPIRE.debounce(project.team_id, project.pk, 0)


def expire(project_id: int) -> None:
    project = Project.objects.filter(pk=project_id).first()
    if project and (erased := _erase_batch(_expired(project))):
        for uid in erased:
            Actor.of_job(project.team, "retention").record("incident.deleted", uid)
        kinds.EXPIRE.enqueue(project.team_id, [project.pk])


def empty_project(project_id: int) -> None:
    """The audit log has the project's deletion, and needs no line for each incident."""
    project = Project.objects.filter(pk=project_id).first()
    if project and (_erase_batch(project.incidents.all()) or _erase_run_batch(project.runs.all())):
        kinds.EMPTY_PROJECT.enqueue(project.team_id, [project.pk])
    elif project:
        project.delete()


def delete_team(actor: Actor) -> None:
    """At once, for a hub that may have no workers running."""
    actor.require(Right.MANAGE_TEAM)
    shut_out(actor.team)
    while _erase_team_batch(actor.team):
        pass
    _erase_team(actor.team)


def empty_team(team_id: int) -> None:
    if team := Team.objects.filter(pk=team_id).first():
        if _erase_team_batch(team):
            kinds.EMPTY_TEAM.enqueue(team.pk, [team.pk])
        else:
            _erase_team(team)


@transaction.atomic
def shut_out(team: Team) -> None:
    team.projects.filter(deleted_at=None).update(deleted_at=timezone.now())
    tokens = Token.objects.filter(project__team=team)
    for rows in (team.memberships, team.invitations, team.group_mappings, team.channels, tokens, team.uploads):
        rows.all().delete()


def _erase_team_batch(team: Team) -> bool:
    return bool(_erase_batch(team.incidents.all())) or _erase_run_batch(Run.objects.filter(project__team=team))


def _erase_team(team: Team) -> None:
    """Its jobs go with it, so all locators are trained again."""
    for incident in guest_incidents(team):
        with transaction.atomic():
            lock_incident(incident)
            for diagnosis in Diagnosis.objects.filter(team=team, incident=incident):
                erase_diagnosis(diagnosis)
            for fix in Fix.objects.filter(team=team, incident=incident):
                erase_fix(fix)
    team.delete()
    training.start_over()


def _expired(project: Project) -> QuerySet[Incident]:
    """A failure that keeps occurring is kept."""
    if not project.retention_days:
        return Incident.objects.none()
    cutoff = timezone.now() - timedelta(project.retention_days)
    return project.incidents.filter(created_at__lt=cutoff).exclude(occurrences__created_at__gte=cutoff)


@transaction.atomic
def _erase_batch(incidents: QuerySet[Incident]) -> list[str]:
    """Returns their ids."""
    locked = list(incidents.select_for_update(of=["self"]).order_by("pk")[:BATCH])
    erase_incidents(locked)
    return [incident.uid for incident in locked]


@transaction.atomic
def _erase_run_batch(runs: QuerySet[Run]) -> bool:
    batch = list(runs.values_list("pk", flat=True)[: run_retention.BATCH])
    erase_runs(Run.objects.filter(pk__in=batch))
    return bool(batch)
