"""One result for each problem, so that a failure which recurs does not crowd out all others."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.fixes.models import Fix, Verdict
from apps.incidents.drafts import State
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Diagnosis, Incident
from apps.retrieval.candidates import shortlist
from apps.retrieval.query.parsing import Query
from apps.retrieval.query.scope import MAX_EXTRA_EQUALS, Scope
from apps.retrieval.scoring.ranking import Scored, rank
from apps.teams.models import Team

# Written out, because every search runs it, and the ORM takes longer to build it than Postgres takes to answer.
RECURRING = f"""
    SELECT incident_id, problem_id FROM {Recurrence._meta.db_table} JOIN {Problem._meta.db_table} ON id = problem_id
    WHERE incident_id = ANY(%s::bigint[]) AND occurrences > 1 AND is_sure
"""


def collapse(scope: Scope, query: Query, ranking: list[Scored]) -> list[Scored]:
    """A problem scores as its closest incident does, and is shown by the one that teaches most."""
    problems = _problems_of(ranking)
    if not problems:
        return ranking
    allowed = (Incident.objects.visible_to(scope.team) if scope.only is None else scope.only).exclude(
        pk=scope.without or 0
    )
    kept = _first_of_each(ranking, problems)
    if len(kept) < scope.k < len(ranking):  # a few problems took all the candidates
        others = replace(scope, only=allowed.exclude(pk__in=_members(set(problems.values()))))
        ranking = rank(scope, query, shortlist.by_meaning(others, query) | {scored.incident for scored in kept})
        problems = _problems_of(ranking)
        kept = _first_of_each(ranking, problems)
    kept = kept[: scope.k + MAX_EXTRA_EQUALS]
    better = _better_documented([scored.incident for scored in kept], problems, allowed, scope.team)
    shown = {s.incident: s for s in rank(replace(scope, min_score=0), query, better.values())} if better else {}
    return [shown.get(better.get(s.incident, 0), s)._replace(score=s.score) for s in kept]


def _problems_of(ranking: Sequence[Scored]) -> dict[int, int]:
    """Of those incidents whose problem has occurred more than once, and whose fault is clear."""
    with connection.cursor() as cursor:
        cursor.execute(RECURRING, [[scored.incident for scored in ranking]])
        return dict(cursor.fetchall())


def _members(problems: Collection[int]) -> QuerySet[Recurrence, int]:
    return Recurrence.objects.filter(problem__in=problems, is_sure=True).values_list("incident", flat=True)


def _first_of_each(ranking: Sequence[Scored], problems: dict[int, int]) -> list[Scored]:
    firsts: dict[int, Scored] = {}
    for scored in ranking:
        firsts.setdefault(problems.get(scored.incident, -scored.incident), scored)
    return list(firsts.values())


def _better_documented(
    incidents: Collection[int], problems: dict[int, int], allowed: QuerySet[Incident], team: Team
) -> dict[int, int]:
    """For an incident whose problem has another that teaches more, that one."""
    wanted = {problems[incident]: incident for incident in incidents if incident in problems}
    if not wanted:
        return {}
    causes = Diagnosis.objects.visible_to(team).causes().filter(incident=OuterRef("pk"))
    worth: dict[str, Exists | Q] = {
        "is_verified": Exists(Fix.objects.visible_to(team).filter(incident=OuterRef("pk"), verdict=Verdict.VERIFIED)),
        "is_confirmed": Exists(causes.filter(state=State.CONFIRMED)),
        "is_diagnosed": Exists(causes),
        "was_found": Q(pk__in=wanted.values()),
    }
    members = allowed.filter(pk__in=_members(wanted)).alias(**worth)
    best = members.order_by("recurrence__problem", *(f"-{name}" for name in worth), "-pk").distinct(
        "recurrence__problem"
    )
    return {wanted[p]: other for p, other in best.values_list("recurrence__problem", "pk") if wanted[p] != other}
