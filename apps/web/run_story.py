"""What the run's page and the review queue both show of a run."""

from typing import Any

from django.http import HttpRequest

from apps.core.types import Json, JsonObject
from apps.incidents import roles
from apps.incidents.shapes import EventType, Trajectory
from apps.runs import texts
from apps.runs.models import Run
from apps.runs.outcomes import Source
from apps.runs.overview import overviews
from apps.web import steps

SCORES_SHOWN = 30

NOT_THE_AGENTS_WORDS = (EventType.TOOL_CALL, EventType.TOOL_RESULT, EventType.HUMAN_FEEDBACK, EventType.RUN_START)


def context(request: HttpRequest, run: Run) -> dict[str, Any]:
    [seen], contents = overviews([run]), texts.contents_of(run, texts.text_of(run))
    told = {"seen": seen, "run": run, "project": run.project, "has_persons_word": Source.PERSON in run.marks}
    if contents is None:
        return told
    trajectory = contents.trajectory
    reasons = [(reason.position, reason.text) for reason in seen.remarks.suspicions]
    reasons += [(mark.position, mark.reason or "") for mark in seen.marks]
    return (
        told
        | steps.of_events(request.GET, trajectory.events, reasons)
        | {
            "goal": trajectory.goal if trajectory.goal != seen.title else None,
            "artifacts": contents.manifest.artifacts,
            "ending": _ending(trajectory),
            "scores": scores_in(trajectory.metadata),
        }
    )


def _ending(trajectory: Trajectory) -> dict[str, Json] | None:
    """The agent's last words, or the error after which it said nothing."""
    for position, event in reversed(list(enumerate(trajectory.events))):
        is_agents = event.agent_name not in roles.PROMPTERS and event.event_type not in NOT_THE_AGENTS_WORDS
        if event.error or (is_agents and event.output):
            return {"position": position, "error": event.error, "output": event.output if is_agents else None}
    return None


def scores_in(metadata: JsonObject) -> list[tuple[str, Json]]:
    if isinstance(given := metadata.get("scores"), dict):
        return list(given.items())[:SCORES_SHOWN]
    return [] if given is None else [("score", given)]
