"""The runs whose outcome is worth a person's time: the likeliest failures, and a few drawn at random."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet

from apps.fixes.statistics import Count, wilson_interval
from apps.runs.models import UNDECIDED, RunText
from apps.runs.outcomes import Outcome
from apps.runs.rates import Rates
from apps.runs.selection import Selection
from apps.teams.models import Project

LENGTH = 20
EVERY_NTH_AT_RANDOM = 4
DRAWN = LENGTH // EVERY_NTH_AT_RANDOM

FEWEST_FOR_AN_ESTIMATE, LATEST_FOR_AN_ESTIMATE = 5, 200


class Entry(NamedTuple):
    run_id: int
    at_random: bool


@dataclass(frozen=True)
class Estimate:
    """Of the project's failure rate, if its unknown runs fail as often as those drawn at random did."""

    reviewed: int
    failed: int
    rate: float
    interval: tuple[float, float]


def waiting(project: Project) -> QuerySet[RunText]:
    return project.run_texts.filter(UNDECIDED)


def drawn(project: Project) -> list[int]:
    """Salts are random, so their order is a shuffle that every reviewer sees alike."""
    return list(waiting(project).order_by("salt").values_list("pk", flat=True)[:DRAWN])


def queue(project: Project) -> list[Entry]:
    likeliest = waiting(project).order_by("-probability").values_list("pk", flat=True)
    entries = [Entry(pk, at_random=False) for pk in likeliest[: LENGTH - DRAWN]]
    listed = {entry.run_id for entry in entries}
    for number, pk in enumerate((pk for pk in drawn(project) if pk not in listed), 1):
        entries.insert(number * EVERY_NTH_AT_RANDOM - 1, Entry(pk, at_random=True))
    return entries


def estimate(project: Project) -> Estimate | None:
    decided = project.run_texts.filter(was_drawn=True).exclude(outcome=Outcome.UNKNOWN)
    outcomes = list(decided.order_by("-pk").values_list("outcome", flat=True)[:LATEST_FOR_AN_ESTIMATE])
    if len(outcomes) < FEWEST_FOR_AN_ESTIMATE:
        return None
    total = Rates(project, Selection()).total
    if not total.count.trials:
        return None
    sample = Count(outcomes.count(Outcome.FAILED), len(outcomes))
    rate, low, high = (
        (total.count.hits + share * total.unknown) / total.count.trials
        for share in (sample.hits / sample.trials, *wilson_interval(sample))
    )
    return Estimate(sample.trials, sample.hits, rate, (low, high))
