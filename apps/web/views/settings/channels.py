"""A team's channels, and each person's own mail."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.utils import timezone

from apps.alerts import log
from apps.alerts.drafts import ChannelChange, MailChoice, NewChannel
from apps.alerts.models import Channel, Delivery
from apps.alerts.triggers import BY_ENVIRONMENT, Topic, Trigger
from apps.core import keys
from apps.core.errors import Conflict
from apps.core.types import JsonObject
from apps.core.validation import FORM, validated
from apps.runs.models import TagSet
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases import channels
from apps.web import posts
from apps.web.access import FIRST_PROJECT, chosen_project, member_page

LOGGED = 50
SOON = timedelta(seconds=35)  # while an attempt is this near, the log keeps itself current
# In the session, from the form to the page that shows the secret once.
JUST_ADDED = "channel"


class RuleRow(NamedTuple):
    trigger: Trigger
    is_on: bool
    environments: str | None  # None where the trigger has none


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        actor.require(Right.MANAGE_ALERTS)
        project = chosen_project(actor, posts.text(request.POST, "project"))
        added = channels.add_channel(actor, project, posts.form(request.POST, NewChannel))
        request.session[JUST_ADDED] = added.uid
        messages.success(request, "It will be told of new and regressed problems. Send a test to see that it works.")
        return redirect(added)
    tried = Delivery.objects.filter(channel=OuterRef("pk")).exclude(result="").exclude(status="dropped").order_by("-pk")
    rows = Channel.objects.of_projects(actor.team).annotate(last_status=Subquery(tried.values("status")[:1]))
    context = {"channels": rows.order_by("project__slug", "pk"), "projects": projects.live(actor.team)}
    return TemplateResponse(request, "web/settings/channels.html", context | {"first_project": FIRST_PROJECT})


@member_page
def channel(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = _own(actor, id)
    if request.method == "POST":
        actor.require(Right.MANAGE_ALERTS)
        return _change(request, actor, found)
    is_new = request.session.get(JUST_ADDED) == found.uid and request.session.pop(JUST_ADDED)
    context = {
        "channel": found,
        "secret": is_new and found.destination.secret,
        "rules": _rule_rows(found),
        "was": _fingerprint(found),
        "digests": Channel.Digest.values,
        "environments": _environments(found),
    }
    return TemplateResponse(request, "web/settings/channel.html", context | _log(found))


@member_page
def deliveries(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = _own(actor, id)
    return TemplateResponse(request, "web/settings/_deliveries.html", {"channel": found} | _log(found))


@member_page
def own_mail(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        topics: list[Any] = posts.texts(request.POST, "topics")
        channels.choose_mail(actor, posts.form(request.POST, MailChoice, topics=topics))
        messages.success(request, "It is saved.")
        return redirect("my_mail")
    context = {"mailbox": channels.mailbox_of(actor), "topics": list(Topic), "digests": Channel.Digest.values}
    return TemplateResponse(request, "web/settings/mail.html", context)


def _own(actor: Actor, uid: str) -> Channel:
    return get_object_or_404(Channel.objects.of_projects(actor.team), uid=uid)


def _change(request: HttpRequest, actor: Actor, found: Channel) -> HttpResponse:
    sent = request.POST
    match posts.text(sent, "action"):
        case "delete":
            channels.delete_channel(actor, found)
            messages.success(request, "The channel is deleted.")
            return redirect("channels")
        case "test":
            channels.send_test(actor, found)
        case "retry":
            channels.retry_delivery(actor, get_object_or_404(found.deliveries, uid=posts.text(sent, "delivery")))
        case "on" | "off" as state:
            channels.change_channel(actor, found, ChannelChange(on=state == "on"))
            messages.success(request, f"The channel is {state}.")
        case _:
            if posts.text(sent, "was") not in ("", _fingerprint(found)):
                raise Conflict("The channel was changed after this page was opened. Reload the page.")
            fields = {name: posts.text(sent, name) or None for name in ("url", "digest")}
            asked = fields | {"name": posts.text(sent, "name"), "rules": _rules(sent)}
            channels.change_channel(actor, found, validated(ChannelChange, asked, FORM))
            messages.success(request, "It is saved.")
    return redirect(found)


def _rules(sent: QueryDict) -> list[JsonObject]:
    return [
        {"when": when, "environment": environment or None}
        for when in posts.texts(sent, "when")
        for environment in [name.strip() for name in posts.text(sent, when).split(",") if name.strip()] or [""]
    ]


def _rule_rows(found: Channel) -> list[RuleRow]:
    rows = []
    for trigger in Trigger:
        named = [rule.environment for rule in found.rules.all() if rule.when == trigger]
        shown = "" if None in named else ", ".join(map(str, named))
        rows.append(RuleRow(trigger, bool(named), shown if trigger in BY_ENVIRONMENT else None))
    return rows


def _fingerprint(found: Channel) -> str:
    """Of what the form shows, so that an old tab undoes nobody's change."""
    return keys.secret_digest(repr((found.name, found.digest, _rule_rows(found))))[:16]


def _environments(found: Channel) -> list[str]:
    tagged = TagSet.objects.filter(project=found.project_id or 0, values__has_key="environment")
    return sorted({values["environment"] for values in tagged.values_list("values", flat=True)[:1000]})


def _log(found: Channel) -> dict[str, Any]:
    recent = list(found.deliveries.order_by("-pk")[:LOGGED])
    soon = timezone.now() + SOON
    return {"entries": log.entries(recent), "is_sending": any((each.next_attempt_at or soon) < soon for each in recent)}
