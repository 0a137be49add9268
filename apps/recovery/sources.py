"""What each strategy may read beside the run, and whether every team could read that too."""

from dataclasses import dataclass, replace

from django.db.models import Q

from apps.fixes.drafts import FixDraft, Strategy
from apps.fixes.models import KNOWN_TO_FAIL, Experiment, Verdict
from apps.incidents import storage
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Trajectory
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


@dataclass(frozen=True)
class Rerun:
    """A trial that failed though it had a fix."""

    trajectory: Trajectory
    directive: str


def prepare(recovery: Recovery, room: int, rerun: Rerun | None = None) -> Prepared:
    """Read anew for each call, since any of it can be unshared, deleted or have text hidden meanwhile."""
    team, incident = recovery.team, recovery.incident
    if not Incident.objects.visible_to(team).filter(pk=incident.pk).exists():
        raise Failed("The incident is no longer shared with your team.")
    if rerun is None:
        return _prepare(recovery, Attempt(storage.read_trajectory(incident), room))
    trajectory = rerun.trajectory.model_copy(update={"goal": rerun.trajectory.goal or incident.goal})
    # A trial's trace never leaves its team.
    return replace(_prepare(recovery, Attempt(trajectory, room, rerun.directive)), is_private=True)


def _prepare(recovery: Recovery, attempt: Attempt) -> Prepared:
    team = recovery.team
    fixes = recovery.incident.fixes.visible_to(team).order_by("-pk")
    match Strategy(recovery.strategy):
        case Strategy.DIAGNOSIS:
            diagnosis = Diagnosis.objects.visible_to(team).filter(pk=recovery.diagnosis_id or 0).first()
            if diagnosis is None or not diagnosis.names_a_cause:
                raise Failed("The diagnosis was rejected, deleted or unshared meanwhile; ask again.")
            # An attempt is given up as soon as it looks poor, which is before that is proven.
            attempts = Experiment.objects.filter(team=team, attempt=True, replicator=None, withdrawn_at=None)
            given_up = Q(verdict=Verdict.INCONCLUSIVE, pk__in=attempts.values("fix"))
            failed = list(fixes.filter(Q(verdict__in=KNOWN_TO_FAIL) | given_up)[:MOST_FAILED_FIXES])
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
