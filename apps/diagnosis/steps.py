"""A run's steps as the detectors, the locator and the prompts see them."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.incidents.roles import PROMPTERS, REPORTS
from apps.incidents.shapes import Event
from apps.retrieval.features import error_lines

# A longer run is read more thinly, so that the work stays bounded.
RUN_CHARACTERS = 150_000
STEP_CHARACTERS = (60, 3000)
NAME_LENGTH = 80


@dataclass(frozen=True)
class Glance:
    """A step, with the start and the end of its text."""

    event: Event
    text: str
    length: int
    errors: list[str]


def glances(events: Sequence[Event]) -> list[Glance]:
    least, most = STEP_CHARACTERS
    allowed, seen = max(least, min(most, RUN_CHARACTERS // len(events))), []
    task_ends = next((position for position, event in enumerate(events) if _is_decision(event)), 0)
    for position, event in enumerate(events):
        whole = event.text
        text = whole if len(whole) <= allowed else f"{whole[: allowed * 2 // 3]}\n{whole[-(allowed // 3) :]}"
        stated = error_lines.in_error(event.error[-most:]) or [event.error[:most]] if event.error else []
        sets_the_task = position < task_ends and is_prompt(event)  # an error that it quotes is not this run's
        seen.append(Glance(event, text, len(whole), stated or ([] if sets_the_task else error_lines.in_text(text))))
    return seen


def is_prompt(event: Event) -> bool:
    return event.agent_name.lower() in PROMPTERS


def is_report(event: Event) -> bool:
    return event.event_type in REPORTS


def decisions(events: Sequence[Event]) -> list[int]:
    """The positions at which an agent chose something. If the run has none, all of them."""
    chosen = [position for position, event in enumerate(events) if _is_decision(event)]
    return chosen or list(range(len(events)))


def _is_decision(event: Event) -> bool:
    return not (is_prompt(event) or is_report(event))
