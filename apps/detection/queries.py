"""Asking a project's detector about itself, or about a run that is not stored."""

from dataclasses import dataclass, replace

from pydantic import BaseModel

from apps.core import limits
from apps.core.errors import TooLarge
from apps.core.text import counted
from apps.detection import training
from apps.detection.detector import Model
from apps.incidents import privacy
from apps.incidents.policies import policy_of
from apps.incidents.shapes import Trajectory
from apps.redaction.policy import Profile
from apps.runs.outcomes import Reason
from apps.teams.access import Actor
from apps.teams.models import Project

# Below this, it tells failed runs from passed ones little better than chance.
WEAK_AUROC = 0.65


@dataclass(frozen=True)
class Standing:
    learned_from: int
    passed: int
    failed: int
    auroc: float | None
    basis: str


@dataclass(frozen=True)
class Detection(Standing):
    probability: float
    reasons: list[Reason]


def standing(model: Model) -> Standing:
    if model.auroc is None:
        basis = (
            "The project has too few passed and failed runs to learn from, so this goes by the signs that need no "
            "history. Each outcome that you give teaches it."
        )
        return Standing(0, model.passed, model.failed, None, basis)
    basis = (
        f"Learned from {model.passed:,} passed and {counted(model.failed, 'failed run')}. "
        f"On tasks that it had not seen, its AUROC is {model.auroc:.2f}"
        f"{', which is little better than chance' if model.auroc < WEAK_AUROC else ''}."
    )
    return Standing(model.passed + model.failed, model.passed, model.failed, model.auroc, basis)


def detect(actor: Actor, project: Project, trajectory: Trajectory) -> Detection:
    redact_query(actor, project, trajectory)
    model = training.model_of(project)
    return Detection(**vars(standing(model)), **dict(model.judge(trajectory)))


def redact_query(actor: Actor, project: Project, trajectory: Trajectory, *beside: BaseModel) -> None:
    """In place. What the project has learned, it learned from redacted runs, so this one is redacted too."""
    if len(trajectory.model_dump_json(exclude_defaults=True)) > limits.MAX_PREVIEW_KB * 1024:
        raise TooLarge(f"A run is judged while you wait, so it is held to a limit of {limits.MAX_PREVIEW_KB:,} KB.")
    policy = policy_of(project)
    # The strict profile is too slow to wait for, and a reader who may not write must not learn the deny terms.
    profile = Profile.STANDARD if policy.profile == Profile.STRICT else policy.profile
    parts = [trajectory, *beside]
    privacy.stub_binary(parts)
    privacy.redact_once(parts, replace(policy, profile=profile, deny=policy.deny if actor.can_write else ()))
