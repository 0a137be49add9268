"""Making, changing and deleting regression cases, and what hiding text or deleting an incident does to them."""

from collections.abc import Sequence

from django.db import transaction

from apps.core import limits, locks
from apps.core.errors import Conflict, Invalid
from apps.core.types import JsonObject
from apps.detection import wording
from apps.history import events
from apps.incidents import policies
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.redaction import redactor
from apps.redaction.placeholders import PLACEHOLDER
from apps.redaction.spans import Entity
from apps.regression import drafting, proposing, stand_ins
from apps.regression.drafting import Draft
from apps.regression.drafts import CaseChange, CaseFields, NewCase
from apps.regression.models import LOST, Case
from apps.teams import projects
from apps.teams.access import HUB, Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases.locking import lock_to_change

NAMES = {"rule": "check", "later_turns": "later turns", "tolerated_rate": "tolerated rate", "stand_ins": "stand-ins"}
BATCH = 200  # texts
QUOTING_FIELDS = ("pattern", "text")  # of a rule
TITLE_OF_ORPHAN = "The case of a deleted incident"


def draft_case(actor: Actor, source: Incident | Problem, asked: CaseFields, *, with_candidates: bool = True) -> Draft:
    """For writers only, since a refusal tells whether the project hides a term."""
    incident = _incident_of(actor, source)
    draft = drafting.of_incident(actor, incident, asked, proposing.propose(incident) if with_candidates else [])
    draft.existing = _cases_of(source)
    return draft


def draft_change(actor: Actor, case: Case, asked: CaseFields) -> Draft:
    actor.require(Right.WRITE, case.project)
    return drafting.changed(actor, case, asked)


def create_case(actor: Actor, source: Incident | Problem, new: NewCase) -> tuple[Case, bool]:
    """Also returns whether it is new. Proposing reads many runs, so it comes before the locks."""
    incident = _incident_of(actor, source)
    is_plain = not new.model_dump(exclude_defaults=True, exclude={"incident", "problem", "force"})
    proposals = [] if new.rule or (is_plain and _cases_of(source)) else proposing.propose(incident)
    with transaction.atomic():
        project = projects.lock(incident.project, shared=True)
        incident = lock_to_change(actor, incident.pk)
        lock_cases(project.pk)
        existing = _cases_of(source)
        if existing and is_plain:
            return existing[0], False
        draft = drafting.of_incident(actor, incident, new, proposals)
        if same := next((case for case in existing if _test_of(case) == _test_of(draft.case)), None):
            return same, False
        if existing and not new.another:
            raise Conflict(
                f"The {source._meta.model_name} has the case {existing[0].uid} already. Edit that, or ask for another."
            )
        if project.cases.count() >= limits.MAX_CASES:
            raise Conflict(f"The project has reached the limit of {limits.MAX_CASES:,} cases; delete one first.")
        if not draft.case.stored_rule:
            raise Invalid("The hub found no check that fires on this run, so write one.")
        if not draft.case.input:
            raise Invalid("The run names no request, so give the input that the agent is to get.")
        drafting.require_within_limit(draft.case)
        forced = _require_sound(draft, new)
        draft.case.save()
        actor.record("case.created", draft.case.uid, project=project.slug, kind=draft.case.rule.kind, **forced)
        events.record(actor, "case.created", draft.case.uid, draft.case.current_problem or project)
        return draft.case, True


@transaction.atomic
def change_case(actor: Actor, case: Case, asked: CaseChange) -> bool:
    """Returns whether anything changed."""
    case = _lock_case(actor, case)
    draft = drafting.changed(actor, case, asked)
    old, new = case.editable, draft.case.editable
    _require_unchanged(asked, old, new)
    if edited := [name for name in old if old[name] != new[name]]:
        drafting.require_within_limit(draft.case)
        forced = _require_sound(draft, asked) if {"rule", "anchor"} & set(edited) else {}
        actor.record("case.changed", case.uid, project=case.project.slug, fields=", ".join(edited), **forced)
    if is_switched := draft.case.is_on != case.is_on:
        _record(actor, f"case.turned_{'on' if draft.case.is_on else 'off'}", case)
    draft.case.save()
    return bool(edited) or is_switched


@transaction.atomic
def delete_case(actor: Actor, case: Case) -> None:
    """Test runs keep its results."""
    case = _lock_case(actor, case)
    _record(actor, "case.deleted", case)
    case.delete()


def release_cases(locked: Sequence[Incident], *, erase_text: bool) -> None:
    """Before these incidents are erased. A case stays and is still on, so that no test ends unnoticed.

    When an incident expires, its cases run as before. What a person deletes must go, so then they wait for new text.
    """
    rows = Case.objects.filter(incident__in=locked, project__deleted_at=None)
    for project_id in sorted(set(rows.values_list("project", flat=True))):
        lock_cases(project_id)
    for case in rows.select_related("incident", "project__team"):
        assert case.incident
        case.problem = case.current_problem
        case.known_values = sorted({*case.known_values, *case.incident.known_values})
        if erase_text:
            case.title, case.input, case.later_turns, case.stand_ins, case.agents = TITLE_OF_ORPHAN, "", [], {}, []
            _hide_in_rule(case, [name for name in QUOTING_FIELDS if case.stored_rule.get(name)])
        case.save()
        _record(Actor.of_job(case.team, HUB), "case.emptied" if erase_text else "case.detached", case)


@transaction.atomic
def redact_cases(actor: Actor, project: Project, redact: wording.Redact) -> None:
    """A case goes on with a placeholder in its input. One whose check loses text cannot run until it is edited."""
    lock_cases(project.pk)
    cases, denied = list(project.cases.order_by("pk")), policies.policy_of(project).deny
    unfit = _naming_terms(
        [*{name for case in cases for name in (*case.agents, *case.stand_ins.values())}], redact, denied
    )
    redact_case = _skipping_clean(redact, cases)
    for case in cases:
        before, had = (case.editable, case.agents), case.redacted
        case.title, case.input, *case.later_turns = redact_case([case.title, *case.turns])
        case.agents = [name for name in case.agents if name not in unfit]
        dropped = [name for name, text in case.stand_ins.items() if text in unfit]
        case.stand_ins = {name: text for name, text in case.stand_ins.items() if name not in dropped}
        new = [name for name in case.redacted if name not in had or name in dropped]
        case.stand_ins |= stand_ins.offered(case.turns, new, [*case.stand_ins.values(), *unfit], case)
        _hide_in_rule(case, list(wording.hidden_in(case.rule, redact_case)))
        if (case.editable, case.agents) != before:
            case.save()
            actor.record("case.text_hidden", case.uid, project=project.slug)
    for column in ("release", "commit"):
        names = project.test_runs.exclude(**{column: None}).values_list(column, flat=True).distinct()
        for name, hidden in _naming_terms(list(names), redact, denied).items():
            project.test_runs.filter(**{column: name}).update(**{column: PLACEHOLDER.sub(r"<\1>", hidden)})


def lock_cases(project_id: int) -> None:
    """Every change to a project's cases or test runs takes this lock, after the project's and any incident's."""
    locks.lock("cases", project_id)


def _incident_of(actor: Actor, source: Incident | Problem) -> Incident:
    actor.require(Right.WRITE, source.project)
    incident = drafting.typical_incident(source) if isinstance(source, Problem) else source
    if incident.withdrawn_at:
        raise Conflict("This incident was withdrawn, since its run did not fail, so there is no failure to test for.")
    return incident


def _cases_of(source: Incident | Problem) -> list[Case]:
    found = Case.objects.of_problem(source) if isinstance(source, Problem) else source.cases.all()
    return list(found.order_by("-is_on", "pk"))


def _lock_case(actor: Actor, case: Case) -> Case:
    actor.require(Right.WRITE, case.project)
    lock_cases(projects.lock(case.project, shared=True).pk)
    if current := Case.objects.filter(pk=case.pk).first():
        return current
    raise Conflict("The case was deleted a moment ago.")


def _test_of(case: Case) -> tuple[object, ...]:
    return case.turns, case.stand_ins, case.anchor, case.stored_rule, case.tolerated_rate


def _require_unchanged(asked: CaseChange, old: JsonObject, new: JsonObject) -> None:
    """Two people may change different fields, and different stand-ins."""
    for name, seen in asked.was.items():
        if name not in old:
            raise Invalid(f"`was` takes only these fields: {', '.join(old)}.")
        now = old[name]
        if name == "stand_ins" and isinstance(seen, dict):
            now, seen = ({key: values.get(key) or None for key in asked.stand_ins} for values in (now, seen))
        if name in asked.model_fields_set and now != seen and old[name] != new[name]:
            raise Conflict(
                f"Someone has changed the case's {NAMES.get(name, name)} since you read it, so nothing was saved. "
                "Read the case again, and make your change to that."
            )


def _require_sound(draft: Draft, asked: CaseFields) -> JsonObject:
    """Returns what the audit log adds."""
    if draft.objection and not asked.force:
        raise Invalid(f"{draft.objection} Change it, or force it to be saved.")
    return {"forced": True} if draft.objection else {}


def _record(actor: Actor, action: str, case: Case) -> None:
    actor.record(action, case.uid, project=case.project.slug)
    events.record(actor, action, case.uid, case.current_problem or case.project)


def _hide_in_rule(case: Case, fields: list[str]) -> None:
    """The whole field goes, since what is left of a pattern may not compile."""
    if fields:
        case.stored_rule = case.stored_rule | {name: LOST.format(name) for name in fields}
        case.rule_lost_text = True


def _skipping_clean(redact: wording.Redact, cases: list[Case]) -> wording.Redact:
    """Each call of the redactor has a cost, and few cases hold anything to hide. So all are first read in bulk."""
    held = (text for case in cases for text in (case.title, *case.turns, *case.stored_rule.values()))
    texts = list(dict.fromkeys(text for text in held if isinstance(text, str)))
    batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
    clean = {old for batch in batches for old, new in zip(batch, redact(batch), strict=True) if new == old}
    return lambda some: list(some) if clean.issuperset(some) else redact(some)


def _naming_terms(texts: list[str], redact: wording.Redact, denied: Sequence[str]) -> dict[str, str]:
    """Those that hold a term which a person hid, as they then read. To the redactor a stand-in looks like real data."""
    return {
        old: new
        for old, new in zip(texts, redact(texts) if texts else [], strict=True)
        if new != old and (f"<{Entity.HIDDEN}_" in new or redactor.terms_in([redactor.Field("summary", old)], denied))
    }
