"""Creating, renaming, configuring and deleting projects."""

from collections.abc import Iterable
from functools import reduce
from itertools import chain, count

from django.db import transaction
from django.db.models import F, Func, JSONField, Q, Value
from django.utils import timezone
from pydantic import Field

from apps.core import locks
from apps.core.errors import Conflict, Invalid
from apps.incidents import policies, privacy
from apps.incidents.drafts import Strict
from apps.jobs import kinds
from apps.problems import links
from apps.runs.shapes import ScoreRule
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project, Team, Tracker, Visibility
from apps.teams.rights import Right
from apps.usecases.tokens import revoke_token

# Leaves room for a number within the 48 characters of a name.
STEM_LENGTH = 44

RUN_SETTINGS = {"keep_runs", "run_days", "run_budget_mb", "score_rules", "file_above"}


class ProjectChange(Strict):
    """What is left out stays as it is."""

    name: str | None = Field(None, description="Without the team. The old one keeps working, for your team only.")
    visibility: Visibility | None = Field(None, description="For uploads that do not say.")
    retention_days: int | None = Field(None, ge=1, le=36_500, description="Null keeps incidents for good.")
    keep_runs: bool | None = Field(None, description="Keep the redacted steps of passed and unknown runs.")
    run_days: int | None = Field(None, ge=1, le=3650, description="For this long after they arrive.")
    run_budget_mb: int | None = Field(None, ge=1, le=100_000_000, description="And within this much space.")
    score_rules: list[ScoreRule] | None = Field(None, max_length=20, description="It replaces the list.")
    file_above: float | None = Field(
        None, gt=0, le=1, description="File an unknown run that is this likely to have failed. Null files none."
    )
    titles_only: bool | None = Field(None, description="Alerts and digests hold titles and links alone.")
    tracker: Tracker | None = Field(None, description="Where “Create a ticket” leads. Null is nowhere.")
    tracker_url: links.Link | None = Field(None, description="The repository's address, or that of Jira's form.")


@transaction.atomic
def create_project(actor: Actor, name: str) -> Project:
    actor.require(Right.MANAGE_TEAM)
    slug = projects.slug(name)
    _claim_name(actor.team, slug)
    actor.record("project.created", slug)
    return Project.objects.create(team=actor.team, slug=slug)


@transaction.atomic
def change_project(actor: Actor, project: Project, asked: ProjectChange) -> Project:
    project = projects.lock(project)
    actor.require(Right.CHANGE_PROJECT, project)
    if asked.name is not None and (slug := projects.slug(asked.name)) != project.slug:
        if reduce(projects.without_term, policies.policy_of(project).deny, slug) != slug:
            raise Invalid("That name holds a term that the project hides, and other teams see a project's name.")
        _rename(actor, project, slug)
    if asked.visibility and asked.visibility != project.default_visibility:
        project.default_visibility = asked.visibility
        actor.record("project.visibility", project.slug, visibility=asked.visibility)
    if "retention_days" in asked.model_fields_set and asked.retention_days != project.retention_days:
        project.retention_days = asked.retention_days
        actor.record("project.retention", project.slug, days=asked.retention_days)
    project.save(update_fields=["default_visibility", "retention_days"])
    _change_run_settings(actor, project, asked)
    _change_what_leaves(actor, project, asked)
    return project


def _change_what_leaves(actor: Actor, project: Project, asked: ProjectChange) -> None:
    if asked.titles_only is not None and asked.titles_only != project.titles_only:
        project.titles_only = asked.titles_only
        actor.record("project.alerts", project.slug, titles_only=asked.titles_only)
    now = {"tracker": project.tracker, "tracker_url": project.tracker_url}
    wanted = now | asked.model_dump(include=now.keys() & asked.model_fields_set)
    if "tracker" in asked.model_fields_set and not asked.tracker:
        wanted = dict.fromkeys(now)
    if wanted != now:
        project.tracker, project.tracker_url = wanted.values()
        links.require_tracker(project.tracker, project.tracker_url)
        links.require_storable(project, project.tracker_url or "")
        actor.record("project.tracker", project.slug, tracker=project.tracker)
    project.save(update_fields=["titles_only", *now])


def _change_run_settings(actor: Actor, project: Project, asked: ProjectChange) -> None:
    given = asked.model_dump(include=RUN_SETTINGS & asked.model_fields_set)
    names = [rule.name for rule in asked.score_rules or []]
    if names and privacy.redact_texts(names, policies.policy_of(project)) != names:
        raise Invalid("A score's name holds text that the project hides, so it cannot be stored.")
    changes = {
        name: value
        for name, value in given.items()
        if value != getattr(project, name) and (value is not None or name == "file_above")
    }
    if changes:
        for name, value in changes.items():
            setattr(project, name, value)
        project.save(update_fields=changes)
        actor.record("project.runs", project.slug, **changes | ({"score_rules": len(names)} if names else {}))


def hide_in_name(actor: Actor, project: Project, terms: Iterable[str]) -> bool:
    """Renames a locked project whose name shows one of the terms, and returns whether it did."""
    stem = reduce(projects.without_term, terms, project.slug)
    if stem == project.slug:
        return False
    stem = stem[:STEM_LENGTH].rstrip("-_")
    locks.lock("project names", project.team_id)
    candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
    _rename(actor, project, next(name for name in candidates if not projects.find(f"{project.team}/{name}")))
    return True


@transaction.atomic
def delete_project(actor: Actor, project: Project) -> None:
    """Its tokens stop and uploads are refused at once. Its incidents go in the background."""
    project = projects.lock(project)
    actor.require(Right.MANAGE_TEAM, project)
    project.deleted_at = timezone.now()
    project.save(update_fields=["deleted_at"])
    for token in project.tokens.all():
        revoke_token(actor, token)
    project.uploads.all().delete()
    actor.record("project.deleted", project.slug, incidents=project.incidents.count())
    kinds.EMPTY_PROJECT.enqueue(project.team_id, [project.pk])


def _rename(actor: Actor, project: Project, slug: str) -> None:
    """The old name leaves every table, the audit log too."""
    old = project.slug
    _claim_name(project.team, slug)
    project.refresh_from_db(fields=["former_names"])
    project.slug = slug
    project.former_names.append(projects.name_digest(project.team, old))
    project.save(update_fields=["slug", "former_names"])
    log = project.team.audit_events
    log.filter(Q(action__startswith="project.") | Q(action__startswith="policy."), target=old).update(target=slug)
    renamed = Func(F("details"), Value({"project": slug}, JSONField()), template="%(expressions)s", arg_joiner=" || ")
    log.filter(details__project=old).update(details=renamed)
    actor.record("project.renamed", slug)


def _claim_name(team: Team, slug: str) -> None:
    """A name that was another project's former name stops leading there."""
    locks.lock("project names", team.pk)
    holder = projects.find(f"{team}/{slug}")
    if holder and holder.slug == slug:
        raise (
            projects.ProjectDeleted(holder) if holder.deleted_at else Conflict(f"There is a project {holder} already.")
        )
    if holder:
        holder.former_names.remove(projects.name_digest(team, slug))
        holder.save(update_fields=["former_names"])
