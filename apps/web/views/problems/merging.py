"""Merging and splitting problems, and undoing either."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.core.errors import Conflict, Invalid
from apps.core.text import counted
from apps.incidents.groups import Problem
from apps.problems import listing, states
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases.merges import merge_problems, split_problem, undo_merge, undo_split
from apps.web import posts, undo
from apps.web.access import member_form, member_page
from apps.web.views.problems.finding import own_problem, selected, selected_ids
from apps.web.views.problems.listing import SEARCH_LENGTH

CANDIDATES = 10


@member_page
def merge(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Right.WRITE)
    if request.method != "POST":
        return TemplateResponse(request, "web/problems/merge.html", _preview(actor, request.GET))
    kept = posts.text(request.POST, "keep")
    survivor, *others = sorted(selected(actor, request.POST), key=lambda each: (each.uid != kept, _seniority(each)))
    if not (made := merge_problems(actor, survivor, others)):
        raise Invalid("Select two or more problems to merge.")
    said = f"{counted(len(others) + 1, 'problem')} are one now, and it is {made.problem.state}."
    undo.tell(request, said, undo.Undo(reverse("undo_merge", args=[survivor.uid, made.uid])))
    return redirect(survivor)


@member_form
def unmerge(request: HttpRequest, actor: Actor, id: str, merge: str) -> HttpResponse:
    found = own_problem(actor, id)
    actor.require(Right.WRITE)
    if not (made := found.merges.filter(uid=merge).first()):
        raise Conflict("That merge has been undone already. Reload the page.")
    uids = [found.uid, *(part.uid for part in undo_merge(actor, made))]
    messages.success(request, "The merge is undone. Each of these has its own title, state and runs again.")
    return redirect(reverse("problems", query={"state": "all", "problem": uids}))


@member_form
def split(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found, incidents = own_problem(actor, id), posts.texts(request.POST, "incident")
    actor.require(Right.WRITE)
    if not incidents:
        raise Invalid("Select the incidents to split off first.")
    new = split_problem(actor, found, incidents)
    said = f"This new problem holds the {counted(len(set(incidents)), 'incident')} that you split off."
    undo.tell(request, f"{said} Give it a title of its own.", undo.Undo(reverse("undo_split", args=[new.uid])))
    return redirect(new)


@member_form
def rejoin(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    source = undo_split(actor, own_problem(actor, id))
    messages.success(request, "The split is undone, and the incidents are back in this problem.")
    return redirect(source)


def _preview(actor: Actor, sent: QueryDict) -> dict[str, Any]:
    own = listing.of_team(actor.team)
    parts = sorted(set(filter(None, map(own.find, selected_ids(sent)))), key=_seniority)
    if not parts:
        return {}
    uids, q = [part.uid for part in parts], posts.text(sent, "q")[:SEARCH_LENGTH]
    asked = listing.ProblemFilter(project=str(parts[0].project), q=q, order="occurrences")
    others = asked.problems(actor.team).exclude(uid__in=uids)
    return {
        "parts": [(part, [uid for uid in uids if uid != part.uid]) for part in listing.summaries(parts)],
        "uids": uids,
        "project": parts[0].project,
        "spans_projects": len({part.project_id for part in parts}) > 1,
        "state": min((part.state for part in parts), key=states.BY_URGENCY.index),
        "states_differ": len({part.state for part in parts}) > 1,
        "occurrences": sum(part.occurrences for part in parts),
        "q": q,
        "candidates": [(each, [*uids, each.uid]) for each in listing.summaries(list(others[:CANDIDATES]))],
        "others": others.count(),
    }


def _seniority(problem: Problem) -> tuple[object, ...]:
    """One that a person has named comes first, and then the oldest."""
    return problem.title_source != Problem.TitleSource.PERSON, problem.first_seen, problem.pk
