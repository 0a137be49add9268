"""A page of a run's steps, ready to show."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.core.paginator import Page, Paginator

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json
from apps.incidents.drafts import Method, State
from apps.incidents.models import Diagnosis, Incident, Step
from apps.incidents.shapes import Event, EventType
from apps.web import marking

STEPS_PER_PAGE = 100
MAX_ARGUMENTS = 30
SOURCE_IDS = ("event_id", "parent_event_id", "trace_id")


@dataclass(frozen=True)
class Shown:
    step: Step
    marks: marking.Marks = None
    leads: Sequence[str] = ()
    reasons: Sequence[str] = ()  # for a failed outcome, or for suspecting one

    @property
    def tool(self) -> str | None:
        sent = self.step.input
        is_call = self.step.event_type == EventType.TOOL_CALL and isinstance(sent, dict)
        return as_text(sent["tool"]) if is_call and "tool" in sent and sent.keys() <= {"tool", "arguments"} else None

    @property
    def ids(self) -> dict[str, str]:
        return {name: value for name in SOURCE_IDS if (value := getattr(self.step, name))}

    @property
    def arguments(self) -> list[tuple[str, Json]]:
        sent = embedded(self.step.input.get("arguments"))
        if isinstance(sent, dict) and len(sent) <= MAX_ARGUMENTS:
            return list(sent.items())
        return [] if sent is None else [("arguments", sent)]


def page_of(step_count: int, number: str | None) -> "Page[int]":
    return Paginator(range(step_count), STEPS_PER_PAGE).get_page(number)


def link(position: int) -> str:
    """Relative to an incident's page. The first page is named by no number, so a jump within it does not reload."""
    page = position // STEPS_PER_PAGE + 1
    return f"{'' if page == 1 else f'?page={page}'}#step-{position}"


def of_events(events: Sequence[Event], positions: list[int], reasons: list[tuple[int | None, str]]) -> list[Shown]:
    """For a run whose steps need not be rows."""
    return [
        Shown(
            Step(position=position, **events[position].model_dump()),
            reasons=list(dict.fromkeys(text for place, text in reasons if place == position)),
        )
        for position in positions
    ]


def shown(incident: Incident, positions: Sequence[int], diagnoses: Sequence[Diagnosis] = ()) -> list[Shown]:
    quotes: dict[int | None, list[str]] = {}
    leads: dict[int | None, dict[str, None]] = {}
    for diagnosis in diagnoses:
        for item in diagnosis.evidence if diagnosis.state != State.REJECTED else []:
            position = diagnosis.position if item["position"] is None else item["position"]
            if diagnosis.method == Method.RULES:
                leads.setdefault(position, {})[item["failure_mode"] or "symptom"] = None
            else:
                quotes.setdefault(position, []).append(item["quote"])
    rows = incident.steps.filter(position__range=(positions[0], positions[-1])) if positions else []
    return [
        Shown(row, marking.of_quotes(quotes.get(row.position, [])), list(leads.get(row.position, {}))) for row in rows
    ]
