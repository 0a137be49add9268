"""Keeping a trial's trace as a branch of its incident. Like an upload, it waits sealed until a job has redacted it."""

import logging
from collections.abc import Callable, Sequence

from django.db import transaction
from django.db.models import Count, QuerySet, Sum
from pydantic import BaseModel

from apps.branches.drafts import TrialPlace
from apps.branches.models import Branch
from apps.core import keys, limits
from apps.core.errors import Conflict, Forbidden, Invalid, TooLarge
from apps.core.text import counted
from apps.fixes.models import Experiment
from apps.incidents import policies, privacy
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.ingest import duplicates, trials
from apps.ingest.formats.reading import Reading
from apps.jobs import kinds
from apps.jobs.models import Status
from apps.redaction.errors import RedactionFailed
from apps.redaction.policy import Profile
from apps.teams.access import Actor
from apps.teams.models import Project, Team
from apps.teams.rights import Right
from apps.usecases.locking import lock_incident, lock_layer

logger = logging.getLogger(__name__)


@transaction.atomic
def keep_trial(actor: Actor, experiment: Experiment, place: TrialPlace, reading: Reading) -> Branch:
    """The same trace twice is one branch."""
    incident = lock_layer(actor, experiment.fix).incident
    if experiment.team_id != actor.team.pk:
        raise Forbidden("Another team ran this experiment, and only that team can keep its traces.")
    if place.index >= (size := len(getattr(experiment, place.arm))):
        raise Invalid(f"The {place.arm} arm has {counted(size, 'trial')}, counted from 0, so none is {place.index}.")
    trajectory, project = _only_run(reading), incident.project if incident.team == actor.team else actor.only_project
    trajectory.metadata[trials.MARK] = True  # so that a copy which is uploaded counts in no rate either
    payload, digest = _dumped(trajectory).encode(), duplicates.digest(trajectory, incident.project)
    experiment.branches.filter(**dict(place), status=Status.FAILED).delete()
    if earlier := experiment.branches.filter(**dict(place)).first():
        if earlier.digest != digest:
            raise Conflict("That trial has another trace already; delete it first.")
        return earlier
    _require_room(actor.team, incident, project, len(payload))
    branch = experiment.branches.create(
        **dict(place),
        team=actor.team,
        project=project,
        author=actor.name,
        sealed=keys.seal(payload),
        digest=digest,
        size=len(payload),
        step_count=len(trajectory.events),
    )
    kinds.REDACT_BRANCH.enqueue(actor.team.pk, [branch.pk])
    return branch


@transaction.atomic
def delete_branch(actor: Actor, branch: Branch) -> None:
    """Its trial still counts in the verdict."""
    fix = lock_layer(actor, branch.experiment.fix)
    actor.require(Right.WRITE, branch.project)
    if Branch.objects.filter(pk=branch.pk, team=actor.team).delete()[0]:
        actor.record("fix.trace_deleted", fix.uid, arm=branch.arm, index=branch.index)


def redact_branch(branch_id: int) -> None:
    """A new one, or a stored one under newer rules. The incident lends its placeholders and what it has hidden."""
    rows = Branch.objects.filter(pk=branch_id).exclude(status=Status.FAILED)
    incident_id = rows.values_list("experiment__fix__incident", flat=True).first()
    if not (incident_id and (incident := lock_incident(incident_id)) and (branch := rows.first())):
        return
    trajectory = Trajectory.model_validate_json(keys.unseal(branch.sealed) if branch.sealed else branch.contents or "")
    try:
        privacy.redact([trajectory], incident, Actor.of_job(branch.team, branch.author, branch.project))
    except RedactionFailed as error:
        logger.error("%s could not be redacted. %s", branch, error)
        give_up(branch_id)
        return
    rows.update(status=Status.READY, sealed=None, contents=_dumped(trajectory))


def give_up(branch_id: int) -> None:
    """Stored steps go too, since they may hold what the newer rules hide."""
    Branch.objects.filter(pk=branch_id).update(status=Status.FAILED, sealed=None, contents=None, size=0)


def queue_again(incident: Incident) -> None:
    """Each takes a job of its own, as a run does."""
    for team_id, pk in _ready(incident).values_list("team", "pk"):
        kinds.REDACT_BRANCH.debounce(team_id, pk, 0)


def rewrite(incident: Incident, change: Callable[[Sequence[BaseModel], Team], None]) -> bool:
    """All the branches of a locked incident, one at a time. Returns whether any of the owner's changed."""
    changed = set()
    for branch in _ready(incident).select_related("team").iterator():
        if trajectory := branch.read_trajectory():
            change([trajectory], branch.team)
            if (contents := _dumped(trajectory)) != branch.contents:
                Branch.objects.filter(pk=branch.pk).update(contents=contents)
                changed.add(branch.team_id)
    return incident.team_id in changed


def _ready(incident: Incident) -> QuerySet[Branch]:
    return Branch.objects.of_incident(incident).filter(status=Status.READY)


def _dumped(trajectory: Trajectory) -> str:
    return trajectory.model_dump_json(exclude_defaults=True)


def _only_run(reading: Reading) -> Trajectory:
    if reading.refusals:
        raise reading.refusals[0]
    if len(reading.runs) != 1:
        raise Invalid(f"A trial's trace is one run, and this holds {len(reading.runs):,}.")
    return reading.runs[0].bundle.trajectory


def _require_room(team: Team, incident: Incident, project: Project | None, size: int) -> None:
    is_strict = project is not None and policies.policy_of(project).profile == Profile.STRICT
    limit = min(limits.MAX_BRANCH_KB, limits.MAX_STRICT_KB) if is_strict else limits.MAX_BRANCH_KB
    if size > limit * 1024:
        raise TooLarge(f"The steps of a trial's trace are held to a limit of {limit:,} KB.")
    kept = Branch.objects.of_incident(incident).filter(team=team).aggregate(n=Count("pk"), size=Sum("size", default=0))
    if kept["n"] >= limits.MAX_BRANCHES or kept["size"] + size > limits.MAX_BRANCHES_MB * limits.MB:
        room = f"{limits.MAX_BRANCHES:,} traces and {limits.MAX_BRANCHES_MB:,} MB"
        raise Conflict(f"A team keeps up to {room} on one incident, and yours has no room left; delete some.")
