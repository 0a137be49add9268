"""A person's word on all the runs of an incident, which took the same steps."""

from apps.incidents.models import Incident
from apps.runs.outcomes import Outcome, Source
from apps.runs.shapes import Word
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases.outcomes import judge_run

# Each takes a few queries, and the person is waiting.
AT_ONCE = 200


def judge_incident(actor: Actor, incident: Incident, word: Word) -> int:
    """Returns how many runs are left for another call.

    Each run has a transaction of its own, since a run's lock comes before its incident's.
    """
    actor.require(Right.WRITE, incident.project)
    runs = incident.runs.select_related("project__team").order_by("pk")
    if word.outcome is Outcome.UNKNOWN:
        runs = runs.filter(marks__has_key=Source.PERSON.value)
    else:
        runs = runs.filter(occurrence_id__isnull=word.outcome is Outcome.FAILED)
    for run in runs[:AT_ONCE]:
        judge_run(actor, run, word.model_copy(deep=True))  # redaction changes it
    return runs.count()
