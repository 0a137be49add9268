"""Where an incident's diagnoses agree, with each other and with the locator."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from apps.incidents.drafts import Method, State
from apps.incidents.models import Diagnosis


class Agreement(StrEnum):
    """The API shows these."""

    AGREE = "agree"
    PARTLY = "partly"  # the model's step is one of the locator's later suspects
    DISAGREE = "disagree"


@dataclass(frozen=True)
class Combined:
    """A model's answer and the locator's, taken together."""

    position: int
    agreement: Agreement
    model_position: int
    locator_position: int
    locator_probability: float

    @property
    def sentence(self) -> str:
        share = f"{self.locator_probability:.0%}"
        if self.agreement == Agreement.AGREE:
            return f"The model and the locator both blame step {self.position}. The locator gives it {share}."
        also = ", which the locator also suspects" if self.agreement == Agreement.PARTLY else ""
        return (
            f"The model blames step {self.model_position}{also}. The locator puts step {self.locator_position} first, "
            f"at {share}. Taken together, step {self.position} is likelier."
        )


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
