"""Editing a diagnosis, a fix or a note. What it said before stays, for its own team to read."""

from django.db import transaction
from django.utils import timezone

from apps.core import limits
from apps.core.errors import Conflict, Forbidden
from apps.core.types import Json
from apps.fixes.drafts import FixDraft, FixEdit
from apps.fixes.models import Fix
from apps.fixes.sameness import is_directive, is_same_change
from apps.history.models import Revision
from apps.incidents import privacy
from apps.incidents.drafts import LEADS, DiagnosisDraft, NoteDraft, State
from apps.incidents.models import Diagnosis, Note
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases import diagnoses, fixes
from apps.usecases.locking import lock_own_layer


@transaction.atomic
def edit_note(actor: Actor, note: Note, draft: NoteDraft) -> Note:
    note = lock_own_layer(actor, note)
    if note.author != actor.name:
        raise Forbidden("Only its author can edit a note. Add one of your own.")
    privacy.redact_layers([draft], note.incident, actor)
    if draft.text != note.text:
        _keep(actor, note, note.text)
        note.text = draft.text
        note.save(update_fields=["text", "edited_at", "updated_at"])
    return note


@transaction.atomic
def edit_diagnosis(actor: Actor, diagnosis: Diagnosis, explanation: str) -> Diagnosis:
    """A team that confirmed another's diagnosis confirmed its old words, and must look again."""
    diagnosis = lock_own_layer(actor, diagnosis)
    if diagnosis.method in LEADS:
        raise Conflict("This is a lead that the hub made, and its words explain nothing. Write a diagnosis instead.")
    privacy.redact_layers([draft := DiagnosisDraft(explanation=explanation)], diagnosis.incident, actor)
    if draft.explanation == diagnosis.explanation:
        return diagnosis
    _keep(actor, diagnosis, diagnosis.explanation)
    diagnosis.explanation = draft.explanation
    diagnosis.report = diagnosis.report and diagnosis.report | {"summary": draft.explanation}
    if diagnosis.team_id != diagnosis.incident.team_id and diagnosis.state == State.CONFIRMED:
        diagnosis.state, diagnosis.reviewed_by = State.PROPOSED, ""
    diagnosis.save()
    diagnoses.propagate(diagnosis, text_changed=True)
    return diagnosis


@transaction.atomic
def edit_fix(actor: Actor, fix: Fix, edit: FixEdit) -> Fix:
    """Evidence is about one change. If that is altered after it was tested or shipped, this returns a new fix."""
    fix = lock_own_layer(actor, fix)
    privacy.redact_layers([edit], fix.incident, actor)
    summary = edit.summary if "summary" in edit.model_fields_set else fix.summary
    change = fix.change | {"directive": summary} if is_directive(fix) else fix.change
    draft = FixDraft(summary=summary, change=edit.change if "change" in edit.model_fields_set else change)
    if (draft.summary, draft.change) == (fix.summary, fix.change):
        return fix
    if not is_same_change(fix, draft):
        if fix.experiments.filter(team=actor.team).exists() or fix.shipments.filter(project__team=actor.team).exists():
            return _new_version(actor, fix, draft)
        fixes.hand_back_evidence(fix, "changed")
        fix.strategy = None
    _keep(actor, fix, fix.summary, fix.change)
    fix.summary, fix.change = draft.summary, draft.change
    fix.save(update_fields=["summary", "change", "strategy", "edited_at", "updated_at"])
    return fix


def _new_version(actor: Actor, tested: Fix, draft: FixDraft) -> Fix:
    fix = fixes.store_fix(actor, tested.incident, draft, Visibility(tested.visibility), tested.diagnosis)
    if fix.pk > tested.pk and fix.replaces_id is None:  # otherwise the edit led back to a version that is there
        fix.replaces = tested
        fix.save(update_fields=["replaces"])
        actor.record("fix.replaced", tested.uid, new=fix.uid)
    return fix


def _keep(actor: Actor, layer: Diagnosis | Fix | Note, text: str, change: Json = None) -> None:
    kind = str(layer._meta.model_name)
    if layer.revisions.count() >= limits.MAX_REVISIONS:
        raise Conflict(f"This {kind} has reached the limit of {limits.MAX_REVISIONS} edits. Add a new one.")
    whose = {"team": actor.team, "author": actor.name, "visibility": Visibility.TEAM, "incident": layer.incident}
    Revision.objects.create(text=text, change=change, **whose, **{kind: layer})
    layer.edited_at = timezone.now()
    actor.record(f"{kind}.edited", layer.uid)
