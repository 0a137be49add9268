"""Recognises a run that a project has already: as it was sent, or as it has ever been exported."""

import json

from django.db.models import QuerySet

from apps.core import keys, locks, prepared
from apps.core.types import Json
from apps.incidents.models import Incident
from apps.incidents.shapes import UNKNOWN_FIELDS, Event, Trajectory
from apps.ingest.models import RunDigest
from apps.teams.models import Project

# Where metadata holds what a step did, and not just when or under which id.
CONTENT_IN_METADATA = (UNKNOWN_FIELDS, "tool", "tool_name", "name")


def digest(trajectory: Trajectory, project: Project) -> str:
    """The same for the same task and steps. Ids, times and most metadata differ in every rerun, and are left out."""
    events = trajectory.events
    only_metadata = all(e.input is None and e.output is None and e.error is None for e in events)
    kept = [e.metadata if only_metadata else [e.metadata.get(key) for key in CONTENT_IN_METADATA] for e in events]
    steps = [content(event) for event in events]
    return keys.keyed_digest(json.dumps([trajectory.goal, steps, kept], sort_keys=True).encode(), "run", project.pk)


def content(step: Event) -> list[Json]:
    return [step.agent_name, step.event_type, step.module, step.input, step.output, step.error]


def lock(run_digest: str) -> None:
    """Until the transaction ends, another worker with the same run waits here."""
    locks.lock("run", run_digest)


@prepared.query
def incidents_with(run_digest: str, project: Project) -> QuerySet[RunDigest, int]:
    return RunDigest.objects.filter(project=project, digest=run_digest).values_list("incident", flat=True)


def find_and_lock(run_digest: str, project: Project) -> Incident | None:
    lock(run_digest)
    same = incidents_with(run_digest, project)
    return next((Incident.objects.select_for_update().filter(pk=pk).first() for pk in same), None)


def remember(incident: Incident, *run_digests: str) -> None:
    rows = [RunDigest(project_id=incident.project_id, incident=incident, digest=d) for d in set(run_digests)]
    RunDigest.objects.bulk_create(rows, ignore_conflicts=True)
