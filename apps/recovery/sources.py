"""What each strategy may read beside the run, and whether every team could read that too."""

from dataclasses import dataclass

from apps.fixes.drafts import FixDraft, Strategy
from apps.fixes.models import KNOWN_TO_FAIL
from apps.incidents import storage
from apps.incidents.models import Diagnosis, Incident
from apps.llm.dialogue import Script
from apps.llm.errors import Failed
from apps.recovery import strategies
from apps.recovery.manual import Rule, manual_of
from apps.recovery.models import Recovery
from apps.recovery.prompts import Attempt

MOST_REFLECTIONS = 3
MOST_FAILED_FIXES = 5


@dataclass(frozen=True)
class Prepared:
    script: Script[FixDraft]
    is_private: bool  # it reads something that some who see the incident may not


def prepare(recovery: Recovery, room: int) -> Prepared:
    """Read anew for each call, since any of it can be unshared, deleted or have text hidden meanwhile."""
    team, incident = recovery.team, recovery.incident
    if not Incident.objects.visible_to(team).filter(pk=incident.pk).exists():
        raise Failed("The incident is no longer shared with your team.")
    attempt, fixes = Attempt(storage.read_trajectory(incident), room), incident.fixes.visible_to(team).order_by("-pk")
    match Strategy(recovery.strategy):
        case Strategy.DIAGNOSIS:
            diagnosis = Diagnosis.objects.visible_to(team).filter(pk=recovery.diagnosis_id or 0).first()
            if diagnosis is None or not diagnosis.names_a_cause:
                raise Failed("The diagnosis was rejected, deleted or unshared meanwhile; ask again.")
            failed = list(fixes.filter(verdict__in=KNOWN_TO_FAIL)[:MOST_FAILED_FIXES])
            is_shared = diagnosis.is_shared and all(fix.is_shared for fix in failed)
            return Prepared(strategies.from_diagnosis(attempt, diagnosis, failed), not is_shared)
        case Strategy.REFLEXION:
            earlier = list(fixes.filter(team=team, strategy=Strategy.REFLEXION)[:MOST_REFLECTIONS])
            return Prepared(strategies.reflexion(attempt, earlier), not all(fix.is_shared for fix in earlier))
        case Strategy.CRITIC:
            return Prepared(strategies.critic(attempt), False)
        case Strategy.AUTOMANUAL:
            rules = _rules(recovery)
            return Prepared(strategies.automanual(attempt, rules), bool(rules))


def _rules(recovery: Recovery) -> list[Rule]:
    """Always the asking team's own manual. The incident's own fixes are left out, as they would say where it failed."""
    incident = recovery.incident
    project = incident.project if incident.team_id == recovery.team_id else recovery.project
    if project is None:
        return []
    problem = recovery.team.problems.filter(recurrences__incident=incident).first()
    rules = manual_of(project, without=incident).rules
    return sorted(rules, key=lambda rule: problem is None or rule.problem != problem)
