"""A step and its neighbours, in the form by which two guilty steps are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db.models import Q

from apps.incidents.models import Step
from apps.incidents.shapes import Event, EventType
from apps.retrieval.features import behaviour, run_views, words

READ_CHARACTERS = 600  # of each step
OWN_SHARE = 0.6  # the rest is its neighbours'
FIELDS = ("agent_name", "event_type", "input", "output", "error", "metadata")


@dataclass(frozen=True)
class Surroundings:
    tool: str | None
    own: frozenset[str]
    before: frozenset[str]
    after: frozenset[str]

    def likeness(self, other: "Surroundings") -> float:
        """From 0 to 1. A side on which neither has a step does not count."""
        sides = [(self.before, other.before), (self.after, other.after)]
        own = _overlap(self.own, other.own)
        around = [_overlap(ours, theirs) for ours, theirs in sides if ours or theirs] or [own]
        return OWN_SHARE * own + (1 - OWN_SHARE) * sum(around) / len(around)


def in_run(events: Sequence[Event], position: int) -> Surroundings:
    return _around({n: events[n] for n in range(max(0, position - 1), min(len(events), position + 2))}, position)


def of_stored(positions: Mapping[int, int]) -> dict[int, Surroundings]:
    """By incident, in one query."""
    if not positions:
        return {}
    wanted = Q(*(Q(incident=pk, position__range=(at - 1, at + 1)) for pk, at in positions.items()), _connector=Q.OR)
    events: dict[int, dict[int, Event]] = {pk: {} for pk in positions}
    for row in Step.objects.filter(wanted).order_by().values("incident", "position", *FIELDS):
        events[row["incident"]][row["position"]] = Event(**{name: row[name] for name in FIELDS})
    return {pk: _around(events[pk], at) for pk, at in positions.items() if at in events[pk]}


def _around(events: Mapping[int, Event], position: int) -> Surroundings:
    step = events[position]
    tool = behaviour.tool_name(step) if step.event_type in (EventType.TOOL_CALL, EventType.TOOL_RESULT) else None
    return Surroundings(tool, _words(step), _words(events.get(position - 1)), _words(events.get(position + 1)))


def _words(event: Event | None) -> frozenset[str]:
    """Stems, without the ids and numbers that differ from run to run."""
    return frozenset(words.stems(run_views.step_text(event)[:READ_CHARACTERS]) if event else ())


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / max(1, len(one | other))
