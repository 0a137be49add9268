"""Which channels and mailboxes an event goes to, judged by how things stand now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import Max

from apps.alerts import triggers
from apps.alerts.models import Alert, Channel
from apps.alerts.triggers import Topic, Trigger
from apps.history.models import Event
from apps.incidents.groups import Problem
from apps.problems import states
from apps.problems.models import Comment
from apps.problems.states import Sighting, State
from apps.runs.models import TagSet
from apps.runs.releases import Releases

# A problem that the hub forms of runs that came longer ago than this is a better grouping, and no news.
OLD_RUNS = timedelta(1)

ABOUT_MINE = (
    Trigger.REGRESSED,
    Trigger.SPIKING,
    Trigger.VERDICT_LOST,
    Trigger.FIX_SHARED,
    Trigger.TEST_FAILED,
    triggers.COMMENTED,
)


@dataclass(frozen=True)
class News:
    event: Event
    type: str
    environments: set[str | None] = field(default_factory=lambda: {None})  # of the rules that it matches
    first_incident: int | None = None


def news_of(event: Event) -> News | None:
    """None if it is no longer true, or never was news."""
    problem = event.problem
    if event.action in (triggers.OPENED, triggers.SPREAD, Trigger.REGRESSED):
        return _of_runs(event, problem) if problem and not problem.merged_into_id else None
    return News(event, event.action, {environment_of(event)})


def environment_of(event: Event) -> str | None:
    found = TagSet.objects.filter(pk=event.details.get("scope", 0), project=event.project_id or 0).first()
    return found.values.get("environment") if found else None


def wanted_by(channel: Channel, batch: Sequence[News]) -> list[News]:
    """That a problem is new, or is back, is told once, in however many environments it shows."""
    wanted: dict[object, News] = {}
    for news in batch:
        if (_member_wants if channel.member else _rules_match)(channel, news) and not _has_heard(channel, news):
            wanted.setdefault(
                (news.type, news.event.problem_id) if news.type in triggers.OF_A_RUN else news.event, news
            )
    return list(wanted.values())


def _of_runs(event: Event, problem: Problem) -> News | None:
    if event.action == triggers.SPREAD and problem.state in (State.OPEN, State.REGRESSED):
        trigger = Trigger.NEW if problem.state == State.OPEN else Trigger.REGRESSED
        return News(event, trigger, {environment_of(event)} - {None})
    if problem.state == State.REGRESSED and event.action == Trigger.REGRESSED:
        return News(event, Trigger.REGRESSED, {None, *_environments(problem)})
    if problem.state == State.OPEN and event.action == triggers.OPENED and _is_new(event, problem):
        first = problem.recurrences.order_by("pk").values_list("pk", flat=True).first()
        return News(event, Trigger.NEW, {None, *_environments(problem)}, first)
    return None


def _is_new(event: Event, problem: Problem) -> bool:
    """Not one that a person split off, nor one that the hub made of incidents it had told of before."""
    members = problem.recurrences.all()
    if problem.split_from_id or Alert.objects.filter(first_incident_id__in=members.values("pk")).exists():
        return False
    return members.filter(incident__created_at__gt=event.created_at - OLD_RUNS).exists()


def _environments(problem: Problem) -> Iterator[str]:
    """Of its runs or, once it has regressed, of those that show it."""
    resolved, releases = problem.state == State.REGRESSED and states.triage_of(problem), Releases(problem.project_id)
    runs = states.runs_of(problem.recurrences.all()).filter(tags__values__has_key="environment")
    for values, latest in runs.values_list("tags__values").annotate(Max("happened_at")):
        if not resolved or states.regresses(resolved, Sighting(values.get("release"), latest), releases):
            yield values["environment"]


def _rules_match(channel: Channel, news: News) -> bool:
    """An event with no project is about the team's fix on another team's incident."""
    if news.event.project_id not in (None, channel.project_id) or news.event.created_at < channel.created_at:
        return False
    return any(rule.when == news.type and rule.environment in news.environments for rule in channel.rules.all())


def _member_wants(mailbox: Channel, news: News) -> bool:
    """Nobody is mailed about what they did themselves, unless that was to send a run or a result."""
    event, member = news.event, mailbox.member
    assert member
    if news.type in (triggers.ASSIGNED, triggers.COMMENTED) and event.actor == member.user.email:
        return False
    is_mine = event.problem is not None and event.problem.assignee_id == member.pk
    mentions = Comment.objects.filter(uid=event.details.get("comment", ""), mentioned__contains=[member.user.email])
    holds = {
        Topic.ASSIGNED: news.type == triggers.ASSIGNED and is_mine and event.details["to"] == member.user.email,
        Topic.MENTIONED: news.type == triggers.COMMENTED and mentions.exists(),
        Topic.MINE: news.type in ABOUT_MINE and is_mine,
        Topic.NEW: news.type == Trigger.NEW,
        Topic.REGRESSED: news.type == Trigger.REGRESSED,
    }
    return event.action != triggers.SPREAD and any(holds[Topic(topic)] for topic in mailbox.topics)


def _has_heard(channel: Channel, news: News) -> bool:
    problem = news.event.problem
    if not channel.pk or problem is None or news.type not in triggers.OF_A_RUN:
        return False
    told = Alert.objects.filter(deliveries__channel=channel, event__problem=problem, type=news.type)
    if news.type == Trigger.REGRESSED and (resolved := states.triage_of(problem)):
        told = told.filter(event__created_at__gt=resolved.made_at)
    return told.exists()
