"""Storing, sharing and deleting an incident."""

from django.db import transaction

from apps.diagnosis import training
from apps.incidents import storage
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Manifest, Trajectory
from apps.retrieval.index import indexing
from apps.taxonomy import category_names, grouping
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases.locking import lock_to_change


@transaction.atomic
def share_incident(actor: Actor, incident: Incident, visibility: Visibility) -> None:
    incident = lock_to_change(actor, incident.pk)
    if incident.visibility == visibility:
        return
    incident.visibility = visibility
    incident.save(update_fields=["visibility", "updated_at"])
    indexing.update_audiences(incident)
    category_names.withdraw(incident.diagnoses.all(), text_is_gone=False)
    training.queue_if_taught(incident, was_shared=True)
    actor.record("incident.shared" if incident.is_shared else "incident.unshared", incident.uid)


@transaction.atomic
def delete_incident(actor: Actor, incident: Incident) -> None:
    erase_incidents([lock_to_change(actor, incident.pk)])
    actor.record("incident.deleted", incident.uid)


def store_run(incident: Incident, trajectory: Trajectory, manifest: Manifest) -> None:
    """Writes a redacted run into a new or a locked incident."""
    storage.write(incident, trajectory, manifest)
    indexing.index_run(incident, trajectory)
    training.queue_if_taught(incident)


def erase_incidents(locked: list[Incident]) -> None:
    """Their layers and index entries go by cascade. Categories come before problems, as in every other change."""
    category_names.withdraw(Diagnosis.objects.filter(incident__in=locked), text_is_gone=True)
    for incident in locked:
        grouping.ungroup(incident)
        training.queue_if_taught(incident)
        incident.delete()
