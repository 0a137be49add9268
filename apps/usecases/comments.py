"""Comments on a problem."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from apps.core import limits
from apps.core.errors import Conflict, Forbidden
from apps.history import events
from apps.incidents import policies, privacy
from apps.incidents.drafts import NoteDraft
from apps.incidents.groups import Problem
from apps.problems import mentions
from apps.problems.models import Comment
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases.problems import lock_problem


@transaction.atomic
def add_comment(actor: Actor, problem: Problem, draft: NoteDraft) -> Comment:
    comment = store_comment(actor, problem, draft, actor.name, timezone.now())
    events.record(actor, "problem.commented", problem.uid, problem, comment=comment.uid)
    return comment


def store_comment(actor: Actor, problem: Problem, draft: NoteDraft, author: str, at: datetime) -> Comment:
    actor.require(Right.WRITE, problem.project)
    text, mentioned = redacted(projects.lock(problem.project, shared=True), draft)
    problem = lock_problem(actor, problem)
    if problem.comments.count() >= limits.MAX_COMMENTS:
        raise Conflict(f"The problem has reached the limit of {limits.MAX_COMMENTS:,} comments.")
    return problem.comments.create(author=author, text=text, mentioned=mentioned, created_at=at)


@transaction.atomic
def edit_comment(actor: Actor, comment: Comment, draft: NoteDraft) -> Comment:
    """Nobody is mailed about an edit."""
    actor.require(Right.WRITE, comment.problem.project)
    if comment.author != actor.name:
        raise Forbidden("Only its author can edit a comment.")
    comment.text, comment.mentioned = redacted(projects.lock(comment.problem.project, shared=True), draft)
    comment.edited_at = timezone.now()
    changed = {name: getattr(comment, name) for name in ("text", "mentioned", "edited_at")}
    if not Comment.objects.filter(pk=comment.pk).update(**changed):
        raise Conflict("The comment was deleted a moment ago.")
    return comment


@transaction.atomic
def delete_comment(actor: Actor, comment: Comment) -> None:
    actor.require(Right.WRITE if comment.author == actor.name else Right.DELETE_ANY_NOTE, comment.problem.project)
    if Comment.objects.filter(pk=comment.pk).delete()[0]:
        actor.record("problem.comment_deleted", comment.problem.uid)


def redacted(locked: Project, draft: NoteDraft) -> tuple[str, list[str]]:
    """The text, and whom it mentions."""
    privacy.stub_binary([draft])
    text, mentioned = mentions.take_out(draft.text, [*locked.team.memberships.values_list("user__email", flat=True)])
    return privacy.redact_texts([text], policies.policy_of(locked))[0], mentioned
