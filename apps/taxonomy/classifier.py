"""Places a diagnosis: like the examples that people stand by, else in the seed that it states or resembles."""

from collections.abc import Sequence

from django.db.models import Q

from apps.incidents import seeds
from apps.incidents.groups import Category, Placement
from apps.incidents.models import Diagnosis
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
    diagnosis.placements.filter(how=How.CLASSIFIED).delete()
    if not diagnosis.names_a_cause:
        return
    placements = [_in_seed(diagnosis)]
    for scope in [None, *Team.objects.filter(pk__in=[diagnosis.team_id, diagnosis.incident.team_id])]:
        examples = examples_of(scope)
        for own in causes.read(Diagnosis.objects.filter(pk=diagnosis.pk), 1) if examples else []:
            placements += _like_examples(own, examples, scope)
    Placement.objects.bulk_create(placements)
    _carry_corrections(diagnosis)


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
    decided = Q(category=None) | Q(category__state=Category.State.ACCEPTED)
    rows = Placement.objects.filter(decided, team=scope, is_example=True).order_by("how")
    placed = {pk: (category, how) for pk, category, how in rows.values_list("diagnosis", "category", "how")}
    found = causes.read(causes.visible(scope).filter(pk__in=placed), MAX_EXAMPLES) if placed else []
    return [Example(c, placed[c.diagnosis][0], placed[c.diagnosis][1] == How.CORRECTED) for c in found]


def _in_seed(diagnosis: Diagnosis) -> Placement:
    mode = diagnosis.failure_mode if diagnosis.failure_mode in seeds.MODES else None
    for vector in [] if mode else causes.as_written([diagnosis.pk]).values():
        mode = seed_matching.mode_of(diagnosis.explanation[: causes.TEXT_LENGTH], vector)
    seed = Category.objects.filter(key=mode).values_list("pk", flat=True).first() if mode else None
    return Placement(diagnosis=diagnosis, category_id=seed, how=How.CLASSIFIED)


def _like_examples(cause: Cause, examples: Sequence[Example], scope: Team | None) -> list[Placement]:
    """One or none."""
    if (match := resemblance.best_match(cause, examples)) is None:
        return []
    told = {"category_id": match.category, "fit": match.score, "like_id": match.like, "is_doubtful": not match.is_sure}
    return [Placement(diagnosis_id=cause.diagnosis, team=scope, how=How.CLASSIFIED, **told)]


def _carry_corrections(diagnosis: Diagnosis) -> None:
    """A correction is about the incident, so it holds for a diagnosis that comes later."""
    corrected = Placement.objects.filter(how=How.CORRECTED, diagnosis__incident=diagnosis.incident_id)
    lacking = corrected.exclude(team__in=corrected.filter(diagnosis=diagnosis).values("team"))
    Placement.objects.bulk_create(
        Placement(diagnosis=diagnosis, team_id=team, category_id=category, how=How.CORRECTED)
        for team, category in dict(lacking.values_list("team", "category")).items()
    )
