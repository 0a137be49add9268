"""Adding and deleting notes."""

from django.db import transaction

from apps.incidents import privacy
from apps.incidents.drafts import NoteDraft
from apps.incidents.models import Incident, Note
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.teams.rights import Right
from apps.usecases.locking import lock_own_layer, lock_to_add


@transaction.atomic
def add_note(actor: Actor, incident: Incident, draft: NoteDraft, visibility: Visibility = Visibility.TEAM) -> Note:
    """A note is talk within a team, so even on the team's own incident it is private unless shared on purpose."""
    incident = lock_to_add(actor, incident.pk)
    privacy.redact_layers([draft], incident, actor)
    return incident.notes.create(team=actor.team, author=actor.name, visibility=visibility, text=draft.text)


@transaction.atomic
def delete_note(actor: Actor, note: Note) -> None:
    note = lock_own_layer(actor, note)
    if note.author != actor.name:
        actor.require(Right.DELETE_ANY_NOTE)
    actor.record("note.deleted", note.uid)
    note.delete()
