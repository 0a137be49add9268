"""The problems that an address or a form names."""

from django.http import Http404, QueryDict
from django.shortcuts import get_object_or_404

from apps.core.errors import Conflict, Invalid
from apps.incidents.groups import Problem
from apps.problems import listing
from apps.problems.changes import MAX_AT_ONCE
from apps.teams.access import Actor
from apps.web import posts


def own_problem(actor: Actor, uid: str) -> Problem:
    """The one with this very id, so that a change never falls on a problem that its sender has not seen."""
    return get_object_or_404(listing.of_team(actor.team), uid=uid)


def successor(actor: Actor, uid: str) -> Problem:
    """It, or the one that it was merged into."""
    if problem := listing.of_team(actor.team).find(uid):
        return problem
    raise Http404


def selected_ids(sent: QueryDict) -> list[str]:
    if len(uids := list(dict.fromkeys(posts.texts(sent, "problem")))) > MAX_AT_ONCE:
        raise Invalid(f"Select at most {MAX_AT_ONCE} problems at a time.")
    return uids


def selected(actor: Actor, sent: QueryDict) -> list[Problem]:
    if not (uids := selected_ids(sent)):
        raise Invalid("Select some problems first.")
    found = list(listing.of_team(actor.team).live().filter(uid__in=uids))
    if len(found) < len(uids):
        raise Conflict("A selected problem has been merged or deleted since, so nothing was changed. Select them anew.")
    return found
