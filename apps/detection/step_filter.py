"""Finding steps in one run."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from apps.detection.outline import calls_of_results
from apps.incidents.drafts import Strict
from apps.incidents.shapes import Event, EventType
from apps.retrieval.features import run_views, step_wording
from apps.retrieval.features.behaviour import tool_name

MAX_FIND_LENGTH = 300


class StepFilter(Strict):
    find: str | None = Field(None, max_length=MAX_FIND_LENGTH, description="Text that it holds, in any case.")
    only: Literal["errors", "tools"] | None = Field(None, description="Errors include error lines in a tool's output.")
    by: str | None = Field(None, description="The name of an agent or a tool.")

    @property
    def is_set(self) -> bool:
        return bool(self.find or self.only or self.by)

    def positions(self, events: Sequence[Event]) -> list[int]:
        calls = calls_of_results(dict(enumerate(events)))
        tools = {n: tool_name(events[call]) for n, call in (calls | _calls(events)).items()}
        wanted = _folded(self.find or "")
        return [
            position
            for position, event in enumerate(events)
            if (not self.by or self.by in (event.agent_name, tools.get(position)))
            and (self.only != "tools" or position in tools or event.event_type == EventType.TOOL_RESULT)
            and (self.only != "errors" or _is_error(event))
            and (not wanted or wanted in _folded(step_wording.told(event)) or wanted in _folded(event.text))
        ]


def _calls(events: Sequence[Event]) -> dict[int, int]:
    return {n: n for n, event in enumerate(events) if event.event_type == EventType.TOOL_CALL}


def _is_error(event: Event) -> bool:
    if event.error or event.event_type == EventType.ERROR:
        return True
    is_output = event.event_type in (EventType.TOOL_RESULT, EventType.OBSERVATION)
    return is_output and bool(run_views.step_error_lines(event, run_views.step_text(event)))


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
