"""One result for each problem, so that a failure which recurs does not crowd out all others."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from apps.core import prepared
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
from apps.teams.models import Team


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
    return dict(_recurring([scored.incident for scored in ranking]))


@prepared.query
def _recurring(incidents: Collection[int]) -> QuerySet[Recurrence, tuple[int, int]]:
    members = Recurrence.objects.filter(incident__in=incidents, problem__occurrences__gt=1, is_sure=True)
    return members.values_list("incident", "problem")


def with_what_others_teach(scope: Scope, results: list[Result], problems: Mapping[int, int]) -> list[Result]:
    """Adds the best diagnosis and the best fix in each result's problem, unless its own are as good."""
    wanted = {problems[result.incident.pk] for result in results if result.incident.pk in problems}
    if not wanted:
        return results
    diagnoses = _by_problem(_best_diagnoses(scope.team, wanted, scope.without or 0))
    fixes = _by_problem(_best_fixes(scope.team, wanted, scope.without or 0))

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


@prepared.query
def _best_diagnoses(team: Team, problems: Collection[int], without: int) -> QuerySet[Diagnosis]:
    causes = Diagnosis.objects.visible_to(team).causes().filter(_in_any_of(problems, without)).defer("report")
    # The one that was confirmed for the whole problem leads, but only its own team knows of that.
    whole = Problem.objects.filter(pk__in=problems, team=team, diagnosis=OuterRef("pk"))
    causes = causes.alias(is_of_one=~(Q(Exists(whole)) & Q(state=State.CONFIRMED)))
    return _first_in_each(causes.best_first("is_of_one"))


@prepared.query
def _best_fixes(team: Team, problems: Collection[int], without: int) -> QuerySet[Fix]:
    return _first_in_each(Fix.objects.visible_to(team).filter(_in_any_of(problems, without)).worth_trying())


def _in_any_of(problems: Collection[int], without: int) -> Q:
    return Q(incident__recurrence__problem__in=problems, incident__recurrence__is_sure=True) & ~Q(incident=without)


def _first_in_each(ordered: QuerySet[Row]) -> QuerySet[Row]:
    """Each with its `problem`."""
    rows = ordered.annotate(problem=F("incident__recurrence__problem")).select_related("incident", "team")
    rows = rows.defer(*(f"incident__{name}" for name in ("metadata", "manifest", "known_values")))
    return rows.order_by("problem", *ordered.query.order_by).distinct("problem")


def _by_problem(rows: list[Row]) -> dict[int, Row]:
    return {row.problem: row for row in rows}  # type: ignore[attr-defined]


def _members(problems: Collection[int]) -> QuerySet[Recurrence, int]:
    return Recurrence.objects.filter(problem__in=problems, is_sure=True).values_list("incident", flat=True)
