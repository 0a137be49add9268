"""One result for each problem, so that a failure which recurs does not crowd out all others."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from django.db import connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from apps.fixes.models import WORTH_TRYING, Fix, Verdict
from apps.fixes.overview import Row
from apps.incidents.drafts import State
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Diagnosis, Incident
from apps.retrieval.candidates import shortlist
from apps.retrieval.query.parsing import Query
from apps.retrieval.query.scope import Scope
from apps.retrieval.results.presenting import Result
from apps.retrieval.scoring.ranking import Scored, rank

# Written out, because every search runs it, and the ORM takes longer to build it than Postgres takes to answer.
RECURRING = f"""
    SELECT incident_id, problem_id FROM {Recurrence._meta.db_table} JOIN {Problem._meta.db_table} ON id = problem_id
    WHERE incident_id = ANY(%s::bigint[]) AND occurrences > 1 AND is_sure
"""


def with_crowded_out(scope: Scope, query: Query, ranking: list[Scored]) -> tuple[list[Scored], dict[int, int]]:
    """The ranking and its incidents' problems. If a few problems took all the candidates, it looks past them."""
    problems = problems_of(ranking)
    if len(first_of_each(ranking, problems)) < scope.k < len(ranking):
        allowed = Incident.objects.visible_to(scope.team) if scope.only is None else scope.only
        others = replace(scope, only=allowed.exclude(pk__in=_members(set(problems.values()))))
        ranking = rank(scope, query, shortlist.by_meaning(others, query) | {scored.incident for scored in ranking})
        problems = problems_of(ranking)
    return ranking, problems


def first_of_each(ranking: Sequence[Scored], problems: Mapping[int, int]) -> list[Scored]:
    """The best match stands for its problem."""
    firsts: dict[int, Scored] = {}
    for scored in ranking:
        firsts.setdefault(group_of(scored.incident, problems), scored)
    return list(firsts.values())


def group_of(incident: int, problems: Mapping[int, int]) -> int:
    return problems.get(incident, -incident)


def problems_of(ranking: Sequence[Scored]) -> dict[int, int]:
    """Of those incidents whose problem has occurred more than once, and whose fault is clear."""
    with connection.cursor() as cursor:
        cursor.execute(RECURRING, [[scored.incident for scored in ranking]])
        return dict(cursor.fetchall())


def with_what_others_teach(scope: Scope, results: list[Result], problems: Mapping[int, int]) -> list[Result]:
    """Adds the best diagnosis and the best fix in each result's problem, unless its own are as good."""
    wanted = {problems[result.incident.pk] for result in results if result.incident.pk in problems}
    if not wanted:
        return results
    members = Q(incident__recurrence__problem__in=wanted, incident__recurrence__is_sure=True)
    members &= ~Q(incident=scope.without or 0)
    causes = Diagnosis.objects.visible_to(scope.team).causes().filter(members).defer("report")
    # The one that was confirmed for the whole problem leads, but only its own team knows of that.
    whole = Problem.objects.filter(pk__in=wanted, team=scope.team, diagnosis=OuterRef("pk"))
    causes = causes.alias(is_of_one=~(Q(Exists(whole)) & Q(state=State.CONFIRMED)))
    diagnoses = _first_in_each(causes.best_first("is_of_one"))
    fixes = _first_in_each(Fix.objects.visible_to(scope.team).filter(members).worth_trying())

    def completed(result: Result) -> Result:
        problem, own = problems.get(result.incident.pk, 0), result.diagnosis
        diagnosis, fix = diagnoses.get(problem), fixes.get(problem)
        if own and diagnosis and (own.state == State.CONFIRMED or diagnosis.state != State.CONFIRMED):
            diagnosis = None
        if fix and any(_worth(each) >= _worth(fix) for each in result.fixes):
            fix = None
        return replace(result, problem_diagnosis=diagnosis, problem_fix=fix)

    return [*map(completed, results)]


def _worth(fix: Fix) -> int:
    return -WORTH_TRYING.index(Verdict(fix.verdict)) if fix.verdict in WORTH_TRYING else -len(WORTH_TRYING)


def _first_in_each(ordered: QuerySet[Row]) -> dict[int, Row]:
    rows = ordered.annotate(problem=F("incident__recurrence__problem")).select_related("incident", "team")
    rows = rows.defer(*(f"incident__{name}" for name in ("metadata", "manifest", "known_values")))
    return {row.problem: row for row in rows.order_by("problem", *ordered.query.order_by).distinct("problem")}


def _members(problems: Collection[int]) -> QuerySet[Recurrence, int]:
    return Recurrence.objects.filter(problem__in=problems, is_sure=True).values_list("incident", flat=True)
