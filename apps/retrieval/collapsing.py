"""One result for each problem, so that a failure which recurs does not crowd out all others."""

from collections.abc import Collection, Sequence

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.fixes.models import Fix, Verdict
from apps.incidents.drafts import State
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Diagnosis, Incident
from apps.teams.models import Team

# Written out, because every search runs it, and the ORM takes longer to build it than Postgres takes to answer.
RECURRING = f"""
    SELECT incident_id, problem_id FROM {Recurrence._meta.db_table} JOIN {Problem._meta.db_table} ON id = problem_id
    WHERE incident_id = ANY(%s::bigint[]) AND occurrences > 1
"""


def problems_of(incidents: Collection[int]) -> dict[int, int]:
    """Of those incidents whose problem has occurred more than once."""
    with connection.cursor() as cursor:
        cursor.execute(RECURRING, [list(incidents)])
        return dict(cursor.fetchall())


def first_of_each(incidents: Sequence[int], problems: dict[int, int]) -> set[int]:
    return set({problems.get(incident, -incident): incident for incident in reversed(incidents)}.values())


def better_documented(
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
    members = allowed.filter(recurrence__problem__in=wanted).alias(**worth)
    best = members.order_by("recurrence__problem", *(f"-{name}" for name in worth), "-pk").distinct(
        "recurrence__problem"
    )
    return {wanted[p]: other for p, other in best.values_list("recurrence__problem", "pk") if wanted[p] != other}
