"""Suspects and symptoms for any run, at once and without an LLM."""

import functools
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from django.db.models import F, Q

from apps.core.text import counted
from apps.diagnosis import detectors, features, locator
from apps.diagnosis.models import Locator
from apps.incidents.drafts import Evidence
from apps.incidents.shapes import Trajectory
from apps.teams.models import Team

DEFAULT_SUSPECTS = 3
CACHED_MODELS = 64

ON_THE_PRIOR = (
    f"With fewer than {locator.MIN_CASES} confirmed diagnoses to learn from, this is only the prior: an agent's early "
    "decisions, its first change, and its last decision before the first error."
)


@dataclass(frozen=True)
class Located:
    suspects: list[locator.Suspect]
    symptoms: list[Evidence]
    learned_from: int
    is_private: bool  # the model has learned from what other teams cannot see

    @property
    def basis(self) -> str:
        cases = self.learned_from
        return f"Learned from {counted(cases, 'confirmed incident')}." if cases else ON_THE_PRIOR


def locate(team: Team, trajectory: Trajectory, k: int = DEFAULT_SUSPECTS) -> Located:
    usable = Locator.objects.filter(Q(team=team) | Q(team=None), version=features.VERSION)
    row = usable.order_by(F("team").asc(nulls_last=True)).only("team", "trained_at").first()
    model = _model(row.pk, row.trained_at) if row else locator.Model()
    suspects = locator.suspects(model, trajectory, k)
    return Located(
        suspects, detectors.symptoms(trajectory.events), model.cases, bool(row and row.team_id and model.cases)
    )


@functools.lru_cache(CACHED_MODELS)
def _model(pk: int, trained_at: datetime) -> locator.Model:
    row = Locator.objects.filter(pk=pk).first()
    if row is None:
        return locator.Model()
    return locator.Model(row.cases, np.array(row.terms, np.uint32), np.array(row.weights, np.float32))
