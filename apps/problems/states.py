"""The rules of a problem's state: when it has regressed, when it is no longer ignored, and what a merge makes of it."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max, QuerySet
from django.utils import timezone

from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Occurrence, happened_at
from apps.problems.models import Triage
from apps.runs.models import Run
from apps.runs.releases import Releases

State = Problem.State

WEEK = timedelta(7)
# An ignored problem has grown once a week has this many times the occurrences of the week before it was ignored.
GROWTH = 2
LEAST_GROWTH = 10  # occurrences, since one that goes from two to four has not

# A merged problem needs as much attention as the part that needs most.
BY_URGENCY: list[str] = [State.REGRESSED, State.OPEN, State.IGNORED, State.RESOLVED]


class Sighting(NamedTuple):
    release: str | None
    at: datetime


def triage_of(problem: Problem) -> Triage | None:
    return problem.triages.order_by("pk").last()


def regresses(resolved: Triage, seen: Sighting, releases: Releases) -> bool:
    """It goes by when the run happened, so that importing old runs reopens nothing."""
    if seen.release and resolved.release:
        if releases.can_place(resolved.release, beside=seen.release) or seen.release == resolved.release:
            return not releases.is_older(seen.release, resolved.release)
        # The release with the fix has sent no run, but any that came out after the decision has it too.
        return not resolved.newest_release or releases.is_older(resolved.newest_release, seen.release)
    is_old = seen.release and resolved.newest_release and releases.is_older(seen.release, resolved.newest_release)
    return seen.at > resolved.made_at and not is_old


def any_regresses(resolved: Triage, seen: Iterable[Sighting]) -> bool:
    releases = Releases(resolved.problem.project_id)
    return any(regresses(resolved, sighting, releases) for sighting in seen)


def runs_of(members: QuerySet[Recurrence]) -> QuerySet[Run]:
    """By their occurrences, since a run that is being withdrawn loses that before it is saved."""
    incidents = members.values("incident")
    occurrences = Occurrence.objects.filter(incident__in=incidents).values("pk")
    return Run.objects.filter(incident__in=incidents, occurrence_id__in=occurrences)


def sightings(members: QuerySet[Recurrence]) -> Iterator[Sighting]:
    """The latest in each release."""
    for values, latest in runs_of(members).values_list("tags__values").annotate(Max("happened_at")):
        yield Sighting(values.get("release"), latest)


def state_of(problem: Problem) -> str:
    """From all its runs."""
    if (triage := triage_of(problem)) is None:
        return State.OPEN
    if triage.state == State.RESOLVED and any_regresses(triage, sightings(problem.recurrences.all())):
        return State.REGRESSED
    return triage.state


def latest_regression(problem: Problem) -> Run | None:
    """The last run that shows that it is not fixed. Later ones of an older release show nothing."""
    if problem.state != State.REGRESSED or (triage := triage_of(problem)) is None:
        return None
    members, releases = problem.recurrences.all(), Releases(problem.project_id)
    if not (seen := [each for each in sightings(members) if regresses(triage, each, releases)]):
        return None
    last = max(seen, key=lambda each: each.at)
    runs = runs_of(members).filter(happened_at=last.at).select_related("tags", "incident")
    return next((run for run in runs if run.tags.values.get("release") == last.release), None)


def in_last_week(problem: Problem) -> int:
    occurrences = Occurrence.objects.filter(incident__recurrence__problem=problem).alias(at=happened_at())
    return occurrences.filter(at__gte=timezone.now() - WEEK).count()


def growth_limit(problem: Problem) -> int:
    usual = in_last_week(problem)
    return max(GROWTH * usual, usual + LEAST_GROWTH)


def why_no_longer_ignored(ignored: Triage) -> str | None:
    if ignored.until and ignored.until <= timezone.now():
        return "unignored"
    return "grew" if ignored.until_weekly and in_last_week(ignored.problem) >= ignored.until_weekly else None
