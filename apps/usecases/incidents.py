"""Storing, sharing and deleting an incident."""

from django.db import transaction
from django.db.models import QuerySet

from apps.core.errors import Conflict
from apps.detection import training as detection
from apps.diagnosis import training
from apps.incidents import storage
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Manifest, Trajectory
from apps.ingest.models import OpenTrace, SpanBatch
from apps.lessons import signatures
from apps.retrieval.index import indexing
from apps.runs import tallies
from apps.runs.models import Run, RunText
from apps.taxonomy import category_names
from apps.teams.access import HUB, Actor
from apps.teams.models import Visibility
from apps.usecases.cases import release_cases
from apps.usecases.grouping import queue_incident, uncount_occurrences
from apps.usecases.locking import lock_to_change


@transaction.atomic
def share_incident(actor: Actor, incident: Incident, visibility: Visibility) -> None:
    incident = lock_to_change(actor, incident.pk)
    if incident.visibility == visibility:
        return
    if incident.withdrawn_at:
        raise Conflict("This incident was withdrawn, since its run did not fail, so it cannot be shared.")
    incident.visibility = visibility
    incident.save(update_fields=["visibility", "updated_at"])
    indexing.update_audiences(incident)
    signatures.update(incident)
    category_names.withdraw(incident.diagnoses.all(), text_is_gone=False)
    training.queue_if_taught(incident, was_shared=True)
    actor.record("incident.shared" if incident.is_shared else "incident.unshared", incident.uid)


@transaction.atomic
def delete_incident(actor: Actor, incident: Incident) -> None:
    erase_incidents([lock_to_change(actor, incident.pk)], uncount=True)
    actor.record("incident.deleted", incident.uid)


def store_run(incident: Incident, trajectory: Trajectory, manifest: Manifest) -> None:
    """Writes a redacted run into a new or a locked incident."""
    is_new = incident.pk is None
    storage.write(incident, trajectory, manifest)
    indexing.index_run(incident, trajectory)
    if incident.is_shared or not is_new:
        signatures.update(incident, trajectory)
    if not is_new:
        training.queue_if_taught(incident)
        queue_incident(incident)


def erase_incidents(locked: list[Incident], *, uncount: bool = False) -> None:
    """Their layers and index entries go by cascade. Categories come before problems, as in every other change.

    Their failed runs go too. One that was withdrawn loses its steps and its text.
    `uncount` is for what a person deletes.
    """
    release_cases(locked, erase_text=uncount)
    category_names.withdraw(Diagnosis.objects.filter(incident__in=locked), text_is_gone=True)
    for incident in locked:
        uncount_occurrences(Actor.of_job(incident.team, HUB), incident, incident.occurrences.count(), leaves=True)
        training.queue_if_taught(incident)
    runs = Run.objects.filter(incident__in=locked)
    erase_runs(runs.exclude(occurrence_id=None), uncount=uncount)
    _erase_texts(runs)
    runs.update(incident=None)
    for incident in locked:
        incident.delete()


def erase_runs(runs: QuerySet[Run], *, uncount: bool = False) -> None:
    """What is deleted for its age stays in the rates. What a person deletes does not."""
    if uncount:
        tallies.move(runs, [])
    _erase_texts(runs)
    runs.delete()


def _erase_texts(runs: QuerySet[Run]) -> None:
    texts = RunText.objects.filter(run__in=runs)
    for team_id, project_id in texts.filter(teaches=True).values_list("team", "project").distinct():
        detection.queue(team_id, project_id)
    texts.delete()
    # A late span would have the sealed ones read again. An open trace's row may be locked by the job that closes it.
    traces = OpenTrace.objects.filter(digest__in=runs.values("key"), project__in=runs.values("project"))
    SpanBatch.objects.filter(trace__in=traces).delete()
    traces.exclude(closed_at=None).delete()
