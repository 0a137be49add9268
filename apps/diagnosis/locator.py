"""The method `memory`: ranks a run's steps by a prior and the corrections learned to it, and gives its reasons."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from apps.contrast.findings import Finding
from apps.diagnosis.features import Features
from apps.diagnosis.learning import Model
from apps.incidents.shapes import Event

MAX_REASONS = 3
MIN_LIFT = 0.1  # in log odds
WORDS_IN_A_REASON = 3
SHORT_WORD = 4  # up to here, most words tell a reader nothing

GUESS = "nothing points at this step, so it is a guess from the run's shape"

# A first suspect below these is not to be relied on: one with a reason, and a guess.
UNSURE_BELOW, UNSURE_GUESS_BELOW = 1 / 3, 2 / 3


@dataclass(frozen=True)
class Suspect:
    position: int
    agent: str
    probability: float
    reasons: list[str]
    finding: Finding | None  # its sentence is the first reason

    @property
    def is_unsure(self) -> bool:
        return self.probability < (UNSURE_GUESS_BELOW if self.reasons == [GUESS] else UNSURE_BELOW)


def suspects(model: Model, events: Sequence[Event], run: Sequence[Features], k: int) -> list[Suspect]:
    """The likeliest first. Over all steps, the probabilities sum to one."""
    parts = [model.weights_of(step.terms) * step.values for step in run]
    chances = special.softmax([step.prior + float(part.sum()) for step, part in zip(run, parts, strict=True)])
    usual, found = defaultdict[str, float](float), []
    for step, part in zip(run, parts, strict=True):
        for name, weight in zip(step.names, part.tolist(), strict=False):
            usual[name] += weight / len(run)
    for position in np.argsort(-chances, kind="stable")[:k].tolist():
        step, agent = run[position], events[position].agent_name
        reasons = [step.finding.text] if step.finding else step.reasons[: MAX_REASONS - 1]
        reasons = [*reasons, *_learned(step, parts[position], usual)][:MAX_REASONS] or [GUESS]
        found.append(Suspect(position, agent, float(chances[position]), reasons, step.finding))
    return found


def _learned(step: Features, parts: NDArray[np.float32], usual: dict[str, float]) -> list[str]:
    """What it shares with the guilty steps of confirmed diagnoses, and the run's other steps do not."""
    named = {name: part - usual[name] for name, part in zip(step.names, parts.tolist(), strict=False) if part > 0}
    lifts = {f"as with past guilty steps, {name}": named[name] for name in sorted(named, key=named.__getitem__)[-1:]}
    of_words = parts[len(step.names) :][: len(step.words)]
    heaviest = (step.words[i] for i in np.argsort(-of_words) if of_words[i] > 0)
    if telling := [word for word in heaviest if len(word) > SHORT_WORD or not word.isascii()][:WORDS_IN_A_REASON]:
        lifts[f"its wording is like that of past guilty steps ({', '.join(telling)})"] = float(of_words.sum())
    return sorted((reason for reason in lifts if lifts[reason] >= MIN_LIFT), key=lambda reason: -lifts[reason])
