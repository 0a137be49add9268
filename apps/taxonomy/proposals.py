"""One induction over a scope: from its causes to proposed categories, keeping what people have decided."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Q, QuerySet

from apps.incidents.groups import Category, Placement
from apps.retrieval.features.embedding import Vectors
from apps.taxonomy import category_names, causes, clustering, features, naming, resemblance
from apps.taxonomy.causes import Cause
from apps.taxonomy.clustering import UNPLACED
from apps.taxonomy.models import Decision
from apps.taxonomy.resemblance import Example
from apps.teams.models import Team

How, State = Placement.How, Category.State

MAX_CAUSES = 100_000
EXAMPLES = 20

# A new cluster is the old proposal if they share this much of their members together (Jaccard).
SAME_PROPOSAL = 0.3

# An accepted category is the nearest to a new one, in place of a seed, if their centres have this cosine.
NEAR_ACCEPTED = 0.6


@dataclass(frozen=True)
class Group:
    category: Category
    members: list[Cause]  # the most typical first
    was_named: bool  # by this induction


def induce(scope: Team | None, found: Sequence[Cause], afresh: bool, guides: dict[int, Vectors]) -> list[Group]:
    """Unless `afresh`, proposals keep their members too. `guides` hold the vectors of abstracts, by diagnosis."""
    before, corrected = _placed_before(scope)
    found = [cause for cause in found if cause.diagnosis not in corrected or cause.diagnosis in before]
    if not found:
        return []
    old = Category.objects.in_bulk(set(before.values()))
    may_go = set(_undecided(scope).values_list("pk", flat=True) if afresh else [])
    was_in = np.array([before.get(cause.diagnosis, UNPLACED) for cause in found], np.intp)
    standing = np.where(np.isin(was_in, list(may_go)), UNPLACED, was_in)
    told = {index: guides[cause.diagnosis] for index, cause in enumerate(found) if cause.diagnosis in guides}
    clusters = clustering.cluster(features.vectorize(found), standing, told)

    groups, placements, kept = [], [], set(standing.tolist())
    for label, _ in Counter(clusters.labels[clusters.labels != UNPLACED].tolist()).most_common():
        inside = np.flatnonzero(clusters.labels == label)
        inside = inside[np.argsort(-clusters.fits[inside], kind="stable")]
        heir = label if label in kept else _same_proposal(was_in, inside, may_go)
        may_go.discard(heir or 0)
        category = old[heir] if heir else Category.objects.create(team=scope)
        if category.merged_into:
            still_there = causes.visible(scope).filter(pk__in=[found[index].diagnosis for index in inside])
            Decision.objects.get(category=category).members.set(still_there.values_list("pk", flat=True))
            category = category.merged_into
        groups.append(Group(category, [found[index] for index in inside], was_named=label not in kept))
        doubts = _doubts(category, [found[index] for index in inside], before) if label in kept else {}
        placements += [
            Placement(
                diagnosis_id=found[index].diagnosis,
                team=scope,
                category=category,
                how=How.INDUCED,
                fit=float(clusters.fits[index]),
                is_example=rank < EXAMPLES and found[index].diagnosis not in doubts,
                is_doubtful=found[index].diagnosis in doubts,
                like_id=doubts.get(found[index].diagnosis),
            )
            for rank, index in enumerate(inside)
            if found[index].diagnosis not in corrected
        ]
    dropped = _undecided(scope).exclude(pk__in=[group.category.pk for group in groups])
    dropped.filter(pk__in=old).update(name="", mistake="")  # which their successors may take
    _describe(groups)
    _replace(scope, placements)  # late, since deleting an incident collides with it until the commit
    dropped.filter(mistake="").delete()
    return [group for group in groups if group.category.state != State.REJECTED]


def _doubts(category: Category, group: list[Cause], before: dict[int, int]) -> dict[int, int | None]:
    """Those that join an accepted category unseen and are not plainly like it, each with the nearest that was there."""
    if category.state != State.ACCEPTED:
        return {}
    examples = [Example(cause, category.pk) for cause in group if cause.diagnosis in before][:EXAMPLES]
    matches = {c.diagnosis: resemblance.best_match(c, examples) for c in group if c.diagnosis not in before}
    return {pk: match.like if match else None for pk, match in matches.items() if not (match and match.is_sure)}


def _placed_before(scope: Team | None) -> tuple[dict[int, int], set[int]]:
    """Each diagnosis's cluster in this scope, and the diagnoses that a person placed."""
    rows = Placement.objects.filter(
        Q(team=scope) if scope else Q(team=None, category__is_seed=False) | Q(team=None, how=How.INDUCED)
    )
    before, corrected = {}, set()
    for diagnosis, category, how in (
        rows.filter(is_doubtful=False).order_by("how").values_list("diagnosis", "category", "how")
    ):
        if how == How.CORRECTED:
            corrected.add(diagnosis)
        if category:
            before[diagnosis] = category
    merged = Decision.objects.filter(category__team=scope, category__merged_into__isnull=False)
    for diagnosis, part, whole in merged.values_list("members", "category", "category__merged_into"):
        if before.get(diagnosis) == whole:
            before[diagnosis] = part
    return before, corrected


def _undecided(scope: Team | None) -> QuerySet[Category]:
    return Category.objects.filter(team=scope, state=State.PROPOSED, decision=None)


def _same_proposal(was_in: clustering.Labels, inside: clustering.Labels, proposals: set[int]) -> int | None:
    shared = Counter(category for category in was_in[inside].tolist() if category in proposals)
    overlaps = [(n / (len(inside) + int((was_in == category).sum()) - n), category) for category, n in shared.items()]
    overlap, category = max(overlaps, default=(0, 0))
    return category if overlap >= SAME_PROPOSAL else None


def _replace(scope: Team | None, placements: list[Placement]) -> None:
    Placement.objects.filter(team=scope, how=How.INDUCED).delete()
    alive = set(causes.visible(scope).values_list("pk", flat=True))  # one may have gone while they were clustered
    Placement.objects.bulk_create((p for p in placements if p.diagnosis_id in alive), batch_size=5000)


def _claim_mistake(category: Category, mistake: str | None) -> None:
    """Undiagnosed incidents join the first category of their kind of mistake, in place of one that has only them."""
    category.mistake = ""
    if category.team and mistake:
        holders = category.team.categories.filter(mistake=mistake).exclude(pk=category.pk)
        holders.filter(state=State.PROPOSED, decision=None, sources=None).delete()
        category.mistake = "" if holders.exists() else mistake


def _describe(groups: Sequence[Group]) -> None:
    samples = [group.members[:: 1 + len(group.members) // category_names.NAMED_FROM] for group in groups]
    means = [np.mean([cause.vector for cause in sample], axis=0) for sample in samples]
    centres = [mean / max(np.linalg.norm(mean), 1e-6) for mean in means]
    for group, sample, centre in zip(groups, samples, centres, strict=True):
        if not group.was_named:
            continue
        category, mistake = group.category, naming.mistake_of(sample)
        seed = category_names.nearest_seed(sample, mistake)
        accepted = [
            (float(centre @ theirs), other.category)
            for other, theirs in zip(groups, centres, strict=True)
            if other.category.state == State.ACCEPTED
        ]
        cosine, nearest = max(accepted, key=lambda pair: pair[0], default=(0, seed))
        category.nearest = nearest if cosine >= NEAR_ACCEPTED else seed
        category.parent = category.nearest.parent
        _claim_mistake(category, mistake)
        category.save()
        others = [cause for other in samples if other is not sample for cause in other[:: 1 + len(other) // 40]]
        category_names.name_from(category, sample, others)
