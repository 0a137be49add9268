"""A fix's experiments on its incident's page: listing, entering and withdrawing them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib import messages
from django.db.models import Prefetch, prefetch_related_objects
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect

from apps.core import limits
from apps.core.errors import Invalid, TooLarge
from apps.fixes import experiments, verdicts
from apps.fixes.drafts import ExperimentDraft, Trial, Withdrawal
from apps.fixes.models import Experiment, Fix
from apps.teams.access import Actor
from apps.teams.models import Team
from apps.teams.rights import Right
from apps.usecases import fixes
from apps.web import posts
from apps.web.access import member_form

SHOWN_EXPERIMENTS = 5
ARMS = {"control": "Unchanged", "treatment": "With the fix"}
COUNTS = {"trials": "Trials", "recurred": "Failure came back", "passed": "Task passed", "crashed": "Crashed"}


@dataclass(frozen=True)
class Row:
    experiment: Experiment
    arms: dict[str, verdicts.ArmSummary]
    is_ours: bool


@dataclass(frozen=True)
class Listing:
    rows: list[Row]  # the newest first
    has_more: bool
    form_key: str


def listings(shown: Sequence[Fix], team: Team, whole: bool) -> dict[Fix, Listing]:
    """In a fixed number of queries."""
    newest = Experiment.objects.visible_to(team).select_related("team").prefetch_related("branches")
    newest = newest.order_by("-created_at", "-pk")
    limit = None if whole else SHOWN_EXPERIMENTS
    prefetch_related_objects(shown, Prefetch("experiments", newest[: limit and limit + 1], to_attr="newest"))
    found = {}
    for fix in shown:
        rows: list[Experiment] = fix.newest  # type: ignore[attr-defined]
        listed = [_row(experiment, team) for experiment in rows[:limit]]
        found[fix] = Listing(listed, len(rows) > len(listed), secrets.token_hex(16))
    return found


def _row(experiment: Experiment, team: Team) -> Row:
    draft = experiments.as_draft(experiment)
    arms = {label: verdicts.summary(trials) for arm, label in ARMS.items() if (trials := getattr(draft, arm))}
    return Row(experiment, arms, experiment.was_run_by(team))


@member_form
def add_experiment(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    fix, sent = get_object_or_404(Fix.objects.visible_to(actor.team), uid=id), request.POST
    actor.require(Right.WRITE)
    arms = {arm: _trials(sent, arm) for arm in ARMS}
    if not any(arms.values()):
        raise Invalid("Enter how many trials you ran, unchanged or with the fix.")
    draft = posts.form(sent, ExperimentDraft, anchor=posts.number(sent, "anchor"), **arms)
    # With what was typed, so that a form that is sent twice counts once, and one that is filled in anew counts again.
    key = posts.text(sent, "key") and f"form {posts.text(sent, 'key')} {draft.model_dump_json()}"
    experiment = fixes.add_experiment(actor, fix, draft, key)
    messages.success(request, f"The experiment is recorded. {_verdict(experiment)}")
    return redirect(f"{fix.incident.get_absolute_url()}#fix-{fix.uid}")


@member_form
def withdraw_experiment(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = get_object_or_404(Experiment.objects.visible_to(actor.team), uid=id)
    actor.require(Right.WRITE)
    if found.withdrawn_at and found.was_run_by(actor.team):
        messages.info(request, "The experiment was withdrawn already, and keeps the reason that was given then.")
    else:
        experiment = fixes.withdraw_experiment(actor, found, posts.form(request.POST, Withdrawal))
        messages.success(request, f"The experiment is withdrawn. {_verdict(experiment)}")
    return posts.back(request, f"{found.fix.incident.get_absolute_url()}#fix-{found.fix.uid}")


def _verdict(experiment: Experiment) -> str:
    whose = "Your team's own verdict" if experiment.replicator else "The fix's verdict"
    return f"{whose} is “{experiments.assessment_with(experiment).verdict.replace('_', ' ')}”."


def _trials(sent: QueryDict, arm: str) -> list[Trial]:
    """Counts do not say which trials passed, so those without the failure are taken to have passed first."""
    counts = {name: _count(sent, arm, name) for name in COUNTS}
    total, recurred, crashed = (counts[name] or 0 for name in ("trials", "recurred", "crashed"))
    passed, finished = counts["passed"], total - crashed
    if total > limits.MAX_TRIALS:
        raise TooLarge(f"{ARMS[arm]}: there are more trials than the limit of {limits.MAX_TRIALS:,}.")
    if finished < 0:
        raise Invalid(f"{ARMS[arm]}: {crashed} crashed, but there were only {total} trials.")
    if finished and counts["recurred"] is None:
        raise Invalid(f"{ARMS[arm]}: enter how often the failure came back, even if that is 0.")
    for what, number in [("the failure came back", recurred), ("the task passed", passed or 0)]:
        if number > finished:
            raise Invalid(f"{ARMS[arm]}: {what} in {number} trials, but only {finished} ran to the end.")
    graded = [None if passed is None else n < passed for n in range(finished)]
    trials = [Trial(failure_recurred=n >= finished - recurred, task_passed=graded[n]) for n in range(finished)]
    return trials + [Trial(failure_recurred=None)] * crashed


def _count(sent: QueryDict, arm: str, name: str) -> int | None:
    if isinstance(number := posts.number(sent, f"{arm}_{name}"), int | None):
        return number
    raise Invalid(f"{ARMS[arm]}: “{COUNTS[name]}” must be a whole number, from 0 to {limits.MAX_TRIALS:,}.")
