"""Holding a run to its project's checks."""

from django.db.models import QuerySet

from apps.core import prepared
from apps.core.text import counted
from apps.detection.checked_run import CheckedRun
from apps.detection.models import Check
from apps.incidents.shapes import Trajectory
from apps.runs.outcomes import Reason
from apps.teams.models import Project


def broken(project: Project, redacted: Trajectory) -> Reason | None:
    """The check that the run broke first."""
    if not (found := all_broken(project, redacted)):
        return None
    _, first = found[0]
    others = f" It also broke {counted(len(found) - 1, 'other check')}." if len(found) > 1 else ""
    return Reason(position=first.position, text=first.text + others)


def all_broken(project: Project, redacted: Trajectory) -> list[tuple[Check, Reason]]:
    """In the order of the steps."""
    run = CheckedRun(redacted)
    found = [(breach, check) for check in _active(project) if (breach := check.rule.breach(run))]
    return [
        (check, Reason(position=breach.position, text=f"It broke a check: {check.rule.sentence} {breach.how}"))
        for breach, check in sorted(found, key=lambda pair: pair[0].position)
    ]


def may_break(project: Project, unredacted: Trajectory) -> bool:
    run = CheckedRun(unredacted)
    rules = (check.rule for check in _active(project))
    return any(rule.breach(run) or (rule.seeks_placeholders and rule.applies_to(run)) for rule in rules)


@prepared.query
def _active(project: Project) -> QuerySet[Check]:
    return Check.objects.filter(project=project, is_on=True).order_by("pk")
