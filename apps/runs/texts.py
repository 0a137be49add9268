"""Between a run's text and its plain shapes."""

import zlib

from apps.incidents import storage
from apps.incidents.models import Incident
from apps.incidents.shapes import EventType
from apps.redaction.policy import RULES_VERSION
from apps.runs.models import Run, RunText
from apps.runs.shapes import Contents, Remarks


def text_of(run: Run, *, lock: bool = False) -> RunText:
    """An empty one, unsaved, for a run that is new or whose text has gone."""
    rows = RunText.objects.select_for_update() if lock else RunText.objects.all()
    stored = rows.filter(run=run).first() if run.pk else None
    text = stored or RunText(team_id=run.team_id, created_at=run.created_at, rules_version=RULES_VERSION)
    text.project = run.project
    return text


def remarks_of(text: RunText) -> Remarks:
    return Remarks.model_validate(text.remarks)


def set_remarks(text: RunText, remarks: Remarks) -> None:
    text.remarks = remarks.model_dump(mode="json", exclude_defaults=True)


def contents_of(run: Run, text: RunText) -> Contents | None:
    """None once the steps have gone, or if they were never kept."""
    return in_incident(run.incident) if run.incident else own_contents(text)


def own_contents(text: RunText) -> Contents | None:
    return Contents.model_validate_json(text.contents) if text.contents else None


def in_incident(incident: Incident) -> Contents:
    return Contents.model_construct(
        trajectory=storage.read_trajectory(incident), manifest=storage.read_manifest(incident)
    )


def set_contents(text: RunText, contents: Contents | None) -> None:
    text.contents = contents.model_dump_json(exclude_defaults=True) if contents else None
    text.size = len(text.contents.encode()) if text.contents else 0
    if contents:
        events = contents.trajectory.events
        tools = sorted({step.agent_name for step in events if step.event_type is EventType.TOOL_RESULT})
        text.shape = zlib.crc32(repr([tools, len(events).bit_length()]).encode()) >> 1
        text.agents = list(dict.fromkeys(step.agent_name for step in events))


def copy_memory(source: Incident | RunText, target: Incident | RunText) -> None:
    """With the same salt and known values, later text gets the placeholders that the steps have."""
    target.salt, target.known_values, target.agents = source.salt, source.known_values, source.agents
    target.rules_version = source.rules_version
