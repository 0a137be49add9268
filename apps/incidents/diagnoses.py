"""Adding, reviewing and choosing diagnoses."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from apps.core.errors import Conflict, Forbidden
from apps.core.fields import new_uid
from apps.incidents import changes, hooks, privacy
from apps.incidents.drafts import LEADS, Correction, DiagnosisDraft, Method, State
from apps.incidents.models import Diagnosis, Incident
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.teams.rights import Right


@transaction.atomic
def add(actor: Actor, incident: Incident, draft: DiagnosisDraft, visibility: Visibility | None = None) -> Diagnosis:
    changes.require_may_add(actor, incident)
    incident = changes.lock(incident)
    diagnosis = _add(actor, incident, draft, visibility or changes.default_layer_visibility(actor, incident))
    if visibility and diagnosis.visibility != visibility:  # it was there already
        set_visibility(actor, diagnosis, visibility)
    return diagnosis


def _add(actor: Actor, incident: Incident, draft: DiagnosisDraft, visibility: Visibility) -> Diagnosis:
    draft.check_positions(incident.step_count, "The diagnosis")
    privacy.stub_binary([draft])
    privacy.redact([draft], incident, actor)
    diagnosis = store(actor, incident, draft, visibility)
    if draft.state != State.PROPOSED:
        review(actor, diagnosis, draft.state)
    return diagnosis


def store(
    actor: Actor, incident: Incident, draft: DiagnosisDraft, visibility: Visibility, uid: str | None = None
) -> Diagnosis:
    """Store a redacted draft as a proposal, unless the team has said the same before."""
    if draft.agent is None and draft.position is not None:
        draft.agent = incident.steps.values_list("agent_name", flat=True).get(position=draft.position)
    same = incident.diagnoses.filter(team=actor.team, **draft.model_dump(mode="json", exclude={"state", "report"}))
    if diagnosis := same.first():
        return diagnosis
    diagnosis = Diagnosis(
        incident=incident, team=actor.team, visibility=visibility, author=actor.name, uid=uid or new_uid()
    )
    write(diagnosis, draft)
    return diagnosis


def write(diagnosis: Diagnosis, draft: DiagnosisDraft) -> None:
    """Sets the text from a redacted draft. The state is left to `review`."""
    for name, value in draft.model_dump(mode="json", exclude={"state"}).items():
        setattr(diagnosis, name, value)
    rewritten = diagnosis.pk is not None
    diagnosis.save()
    hooks.diagnosis_written.send(Diagnosis, diagnosis=diagnosis, rewritten=rewritten)


def as_draft(diagnosis: Diagnosis) -> DiagnosisDraft:
    return DiagnosisDraft(**{name: getattr(diagnosis, name) for name in DiagnosisDraft.model_fields})


@transaction.atomic
def review(actor: Actor, diagnosis: Diagnosis, state: State) -> None:
    """Only the incident's team reviews. Confirming one diagnosis returns the one confirmed before to a proposal."""
    actor.require(Right.WRITE, diagnosis.incident.project)
    if state == State.CONFIRMED and diagnosis.method == Method.RULES:
        raise Conflict("Rules mark symptoms, not causes, so their leads cannot be confirmed.")
    incident = changes.lock(diagnosis.incident)
    diagnosis.incident = incident
    if state == State.CONFIRMED:
        for earlier in incident.diagnoses.filter(state=State.CONFIRMED).exclude(pk=diagnosis.pk):
            _set_state(earlier, State.PROPOSED, actor.name)
    _set_state(diagnosis, state, actor.name)
    actor.record(f"diagnosis.{state}", diagnosis.uid)


@transaction.atomic
def correct(actor: Actor, wrong: Diagnosis, correction: Correction) -> Diagnosis:
    """Confirms a copy with the changes made, and rejects the original, which stays as it was written."""
    actor.require(Right.WRITE, wrong.incident.project)
    changed = correction.model_dump(exclude_unset=True)
    kept = as_draft(wrong).model_dump(include={"explanation", "position", "agent", "failure_mode", "evidence"})
    if changed.get("position", wrong.position) != wrong.position:
        kept |= {"agent": None, "evidence": []}
    if wrong.method in LEADS:
        kept |= {"explanation": "", "evidence": []}
    draft = DiagnosisDraft(**kept | changed, state=State.CONFIRMED)
    incident = changes.lock(wrong.incident)
    right = _add(actor, incident, draft, Visibility(wrong.visibility))
    if right != wrong:
        review(actor, wrong, State.REJECTED)
        right.corrects = wrong
        right.save(update_fields=["corrects"])
    return right


@transaction.atomic
def set_visibility(actor: Actor, diagnosis: Diagnosis, visibility: Visibility) -> None:
    changes.require_author(actor, diagnosis, diagnosis.incident)
    diagnosis.incident = changes.lock(diagnosis.incident)
    if visibility == Visibility.HUB and _repeats_withdrawn_words(diagnosis):
        raise Forbidden("It repeats a diagnosis that another team has stopped sharing. Write one in your own words.")
    _set_visibility(diagnosis, visibility)
    actor.record("diagnosis.visibility", diagnosis.uid, visibility=visibility)


def _set_visibility(diagnosis: Diagnosis, visibility: Visibility) -> None:
    """What was drawn from a diagnosis becomes private with it: its corrected copies, and the fixes that it proposed."""
    diagnosis.visibility = visibility
    diagnosis.save(update_fields=["visibility", "updated_at"])
    hooks.diagnosis_written.send(Diagnosis, diagnosis=diagnosis)
    if visibility == Visibility.HUB:
        return
    if diagnosis.team_id != diagnosis.incident.team_id and diagnosis.state == State.CONFIRMED:
        _set_state(diagnosis, State.PROPOSED, "")  # the incident's team cannot stand by what it cannot see
    diagnosis.fixes.filter(team=diagnosis.team_id).update(visibility=visibility, updated_at=timezone.now())
    for copy in diagnosis.incident.diagnoses.filter(corrects=diagnosis, visibility=Visibility.HUB):
        if copy.team_id == diagnosis.team_id or _repeats(copy, diagnosis):
            _set_visibility(copy, visibility)


def _repeats(copy: Diagnosis, source: Diagnosis) -> bool:
    return bool(copy.explanation) and copy.explanation == source.explanation


def _repeats_withdrawn_words(copy: Diagnosis) -> bool:
    withdrawn = copy.incident.diagnoses.filter(visibility=Visibility.TEAM).exclude(team=copy.team_id)
    return any(_repeats(copy, source) for source in withdrawn.filter(pk=copy.corrects_id or 0))


def in_order(diagnoses: Iterable[Diagnosis]) -> list[Diagnosis]:
    """The confirmed one, other causes, leads, then the rejected; the newest first among equals."""
    return sorted(
        diagnoses, key=lambda d: (d.state != State.CONFIRMED, d.state == State.REJECTED, not d.names_a_cause, -d.pk)
    )


def best(diagnoses: Iterable[Diagnosis]) -> Diagnosis | None:
    """None means that the incident is undiagnosed."""
    return next((diagnosis for diagnosis in in_order(diagnoses) if diagnosis.names_a_cause), None)


def _set_state(diagnosis: Diagnosis, state: State, reviewer: str) -> None:
    diagnosis.state, diagnosis.reviewed_by, diagnosis.reviewed_at = state, reviewer, timezone.now()
    diagnosis.save(update_fields=["state", "reviewed_by", "reviewed_at", "updated_at"])
    hooks.diagnosis_written.send(Diagnosis, diagnosis=diagnosis)
