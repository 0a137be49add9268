"""The work that a new release or a new setting leaves to catch up on. It is queued when the workers start."""

from django.conf import settings
from django.db import transaction

from apps.contrast import baselines, explaining
from apps.detection import training as detection
from apps.diagnosis import training
from apps.fixes.models import Fix
from apps.incidents import storage
from apps.incidents.groups import Fingerprint, Placement, Recurrence
from apps.incidents.models import Incident
from apps.jobs import kinds
from apps.jobs.models import Job, Lane
from apps.lessons import signatures
from apps.problems import counts, faults, grouping
from apps.retrieval.index import indexing
from apps.retrieval.models import Entry
from apps.taxonomy import classifier, mistakes
from apps.teams.models import Team
from apps.usecases.grouping import queue_due
from apps.usecases.locking import lock_incident


@transaction.atomic
def catch_up() -> None:
    training.catch_up()
    detection.queue_stale()
    baselines.queue_stale()
    queue_due()
    signatures.queue_missing()
    for pk, team_id in Fix.objects.judged_by_older_rules().values_list("pk", "team"):
        kinds.REASSESS_FIX.debounce(team_id, pk, 0)
    ungrouped = Incident.objects.filter(recurrence=None, withdrawn_at=None).exclude(
        pk__in=kinds.GROUP_STORED.jobs().values("subject")
    )
    for team in Team.objects.filter(pk__in=ungrouped.values("team")):
        kinds.GROUP_STORED.enqueue(team.pk, sorted(ungrouped.filter(team=team).values_list("pk", flat=True)))
    outdated = Entry.objects.filter(is_cause=False, version__lt=Entry.VERSION).exclude(
        incident__in=kinds.INDEX_AGAIN.jobs().values("subject")
    )
    for team in Team.objects.filter(pk__in=outdated.values("incident__team")):
        newest_first = outdated.filter(incident__team=team).order_by("-incident").values_list("incident", flat=True)
        kinds.INDEX_AGAIN.enqueue(team.pk, list(newest_first))
    for fault in Fingerprint.objects.filter(mistake="", kind__in=mistakes.OF_FINDING):
        Fingerprint.objects.filter(pk=fault.pk).update(mistake=mistakes.of_fault(fault.kind, fault.title))
    if not settings.LLM_MODEL:  # nobody serves that lane, and in this one they learn at once that there is no model
        Job.objects.filter(lane=Lane.LLM).update(lane=Lane.MAIN)


def index_again(incident_id: int) -> None:
    if incident := lock_incident(incident_id):
        indexing.index_run(incident, storage.read_trajectory(incident))
        for diagnosis in incident.diagnoses.all():
            indexing.index_diagnosis(diagnosis)


def sign_stored(incident_id: int) -> None:
    if incident := lock_incident(incident_id):
        signatures.update(incident)


def group_stored(incident_id: int) -> None:
    """For an incident that was stored by a release without problems and categories."""
    if (incident := lock_incident(incident_id)) is None or incident.withdrawn_at:
        return
    for diagnosis in incident.diagnoses.causes().exclude(placements__how=Placement.How.CLASSIFIED):
        classifier.classify(diagnosis)
    if not Recurrence.objects.filter(incident=incident).exists():
        fault = faults.fault_of(incident, storage.read_trajectory(incident), explaining.remarks_of(incident))
        counts.lock(incident.project_id)
        counts.recount(grouping.group(incident, fault))
