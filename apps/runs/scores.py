"""Reads a run's scores as an outcome, by its project's rules. Without a rule, a score decides nothing."""

from collections.abc import Sequence

from apps.core.types import Json
from apps.incidents.shapes import Trajectory
from apps.runs.outcomes import Outcome
from apps.runs.shapes import ScoreRule


def outcome_of(trajectory: Trajectory, rules: Sequence[ScoreRule]) -> tuple[Outcome, str] | None:
    """With its reason. Every score that has a rule must pass."""
    scores = trajectory.metadata.get("scores")
    given = [(rule, _number(scores.get(rule.name))) for rule in rules] if isinstance(scores, dict) else []
    read = [(rule, value) for rule, value in given if value is not None]
    failing = [(rule, value) for rule, value in read if not _passes(rule, value)]
    reason = " ".join(f"The score {rule.name} is {value:g}." for rule, value in failing or read)
    return (Outcome.FAILED if failing else Outcome.PASSED, reason) if read else None


def _passes(rule: ScoreRule, value: float) -> bool:
    return (rule.at_least is None or value >= rule.at_least) and (rule.at_most is None or value <= rule.at_most)


def _number(score: Json) -> float | None:
    try:
        return float(score.get("value") if isinstance(score, dict) else score)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
