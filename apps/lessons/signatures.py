"""Keeps a signature for each shared incident."""

from apps.contrast import baseline, explaining
from apps.incidents import storage
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.jobs.kinds import SIGN_INCIDENT
from apps.lessons.models import Signature
from apps.lessons.teachers import EVERY_PROJECT
from apps.problems import faults
from apps.teams.models import Team


def update(incident: Incident, trajectory: Trajectory | None = None) -> None:
    """After its steps have changed, or who may see it. The caller holds its lock."""
    if not incident.is_shared:
        Signature.objects.filter(incident=incident).delete()
        return
    finding = explaining.alone(trajectory or storage.read_trajectory(incident)).findings[0]
    fields = {"kind": finding.kind, "position": finding.position, "probability": finding.probability}
    fields |= {"digest": faults.digest_of(finding.fingerprint, EVERY_PROJECT), "version": baseline.VERSION}
    Signature.objects.update_or_create(incident=incident, defaults=fields)


def queue_missing() -> None:
    """At the start, for incidents that were shared under another release."""
    missing = Incident.objects.visible_to(None).exclude(signature__version=baseline.VERSION)
    missing = missing.exclude(pk__in=SIGN_INCIDENT.jobs().values("subject"))
    for team in Team.objects.filter(pk__in=missing.values("team")):
        SIGN_INCIDENT.enqueue(team.pk, sorted(missing.filter(team=team).values_list("pk", flat=True)))
