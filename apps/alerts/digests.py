"""The daily or weekly digest. It covers whole days (UTC), up to the one on which it is sent."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Count
from django.urls import reverse

from apps.alerts.messages import Notice
from apps.alerts.models import Channel
from apps.core.addresses import hub_url
from apps.core.text import counted, share
from apps.core.types import JsonObject
from apps.history.models import Event
from apps.incidents.groups import Problem
from apps.problems.listing import OF_A_RUN
from apps.runs import tallies
from apps.runs.models import Tally
from apps.runs.rates import Rates
from apps.runs.selection import Selection
from apps.teams.models import Project

HOUR = 7
PERIODS = {Channel.Digest.DAILY: timedelta(1), Channel.Digest.WEEKLY: timedelta(7)}
BIGGEST = 5


def next_after(moment: datetime, digest: str) -> datetime | None:
    """A weekly one goes on Monday."""
    if digest == Channel.Digest.OFF:
        return None
    start = tallies.floor(moment, Tally.Grain.DAY).replace(hour=HOUR)
    start -= timedelta(start.weekday() if digest == Channel.Digest.WEEKLY else 0)
    return start if start > moment else start + PERIODS[Channel.Digest(digest)]


def of_project(project: Project, digest: str, sent_at: datetime) -> Iterator[Notice]:
    """Its figures, and then its biggest problems. Nothing, if it had no run."""
    end, length = tallies.floor(sent_at, Tally.Grain.DAY), PERIODS[Channel.Digest(digest)]
    period = Selection(since=end - length, before=end)
    if not (total := Rates(project, period).total).runs:
        return
    before = Rates(project, Selection(since=end - 2 * length, before=end - length)).total
    failed = f"{total.failed:,} of {counted(total.runs, 'run')}" + (f" ({share(total.rate)})" if total.rate else "")
    facts = {"Failed": failed} | ({} if before.rate is None else {"In the period before": share(before.rate)})
    events = Event.objects.filter(project=project, created_at__range=(end - length, end))
    changes = {
        "new": project.problems.live().filter(first_seen__gte=end - length, first_seen__lt=end).count(),
        "back": events.filter(action="problem.regressed").values("problem").distinct().count(),
        "resolved": events.filter(action="problem.resolved").values("problem").distinct().count(),
    }
    facts["Problems"] = ", ".join(f"{count:,} {name}" for name, count in changes.items())
    link = hub_url() + reverse("problems", query={"project": project.slug})
    data = {"runs": total.runs, "failed": total.failed, "rate": total.rate, "rate_before": before.rate, **changes}
    yield _notice(project, str(project), link, "", facts, data)

    runs = period.runs(project).filter(occurrence_id__isnull=False)
    unresolved = runs.filter(**{f"{OF_A_RUN}__state__in": [Problem.State.OPEN, Problem.State.REGRESSED]})
    biggest = dict(unresolved.values_list(OF_A_RUN).annotate(runs=Count("pk")).order_by("-runs")[:BIGGEST])
    for problem in sorted(project.problems.filter(pk__in=biggest), key=lambda problem: -biggest[problem.pk]):
        state = (
            "Back"
            if problem.state == Problem.State.REGRESSED
            else "New"
            if problem.first_seen >= end - length
            else "Open"
        )
        link, runs_of_it = hub_url() + problem.get_absolute_url(), biggest[problem.pk]
        facts = {"How often": counted(runs_of_it, "failed run")}
        yield _notice(
            project, state, link, problem.title, facts, {"problem": {"id": problem.uid}, "failed": runs_of_it}
        )


def _notice(project: Project, heading: str, link: str, title: str, facts: dict[str, str], data: JsonObject) -> Notice:
    if project.titles_only:
        facts, data = {}, {}
    return Notice(heading, link, title, facts, {"project": str(project), **data})
