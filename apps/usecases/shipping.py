"""Marking a fix as shipped, taking that back, and recording what production then shows."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.core.errors import Conflict, Invalid
from apps.fixes.models import Fix
from apps.history import events
from apps.incidents.groups import Problem
from apps.problems import counts, wording
from apps.problems.models import Triage
from apps.shipping.models import Shipment
from apps.shipping.observation import Finding
from apps.shipping.report import Report, report_of
from apps.teams import projects
from apps.teams.access import HUB, Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases.locking import lock_incident

# For this long after it was marked, a shipment is looked at every hour. Its page is current however old it is.
WATCHED = timedelta(90)


@transaction.atomic
def ship_fix(actor: Actor, fix: Fix, release: str, problem: Problem | None = None) -> Shipment:
    """Any fix that the team can see, against one of its own problems. Marking it again corrects the release."""
    actor.require(Right.WRITE)
    problem = problem or actor.team.problems.filter(recurrences__incident=fix.incident_id).first()
    if problem is None:
        raise Invalid("The fix's incident is in none of your team's problems, so name the problem that it is for.")
    project = projects.lock(problem.project, shared=True)  # text that is hidden meanwhile must not come back
    actor.require(Right.WRITE, project)
    if not (lock_incident(fix.incident_id) and Fix.objects.visible_to(actor.team).filter(pk=fix.pk).exists()):
        raise Conflict("The fix was deleted or unshared a moment ago.")
    counts.lock(project.pk)
    if not project.problems.live().filter(pk=problem.pk).exists():
        raise Conflict("The problem has been deleted, or has become part of another. Open it again to see which.")
    release, earlier = wording.as_tags(project)([release])[0], fix.shipments.against(problem)
    if same := earlier.filter(release=release).first():
        return same
    earlier.delete()
    return _store(actor, fix, problem, release)


@transaction.atomic
def unship_fix(actor: Actor, shipment: Shipment) -> None:
    """A problem that was resolved stays so."""
    actor.require(Right.WRITE, shipment.project)
    counts.lock(shipment.project_id)
    if current := Shipment.objects.filter(pk=shipment.pk).first():
        if problem := current.current_problem():
            _record(actor, "fix.unshipped", current, problem)
        current.delete()


def follow_resolution(actor: Actor, decision: Triage) -> None:
    """To resolve a problem in a release, by a fix, says that the fix shipped there. The caller holds the locks."""
    if decision.fix and decision.release and not decision.fix.shipments.against(decision.problem).exists():
        _store(actor, decision.fix, decision.problem, decision.release, decision)


def undo_resolution(actor: Actor, decision: Triage) -> None:
    for shipment in Shipment.objects.filter(decision=decision):
        unship_fix(actor, shipment)


def rewrite_releases(project: Project, rewrite: Callable[[Sequence[str]], list[str]]) -> None:
    """Those of resolutions and of shipments, so that both still read as the runs' tags do."""
    wording.rewrite_releases(project, rewrite)
    wording.rewrite_fields(project.shipments.all(), ["release"], rewrite)


def record_findings() -> None:
    """Each finding is an event once, the first time that it holds."""
    Shipment.objects.filter(problem=None, incident=None).delete()
    for shipment in Shipment.objects.filter(created_at__gte=timezone.now() - WATCHED, project__deleted_at=None):
        if (report := report_of(shipment)) and (findings := _findings(report)):
            with transaction.atomic():
                if current := Shipment.objects.select_for_update().filter(pk=shipment.pk).first():
                    _announce(current, report.problem, [each for each in findings if each not in current.announced])


def _findings(report: Report) -> list[str]:
    holds = {
        "fix.improved": report.seen.finding is Finding.IMPROVED and not report.warnings,
        "fix.worsened": report.seen.finding is Finding.WORSENED,
        "fix.others_grew": report.others_grew,
        "fix.seems_resolved": report.offer and report.offer.is_open,
    }
    return [action for action, is_so in holds.items() if is_so]


def _announce(locked: Shipment, problem: Problem, actions: list[str]) -> None:
    for action in actions:
        events.record(Actor.of_job(problem.team, HUB), action, _target(locked), problem, shipment=locked.uid)
    locked.announced += actions
    locked.save(update_fields=["announced"])


def _store(actor: Actor, fix: Fix, problem: Problem, release: str, decision: Triage | None = None) -> Shipment:
    is_of_it = problem.recurrences.filter(incident=fix.incident_id).exists()
    shipment = Shipment.objects.create(
        project_id=problem.project_id,
        fix=fix,
        release=release,
        author=actor.name,
        problem=problem,
        incident_id=fix.incident_id if is_of_it else None,
        decision=decision,
    )
    _record(actor, "fix.shipped", shipment, problem)
    return shipment


def _record(actor: Actor, action: str, shipment: Shipment, problem: Problem) -> None:
    events.record(actor, action, _target(shipment), problem, shipment=shipment.uid)
    actor.record(action, _target(shipment), shipment=shipment.uid)


def _target(shipment: Shipment) -> str:
    return (shipment.fix or shipment).uid
