"""Marking a lesson as helpful or not."""

from django.db import transaction

from apps.core.errors import Conflict
from apps.incidents.models import Incident
from apps.lessons import marks, teachers
from apps.lessons.models import Mark
from apps.teams.access import Actor
from apps.usecases.locking import lock_to_add


@transaction.atomic
def mark_lesson(actor: Actor, incident: Incident, is_helpful: bool | None) -> None:
    """It replaces the reader's mark on any incident of the same lesson. None takes that back."""
    incident = lock_to_add(actor, incident.pk)
    if incident.withdrawn_at:
        raise Conflict("The incident was withdrawn a moment ago.")
    kin = teachers.faults_of([incident.pk], actor.team)[incident.pk].kin
    marks.on([kin], actor.team).filter(reader=actor.name).delete()
    if is_helpful is not None:
        Mark.objects.create(team=actor.team, incident=incident, reader=actor.name, is_helpful=is_helpful)
