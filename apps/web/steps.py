"""A page of a run's steps, ready to show."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Q
from django.http import QueryDict

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json
from apps.detection.outline import MAX_OPEN_CALLS, calls_of_results
from apps.detection.step_filter import StepFilter
from apps.incidents.drafts import Method, State
from apps.incidents.models import Diagnosis, Incident, Step
from apps.incidents.roles import INSTRUCTIONS
from apps.incidents.shapes import Event, EventType
from apps.retrieval.features.behaviour import tool_name
from apps.web import marking, posts

STEPS_PER_PAGE = 100
MAX_ARGUMENTS = 30
SOURCE_IDS = ("event_id", "parent_event_id", "trace_id")
FENCED = re.compile(r"```\w*\n((?:(?!```).)*)```", re.DOTALL)

# A shorter prompt takes no more room than the note that it is repeated.
MIN_FOLDED_CHARACTERS = 120


@dataclass(frozen=True)
class Shown:
    step: Step
    marks: marking.Marks = None
    leads: Sequence[str] = ()
    reasons: Sequence[str] = ()  # for a failed outcome, or for suspecting one
    repeats: int | None = None  # the first step with the same system prompt
    answers: tuple[int, str] | None = None  # the position and the tool of the call whose result it is
    is_joined: bool = False  # to that call, which is just above it

    @property
    def tool(self) -> str | None:
        sent = self.step.input
        is_call = self.step.event_type == EventType.TOOL_CALL and isinstance(sent, dict)
        return as_text(sent["tool"]) if is_call and "tool" in sent and sent.keys() <= {"tool", "arguments"} else None

    @property
    def said(self) -> Json:
        """What came with a call. Where the call was cut out of those words, its code is not shown twice."""
        said = self.step.output
        sent = {value.strip() for _, value in self.arguments if isinstance(value, str)}
        return (
            FENCED.sub(lambda code: "" if code[1].strip() in sent else code[0], said).rstrip()
            if isinstance(said, str)
            else said
        )

    @property
    def ids(self) -> dict[str, str]:
        return {name: value for name in SOURCE_IDS if (value := getattr(self.step, name))}

    @property
    def arguments(self) -> list[tuple[str, Json]]:
        sent = embedded(self.step.input.get("arguments"))
        if isinstance(sent, dict) and len(sent) <= MAX_ARGUMENTS:
            return list(sent.items())
        return [] if sent is None else [("arguments", sent)]


def link(position: int) -> str:
    """Relative to an incident's page. The first page is named by no number, so a jump within it does not reload."""
    page = position // STEPS_PER_PAGE + 1
    return f"{'' if page == 1 else f'?page={page}'}#step-{position}"


def of_events(
    sent: QueryDict, events: Sequence[Event], reasons: Sequence[tuple[int | None, str]] = ()
) -> dict[str, Any]:
    """The context of `_run.html`, for a run whose steps need not be rows."""
    context = _context(sent, dict(enumerate(events)), len(events), "whole" in sent)
    context["steps"] = [
        replace(shown, reasons=list(dict.fromkeys(text for at, text in reasons if at == shown.step.position)))
        for shown in context["steps"]
    ]
    return context | {"speakers": list(dict.fromkeys(event.agent_name for event in events))}


def of_incident(
    sent: QueryDict, incident: Incident, diagnoses: Sequence[Diagnosis] = (), *, everything: bool = False
) -> dict[str, Any]:
    """The same for an incident. Unless it is filtered, only the rows near the page are read."""
    rows = incident.steps.all()
    if not posts.form(sent, StepFilter).is_set:
        page = _page(sent, range(incident.step_count))
        near = Q(position__range=(page[0] - 2 * MAX_OPEN_CALLS, page[-1]))
        rows = rows.filter(near | Q(agent_name__in=INSTRUCTIONS, position__lt=page[0]))
    events = {row.position: row.as_event() for row in rows}
    context = _context(sent, events, incident.step_count, everything or "whole" in sent)
    quotes: dict[int | None, list[str]] = {}
    leads: dict[int | None, dict[str, None]] = {}
    for diagnosis in diagnoses:
        for item in diagnosis.evidence if diagnosis.state != State.REJECTED else []:
            position = diagnosis.position if item["position"] is None else item["position"]
            if diagnosis.method == Method.RULES:
                leads.setdefault(position, {})[item["failure_mode"] or "symptom"] = None
            else:
                quotes.setdefault(position, []).append(item["quote"])
    context["steps"] = [
        replace(shown, marks=shown.marks or marking.of_quotes(quotes.get(at, [])), leads=list(leads.get(at, {})))
        for shown in context["steps"]
        for at in [shown.step.position]
    ]
    return context | {"speakers": incident.agents}


def _context(sent: QueryDict, events: Mapping[int, Event], step_count: int, everything: bool) -> dict[str, Any]:
    """A step that the filter keeps brings its call or its result along."""
    wanted, calls = posts.form(sent, StepFilter), calls_of_results(events)
    positions: Sequence[int] = range(step_count)
    if wanted.is_set:
        kept = set(positions := wanted.positions(list(events.values())))
        partners = {n for pair in calls.items() if not kept.isdisjoint(pair) for n in pair}
        matches, positions = len(kept), sorted(kept | partners)
    page = _page(sent, positions)
    marks = marking.of_quotes([wanted.find or ""])
    folded = {} if everything or wanted.find else dict(_repeated_prompts(events))
    on_page = set(page)
    joined = {result: call for result, call in calls.items() if result in on_page and call in on_page}
    steps = [
        Shown(
            Step(position=n, **dict(events[n]) | {"artifacts": events[n].model_dump(warnings=False)["artifacts"]}),
            marks,
            repeats=folded.get(n),
            answers=(calls[n], tool_name(events[calls[n]])) if n in calls else None,
            is_joined=n in joined,
        )
        for n in sorted(page, key=lambda n: (joined.get(n, n), n))
    ]
    return {
        "steps": [shown if everything or wanted.find else _without_old_prompts(shown, steps) for shown in steps],
        "page": page,
        "step_count": step_count,
        "step_filter": wanted,
        "step_matches": matches if wanted.is_set else None,
        "other_parameters": [
            pair for pair in sent.items() if pair[0] not in ("page", "step", *StepFilter.model_fields)
        ],
        "everything": everything,
        "pages_anchor": "#steps",
    }


def _page(sent: QueryDict, positions: Sequence[int]) -> "Page[int]":
    """`step` is what "Go to step" sends where no script turns it into a link."""
    step = posts.number(sent, "step")
    number = step // STEPS_PER_PAGE + 1 if isinstance(step, int) and "page" not in sent else sent.get("page")
    return Paginator(positions, STEPS_PER_PAGE).get_page(number)


def _repeated_prompts(events: Mapping[int, Event]) -> Iterator[tuple[int, int]]:
    first: dict[str, int] = {}
    for position, event in events.items():
        text = event.text if event.agent_name in INSTRUCTIONS else ""
        if len(text) >= MIN_FOLDED_CHARACTERS and first.setdefault(text, position) != position:
            yield position, first[text]


def _without_old_prompts(shown: Shown, page: Sequence[Shown]) -> Shown:
    """A call of a model often has the whole conversation as its input, system prompt and all."""
    messages = _messages(shown.step.input)
    for number, message in enumerate(messages):
        if isinstance(message, dict) and message.get("role") in tuple(INSTRUCTIONS):
            first = next(other.step for other in page if message in _messages(other.step.input))
            if first is not shown.step and len(as_text(message)) >= MIN_FOLDED_CHARACTERS:
                messages[number] = {"role": message["role"], "content": f"(the same as in step {first.position})"}
    return shown


def _messages(sent: Json) -> list[Json]:
    listed = sent.get("messages") if isinstance(sent, dict) else sent
    return listed if isinstance(listed, list) else []
