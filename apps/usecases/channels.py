"""Adding, changing, testing and deleting a project's channels, and a person's choice of mail."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.alerts import digests, transports
from apps.alerts.drafts import AlertRule, ChannelChange, MailChoice, NewChannel
from apps.alerts.models import Channel, Delivery, Rule
from apps.alerts.transports import mail
from apps.alerts.triggers import DEFAULT_TOPICS
from apps.core import limits, locks
from apps.core.errors import Conflict, Forbidden, TooMany
from apps.incidents import policies
from apps.ingest import labels
from apps.problems import wording
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Membership, Project
from apps.teams.rights import Right

TESTS_IN_AN_HOUR = 20


def add_channel(actor: Actor, project: Project, new: NewChannel) -> Channel:
    """The address is checked before any lock is taken, since that may wait for DNS."""
    actor.require(Right.MANAGE_ALERTS, project)
    destination, service = transports.BY_KIND[new.kind].accept(new.url)
    with transaction.atomic():
        project = projects.lock(project, shared=True)
        locks.lock("channels", project.pk)
        if project.channels.count() >= limits.MAX_CHANNELS:
            raise Conflict(f"The project has reached the limit of {limits.MAX_CHANNELS} channels; delete one first.")
        channel = Channel(team=actor.team, project=project, kind=new.kind, service=service, author=actor.name)
        channel.name, channel.sealed = labels.redacted_token_name(actor.team, new.name), destination.seal()
        _set_digest(channel, new.digest)
        channel.save()
        _set_rules(channel, project, new.rules)
        actor.record("channel.created", channel.uid, project=project.slug, kind=new.kind)
        return channel


def change_channel(actor: Actor, channel: Channel, asked: ChannelChange) -> Channel:
    actor.require(Right.MANAGE_ALERTS, channel.project)
    accepted = transports.BY_KIND[channel.kind].accept(asked.url) if asked.url else None
    with transaction.atomic():
        channel, project = _lock(actor, channel)
        if accepted:
            channel.sealed = channel.destination._replace(address=accepted[0].address).seal()
            channel.service = accepted[1]
        if asked.name is not None:
            channel.name = labels.redacted_token_name(actor.team, asked.name)
        if asked.on is not None:
            channel.is_on = asked.on
        if asked.rules is not None:
            _set_rules(channel, project, asked.rules)
        _set_digest(channel, asked.digest)
        channel.save()
        if fields := asked.model_dump(exclude_none=True):
            actor.record("channel.changed", channel.uid, project=project.slug, fields=", ".join(fields))
        return channel


@transaction.atomic
def delete_channel(actor: Actor, channel: Channel) -> None:
    channel, project = _lock(actor, channel)
    actor.record("channel.deleted", channel.uid, project=project.slug)
    channel.delete()


@transaction.atomic
def send_test(actor: Actor, channel: Channel) -> Delivery:
    """It goes the way of every alert, so it proves that way too."""
    channel, _ = _lock(actor, channel)
    recent = channel.deliveries.filter(kind=Delivery.Kind.TEST, created_at__gt=timezone.now() - timedelta(hours=1))
    if recent.count() >= TESTS_IN_AN_HOUR:
        raise TooMany(f"A channel takes {TESTS_IN_AN_HOUR} tests in an hour.", 600)
    return channel.deliveries.create(kind=Delivery.Kind.TEST)


@transaction.atomic
def retry_delivery(actor: Actor, delivery: Delivery) -> None:
    """Now, whether it has been given up on or is waiting for its next attempt."""
    assert delivery.channel
    channel, _ = _lock(actor, delivery.channel)
    if not channel.is_on:
        raise Conflict("The channel is off. Turn it on first.")
    unsent = channel.deliveries.filter(pk=delivery.pk).exclude(status=Delivery.Status.SENT)
    if not unsent.update(status=Delivery.Status.QUEUED, due_at=timezone.now()):
        raise Conflict("It has been sent already.")


@transaction.atomic
def choose_mail(actor: Actor, asked: MailChoice) -> Channel:
    """Viewers too, since it changes nothing of the team's."""
    locks.lock("alerts", actor.team.pk)  # under which a mailbox is also made for its first message
    mailbox = mailbox_of(actor)
    if not mail.is_set_up():
        raise Conflict(mail.NO_MAIL)
    if asked.topics is not None:
        mailbox.topics = [*dict.fromkeys(asked.topics)]
    _set_digest(mailbox, asked.digest)
    mailbox.save()
    return mailbox


def mailbox_of(actor: Actor) -> Channel:
    """It is not stored until the person chooses, or is first mailed."""
    if (member := actor.team.memberships.filter(user=actor.user).first()) is None:
        raise Forbidden("Only a person is mailed, so this needs a personal token.")
    return Channel.objects.filter(member=member).first() or default_mailbox(member)


def default_mailbox(member: Membership) -> Channel:
    return Channel(team_id=member.team_id, member=member, kind=Channel.Kind.EMAIL, topics=[*DEFAULT_TOPICS])


def rewrite_texts(project: Project, names: wording.Rewrite, environments: wording.Rewrite) -> None:
    wording.rewrite_fields(project.channels.all(), ["name"], names)
    wording.rewrite_fields(Rule.objects.filter(channel__project=project), ["environment"], environments)


def _lock(actor: Actor, channel: Channel) -> tuple[Channel, Project]:
    assert channel.project
    actor.require(Right.MANAGE_ALERTS, channel.project)
    project = projects.lock(channel.project, shared=True)
    policies.lock_team_terms(actor.team, shared=True)  # before the row, as the job that redacts its name does
    if current := project.channels.select_for_update().filter(pk=channel.pk).first():
        return current, project
    raise Conflict("The channel was deleted a moment ago.")


def _set_digest(channel: Channel, digest: Channel.Digest | None) -> None:
    if digest and digest != channel.digest:
        channel.digest, channel.digest_due_at = digest, digests.next_after(timezone.now(), digest)


def _set_rules(channel: Channel, project: Project, rules: Sequence[AlertRule]) -> None:
    names = list({rule.environment for rule in rules if rule.environment})
    as_tag: dict[str | None, str] = dict(zip(names, wording.as_tags(project, "environment")(names), strict=True))
    channel.rules.all().delete()
    wanted = dict.fromkeys((rule.when, as_tag.get(rule.environment)) for rule in rules)
    Rule.objects.bulk_create(Rule(channel=channel, when=when, environment=name) for when, name in wanted)
