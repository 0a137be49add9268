"""What people write beside an incident."""

from django.db import transaction

from apps.incidents import changes, privacy
from apps.incidents.drafts import Strict, Words
from apps.incidents.models import Incident, Note
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.teams.rights import Right


class NoteDraft(Strict):
    text: Words


@transaction.atomic
def add(actor: Actor, incident: Incident, draft: NoteDraft, visibility: Visibility = Visibility.TEAM) -> Note:
    """A note is talk within a team, so even on the team's own incident it is private unless shared on purpose."""
    changes.require_may_add(actor, incident)
    incident = changes.lock(incident)
    privacy.stub_binary([draft])
    privacy.redact([draft], incident, actor)
    return incident.notes.create(team=actor.team, author=actor.name, visibility=visibility, text=draft.text)


def delete(actor: Actor, note: Note) -> None:
    changes.require_author(actor, note, note.incident)
    if note.author != actor.name:
        actor.require(Right.DELETE_ANY_NOTE)
    changes.delete_layer(actor, note, note.incident)
