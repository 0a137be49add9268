"""Between an incident's rows and its plain shapes."""

from typing import Any

from django.db import connection
from django.db.models import QuerySet

from apps.core import prepared
from apps.core.text import as_text, one_line
from apps.incidents.models import Artifact, Incident, Step
from apps.incidents.shapes import Attachment, Event, Manifest, Trajectory
from apps.redaction.placeholders import count_placeholders

TITLE_LENGTH = 140
RUN_FIELDS = [name for name in Trajectory.model_fields if name != "events"]
BATCH_ROWS = 500


def title_of(trajectory: Trajectory) -> str:
    events = trajectory.events
    texts = (trajectory.goal, *(e.error for e in reversed(events)), *(e.output or e.input for e in events))
    return next(filter(None, (one_line(as_text(text), TITLE_LENGTH) for text in texts)), "Untitled run")


def write(incident: Incident, trajectory: Trajectory, manifest: Manifest) -> None:
    """Store a run that has been redacted, in place of what the incident held."""
    for name in RUN_FIELDS:
        setattr(incident, name, getattr(trajectory, name))
    incident.title = title_of(trajectory)
    incident.step_count = len(trajectory.events)
    incident.agents = list(dict.fromkeys(event.agent_name for event in trajectory.events))
    incident.manifest = manifest.model_dump(mode="json", exclude={"artifacts"}, exclude_defaults=True)
    incident.redactions = count_placeholders([shape.model_dump(mode="json") for shape in (trajectory, manifest)])
    if incident.pk:
        incident.steps.all().delete()
        incident.artifacts.all().delete()
        incident.save()
    else:
        prepared.insert(incident)
    _copy_steps(incident, trajectory.events)
    artifacts = (Artifact(incident=incident, **attachment.model_dump()) for attachment in manifest.artifacts)
    Artifact.objects.bulk_create(artifacts, batch_size=BATCH_ROWS)


def _copy_steps(incident: Incident, events: list[Event]) -> None:
    """COPY, which takes a third of the time of an INSERT of as many rows."""
    fields = [field for field in Step._meta.fields if field.name in Event.model_fields]
    columns = ", ".join(["team_id", "incident_id", "position", *(field.name for field in fields)])
    command = f"COPY {Step._meta.db_table} ({columns}) FROM STDIN"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(command) as rows:
        for position, event in enumerate(events):
            step = event.model_dump()
            rows.write_row([incident.team_id, incident.pk, position, *(f.get_prep_value(step[f.name]) for f in fields)])


def read_trajectory(incident: Incident) -> Trajectory:
    events = [Event(**row) for row in _steps(incident)]
    if "metadata" in incident.get_deferred_fields():
        incident.metadata = _metadata.first(incident.pk) or {}
    # Not validated again: a run stored under a higher step limit must still open.
    return Trajectory.model_construct(events=events, **{name: getattr(incident, name) for name in RUN_FIELDS})


@prepared.query
def _steps(incident: Incident) -> QuerySet[Step, dict[str, Any]]:
    return Step.objects.filter(incident=incident).values(*Event.model_fields)  # type: ignore[no-any-return]


@prepared.query
def _metadata(pk: int) -> QuerySet[Incident, Any]:
    return Incident.objects.filter(pk=pk).values_list("metadata", flat=True)


def read_manifest(incident: Incident) -> Manifest:
    return Manifest(**incident.manifest, artifacts=list(incident.artifacts.values(*Attachment.model_fields)))


def stand_in_trace_id(incident: Incident) -> str:
    """AgentDebugX needs a trace id, so a run that came without one is exported with this."""
    return f"trace_{incident.uid}"
