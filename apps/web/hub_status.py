"""What the administrator sees of the hub and of each team: counts, and none of a team's text."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import connection
from django.db.models import Count, F, Min, QuerySet, Sum
from django.utils import timezone

from apps.alerts.models import Delivery
from apps.core import disk, replicas
from apps.core.text import counted
from apps.incidents.models import Incident
from apps.ingest.models import Piece, Shedding
from apps.jobs import health
from apps.jobs.models import Job, Lane
from apps.llm.models import Budget, Usage
from apps.runs.models import RunText, Tally
from apps.teams.models import Membership, Team

RUN_DAYS = 30
LATE_MESSAGES = timedelta(minutes=2)


class Vital(NamedTuple):
    name: str
    says: str
    trouble: str = ""  # and what to do about it


@dataclass(frozen=True)
class TeamUsage:
    team: Team
    members: int
    runs: int  # of the last RUN_DAYS
    incidents: int
    kept_bytes: int  # the steps of runs that did not fail
    jobs: int
    held: int
    tokens: int  # this month
    budget: int | None  # unless it has the hub's


def vitals() -> list[Vital]:
    lanes = {"Queue": Lane.MAIN} | ({"LLM queue": Lane.LLM} if settings.LLM_MODEL else {})
    queues = [_queue(name, lane) for name, lane in lanes.items()]
    return [*queues, *_shed(), _held(), _messages(), _disk(), *map(_replica, settings.REPLICAS)]


def usage(teams: QuerySet[Team]) -> list[TeamUsage]:
    now = timezone.now()
    days = Tally.objects.filter(grain=Tally.Grain.DAY, start__gte=now - timedelta(RUN_DAYS))
    calls = Usage.objects.filter(created_at__gte=now.replace(day=1, hour=0, minute=0, second=0, microsecond=0))
    measures: dict[str, tuple[QuerySet[Any], Any]] = {
        "members": (Membership.objects.all(), Count("pk")),
        "runs": (days, Sum(F("passed") + F("failed") + F("unknown"))),
        "incidents": (Incident.objects.all(), Count("pk")),
        "kept_bytes": (RunText.objects.filter(size__gt=0), Sum("size")),
        "jobs": (Job.objects.all(), Count("pk")),
        "held": (Piece.objects.filter(state=Piece.State.HELD), Count("pk")),
        "tokens": (calls, Sum(F("prompt_tokens") + F("completion_tokens"))),
    }
    found = {
        name: dict(rows.filter(team__in=teams).order_by().values_list("team").annotate(total=total))
        for name, (rows, total) in measures.items()
    }
    budgets = dict(Budget.objects.values_list("team", "monthly_tokens"))
    return [
        TeamUsage(
            team, budget=budgets.get(team.pk), **{name: by_team.get(team.pk, 0) for name, by_team in found.items()}
        )
        for team in teams
    ]


def _queue(name: str, lane: Lane) -> Vital:
    due = Job.objects.filter(lane=lane, due_at__lte=timezone.now()).aggregate(count=Count("pk"), since=Min("due_at"))
    if not due["count"]:
        return Vital(name, "Empty")
    says = f"{counted(due['count'], 'job')}, the oldest for {(timezone.now() - due['since']).total_seconds():,.0f} s"
    return Vital(name, says, "No worker takes them. Start `errorhub worker`." * health.is_stuck(lane))


def _held() -> Vital:
    held = Piece.objects.filter(state=Piece.State.HELD).count()
    return Vital(
        "Held runs", f"{held:,}", "The log says why. Their teams can retry them on the Upload page." * bool(held)
    )


def _messages() -> Vital:
    queued = Delivery.objects.filter(status=Delivery.Status.QUEUED)
    stuck = queued.filter(due_at__lt=timezone.now() - LATE_MESSAGES).exists()
    letter = queued.filter(kind=Delivery.Kind.LETTER).exclude(result="").values_list("result", flat=True).last()
    trouble = "Nothing sends them. Start `errorhub worker`." if stuck else letter or ""
    return Vital("Alerts and mail", f"{queued.count():,} waiting", trouble)


def _disk() -> Vital:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        says = f"The database takes {cursor.fetchone()[0] / 1e9:,.2f} GB"
    room = disk.room()
    return Vital("Disk", f"{says}, and {room}", room.trouble) if room else Vital("Disk", says)


def _shed() -> list[Vital]:
    lately = Shedding.objects.filter(last_at__gt=timezone.now() - timedelta(1)).order_by("team__slug")
    if not (teams := ", ".join(lately.values_list("team__slug", flat=True))):
        return []
    return [Vital("Overload", f"In the last day, runs of {teams} were counted without their steps", "Add workers.")]


def _replica(name: str) -> Vital:
    if replicas.is_current(name):
        return Vital(name.capitalize(), "Current")
    return Vital(name.capitalize(), "Behind, or down", "The primary answers in its place.")
