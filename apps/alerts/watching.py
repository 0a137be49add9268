"""What only the rates show: a spike, a worse release, and traffic that has stopped."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from django.db import models
from django.utils import timezone

from apps.alerts import statistics
from apps.alerts.triggers import Trigger
from apps.core.types import JsonObject
from apps.fixes.statistics import Count
from apps.history.models import Event
from apps.incidents.groups import Problem
from apps.ingest.models import Piece
from apps.problems.listing import OF_A_RUN
from apps.runs import tags, tallies
from apps.runs.models import Tally
from apps.runs.rates import Rate, Rates
from apps.runs.releases import Releases
from apps.runs.selection import Selection
from apps.teams.models import Project

HOUR, DAY, WEEK = timedelta(hours=1), timedelta(1), timedelta(7)

# Hours that usually have this many runs are not empty by chance.
MISSING_RUNS = 20


class Sign(NamedTuple):
    """An event to record."""

    about: Problem | Project
    details: JsonObject


class Watch:
    """A project's runs in one environment, or all of them. An event names that by one of its tag sets."""

    def __init__(self, project: Project, environment: str | None) -> None:
        self.project, self.selection = project, Selection(environment=environment)
        self.this_hour = tallies.floor(timezone.now(), Tally.Grain.HOUR)
        self.tag_sets = tags.matching(project, {"environment": environment}) if environment else None

    def signs(self, trigger: str) -> list[Sign]:
        if self.tag_sets == []:
            return []
        looks = {
            Trigger.SPIKING: self._spikes,
            Trigger.RELEASE_WORSE: self._worse,
            Trigger.TRAFFIC_STOPPED: self._silence,
        }
        scope = {"scope": self.tag_sets[0]} if self.tag_sets else {}
        return [Sign(about, details | scope) for about, details in looks[Trigger(trigger)]()]

    def _spikes(self) -> Iterator[Sign]:
        """This hour and the last, against the week before them."""
        if self.project.traffic_since is None:
            return
        start = self.this_hour - HOUR
        runs, hits = sum(count for hour, count in self._hours.items() if hour >= start), self._hits(start, None)
        told = self._events(Trigger.SPIKING).filter(created_at__gt=timezone.now() - DAY).exclude(problem=None)
        candidates = self.project.problems.exclude(pk__in=told.values("problem")).filter(
            pk__in=[pk for pk, count in hits.items() if count >= statistics.LEAST_HITS],
            state__in=[Problem.State.OPEN, Problem.State.REGRESSED],
        )
        for problem in candidates:
            since = max(self.project.traffic_since, start - WEEK, _first_whole_hour(problem))
            usual_runs = sum(count for hour, count in self._hours.items() if since <= hour < start)
            usual = Count(self._hits(since, start, problem.uid).get(problem.pk, 0), usual_runs)
            if statistics.is_spike(recent := Count(hits[problem.pk], runs), usual):
                yield Sign(problem, _compared(recent, usual))

    def _worse(self) -> Iterator[Sign]:
        """The newest release, while it has runs, against the one before it."""
        by_release = {rate.value: rate for rate in Rates(self.project, self.selection).by_tag("release") if rate.value}
        newest = [by_release[name] for name in Releases(self.project.pk).in_order(set(by_release))[-2:]]
        if len(newest) < 2 or max(cell.start for cell in newest[1].cells) < self.this_hour - 2 * DAY:
            return
        before, release = (self._tag_sets_of(rate) for rate in newest)
        is_told = self._events(Trigger.RELEASE_WORSE).filter(details__release__in=release).exists()
        if not is_told and statistics.is_worse(newest[1].count, newest[0].count):
            names = {"release": release[0], "release_before": before[0]}
            yield Sign(self.project, names | _compared(newest[1].count, newest[0].count))

    def _silence(self) -> Iterator[Sign]:
        """Whole hours with no run that had many a week ago. A young project goes by yesterday, or the hours before."""
        if not self._hours:
            return
        first, start = min(self._hours), max(self._hours) + HOUR
        length = self.this_hour - start
        shift = next((shift for shift in (WEEK, DAY, max(length, 2 * HOUR)) if first < start - shift), None)
        if length < HOUR or shift is None:
            return
        usual = sum(count for hour, count in self._hours.items() if start - shift <= hour < start - shift + length)
        waiting = Piece.objects.filter(
            team=self.project.team_id, state=Piece.State.QUEUED, upload__project=self.project
        )
        is_told = self._events(Trigger.TRAFFIC_STOPPED).filter(created_at__gte=start).exists()
        if usual >= MISSING_RUNS and not is_told and not waiting.exists():
            yield Sign(self.project, {"hours": length // HOUR, "usual_runs": usual})

    @cached_property
    def _hours(self) -> Counter[datetime]:
        """Runs in each hour that had any."""
        rows = self.project.tallies.filter(grain=Tally.Grain.HOUR, start__gte=self.this_hour - 2 * WEEK)
        rows = rows.filter(tags__in=self.tag_sets) if self.tag_sets else rows
        runs = models.Sum(models.F("passed") + models.F("failed") + models.F("unknown"))
        return +Counter(dict(rows.values_list("start").annotate(runs=runs)))

    def _hits(self, since: datetime, before: datetime | None, problem: str | None = None) -> dict[int, int]:
        runs = self.selection.model_copy(update={"since": since, "before": before, "problem": problem}).runs(
            self.project
        )
        failed = runs.filter(outcome="failed", occurrence_id__isnull=False)
        return dict(failed.values_list(OF_A_RUN).annotate(models.Count("pk")))

    def _events(self, action: str) -> models.QuerySet[Event]:
        rows = Event.objects.filter(project=self.project, action=action)
        return (
            rows.filter(details__scope__in=self.tag_sets) if self.tag_sets else rows.exclude(details__has_key="scope")
        )

    def _tag_sets_of(self, rate: Rate) -> list[int]:
        return [*tags.matching(self.project, {"release": str(rate.value)})]


def _first_whole_hour(problem: Problem) -> datetime:
    """Since it came, or came back. Set against the time before, every such problem would also be spiking."""
    back = problem.events.filter(action=Trigger.REGRESSED).order_by("pk").last()
    return tallies.floor(back.created_at if back else problem.first_seen, Tally.Grain.HOUR) + HOUR


def _compared(new: Count, old: Count) -> JsonObject:
    return {"failed": new.hits, "runs": new.trials, "failed_before": old.hits, "runs_before": old.trials}
