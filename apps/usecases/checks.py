"""Writing, trying, changing and deleting a project's checks. A change applies to the runs that arrive after it."""

from django.db import transaction
from pydantic import Field

from apps.core import limits, locks
from apps.core.errors import Conflict
from apps.detection import past_runs, wording
from apps.detection.models import Check
from apps.detection.rules import AnyRule, Rule
from apps.incidents.drafts import Strict
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right


class CheckDraft(Strict):
    rule: Rule


class NewCheck(CheckDraft):
    on: bool = True


class CheckChange(Strict):
    """What is left out stays as it is."""

    rule: Rule | None = Field(None, description="It replaces the whole rule.")
    on: bool | None = None


def try_rule(actor: Actor, project: Project, rule: AnyRule) -> past_runs.Trial:
    """For writers only, since a refusal tells whether the project hides a term."""
    actor.require(Right.WRITE, project)
    wording.require_clear_rule(project, rule)
    return past_runs.trial(project, rule)


@transaction.atomic
def create_check(actor: Actor, project: Project, new: NewCheck) -> Check:
    """The same rule twice is one check."""
    project, stored = _lock(actor, project), new.rule.model_dump(mode="json")
    if same := project.checks.filter(stored_rule=stored).first():
        return change_check(actor, same, CheckChange(on=new.on or same.is_on))
    if project.checks.count() >= limits.MAX_CHECKS:
        raise Conflict(f"The project has reached the limit of {limits.MAX_CHECKS} checks; delete one first.")
    wording.require_clear_rule(project, new.rule)
    check = project.checks.create(stored_rule=stored, is_on=new.on)
    actor.record("check.created", check.uid, project=project.slug, kind=new.rule.kind, on=new.on)
    return check


@transaction.atomic
def change_check(actor: Actor, check: Check, asked: CheckChange) -> Check:
    check = _lock_check(actor, check)
    project = check.project
    if asked.rule and (stored := asked.rule.model_dump(mode="json")) != check.stored_rule:
        if project.checks.filter(stored_rule=stored).exists():
            raise Conflict("The project has that check already.")
        wording.require_clear_rule(project, asked.rule)
        check.stored_rule, check.text_was_hidden = stored, False
        actor.record("check.changed", check.uid, project=project.slug, kind=asked.rule.kind)
    if asked.on is not None and asked.on != check.is_on:
        if check.text_was_hidden:
            raise Conflict("Some of this check's text has been hidden, so edit it before you turn it on.")
        check.is_on = asked.on
        actor.record(f"check.turned_{'on' if asked.on else 'off'}", check.uid, project=project.slug)
    check.save()
    return check


@transaction.atomic
def delete_check(actor: Actor, check: Check) -> None:
    """The runs that broke it keep their outcome."""
    check = _lock_check(actor, check)
    actor.record("check.deleted", check.uid, project=check.project.slug, kind=check.rule.kind)
    check.delete()


def redact_checks(actor: Actor, project: Project, redact: wording.Redact) -> None:
    """A check that loses some of its text no longer says what was meant, so it is turned off."""
    for check in project.checks.order_by("pk"):
        if hidden := wording.hidden_in(check.rule, redact):
            # The whole field goes, since what is left of a pattern may not compile.
            stored = check.stored_rule | {name: f"<hidden {name}>" for name in hidden}
            unedited = project.checks.filter(pk=check.pk, stored_rule=check.stored_rule)
            if stored != check.stored_rule and unedited.update(stored_rule=stored, is_on=False, text_was_hidden=True):
                actor.record("check.text_hidden", check.uid, project=project.slug)


def _lock(actor: Actor, project: Project) -> Project:
    """The project's lock is shared, so that runs keep arriving while its policy stands still."""
    actor.require(Right.WRITE, project)
    project = projects.lock(project, shared=True)
    locks.lock("checks", project.pk)
    return project


def _lock_check(actor: Actor, check: Check) -> Check:
    if current := _lock(actor, check.project).checks.select_for_update().filter(pk=check.pk).first():
        return current
    raise Conflict("The check was deleted a moment ago.")
