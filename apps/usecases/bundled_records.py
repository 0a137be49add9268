"""Importing an export's notes, outcomes, problem and cases. Each is redacted as if it had been typed here."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from apps.core.errors import Refusal
from apps.core.types import JsonObject
from apps.core.validation import validated
from apps.fixes.models import Fix
from apps.incidents import privacy
from apps.incidents.drafts import NoteDraft
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Incident
from apps.ingest.bundle import Bundle
from apps.ingest.hub_records import BundledNote, BundledProblem, Decision, HubRecords, Written
from apps.problems import counts, grouping, states, wording
from apps.problems.changes import Change
from apps.problems.models import Triage
from apps.problems.states import State
from apps.regression.drafts import NewCase
from apps.runs.outcomes import Reason
from apps.runs.shapes import Word
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases import comments
from apps.usecases.bundled_layers import no_later_than_now
from apps.usecases.cases import create_case
from apps.usecases.problems import change_problems, recount


def words_of(actor: Actor, records: HubRecords) -> list[tuple[Word, str]]:
    """They are not redacted yet."""
    return [
        (
            Word(source=said.source, outcome=said.outcome, reason=reason, expected=said.expected),
            _author(actor, said.author),
        )
        for said in records.outcomes
        for reason in [Reason(text=said.reason) if said.reason else None]
    ]


def store(actor: Actor, incident: Incident, records: HubRecords, redacted: Bundle, asked: Visibility) -> list[str]:
    """Returns warnings. A part that is refused takes nothing else with it."""
    parts: list[tuple[str, Callable[[], object]]] = [
        *(("A note", partial(_store_note, actor, incident, note, asked)) for note in records.notes),
        *(("A regression case", partial(_store_case, actor, incident, case)) for case in records.cases),
    ]
    if records.problem:
        parts.append(("A problem's state", partial(_store_problem, actor, incident, records.problem, redacted)))
        parts.append(("A problem's title, assignee or ticket", partial(_describe, actor, incident, records.problem)))
        parts += [("A comment", partial(_store_comment, actor, incident, each)) for each in records.problem.comments]
    warnings = []
    for name, store_part in parts:
        try:
            with transaction.atomic():
                store_part()
        except Refusal:  # its sentence may quote the part, which has not been redacted
            warnings.append(f"{name} in the export was left out, since this project does not accept it.")
    return [*dict.fromkeys(warnings)]


def _author(actor: Actor, named: str | None) -> str:
    """A file can name anyone, so the name says that it is the file's word."""
    email = (named or "").removesuffix(" (imported)")
    return f"{email} (imported)" if actor.team.memberships.filter(user__email=email).exists() else actor.name


def _store_note(actor: Actor, incident: Incident, note: BundledNote, asked: Visibility) -> None:
    privacy.redact_layers([draft := NoteDraft(text=note.text)], incident, actor)
    own = incident.notes.filter(team=actor.team)
    if not own.filter(Q(text=draft.text) | Q(revisions__text=draft.text)).exists():
        visibility = note.visibility if asked == Visibility.HUB else Visibility.TEAM
        made = own.create(
            incident=incident,
            team=actor.team,
            author=_author(actor, note.author),
            visibility=visibility,
            text=draft.text,
        )
        own.filter(pk=made.pk).update(created_at=no_later_than_now(note.created_at))


def _store_case(actor: Actor, incident: Incident, case: JsonObject) -> None:
    new = validated(NewCase, case | {"incident": incident.uid, "another": True, "force": True}, "A case")
    if not incident.project.cases.filter(title=new.title, input=new.input, stored_rule=case.get("rule")).exists():
        create_case(actor, incident, new)


def _imported(incident: Incident) -> Problem | None:
    return Problem.objects.filter(recurrences__incident=incident, exported_as__isnull=False).first()


def _store_problem(actor: Actor, incident: Incident, bundled: BundledProblem, redacted: Bundle) -> None:
    """An export that comes back to its own project changes no problem there."""
    counts.lock(incident.project_id)
    problems = incident.project.problems
    member = Recurrence.objects.filter(incident=incident).select_related("problem", "fingerprint").first()
    if member is None or problems.filter(uid=bundled.id).exists():
        return
    here, earlier = member.problem, problems.filter(exported_as=bundled.id).first()
    home = earlier and problems.find(earlier.uid)
    if home is None and not bundled.is_reviewed and here.exported_as is None:
        return
    if home is None:
        is_free = here.grouping == Problem.Grouping.AUTOMATIC and here.recurrences.count() == 1
        home = here if is_free else grouping.new_problem(incident.project)
        home.exported_as = bundled.id
        home.grouping = Problem.Grouping.REVIEWED if bundled.is_reviewed else Problem.Grouping.AUTOMATIC
        home.save()
        if bundled.decision:
            _triage(actor, home, bundled.decision).save()
    if home != here:
        _move(member, home)
        recount(actor, here)
    recount(actor, home)
    if (
        bundled.decision
        and (triage := states.triage_of(home))
        and triage.author == _author(actor, bundled.decision.author)
    ):
        _keep_state(triage, bundled, _fix_of(incident, bundled.decision, redacted))


def _triage(actor: Actor, problem: Problem, decision: Decision) -> Triage:
    release = decision.release and wording.as_tags(problem.project)([decision.release])[0]
    terms = decision.model_dump(include={"state", "until", "until_weekly"})
    return Triage(
        problem=problem,
        author=_author(actor, decision.author),
        made_at=no_later_than_now(decision.made_at),
        release=release,
        **terms,
    )


def _move(member: Recurrence, home: Problem) -> None:
    """As in a split, later runs with this fault go to the side that they are like."""
    old = member.fingerprint
    is_narrow = old.is_narrow or old.recurrences.exclude(pk=member.pk).exists()
    own = home.fingerprints.filter(digest=old.digest).first() or grouping.add_fingerprint(
        home, old, is_narrow=is_narrow
    )
    member.problem, member.fingerprint = home, own
    member.save()


def _fix_of(incident: Incident, decision: Decision, redacted: Bundle) -> Fix | None:
    named = [] if decision.fix is None else redacted.fixes[decision.fix : decision.fix + 1]
    return incident.fixes.filter(team=incident.team_id, summary__in=[fix.summary for fix in named]).first()


def _keep_state(triage: Triage, bundled: BundledProblem, fix: Fix | None) -> None:
    """An incident is exported with no tags and perhaps no time, so its run may seem older or newer than the fix."""
    problem, triage.fix = triage.problem, triage.fix or fix
    if (bundled.state, problem.state) == (State.RESOLVED, State.REGRESSED):
        triage.made_at = timezone.now()
    elif (bundled.state, problem.state) == (State.REGRESSED, State.RESOLVED):
        triage.made_at = min(triage.made_at, problem.last_seen - timedelta(seconds=1))
    triage.save()
    counts.recount(problem)


def _describe(actor: Actor, incident: Incident, bundled: BundledProblem) -> None:
    """Only what the problem does not have yet."""
    if (problem := _imported(incident)) is None:
        return
    is_member = actor.team.memberships.filter(user__email=bundled.assignee).exists()
    wanted = {
        "title": problem.title_source != Problem.TitleSource.PERSON and bundled.title,
        "assignee": not problem.assignee_id and is_member and bundled.assignee,
        "ticket": not problem.ticket and bundled.ticket,
    }
    if given := {name: value for name, value in wanted.items() if value}:
        change_problems(actor, [problem], Change.model_validate(given))


def _store_comment(actor: Actor, incident: Incident, comment: Written) -> None:
    problem, draft = _imported(incident), NoteDraft(text=comment.text)
    written_at = no_later_than_now(comment.created_at)
    if problem and not problem.comments.filter(created_at=written_at).exists():
        comments.store_comment(actor, problem, draft, _author(actor, comment.author), written_at)
