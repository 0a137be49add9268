"""Adding, reviewing, correcting, sharing and deleting diagnoses."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.core import prepared
from apps.core.errors import Conflict, Forbidden
from apps.core.fields import new_uid
from apps.diagnosis import details, training
from apps.history import events
from apps.incidents import privacy
from apps.incidents.drafts import LEADS, Correction, DiagnosisDraft, Method, State
from apps.incidents.models import Diagnosis, Incident, Step
from apps.retrieval.index import indexing
from apps.taxonomy import category_names, classifier
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.teams.rights import Right
from apps.usecases.grouping import follow_correction, queue_incident
from apps.usecases.locking import lock_layer, lock_own_layer, lock_to_add


@transaction.atomic
def add_diagnosis(
    actor: Actor, incident: Incident, draft: DiagnosisDraft, visibility: Visibility | None = None
) -> Diagnosis:
    incident = lock_to_add(actor, incident.pk)
    diagnosis = _add(actor, incident, draft, visibility or incident.default_visibility_for(actor.team))
    if visibility and diagnosis.visibility != visibility:  # it was there already
        diagnosis = share_diagnosis(actor, diagnosis, visibility)
    return diagnosis if draft.state == State.PROPOSED else review_diagnosis(actor, diagnosis, draft.state)


@transaction.atomic
def review_diagnosis(actor: Actor, diagnosis: Diagnosis, state: State) -> Diagnosis:
    """Confirms or rejects it, which only the incident's team may. One confirmed before becomes a proposal again."""
    diagnosis = lock_layer(actor, diagnosis)
    incident = diagnosis.incident
    actor.require(Right.WRITE, incident.project)
    if state == State.CONFIRMED:
        if diagnosis.method == Method.RULES:
            raise Conflict("Rules mark symptoms, not causes, so their leads cannot be confirmed.")
        for earlier in incident.diagnoses.filter(state=State.CONFIRMED).exclude(pk=diagnosis.pk):
            _set_state(earlier, State.PROPOSED, actor.name)
    if diagnosis.state != state:
        events.record(actor, f"diagnosis.{state}", diagnosis.uid, incident)
    _set_state(diagnosis, state, actor.name)
    actor.record(f"diagnosis.{state}", diagnosis.uid)
    return diagnosis


@transaction.atomic
def correct_diagnosis(actor: Actor, wrong: Diagnosis, correction: Correction) -> Diagnosis:
    """Confirms a copy with the changes made, and rejects the original, which stays as it was written."""
    wrong = lock_layer(actor, wrong)
    actor.require(Right.WRITE, wrong.incident.project)
    changed = correction.model_dump(exclude_unset=True)
    kept = wrong.as_draft().model_dump(include={"explanation", "position", "agent", "failure_mode", "evidence"})
    if changed.get("position", wrong.position) != wrong.position:
        kept |= {"agent": None, "evidence": []}
    if wrong.method in LEADS:
        kept |= {"explanation": "", "evidence": []}
    draft = DiagnosisDraft(**kept | changed)
    repeats = bool(draft.evidence) or draft.explanation == wrong.explanation != ""
    right = _add(actor, wrong.incident, draft, Visibility(wrong.visibility))
    right = review_diagnosis(actor, right, State.CONFIRMED)
    if right != wrong:
        review_diagnosis(actor, wrong, State.REJECTED)
        writer = wrong.words_from or wrong.team
        right.corrects, right.words_from = wrong, writer if repeats and writer != actor.team else None
        right.save(update_fields=["corrects", "words_from"])
        follow_correction(wrong, right)
    return right


@transaction.atomic
def share_diagnosis(actor: Actor, diagnosis: Diagnosis, visibility: Visibility) -> Diagnosis:
    diagnosis = lock_own_layer(actor, diagnosis)
    if (
        visibility == Visibility.HUB
        and diagnosis.words_from
        and not (diagnosis.corrects and diagnosis.corrects.is_shared)
    ):
        raise Forbidden("It repeats a diagnosis that another team has stopped sharing. Write one in your own words.")
    _set_visibility(diagnosis, visibility)
    actor.record("diagnosis.visibility", diagnosis.uid, visibility=visibility)
    return diagnosis


@transaction.atomic
def delete_diagnosis(actor: Actor, diagnosis: Diagnosis) -> None:
    erase_diagnosis(lock_own_layer(actor, diagnosis))
    actor.record("diagnosis.deleted", diagnosis.uid)


def erase_diagnosis(diagnosis: Diagnosis) -> None:
    """Its copies now follow its own source, and those that other teams made of its words become private."""
    copies = diagnosis.incident.diagnoses.filter(corrects=diagnosis)
    for copy in copies.filter(words_from=diagnosis.team_id):
        _set_visibility(copy, Visibility.TEAM)
    copies.update(corrects=diagnosis.corrects_id)
    category_names.withdraw(Diagnosis.objects.filter(pk=diagnosis.pk), text_is_gone=True)
    training.queue_if_taught(diagnosis.incident)
    queue_incident(diagnosis.incident)
    diagnosis.delete()


def store_diagnosis(
    actor: Actor, incident: Incident, draft: DiagnosisDraft, visibility: Visibility, uid: str | None = None
) -> Diagnosis:
    """Adds a redacted draft to a locked incident as a proposal, unless the team has said the same before."""
    if draft.agent is None and draft.position is not None:
        draft.agent = _agent_at.first(incident, draft.position)
    said = draft.model_dump(mode="json", exclude={"state"})
    report = said.pop("report")
    new = {"report": report, "visibility": visibility, "author": actor.name, "uid": uid or new_uid()}
    if _any_of(incident) and (same := incident.diagnoses.filter(team=actor.team, **said).first()):
        return same
    diagnosis = incident.diagnoses.create(team=actor.team, **said, **new)
    indexing.index_diagnosis(diagnosis)
    classifier.classify(diagnosis)  # it reads the vectors that indexing made
    queue_incident(incident)
    return diagnosis


@prepared.query
def _any_of(incident: Incident) -> QuerySet[Diagnosis, int]:
    return Diagnosis.objects.filter(incident=incident).values_list("pk", flat=True)[:1]


@prepared.query
def _agent_at(incident: Incident, position: int) -> QuerySet[Step, str]:
    return Step.objects.filter(incident=incident, position=position).values_list("agent_name", flat=True)


def propagate(diagnosis: Diagnosis, *, text_changed: bool = False) -> None:
    """All that follows from a change to a diagnosis."""
    indexing.index_diagnosis(diagnosis)
    classifier.classify(diagnosis)
    category_names.withdraw(Diagnosis.objects.filter(pk=diagnosis.pk), text_is_gone=text_changed)
    if diagnosis.reviewed_at:
        training.queue(diagnosis.incident)
    queue_incident(diagnosis.incident)


def _add(actor: Actor, incident: Incident, draft: DiagnosisDraft, visibility: Visibility) -> Diagnosis:
    draft.check_positions(incident.step_count, "The diagnosis")
    privacy.redact_layers([draft], incident, actor)
    return store_diagnosis(actor, incident, draft, visibility)


def _set_state(diagnosis: Diagnosis, state: State, reviewer: str) -> None:
    diagnosis.state, diagnosis.reviewed_by, diagnosis.reviewed_at = state, reviewer, timezone.now()
    diagnosis.save(update_fields=["state", "reviewed_by", "reviewed_at", "updated_at"])
    propagate(diagnosis)


def _set_visibility(diagnosis: Diagnosis, visibility: Visibility) -> None:
    """What was drawn from a diagnosis becomes private with it: its corrected copies, and the fixes that it proposed."""
    diagnosis.visibility = visibility
    diagnosis.save(update_fields=["visibility", "updated_at"])
    propagate(diagnosis)
    if diagnosis.is_shared:
        return
    if diagnosis.team_id != diagnosis.incident.team_id and diagnosis.state == State.CONFIRMED:
        _set_state(diagnosis, State.PROPOSED, "")  # the incident's team cannot stand by what it cannot see
    proposed = [fix.pk for fix in diagnosis.incident.fixes.all() if details.proposes(diagnosis, fix)]
    diagnosis.incident.fixes.filter(pk__in=proposed).update(visibility=visibility, updated_at=timezone.now())
    for copy in diagnosis.incident.diagnoses.filter(corrects=diagnosis, visibility=Visibility.HUB):
        if copy.team_id == diagnosis.team_id or copy.words_from:
            _set_visibility(copy, visibility)
