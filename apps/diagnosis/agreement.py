"""Where an incident's diagnoses agree."""

from collections.abc import Iterable
from dataclasses import dataclass

from apps.incidents.drafts import Method, State
from apps.incidents.models import Diagnosis


@dataclass(frozen=True)
class StepGroup:
    """The diagnoses that blame one step."""

    position: int | None
    diagnoses: list[Diagnosis]
    confirmed: bool
    steps_from_confirmed: int | None


def group_by_step(layers: Iterable[Diagnosis]) -> list[StepGroup]:
    """Given the best first. It returns the confirmed step first, then the steps that most diagnoses blame."""
    by_step: dict[int | None, list[Diagnosis]] = {}
    for diagnosis in layers:
        if diagnosis.method != Method.RULES:
            by_step.setdefault(diagnosis.position, []).append(diagnosis)
    right = [step for step, group in by_step.items() if group[0].state == State.CONFIRMED]
    found = []
    for step, group in by_step.items():
        distance = step - right[0] if step is not None and right and right[0] is not None else None
        found.append(StepGroup(step, group, step in right, distance))
    return sorted(found, key=lambda one: (not one.confirmed, -sum(d.state != State.REJECTED for d in one.diagnoses)))
