"""Changing a project's redaction policy, and hiding text that slipped through."""

from dataclasses import dataclass
from functools import partial

from django.db import transaction
from django.db.models import QuerySet
from pydantic import Field

from apps.detection import wording
from apps.incidents import policies, privacy
from apps.incidents.drafts import Strict
from apps.incidents.models import Incident
from apps.incidents.policies import PolicyChange
from apps.ingest import labels
from apps.ingest.models import Piece, Upload
from apps.jobs import kinds
from apps.problems import wording as problem_wording
from apps.redaction.policy import RULES_VERSION, Policy
from apps.retrieval import saved_searches
from apps.runs import tags
from apps.runs.models import Run, TagSet
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases import channels, reredaction, rubrics, shipping
from apps.usecases.locking import lock_to_change
from apps.usecases.projects import hide_in_name
from apps.usecases.runs import lock_run


class Hide(Strict):
    text: policies.Term = Field(description="Matched in any case and spacing, also inside longer words.")
    everywhere: bool = Field(
        False, description="Also deny it in the project, and redact its other incidents and runs again."
    )


@dataclass(frozen=True)
class Hidden:
    found: bool
    renamed_to: Project | None


@transaction.atomic
def change_policy(actor: Actor, project: Project, asked: PolicyChange) -> Policy:
    project = projects.lock(project)
    actor.require(Right.CHANGE_REDACTION, project)
    return _change_policy(actor, project, asked)


@transaction.atomic
def redact_project(actor: Actor, project: Project) -> int:
    """Queues all that is stored to be redacted under today's rules. Returns the number of incidents."""
    project = projects.lock(project)
    actor.require(Right.CHANGE_REDACTION, project)
    hide_in_name(actor, project, policies.policy_of(project).deny)
    return _queue_project(actor, project)


@transaction.atomic
def hide_text(actor: Actor, incident: Incident, asked: Hide) -> Hidden:
    """Any writer may, everywhere too, since it only makes things more private."""
    project = projects.lock(incident.project)
    incident = lock_to_change(actor, incident.pk)
    renamed_to = _hide_in_project(actor, project, asked)
    found = reredaction.hide(incident, asked.text) | _hide_in_tags(incident.runs.all(), asked.text)
    _hide_in_problems(project, asked.text)
    _hide_in_uploads(Piece.objects.filter(incident=incident), asked.text)
    actor.record("incident.text_hidden", incident.uid, found=found, everywhere=asked.everywhere)
    return Hidden(found, renamed_to)


@transaction.atomic
def hide_text_in_run(actor: Actor, run: Run, asked: Hide) -> Hidden:
    opened = lock_run(actor, run, whole_project=True)
    if opened.run.incident:
        return hide_text(actor, opened.run.incident, asked)
    renamed_to = _hide_in_project(actor, opened.run.project, asked)
    found = bool(opened.text.pk) and reredaction.hide_in_run(opened.text, asked.text)
    found |= _hide_in_tags(Run.objects.filter(pk=run.pk), asked.text)
    _hide_in_problems(opened.run.project, asked.text)
    _hide_in_uploads(Piece.objects.filter(upload__project=run.project, run_uid=run.uid), asked.text)
    actor.record("run.text_hidden", run.uid, found=found, everywhere=asked.everywhere)
    return Hidden(found, renamed_to)


def _hide_in_project(actor: Actor, project: Project, asked: Hide) -> Project | None:
    """Returns the project if its name held the text."""
    was_renamed = hide_in_name(actor, project, [asked.text])
    reredaction.redact_checks_and_rubric(actor, project, lambda texts: privacy.hide_texts(texts, [asked.text]))
    saved_searches.rewrite_all(project.team, lambda shapes: privacy.hide_once(shapes, [asked.text]))
    if asked.everywhere:
        _change_policy(actor, project, PolicyChange(add_deny=[asked.text], remove_allow=[asked.text]))
        _queue_project(actor, project)
    return project if was_renamed else None


def _hide_in_problems(project: Project, text: str) -> None:
    """In all of them, since a title can name what only other runs did."""
    hide = partial(privacy.hide_texts, terms=[text])
    problem_wording.rewrite_texts(project, hide)
    problem_wording.drop_links(project, hide)
    channels.rewrite_texts(project, hide, lambda names: [tags.hidden(name, text) for name in names])
    shipping.rewrite_releases(project, lambda names: [tags.hidden(name, text) for name in names])


def _hide_in_uploads(pieces: QuerySet[Piece], text: str) -> None:
    labels.hide_in_uploads(Upload.objects.filter(pk__in=pieces.values("upload")), pieces, [text])


def _hide_in_tags(runs: QuerySet[Run], text: str) -> bool:
    changed = [tags.hide(tag_set, text) for tag_set in TagSet.objects.filter(pk__in=runs.values("tags"))]
    return any(changed)


def _change_policy(actor: Actor, project: Project, asked: PolicyChange) -> Policy:
    old = policies.policy_of(project)
    policy = asked.applied_to(old)
    if policy != old:
        policies.store(project, policy)
        hide_in_name(actor, project, [term for term in policy.deny if term not in old.deny])
        reredaction.redact_checks_and_rubric(actor, project, wording.redactor_of(project))
        rubrics.drop_waiting(project)
        counts = {"allow": len(policy.allow), "deny": len(policy.deny)}
        actor.record("policy.changed", project.slug, profile=policy.profile, **counts)
    return policy


def _queue_project(actor: Actor, project: Project) -> int:
    incidents = list(project.incidents.order_by("-pk").values_list("pk", flat=True))
    kinds.REDACT_OUTSIDE.enqueue(project.team_id, [project.pk])
    kinds.REDACT_AGAIN.enqueue(project.team_id, incidents)
    actor.record("project.redacted_again", project.slug, incidents=len(incidents), rules_version=RULES_VERSION)
    return len(incidents)
