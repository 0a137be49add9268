"""Resolving, ignoring, reopening and renaming problems."""

from contextlib import suppress
from datetime import UTC, date, datetime, time

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import dateformat, timezone

from apps.core.errors import Invalid
from apps.core.text import counted
from apps.fixes.models import Fix
from apps.incidents.groups import Problem
from apps.problems import states
from apps.problems.changes import TITLE_LENGTH, Change
from apps.runs import tags
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases.problems import change_problems
from apps.web import posts, undo
from apps.web.access import member_form
from apps.web.views.problems.finding import own_problem, selected

REOPEN = (("action", "reopen"),)


@member_form
def change(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    _decide(request, actor, [found := own_problem(actor, id)], found.get_absolute_url())
    return redirect(found)


@member_form
def change_selected(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Right.WRITE)
    problems, back = selected(actor, request.POST), posts.back(request, reverse("problems"))
    if posts.text(request.POST, "action") == "merge":
        return redirect(reverse("merge_problems", query={"problem": [problem.uid for problem in problems]}))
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
    actor.require(Right.WRITE)
    asked, way_back = _change(request.POST), _way_back(problems, here)
    uid = posts.text(request.POST, "fix") if posts.text(request.POST, "action") == "resolve" else ""
    fix = get_object_or_404(Fix.objects.visible_to(actor.team), uid=uid) if uid else None
    change_problems(actor, problems, asked, fix)
    subject = "The problem is" if len(problems) == 1 else f"{counted(len(problems), 'problem')} are"
    is_futile = "undoes" in request.POST or all(problem.state == asked.state == "open" for problem in problems)
    undo.tell(request, f"{subject} {_in_words(asked)}.", None if is_futile else way_back)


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


def _way_back(problems: list[Problem], here: str) -> undo.Undo | None:
    """Undoing is deciding again as before, so it takes one decision that held for all of them."""
    if len(earlier := set(map(_decision_on, problems))) > 1:
        return None
    fields = [*earlier.pop(), ("undoes", "1"), ("next", here), *(("problem", problem.uid) for problem in problems)]
    had_regressed = any(problem.state == Problem.State.REGRESSED for problem in problems)  # nobody can decide that
    return undo.Undo(reverse("change_problems"), fields, "Reopen" if had_regressed else "Undo")


def _decision_on(problem: Problem) -> tuple[tuple[str, str], ...]:
    """As the fields of the form that makes it."""
    is_decided = problem.state in (Problem.State.RESOLVED, Problem.State.IGNORED)
    if not (is_decided and (triage := states.triage_of(problem))):
        return REOPEN
    if triage.state == Problem.State.RESOLVED:
        return ("action", "resolve"), ("release", triage.release), ("fix", triage.fix.uid if triage.fix else "")
    if triage.until:
        return ("action", "ignore"), ("how_long", "date"), ("until", triage.until.date().isoformat())
    return ("action", "ignore"), ("how_long", "grows" if triage.until_weekly else "")
