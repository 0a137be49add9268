"""Joins steps to a stored run, when their spans came too late for the whole trace to be read again."""

import json

from apps.incidents.shapes import Event, Trajectory, event_id_at
from apps.ingest import duplicates


def add(stored: Trajectory, late: Trajectory) -> bool:
    """Both are redacted. A model call repeats its history, so only what the run lacks is added. Returns if any was."""
    known, names = {_content(step): step.event_id for step in stored.events}, dict[str | None, str | None]()
    length = len(stored.events)
    for step in late.events:
        if (same := _content(step)) in known:
            names[step.event_id] = known[same]
            continue
        position = len(stored.events)
        names[step.event_id] = event_id_at(position)
        step.event_id, step.step_index = event_id_at(position), position
        step.parent_event_id = step.parent_event_id and names.get(step.parent_event_id)
        stored.events.append(step)
    return len(stored.events) > length


def _content(step: Event) -> str:
    """Without its speaker, whose name was on a span that came earlier."""
    return json.dumps(duplicates.content(step)[3:], sort_keys=True)
