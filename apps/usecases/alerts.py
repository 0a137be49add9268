"""From stored events to queued deliveries, and the events that only a watch on the rates can record."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from apps.alerts import digests, outbox, pacing, routing, triggers
from apps.alerts.models import Alert, Channel, Delivery, Rule
from apps.alerts.transports import mail
from apps.alerts.triggers import Trigger
from apps.alerts.watching import Watch
from apps.core import locks, prepared
from apps.history import events
from apps.history.models import Event
from apps.incidents.groups import Problem
from apps.jobs import kinds
from apps.lessons import shared_fixes
from apps.problems import states
from apps.problems.states import Sighting, State
from apps.runs import tags
from apps.runs.models import TagSet
from apps.teams.access import HUB, Actor
from apps.teams.models import Membership, Project
from apps.usecases.channels import default_mailbox

# The hourly look for shared fixes overlaps the one before, and reads each team's most recent problems.
NEWLY_SHARED, MATCHED_PROBLEMS = timedelta(hours=2), 200


def ready_projects() -> list[tuple[int, int | None]]:
    """With their teams. Their events have waited long enough."""
    due = Event.objects.filter(is_due=True)
    due.exclude(action__in=triggers.ACTIONS).update(is_due=False)
    groups = due.values_list("team", "project").annotate(Count("pk"), Min("created_at"), Max("created_at"))
    return [(team, project) for team, project, *batch in groups if pacing.is_ready(team, project, *batch)]


@transaction.atomic
def dispatch(team: int, project: int | None) -> None:
    """The events stop being due in the transaction that queues their deliveries."""
    locks.lock("alerts", team)
    due = Event.objects.filter(is_due=True, team=team, project=project, action__in=triggers.ACTIONS)
    batch, channels = list(due.select_related("problem").order_by("pk")), _channels(team)
    news = [*filter(None, map(routing.news_of, batch))] if channels else []
    is_of_import = len(news) > 1 and pacing.follows_import(project, batch[-1].created_at)
    alerts: dict[Event, Alert] = {}
    for channel in channels:
        if wanted := routing.wanted_by(channel, news):
            for each in wanted:
                if each.event not in alerts:
                    fields = {"type": each.type, "first_incident_id": each.first_incident}
                    alerts[each.event] = Alert.objects.create(event=each.event, **fields)
            if not channel.pk:
                channel.save()
            outbox.queue_alerts(channel, [alerts[each.event] for each in wanted], is_of_import=is_of_import)
    Event.objects.filter(pk__in=[event.pk for event in batch]).update(is_due=False)


def _channels(team: int) -> list[Channel]:
    """With a mailbox for each member, if the hub sends mail."""
    stored = Channel.objects.filter(team=team, is_on=True).select_for_update(of=["self"]).order_by("pk")
    found = list(stored.filter(project__isnull=False, project__deleted_at=None).prefetch_related("rules"))
    if mail.is_set_up():
        members = Membership.objects.filter(team=team, user__is_active=True).select_related("user")
        found += stored.filter(member__in=members).select_related("member__user")
        found += map(default_mailbox, members.filter(mailbox=None))
    return found


def notice_spread(actor: Actor, problem: Problem, seen: Sighting, tag_set: TagSet) -> None:
    """For a run that is about to be saved. To a rule for its environment, a problem from elsewhere is news too."""
    environment = tag_set.values.get("environment")
    if not (
        environment and problem.state in (State.OPEN, State.REGRESSED) and _rules_for(problem.project_id, environment)
    ):
        return
    there = tags.matching(problem.project, {"environment": environment})
    earlier = states.runs_of(problem.recurrences.all()).filter(tags__in=there)
    if problem.state == State.REGRESSED and (resolved := states.triage_of(problem)):
        if not states.any_regresses(resolved, [seen]):
            return
        earlier = earlier.filter(tags=tag_set, created_at__gt=resolved.made_at)  # a channel hears of it once
    if not earlier.exists():
        events.record(actor, triggers.SPREAD, problem.uid, problem, scope=tag_set.pk)


@prepared.query
def _rules_for(project_id: int, environment: str) -> QuerySet[Rule]:
    return Rule.objects.filter(channel__project=project_id, when__in=triggers.OF_A_RUN, environment=environment)[:1]


def watched_projects() -> list[int]:
    return list(_watching_rules().values_list("channel__project", flat=True).order_by().distinct())


@transaction.atomic
def watch_rates(project_id: int) -> None:
    locks.lock("watching", project_id)
    wanted = (
        _watching_rules().filter(channel__project=project_id).values_list("environment", "when").order_by().distinct()
    )
    watches: dict[str | None, Watch] = {}
    for environment, trigger in wanted:
        watch = watches.get(environment) or Watch(Project.objects.get(pk=project_id), environment)
        watches[environment] = watch
        for about, details in watch.signs(trigger):
            target = about.uid if isinstance(about, Problem) else ""
            events.record(Actor.of_job(about.team, HUB), trigger, target, about, **details)


def _watching_rules() -> QuerySet[Rule]:
    return Rule.objects.filter(when__in=triggers.WATCHED, channel__is_on=True, channel__project__deleted_at=None)


@transaction.atomic
def queue_digests() -> None:
    now = timezone.now()
    for channel in Channel.objects.filter(digest_due_at__lte=now).select_for_update(skip_locked=True):
        if channel.is_on:
            channel.deliveries.create(kind=Delivery.Kind.DIGEST)
        channel.digest_due_at = digests.next_after(now, channel.digest)
        channel.save(update_fields=["digest_due_at"])


def queue_fix_matching() -> None:
    since = timezone.now() - NEWLY_SHARED
    recent = shared_fixes.offered_to(None).filter(Q(updated_at__gt=since) | Q(incident__updated_at__gt=since))
    if not (sharers := set(recent.values_list("team", flat=True))):
        return
    unresolved = Problem.objects.live().filter(state__in=[State.OPEN, State.REGRESSED]).order_by("-last_seen")
    for team in set(unresolved.values_list("team", flat=True)):
        if sharers - {team}:
            kinds.MATCH_SHARED_FIXES.enqueue(
                team, [*unresolved.filter(team=team).values_list("pk", flat=True)[:MATCHED_PROBLEMS]]
            )


def match_shared_fixes(problem_id: int) -> None:
    for problem in Problem.objects.live().filter(pk=problem_id, project__deleted_at=None):
        for fix in shared_fixes.for_problem(problem)[:1]:
            if not problem.events.filter(action=Trigger.FIX_SHARED, details__fix=fix.uid).exists():
                events.record(Actor.of_job(problem.team, HUB), Trigger.FIX_SHARED, problem.uid, problem, fix=fix.uid)
