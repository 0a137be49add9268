"""Working on a problem together: its assignee, its ticket, its comments, and handing it to a coding agent."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse

from apps.core.errors import Conflict
from apps.core.validation import FORM, validated
from apps.handover import brief, tickets
from apps.incidents.drafts import NoteDraft
from apps.problems.changes import Change
from apps.problems.details import Details
from apps.problems.mentions import MENTION
from apps.problems.models import Comment
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases import comments
from apps.usecases.problems import change_problems
from apps.web import posts
from apps.web.access import member_form, member_page
from apps.web.views.problems.finding import own_problem, successor


@member_form
def assign(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = own_problem(actor, id)
    actor.require(Right.WRITE)
    now = found.assignee.user.email if found.assignee else ""
    if request.POST.get("was_assignee", now) != now:
        raise Conflict(f"It was given to {now or 'nobody'} after this page was opened. Reload the page.")
    change_problems(actor, [found], posts.form(request.POST, Change, assignee=posts.text(request.POST, "assignee")))
    return redirect(found)


@member_page
def ticket(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    """A GET leads to the tracker's form, and a POST links the ticket that was made there."""
    if request.method == "POST":
        found = own_problem(actor, id)
        actor.require(Right.WRITE)
        change_problems(actor, [found], validated(Change, {"ticket": posts.text(request.POST, "ticket")}, FORM))
        return redirect(found)
    found = successor(actor, id)
    if url := tickets.new_ticket_url(found):
        return redirect(url)
    return TemplateResponse(request, "web/problems/no_tracker.html", {"problem": found})


@member_page
def for_coding_agent(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    markdown = brief.markdown(Details(successor(actor, id)))
    return TemplateResponse(request, "web/problems/_brief.html", {"markdown": markdown})


@member_form
def add_comment(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = successor(actor, id)
    actor.require(Right.WRITE)
    added = comments.add_comment(actor, found, posts.form(request.POST, NoteDraft))
    if strangers := MENTION.findall(added.text):
        messages.warning(request, f"@{strangers[0]} is not one member of {actor.team}, so it mentions nobody.")
    return redirect(f"{found.get_absolute_url()}#comments")


@member_form
def change_comment(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    comment = get_object_or_404(Comment, problem__team=actor.team, uid=id)
    actor.require(Right.WRITE)
    if posts.text(request.POST, "action") == "delete":
        comments.delete_comment(actor, comment)
    elif posts.was_edited(request.POST, "text"):
        comments.edit_comment(actor, comment, posts.form(request.POST, NoteDraft))
    return redirect(f"{successor(actor, comment.problem.uid).get_absolute_url()}#comments")
