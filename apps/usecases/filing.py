"""A failed run becomes an occurrence of an incident, and one that turns out not to have failed is withdrawn."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from apps.core import prepared
from apps.diagnosis import training
from apps.history import events
from apps.incidents import privacy, storage
from apps.incidents.models import Incident, Occurrence
from apps.incidents.shapes import Trajectory
from apps.ingest import duplicates
from apps.lessons import signatures
from apps.redaction.policy import RULES_VERSION
from apps.retrieval.index import indexing
from apps.runs import texts
from apps.runs.outcomes import Outcome
from apps.runs.shapes import Contents
from apps.taxonomy import category_names
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases.diagnoses import propagate
from apps.usecases.grouping import count_occurrence, uncount_occurrences
from apps.usecases.incidents import store_run
from apps.usecases.runs import OpenRun


@dataclass(frozen=True)
class Filed:
    incident: Incident
    opened: OpenRun
    ungrouped: Trajectory | None

    def count(self, actor: Actor) -> None:
        """Late, since grouping makes the project's other uploads wait until this one commits."""
        run, new = self.opened.run, (self.ungrouped, self.opened.remarks) if self.ungrouped else None
        count_occurrence(actor, self.incident, run, new)


def follow_outcome(actor: Actor, opened: OpenRun) -> None:
    """For a stored run. Nobody chose to share its steps, so a new incident is the team's alone."""
    run = opened.run
    if run.outcome != Outcome.FAILED:
        withdraw(actor, opened)
    elif not run.is_filed and (opened.twin or run.incident or opened.text.contents):
        if contents := texts.own_contents(opened.text):  # the project may hide more now than when it came
            privacy.redact([contents, opened.remarks], opened.text, actor)
            opened.text.rules_version = RULES_VERSION
        file(actor, opened, contents, Visibility.TEAM, run.happened_at).count(actor)


def file(
    actor: Actor, opened: OpenRun, contents: Contents | None, visibility: Visibility, started_at: datetime | None
) -> Filed:
    """`contents` are needed only where no incident has these steps."""
    run, ungrouped = opened.run, None
    incident = run.incident or opened.twin
    if incident and not run.incident:  # it knows values and hidden texts that the run does not
        privacy.redact([opened.remarks], incident, actor)
    if incident is None:
        assert contents
        incident = Incident(team=actor.team, project=run.project, visibility=visibility)
        texts.copy_memory(opened.text, incident)
        store_run(incident, ungrouped := contents.trajectory, contents.manifest)
        duplicates.remember(incident, run.digest, duplicates.digest(ungrouped, run.project))
        if incident.is_shared:
            actor.record("incident.shared", incident.uid)
    elif incident.withdrawn_at:
        ungrouped = _restore(actor, incident)
    occurrence = Occurrence(
        team_id=incident.team_id, incident=incident, trace_id=opened.remarks.trace_id, started_at=started_at
    )
    prepared.insert(occurrence)
    run.incident, run.occurrence_id, opened.remarks.title = incident, occurrence.pk, None
    texts.set_contents(opened.text, None)
    return Filed(incident, opened, ungrouped)


def withdraw(actor: Actor, opened: OpenRun) -> None:
    """An incident with no occurrence left leaves search, lists and other teams' sight, and keeps all that it holds."""
    run, incident = opened.run, opened.run.incident
    if incident is None or run.occurrence_id is None:
        return
    incident.occurrences.filter(pk=run.occurrence_id).delete()
    run.occurrence_id = None
    if incident.occurrences.exists():
        uncount_occurrences(actor, incident, 1, leaves=False)
        return
    events.record(actor, "incident.withdrawn", incident.uid, incident)
    if was_shared := incident.is_shared:
        actor.record("incident.unshared", incident.uid)
    training.queue_if_taught(incident, was_shared=was_shared)
    incident.withdrawn_at, incident.visibility = timezone.now(), Visibility.TEAM
    incident.save(update_fields=["withdrawn_at", "visibility", "updated_at"])
    indexing.remove(incident)
    signatures.update(incident)
    category_names.withdraw(incident.diagnoses.all(), text_is_gone=False)
    uncount_occurrences(actor, incident, 1, leaves=True)


def replace_steps(actor: Actor, opened: OpenRun, contents: Contents) -> None:
    """For a trace that has grown. Its incident grows with it, unless that would change what others have there."""
    run, incident = opened.run, opened.run.incident
    if incident is None:
        return
    if run.is_filed and not opened.twin and incident.runs.count() == 1 and _keeps_its_positions(incident, contents):
        store_run(incident, contents.trajectory, contents.manifest)
        incident.digests.all().delete()
        duplicates.remember(incident, run.digest, duplicates.digest(contents.trajectory, run.project))
        return
    withdraw(actor, opened)
    texts.copy_memory(incident, opened.text)
    run.incident = None


def _keeps_its_positions(incident: Incident, contents: Contents) -> bool:
    if not (incident.diagnoses.exists() or incident.fixes.exists()):
        return True
    old = storage.read_trajectory(incident).events
    return [*map(duplicates.content, old)] == [*map(duplicates.content, contents.trajectory.events[: len(old)])]


def _restore(actor: Actor, incident: Incident) -> Trajectory:
    incident.withdrawn_at = None
    incident.save(update_fields=["withdrawn_at", "updated_at"])
    indexing.index_run(incident, trajectory := storage.read_trajectory(incident))
    for diagnosis in incident.diagnoses.all():
        propagate(diagnosis)
    events.record(actor, "incident.restored", incident.uid, incident)
    return trajectory
