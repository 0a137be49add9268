"""Holding a run to its project's checks."""

from apps.core.text import counted
from apps.detection.checked_run import CheckedRun
from apps.detection.rules import AnyRule, Breach
from apps.incidents.shapes import Trajectory
from apps.runs.outcomes import Reason
from apps.teams.models import Project


def broken(project: Project, redacted: Trajectory) -> Reason | None:
    """The check that the run broke first."""
    run = CheckedRun(redacted)
    found = [(breach, rule) for rule in _rules(project) if (breach := rule.breach(run))]
    if not found:
        return None
    breach, rule = min(found, key=lambda pair: pair[0].position)
    others = f" It also broke {counted(len(found) - 1, 'other check')}." if len(found) > 1 else ""
    return Reason(position=breach.position, text=_explained(rule, breach) + others)


def may_break(project: Project, unredacted: Trajectory) -> bool:
    run = CheckedRun(unredacted)
    return any(rule.breach(run) or (rule.seeks_placeholders and rule.applies_to(run)) for rule in _rules(project))


def _rules(project: Project) -> list[AnyRule]:
    return [check.rule for check in project.checks.filter(is_on=True).order_by("pk")]


def _explained(rule: AnyRule, breach: Breach) -> str:
    return f"It broke a check: {rule.sentence} {breach.how}"
