"""Keeps the index in step with incidents and diagnoses."""

from typing import Any

from django.dispatch import receiver

from apps.incidents import hooks
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Trajectory
from apps.retrieval import passages
from apps.retrieval.embedding import embed
from apps.retrieval.models import Entry
from apps.teams.models import Visibility


@receiver(hooks.incident_written)
def index_incident(incident: Incident, trajectory: Trajectory, **kwargs: Any) -> None:
    Entry.objects.filter(incident=incident, diagnosis=None).delete()
    texts = passages.of_run(trajectory)
    owner = {"incident": incident, "team_id": incident.team_id, "visibility": Visibility.HUB}
    entries = [
        Entry(**owner, view=view, embedding=vector, terms=[])
        for view, vector in zip(texts, embed(list(texts.values())), strict=True)
    ]
    Entry.objects.bulk_create([*entries, Entry(**owner, view="words", terms=passages.run_terms(trajectory))])


@receiver(hooks.diagnosis_written)
def index_diagnosis(diagnosis: Diagnosis, **kwargs: Any) -> None:
    Entry.objects.filter(diagnosis=diagnosis).delete()
    if diagnosis.names_a_cause and diagnosis.explanation:
        Entry.objects.create(
            incident_id=diagnosis.incident_id,
            diagnosis=diagnosis,
            team_id=diagnosis.team_id,
            visibility=diagnosis.visibility,
            view="cause",
            embedding=embed([diagnosis.explanation[: passages.PASSAGE_LENGTH]])[0],
            terms=passages.terms(diagnosis.explanation),
        )
