"""A category's incidents, each with its cause and with why it is there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from apps.core.text import one_line
from apps.incidents.groups import Category, Placement
from apps.incidents.models import Diagnosis, Incident
from apps.retrieval.query.filters import by_mistake
from apps.taxonomy import causes, summaries, unconfirmed
from apps.teams.models import Team

How = Placement.How

QUOTE_LENGTH = 100
FAULT = "recurrence__fingerprint__title"


@dataclass(frozen=True)
class Member:
    incident: Incident
    category: Category | None
    cause: str
    reason: str
    is_unconfirmed: bool = False  # the cause is the hub's own
    like: Incident | None = None


@dataclass(frozen=True)
class Doubt:
    member: Member  # of the category that it may belong to
    now_in: Category | None


class Members:
    """The diagnosed ones, the most typical first, then the unconfirmed. Only the slice that is asked for is read."""

    def __init__(self, category: Category, team: Team) -> None:
        self._category, self._team = category, team
        self._diagnosed, self._others = summaries.members(category, team), unconfirmed.members(category, team)
        self._split = self._diagnosed.count()
        self._length = self._split + self._others.count()

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, part: slice) -> list[Member]:
        start, stop, _ = part.indices(self._length)
        diagnoses = list(self._diagnosed.select_related("incident__project__team").defer("report")[start:stop])
        others = self._others[max(0, start - self._split) : max(0, stop - self._split)]
        wanted = self._category if self._category.state != Category.State.ACCEPTED else None
        return [*_of_diagnoses(diagnoses, self._team, wanted), *_of_faults(others, self._team)]


def samples(proposals: Sequence[Category], team: Team, most: int) -> dict[int, list[str]]:
    """By category, the words of its most typical causes, or else of its commonest faults."""
    placed = Placement.objects.visible_to(team).filter(category__in=proposals, diagnosis__in=causes.best(team))
    typical = placed.filter(is_example=True).order_by("-fit").values_list("category", "diagnosis__explanation")
    holders = {mistake: holder.pk for mistake, holder in by_mistake(team).items()}
    faults = unconfirmed.incidents(team).values_list(unconfirmed.MISTAKE, FAULT).annotate(n=Count("pk")).order_by("-n")
    found: dict[int, dict[str, None]] = {}
    for category, text in [*typical, *((holders[key], title) for key, title, _ in faults if key in holders)]:
        found.setdefault(category, {})[text] = None
    return {category: list(texts)[:most] for category, texts in found.items()}


def placing_of(incident: Incident, team: Team) -> Member | None:
    """None if it has no category, and nobody has said that it has none."""
    if best := incident.diagnoses.visible_to(team).causes().best_first().defer("report").first():
        best.incident = incident
        found = _of_diagnoses([best], team)
    else:
        found = _of_faults(unconfirmed.incidents(team).filter(pk=incident.pk), team)
    return next((each for each in found if each.reason and _is_accepted(each.category)), None)


def doubtful(team: Team) -> QuerySet[Placement]:
    """One for each incident that may belong to an accepted category, until a person says whether it does."""
    settled = Placement.objects.visible_to(team).filter(diagnosis=OuterRef("diagnosis"), is_doubtful=False)
    settled = settled.filter(Q(how=How.CORRECTED) | Q(category=OuterRef("category")))
    rows = Placement.objects.visible_to(team).filter(is_doubtful=True, category__state=Category.State.ACCEPTED)
    rows = rows.filter(~Exists(settled), diagnosis__in=causes.best(team))
    return Placement.objects.filter(pk__in=rows.order_by("diagnosis", "-fit").distinct("diagnosis").values("pk"))


def doubts(placements: Sequence[Placement], team: Team) -> list[Doubt]:
    rows = Diagnosis.objects.filter(pk__in=[placement.diagnosis_id for placement in placements])
    diagnoses = rows.with_category(team).select_related("incident__project__team").defer("report").in_bulk()
    categories, likes = Category.objects.visible_to(team).in_bulk(), _likes(placements, team)
    return [
        Doubt(_member(diagnosis, placement, categories, likes), categories.get(diagnosis.category))
        for placement in placements
        if (diagnosis := diagnoses.get(placement.diagnosis_id))
    ]


def _is_accepted(category: Category | None) -> bool:
    return category is None or category.state == Category.State.ACCEPTED


def _of_diagnoses(diagnoses: Sequence[Diagnosis], team: Team, proposal: Category | None = None) -> list[Member]:
    rows = Placement.objects.filter(diagnosis__in=diagnoses)
    rows = rows.visible_to(team).filter(category=proposal) if proposal else rows.in_force(team)
    placements = {placement.diagnosis_id: placement for placement in reversed(rows)}
    categories, likes = Category.objects.visible_to(team).in_bulk(), _likes(list(placements.values()), team)
    return [_member(each, placements[each.pk], categories, likes) for each in diagnoses if each.pk in placements]


def _likes(placements: Sequence[Placement], team: Team) -> dict[int, Diagnosis]:
    """An example may have been unshared since."""
    wanted = causes.visible(team).filter(pk__in=[placement.like_id for placement in placements])
    return wanted.select_related("incident").defer("report").in_bulk()


def _member(
    diagnosis: Diagnosis, placement: Placement, categories: dict[int, Category], likes: dict[int, Diagnosis]
) -> Member:
    category, like = categories.get(placement.category_id or 0), likes.get(placement.like_id or 0)
    if placement.how == How.CORRECTED:
        reason = "Someone in your team put it there." if category else "Someone in your team left it uncategorised."
    elif like:
        how = "somewhat like" if placement.is_doubtful else "like"
        reason = f"Its cause is {how} “{one_line(like.explanation, QUOTE_LENGTH)}”, which is there."
    elif placement.how == How.INDUCED:
        reason = "Its cause was grouped with the others by its meaning and its words."
    elif category and category.key == diagnosis.failure_mode:
        reason = "Its diagnosis names this failure mode."
    elif category and category.is_seed and not placement.fit:
        reason = "Its cause is clearly nearer to this category's description than to any other seed's."
    else:
        reason = "Its cause is like some that were there when it came." if category else ""
    return Member(diagnosis.incident, category, diagnosis.explanation, reason, like=like.incident if like else None)


def _of_faults(incidents: QuerySet[Incident], team: Team) -> list[Member]:
    holders, reason = by_mistake(team), "Nobody has diagnosed it. The hub itself found a mistake of this kind."
    told = {"mistake": F(unconfirmed.MISTAKE), "fault": F(FAULT)}
    rows: QuerySet[Any] = incidents.annotate(**told).select_related("project__team")
    return [
        Member(incident, holders[incident.mistake], incident.fault, reason, is_unconfirmed=True)
        for incident in rows
        if incident.mistake in holders
    ]
