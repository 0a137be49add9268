"""Suspects and symptoms for any run, at once and without an LLM."""

import functools
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.contrast import baselines, explaining
from apps.contrast.findings import Explanation, Finding
from apps.core import prepared
from apps.core.caching import latest_only
from apps.core.errors import TooLarge
from apps.core.text import counted
from apps.core.types import Json
from apps.detection import queries
from apps.diagnosis import detectors, features, learning, locator, prior
from apps.diagnosis.models import Locator
from apps.incidents.drafts import Evidence
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.jobs.kinds import TRAIN_LOCATOR
from apps.runs.models import Run
from apps.runs.shapes import Remarks
from apps.teams.access import Actor
from apps.teams.models import Project, Team

DEFAULT_SUSPECTS = 3
CACHED_MODELS = 64

# However often other teams confirm what they share, a team's model is trained for that no more often than this.
SHARED_CASES_WAIT = timedelta(minutes=10)


@dataclass(frozen=True)
class Located:
    suspects: list[locator.Suspect]  # never empty
    symptoms: list[Evidence]
    explanation: Explanation
    learned_from: int
    is_private: bool  # the model has learned from what other teams cannot see

    @property
    def cause(self) -> Finding | None:
        return next((finding for finding in self.explanation.findings if finding.kind not in prior.NO_CAUSE), None)

    @property
    def worth_showing(self) -> list[locator.Suspect]:
        """The first suspect, and those that would not be shown as 0%."""
        return self.suspects[:1] + [suspect for suspect in self.suspects[1:] if round(suspect.probability, 2)]

    @property
    def is_unsure(self) -> bool:
        return self.suspects[0].is_unsure

    @functools.cached_property
    def nearest_passed_run(self) -> str | None:
        """Its uid."""
        pk = self.explanation.nearest_run
        return None if pk is None else Run.objects.filter(pk=pk).values_list("uid", flat=True).first()

    @property
    def basis(self) -> str:
        like, cases = self.explanation.like_runs, self.learned_from
        sentences = ["The hub does not know which step is guilty, so these are guesses."] if self.is_unsure else []
        if like:
            sentences.append(f"Compared with {counted(like, 'passed run')} of similar requests.")
        if cases:
            sentences.append(f"Learned from {counted(cases, 'confirmed incident')}.")
        if not (like or cases):
            sentences.append("This rests on the run alone, with no passed run like it and no confirmed diagnoses.")
        return " ".join(sentences)


def of_incident(team: Team, incident: Incident, trajectory: Trajectory) -> Located:
    """As `team` may see it. `trajectory` is the incident's."""
    return locate(team, trajectory, explain(team, incident, trajectory))


def of_query(
    actor: Actor, project: Project | None, trajectory: Trajectory, expected: Json = None, k: int = DEFAULT_SUSPECTS
) -> Located:
    """For a run that is not stored. `project` is one of the actor's team."""
    return locate(actor.team, trajectory, explain_query(actor, project, trajectory, expected), k)


def explain_query(actor: Actor, project: Project | None, trajectory: Trajectory, expected: Json = None) -> Explanation:
    if project is None:
        return explaining.alone(trajectory)
    seen, remarks = trajectory, Remarks(expected=expected)
    # Passed runs and checks know only redacted text. Where there are none, that slow step is saved.
    if baselines.of_project(project.pk).passed or project.checks.filter(is_on=True).exists():
        seen = trajectory.model_copy(deep=True)
        try:
            queries.redact_query(actor, project, seen, remarks)
        except TooLarge:
            return explaining.alone(trajectory)
    return explaining.in_project(project, seen, remarks)


def explain(team: Team | None, incident: Incident, trajectory: Trajectory) -> Explanation:
    """Runs, checks and outcomes never leave their team, so any other reader gets what the steps alone show."""
    if team is None or team.pk != incident.team_id:
        return explaining.alone(trajectory)
    return explaining.in_project(incident.project, trajectory, explaining.remarks_of(incident))


def draws_on_runs(located: Located, trajectory: Trajectory) -> bool:
    """Whether the project's runs, checks or outcomes made any difference to it."""
    return located.explanation != explaining.alone(trajectory)


def locate(team: Team, trajectory: Trajectory, explanation: Explanation, k: int = DEFAULT_SUSPECTS) -> Located:
    row, shared = [*_usable(team), None, None][:2]
    if row and shared and row.trained_at < min(shared.trained_at, timezone.now() - SHARED_CASES_WAIT):
        TRAIN_LOCATOR.debounce(team.pk, team.pk, 0)
    model = _model(row.pk, row.trained_at) if row else learning.Model()
    return with_model(model, trajectory, explanation, k, is_private=bool(row and row.team_id and model.cases))


@prepared.query
def _usable(team: Team) -> QuerySet[Locator]:
    """The team's own first."""
    usable = Locator.objects.filter(Q(team=team) | Q(team=None), version=features.VERSION)
    return usable.order_by(F("team").asc(nulls_last=True)).only("team", "trained_at")


def with_model(
    model: learning.Model,
    trajectory: Trajectory,
    explanation: Explanation,
    k: int = DEFAULT_SUSPECTS,
    *,
    is_private: bool = True,
) -> Located:
    return Located(
        suspects=locator.suspects(model, trajectory.events, features.of_run(trajectory, explanation.findings), k),
        symptoms=detectors.symptoms(trajectory.events),
        explanation=explanation,
        learned_from=model.cases,
        is_private=is_private,
    )


@latest_only(CACHED_MODELS)
def _model(pk: int, trained_at: datetime) -> learning.Model:
    row = Locator.objects.filter(pk=pk).first()
    if row is None:
        return learning.Model()
    return learning.Model(row.cases, np.array(row.terms, np.uint32), np.array(row.weights, np.float32))
