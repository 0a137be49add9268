"""Cases and test runs as pages and the API show them, in a fixed number of queries."""

from django.db import models
from django.db.models import Prefetch, QuerySet

from apps.fixes.models import Fix, Verdict
from apps.regression.models import Case, Cases, CaseStatus, Result, TestRun
from apps.teams.models import Team

HISTORY = 12
UNSHOWN = [f"incident__{name}" for name in ("goal", "metadata", "manifest")]


def cases(team: Team) -> Cases:
    """Each has its `history`, the newest result first."""
    latest = Result.objects.select_related("test_run").order_by("-pk")[:HISTORY]
    fixes = Fix.objects.visible_to(team).defer("change").order_by("-pk")
    related = ("project__team", "incident__recurrence__problem", "problem", "failing_since")
    return (
        Case.objects.of_team(team)
        .select_related(*related)
        .defer(*UNSHOWN)
        .prefetch_related(Prefetch("results", latest, "history"), Prefetch("incident__fixes", fixes, "visible_fixes"))
    )


def guarded_fix(case: Case) -> Fix | None:
    """Of a case from `cases`: its incident's fix that is verified, or else one that was."""
    fixes: list[Fix] = getattr(case.incident, "visible_fixes", [])
    verified = [fix for fix in fixes if fix.verdict == Verdict.VERIFIED]
    return next(iter(verified or [fix for fix in fixes if fix.assessment.get("lost_since")]), None)


def test_runs(team: Team) -> QuerySet[TestRun]:
    return TestRun.objects.filter(project__team=team, project__deleted_at=None).select_related("project__team")


def results_of(test_run: TestRun) -> QuerySet[Result]:
    """The worst first."""
    rank = models.Case(*(models.When(status=status, then=rank) for rank, status in enumerate(CaseStatus)))
    own = [field.name for field in Result._meta.concrete_fields]
    return test_run.results.select_related("case").only(*own, "case__uid", "case__title").order_by(rank, "pk")
