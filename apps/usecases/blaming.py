"""Naming the guilty step from the run itself, and taking that back."""

from dataclasses import dataclass

from django.db import transaction

from apps.core.errors import Conflict
from apps.incidents.drafts import LEADS, DiagnosisDraft, State
from apps.incidents.models import Diagnosis, Incident
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases.diagnoses import add_diagnosis, delete_diagnosis, review_diagnosis
from apps.usecases.grouping import follow_correction
from apps.usecases.locking import lock_layer, lock_to_change


@dataclass(frozen=True)
class Blame:
    diagnosis: Diagnosis
    was: State | None  # None if it is new
    displaced: Diagnosis | None  # the one that was confirmed before


@transaction.atomic
def blame_step(
    actor: Actor, incident: Incident, position: int, explanation: str, visibility: Visibility | None = None
) -> Blame:
    """Confirms the diagnosis that says this of the step, or a new one. No other step's words are ever taken over."""
    incident = lock_to_change(actor, incident.pk)
    visible = incident.diagnoses.visible_to(actor.team)
    states = dict(visible.values_list("pk", "state"))
    displaced = visible.filter(state=State.CONFIRMED).first()
    there = visible.filter(position=position).exclude(method__in=LEADS).best_first()
    same = next((each for each in there if each.explanation.split() == explanation.split()), None)
    draft = DiagnosisDraft(explanation=explanation, position=position)
    diagnosis = review_diagnosis(actor, same or add_diagnosis(actor, incident, draft, visibility), State.CONFIRMED)
    if displaced and diagnosis.explains:
        follow_correction(displaced, diagnosis)
    was = State(states[diagnosis.pk]) if diagnosis.pk in states else None
    return Blame(diagnosis, was, displaced if displaced != diagnosis else None)


@transaction.atomic
def undo_blame(actor: Actor, blame: Blame) -> None:
    diagnosis = lock_layer(actor, blame.diagnosis)
    lock_to_change(actor, diagnosis.incident_id)
    if diagnosis.state != State.CONFIRMED:
        raise Conflict("Someone has decided on the cause since, so this cannot be undone.")
    if blame.displaced and blame.displaced.incident_id == diagnosis.incident_id:
        follow_correction(diagnosis, review_diagnosis(actor, blame.displaced, State.CONFIRMED))
    if blame.was is None:
        delete_diagnosis(actor, diagnosis)
    else:
        review_diagnosis(actor, diagnosis, blame.was)
