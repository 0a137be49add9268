"""Resolving, ignoring, reopening and renaming problems."""

from contextlib import suppress
from datetime import UTC, date, datetime, time

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import dateformat, timezone

from apps.core.errors import Conflict, Invalid
from apps.core.text import counted
from apps.fixes.models import Fix
from apps.incidents.groups import Problem
from apps.problems import states
from apps.problems.changes import TITLE_LENGTH, Change
from apps.problems.listing import ME
from apps.runs import tags
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases.problems import change_problems, undo_decisions
from apps.web import posts, undo
from apps.web.access import member_form
from apps.web.views.problems.finding import own_problem, selected


@member_form
def change(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = own_problem(actor, id)
    actor.require(Right.WRITE)
    if "was_decision" in request.POST and posts.text(request.POST, "was_decision") != "".join(
        _latest_decisions([found])
    ):
        raise Conflict(
            f"Its state was changed after this page was opened, and it is {found.state} now. Reload the page."
        )
    _decide(request, actor, [found], found.get_absolute_url())
    return redirect(found)


@member_form
def change_selected(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Right.WRITE)
    problems, back = selected(actor, request.POST), posts.back(request, reverse("problems"))
    if posts.text(request.POST, "action") == "merge":
        return redirect(reverse("merge_problems", query={"problem": [problem.uid for problem in problems]}))
    if posts.text(request.POST, "action") == "take":
        change_problems(actor, problems, Change(assignee=ME))
        messages.success(request, f"{_subject(problems)} yours.")
    elif posts.text(request.POST, "action") == "undo":
        seen = [int(pk) for pk in posts.texts(request.POST, "decision") if pk.isdecimal() and len(pk) < 20]
        undo_decisions(actor, problems, seen)
        messages.success(request, f"{_subject(problems)} as before.")
    else:
        _decide(request, actor, problems, back["Location"])
    return back


@member_form
def rename(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found, sent = own_problem(actor, id), request.POST
    actor.require(Right.WRITE)
    title = "" if posts.text(sent, "action") == "reset" else _at_most(sent, "title", TITLE_LENGTH, "Title")
    if title and not posts.was_edited(sent, "title"):
        messages.info(request, posts.NOTHING_CHANGED)
    else:
        change_problems(actor, [found], Change(title=title))
        messages.success(request, "The title is saved." if title else "It has the hub's title again.")
    return redirect(found)


def _decide(request: HttpRequest, actor: Actor, problems: list[Problem], here: str) -> None:
    asked = _change(request.POST)
    uid = posts.text(request.POST, "fix") if posts.text(request.POST, "action") == "resolve" else ""
    fix = get_object_or_404(Fix.objects.visible_to(actor.team), uid=uid) if uid else None
    change_problems(actor, problems, asked, fix)
    tell_of_decision(request, problems, _in_words(asked), here)


def tell_of_decision(request: HttpRequest, problems: list[Problem], state: str, here: str) -> None:
    fields = [("action", "undo"), ("next", here), *(("problem", problem.uid) for problem in problems)]
    fields += [("decision", pk) for pk in _latest_decisions(problems)]
    undo.tell(request, f"{_subject(problems)} {state}.", undo.Undo(reverse("change_problems"), fields))


def _subject(problems: list[Problem]) -> str:
    return "The problem is" if len(problems) == 1 else f"{counted(len(problems), 'problem')} are"


def _change(sent: QueryDict) -> Change:
    """The list's one form sends the fields of every action."""
    match posts.text(sent, "action"), posts.text(sent, "how_long"):
        case "reopen", _:
            return Change(state="open")
        case "ignore", "date":
            return Change(state="ignored", until=_future_day(posts.text(sent, "until")))
        case "ignore", how_long:
            return Change(state="ignored", until_it_grows=how_long == "grows")
        case "resolve", _:
            return Change(state="resolved", release=_at_most(sent, "release", tags.VALUE_LENGTH, "Release") or None)
        case "resolve_now" | "", _:
            return Change(state="resolved")
    raise Invalid("The form asks for an action that the hub does not know. Reload the page.")


def _at_most(sent: QueryDict, name: str, length: int, label: str) -> str:
    if len(value := posts.text(sent, name)) > length:
        raise Invalid(f"“{label}” can have at most {length} characters.")
    return value


def _future_day(text: str) -> datetime:
    with suppress(ValueError):
        if (start := datetime.combine(date.fromisoformat(text), time(), UTC)) > timezone.now():
            return start
    raise Invalid("“Until a date” needs a day after today.")


def _in_words(change: Change) -> str:
    if change.state == "resolved":
        return "resolved in that release" if change.release else "resolved"
    if change.until:
        return f"ignored until {dateformat.format(change.until, 'j M Y')}"
    if change.state == "ignored":
        return "ignored until there are many more runs" if change.until_it_grows else "ignored for good"
    return "open again"


def _latest_decisions(problems: list[Problem]) -> list[str]:
    return [str(triage.pk) for triage in map(states.triage_of, problems) if triage]
