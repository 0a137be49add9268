"""Places a diagnosis: like the examples that people stand by, else in the seed that it states or resembles."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet

from apps.core import prepared
from apps.incidents import seeds
from apps.incidents.groups import Category, Placement
from apps.incidents.models import Diagnosis, Incident
from apps.taxonomy import causes, resemblance, seed_matching
from apps.taxonomy.causes import Cause
from apps.taxonomy.resemblance import Example
from apps.teams.models import Team

How = Placement.How

# The newest, of a scope. Each is read for every new diagnosis.
MAX_EXAMPLES = 1000

# After a review, this many of the newest diagnoses are placed again.
MAX_PLACED_AGAIN = 5000


def classify(diagnosis: Diagnosis) -> None:
    known = _placements_in(diagnosis.incident)
    if stale := [row.pk for row in known if row.diagnosis_id == diagnosis.pk and row.how == How.CLASSIFIED]:
        Placement.objects.filter(pk__in=stale).delete()
    if not diagnosis.names_a_cause:
        return
    placements = [_in_seed(diagnosis)]
    for scope in dict.fromkeys([None, diagnosis.team, diagnosis.incident.team]):
        examples = examples_of(scope)
        for own in causes.read(Diagnosis.objects.filter(pk=diagnosis.pk), 1) if examples else []:
            placements += _like_examples(own, examples, scope)
    Placement.objects.bulk_create(placements + _carried_corrections(diagnosis, known))


def classify_again(scope: Team | None) -> None:
    """With today's examples, for the diagnoses that neither a person nor an induction has placed in this scope."""
    placed = Placement.objects.filter(team=scope, how__gt=How.CLASSIFIED, is_doubtful=False)
    placed = placed.filter(Q(how=How.CORRECTED) | Q(category__state=Category.State.ACCEPTED))
    found = causes.read(causes.best(scope).exclude(pk__in=placed.values("diagnosis")), MAX_PLACED_AGAIN)
    examples = examples_of(scope)
    placements = [placement for cause in found for placement in _like_examples(cause, examples, scope)]
    alive = causes.pinned(scope, {cause.diagnosis: cause.text for cause in found})
    by_examples = Placement.objects.filter(team=scope, how=How.CLASSIFIED).exclude(team=None, fit=0)
    by_examples.filter(diagnosis__in=alive).delete()
    Placement.objects.bulk_create(each for each in placements if each.diagnosis_id in alive)


def examples_of(scope: Team | None) -> list[Example]:
    rows = _teams_examples(scope) if scope else _hubs_examples()
    placed = {pk: (category, how) for pk, category, how in rows}
    found = causes.read(causes.visible(scope).filter(pk__in=placed), MAX_EXAMPLES) if placed else []
    return [Example(c, placed[c.diagnosis][0], placed[c.diagnosis][1] == How.CORRECTED) for c in found]


def _in_seed(diagnosis: Diagnosis) -> Placement:
    mode = diagnosis.failure_mode if diagnosis.failure_mode in seeds.MODES else None
    for vector in [] if mode else causes.as_written([diagnosis.pk]).values():
        mode = seed_matching.mode_of(diagnosis.explanation[: causes.TEXT_LENGTH], vector)
    seed = _category.first(mode) if mode else None
    return Placement(diagnosis=diagnosis, category_id=seed, how=How.CLASSIFIED)


def _like_examples(cause: Cause, examples: Sequence[Example], scope: Team | None) -> list[Placement]:
    """One or none."""
    if (match := resemblance.best_match(cause, examples)) is None:
        return []
    told = {"category_id": match.category, "fit": match.score, "like_id": match.like, "is_doubtful": not match.is_sure}
    return [Placement(diagnosis_id=cause.diagnosis, team=scope, how=How.CLASSIFIED, **told)]


def _carried_corrections(diagnosis: Diagnosis, of_its_incident: list[Placement]) -> list[Placement]:
    """A correction is about the incident, so it holds for a diagnosis that comes later."""
    corrected = [row for row in of_its_incident if row.how == How.CORRECTED]
    having = {row.team_id for row in corrected if row.diagnosis_id == diagnosis.pk}
    lacking = {row.team_id: row.category_id for row in corrected if row.team_id not in having}
    return [
        Placement(diagnosis=diagnosis, team_id=team, category_id=category, how=How.CORRECTED)
        for team, category in lacking.items()
    ]


@prepared.query
def _placements_in(incident: Incident) -> QuerySet[Placement]:
    return Placement.objects.filter(diagnosis__incident=incident).order_by("pk")


@prepared.query
def _category(key: str) -> QuerySet[Category, int]:
    return Category.objects.filter(key=key).values_list("pk", flat=True)


def _examples(scope: Team | None) -> QuerySet[Placement, tuple[Any, ...]]:
    decided = Q(category=None) | Q(category__state=Category.State.ACCEPTED)
    rows = Placement.objects.filter(decided, team=scope, is_example=True)
    return rows.order_by("how").values_list("diagnosis", "category", "how")


_teams_examples, _hubs_examples = prepared.query(_examples), prepared.query(lambda: _examples(None))
