"""Places a new diagnosis: like the examples that people stand by, else in the seed that it states or resembles."""

from collections import defaultdict
from statistics import fmean

import numpy as np
from django.db.models import F, Q
from pgvector.django import MaxInnerProduct

from apps.incidents import seeds
from apps.incidents.groups import Category, Placement
from apps.incidents.models import Diagnosis
from apps.retrieval.index import spaces
from apps.retrieval.models import Embedding
from apps.taxonomy import causes, seed_matching
from apps.teams.models import Team

How = Placement.How

# A cosine with one example, and the mean of the nearest few of a category. Either is enough.
LIKE_ONE = 0.7
LIKE_SEVERAL = 0.5
SEVERAL = 3
NEAREST_EXAMPLES = 20


def classify(diagnosis: Diagnosis) -> None:
    diagnosis.placements.filter(how=How.CLASSIFIED).delete()
    if not diagnosis.names_a_cause:
        return
    own = Embedding.objects.filter(entry__diagnosis=diagnosis, space=spaces.serving()).first()
    mode = diagnosis.failure_mode if diagnosis.failure_mode in seeds.MODES else None
    if own and not mode:
        mode = seed_matching.mode_of(diagnosis.explanation[: causes.TEXT_LENGTH], np.asarray(own.main, np.float32))
    seed = Category.objects.filter(key=mode).values_list("pk", flat=True).first() if mode else None
    placed: dict[Team | None, int | None] = {None: seed}
    for scope in [None, *Team.objects.filter(pk__in=[diagnosis.team_id, diagnosis.incident.team_id])]:
        if own and (like := _like_examples(own, scope)):
            placed[scope] = like[0]
    Placement.objects.bulk_create(
        Placement(diagnosis=diagnosis, team=team, category_id=category, how=How.CLASSIFIED)
        for team, category in placed.items()
    )
    _carry_corrections(diagnosis)


def _like_examples(own: Embedding, scope: Team | None) -> list[int | None]:
    """The categories that it fits, the best first. None is uncategorised, which a correction can teach too."""
    decided = Q(category=None) | Q(category__state=Category.State.ACCEPTED)
    examples = Placement.objects.filter(decided, team=scope, is_example=True)
    if not examples.exists():
        return []
    embedded = examples.filter(diagnosis__in=causes.visible(scope), diagnosis__entries__embeddings__space=own.space_id)
    distance = MaxInnerProduct(F("diagnosis__entries__embeddings__main"), own.main)
    cosines: dict[int, list[float]] = defaultdict(list)
    nearest = embedded.annotate(distance=distance).order_by("distance", "-how")
    for category, how, far in nearest.values_list("category", "how", "distance")[:NEAREST_EXAMPLES]:
        if how == How.CORRECTED and -far >= LIKE_ONE:  # a person has spoken on a case like this
            return [category]
        if category:
            cosines[category].append(-far)
    fitting = [
        (fmean(near[:SEVERAL]), category)
        for category, near in cosines.items()
        if near[0] >= LIKE_ONE or (len(near) >= SEVERAL and fmean(near[:SEVERAL]) >= LIKE_SEVERAL)
    ]
    return [category for _, category in sorted(fitting, reverse=True)]


def _carry_corrections(diagnosis: Diagnosis) -> None:
    """A correction is about the incident, so it holds for a diagnosis that comes later."""
    corrected = Placement.objects.filter(how=How.CORRECTED, diagnosis__incident=diagnosis.incident_id)
    lacking = corrected.exclude(team__in=corrected.filter(diagnosis=diagnosis).values("team"))
    Placement.objects.bulk_create(
        Placement(diagnosis=diagnosis, team_id=team, category_id=category, how=How.CORRECTED)
        for team, category in dict(lacking.values_list("team", "category")).items()
    )
