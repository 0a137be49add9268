"""What people decide on a problem: its state, its title, its assignee and its ticket."""

from collections.abc import Collection, Sequence
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from apps.core.errors import Conflict, Invalid
from apps.core.types import Json
from apps.fixes.models import Fix
from apps.history import events
from apps.incidents import policies, privacy
from apps.incidents.groups import Problem
from apps.problems import counts, links, listing, states, wording
from apps.problems.changes import Change
from apps.problems.models import Triage
from apps.problems.states import State
from apps.runs.releases import Releases
from apps.shipping.report import Report
from apps.teams import projects
from apps.teams.access import HUB, Actor
from apps.teams.rights import Right, member_rights
from apps.usecases import problem_titles, shipping
from apps.usecases.locking import lock_incident

# Counting an ignored problem's week reads all its runs, so that is done this often on the way to its limit.
GROWTH_CHECKS = 20


@transaction.atomic
def change_problems(actor: Actor, problems: Sequence[Problem], change: Change, fix: Fix | None = None) -> None:
    """All of them, or none."""
    actor.require(Right.WRITE)
    ordered = sorted(problems, key=lambda problem: (problem.project_id, problem.pk))
    for problem in ordered:  # text that is hidden meanwhile must not come back in a title or a release
        problem.project = projects.lock(problem.project, shared=True)
    if fix and not (lock_incident(fix.incident_id) and Fix.objects.filter(pk=fix.pk).exists()):
        raise Conflict("The fix was deleted a moment ago.")
    for problem in ordered:
        if change.title is not None:
            _rename(actor, lock_problem(actor, problem), change.title)
        if change.assignee is not None:
            _assign(actor, lock_problem(actor, problem), change.assignee)
        if change.ticket is not None:
            _link_ticket(actor, lock_problem(actor, problem), change.ticket)
        _change_state(actor, problem, change, fix)


def _change_state(actor: Actor, problem: Problem, change: Change, fix: Fix | None) -> None:
    if change.state == "resolved":
        resolve_problem(actor, problem, fix, change.release)
    elif change.state == "ignored":
        _ignore(actor, lock_problem(actor, problem), change.until, change.until_it_grows)
    elif change.state:
        _decide(actor, "problem.reopened", Triage(problem=lock_problem(actor, problem), state=State.OPEN))


@transaction.atomic
def undo_decisions(actor: Actor, problems: Sequence[Problem], seen: Collection[int] | None = None) -> None:
    """Each has the state again that it had before its latest decision, which must be one of those `seen`, if given."""
    for problem in sorted(problems, key=lambda problem: (problem.project_id, problem.pk)):
        locked = lock_problem(actor, problem)
        latest = states.triage_of(locked)
        if seen is not None and (latest is None or latest.pk not in seen):
            raise Conflict("That was undone already, or someone has decided again since. Reload the page.")
        if latest is None or not latest.can_be_undone:
            raise Conflict("Its state is not from a person's decision on this problem, so there is none to undo.")
        shipping.undo_resolution(actor, latest)
        latest.delete()
        counts.recount(locked)
        record(actor, "problem.decision_undone", locked, state=locked.state)


@transaction.atomic
def resolve_problem(
    actor: Actor, problem: Problem, fix: Fix | None, release: str | None = None, at: datetime | None = None
) -> None:
    locked = lock_problem(actor, problem)
    triage = Triage(problem=locked, state=State.RESOLVED, fix=fix, made_at=at or timezone.now())
    triage.release = wording.as_tags(locked.project)([release])[0] if release else ""
    triage.newest_release = "".join(Releases(locked.project_id).all[-1:])
    if release and states.any_regresses(triage, states.sightings(locked.recurrences.all())):
        raise Invalid(f"“{locked.title}” has already happened in that release or a later one, so that cannot fix it.")
    _decide(actor, "problem.resolved", triage, fix=fix and fix.uid)
    shipping.follow_resolution(actor, triage)


def resolve_as_offered(actor: Actor, report: Report) -> None:
    """The runs are counted before any lock is taken. One that has the problem meanwhile makes resolving fail."""
    actor.require(Right.WRITE, report.problem.project)
    if report.problem.state == State.RESOLVED:
        raise Conflict("The problem is resolved already.")
    if not (report.offer and report.offer.is_open):
        why = " ".join([report.offer.sentence if report.offer else report.sentence, *report.warnings])
        raise Conflict(f"The hub does not offer to resolve the problem. {why}")
    change_problems(actor, [report.problem], Change(state="resolved", release=report.shipment.release), report.fix)


def notice_growth(locked: Problem) -> None:
    triage = states.triage_of(locked) if locked.state == State.IGNORED else None
    if triage and locked.occurrences % max(1, (triage.until_weekly or 0) // GROWTH_CHECKS) == 0:
        _stop_ignoring_if_due(triage)


def stop_ignoring_due() -> None:
    for problem in Problem.objects.live().filter(state=State.IGNORED):
        with transaction.atomic():
            counts.lock(problem.project_id)
            current = Problem.objects.live().filter(pk=problem.pk, state=State.IGNORED).first()
            if current and (triage := states.triage_of(current)):
                _stop_ignoring_if_due(triage)


def lock_problem(actor: Actor, problem: Problem) -> Problem:
    """For a person's decision, after which the hub no longer moves its incidents."""
    counts.lock(problem.project_id)
    if (current := Problem.objects.filter(pk=problem.pk).first()) is None:
        raise Conflict("The problem was deleted a moment ago.")
    actor.require(Right.WRITE, current.project)
    if current.merged_into_id:
        raise Conflict("The problem has become part of another. Open it again to see which.")
    current.grouping = Problem.Grouping.REVIEWED
    current.save(update_fields=["grouping"])
    return current


def recount(actor: Actor, problem: Problem) -> None:
    is_new, state = not problem.occurrences, problem.state
    counts.recount(problem)
    if problem.pk and (is_new or problem.state != state):
        events.record(actor, f"problem.{'opened' if is_new else problem.state}", problem.uid, problem)
    if problem.pk:
        problem_titles.queue_if_due(problem)


def record(actor: Actor, action: str, problem: Problem, **details: Json) -> None:
    events.record(actor, action, problem.uid, problem, **details)
    actor.record(action, problem.uid, **details)


def _ignore(actor: Actor, locked: Problem, until: datetime | None, until_it_grows: bool) -> None:
    limit = states.growth_limit(locked) if until_it_grows else None
    _decide(actor, "problem.ignored", Triage(problem=locked, state=State.IGNORED, until=until, until_weekly=limit))


def _decide(actor: Actor, action: str, triage: Triage, **details: Json) -> None:
    triage.author, triage.problem.state = actor.name, triage.state
    triage.save()
    record(actor, action, triage.problem, decision=triage.pk, **details)
    recount(actor, triage.problem)


def _stop_ignoring_if_due(ignored: Triage) -> None:
    if why := states.why_no_longer_ignored(ignored):
        problem = ignored.problem
        problem.triages.create(state=State.OPEN, author=HUB)
        problem.state = State.OPEN
        problem.save(update_fields=["state"])
        events.record(Actor.of_job(problem.team, HUB), f"problem.{why}", problem.uid, problem)


def _rename(actor: Actor, locked: Problem, title: str) -> None:
    """An empty title gives the hub's back."""
    given = title and privacy.redact_texts([title], policies.policy_of(locked.project))[0]
    locked.title = given or locked.hub_title
    locked.title_source = Problem.TitleSource.PERSON if given else Problem.TitleSource.HUB
    locked.save(update_fields=["title", "title_source"])
    problem_titles.decline(locked)
    record(actor, "problem.renamed", locked)


def _assign(actor: Actor, locked: Problem, name: str) -> None:
    member = listing.member_named(actor.team, name.strip(), actor.user) if name.strip() else None
    if member and not (member.user.is_active and Right.WRITE in member_rights(member)):
        raise Invalid(f"{member.user} is a viewer or is disabled, and so could not resolve it.")
    if member != locked.assignee:
        locked.assignee = member
        locked.save(update_fields=["assignee"])
        whom = {"to": member.user.email} if member else {}
        record(actor, "problem.assigned" if member else "problem.unassigned", locked, **whom)


def _link_ticket(actor: Actor, locked: Problem, url: str) -> None:
    if (url or None) != locked.ticket:
        links.require_storable(locked.project, url)
        locked.ticket = url or None
        locked.save(update_fields=["ticket"])
        record(actor, "problem.ticket_linked" if url else "problem.ticket_unlinked", locked)
