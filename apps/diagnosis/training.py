"""Keeps each team's locator in step with the confirmed diagnoses that it may see."""

from collections.abc import Collection, Iterable, Iterator

from django.db.models import Q
from django.utils import timezone

from apps.core import locks
from apps.diagnosis import features, leads, learning
from apps.diagnosis.models import Locator
from apps.incidents import storage
from apps.incidents.drafts import State
from apps.incidents.models import Diagnoses, Diagnosis, Incident
from apps.jobs.kinds import TRAIN_LOCATOR
from apps.teams.models import Team

# The subject of the job that trains the shared model. Any other subject is a team.
SHARED = 0

DEBOUNCE_SECONDS = 2
MAX_CASES = 500

# Reading a longer run costs as much as hundreds of others, and it teaches as much as one.
MAX_CASE_STEPS = 2000


def confirmed() -> Diagnoses:
    return Diagnosis.objects.filter(
        state=State.CONFIRMED,
        position__isnull=False,
        incident__step_count__lte=MAX_CASE_STEPS,
        incident__withdrawn_at=None,
    )


def train(subject: int) -> None:
    locks.lock("locator", subject)  # so that an older model cannot overwrite a newer
    team = Team.objects.filter(pk=subject).first()
    if team is None and subject != SHARED:
        return
    started, cases = timezone.now(), _in_order(team)
    if team and not cases.filter(Q(incident__team=team) | ~Q(pk__in=confirmed().visible_to(None))).exists():
        Locator.objects.filter(team=team).delete()
        return
    model = learning.train(_cases(team, chosen := list(cases[:MAX_CASES])))
    numbers = {"cases": model.cases, "terms": model.terms.tolist(), "weights": model.weights.tolist()}
    source = {"version": features.VERSION, "trained_at": started, "incidents": [each.incident_id for each in chosen]}
    Locator.objects.update_or_create(team=team, defaults=source | numbers)


class HeldOut:
    """Trains the models that a team would have without some incidents' diagnoses. It reads each run once."""

    def __init__(self, team: Team) -> None:
        self._team, self._read = team, dict[int, list[learning.Case]]()

    def without(self, incidents: Collection[int]) -> learning.Model:
        diagnoses = _in_order(self._team).exclude(incident__in=incidents)[:MAX_CASES]
        return learning.train(case for diagnosis in diagnoses for case in self._cases_of(diagnosis))

    def _cases_of(self, diagnosis: Diagnosis) -> list[learning.Case]:
        if diagnosis.pk not in self._read:
            self._read[diagnosis.pk] = list(_cases(self._team, [diagnosis]))
        return self._read[diagnosis.pk]


def _in_order(team: Team | None) -> Diagnoses:
    """The team's own first, then the newest."""
    cases = confirmed().visible_to(team).select_related("incident__project")
    return cases.alias(is_ours=Q(incident__team=team)).order_by("-is_ours", "-pk") if team else cases.order_by("-pk")


def _cases(team: Team | None, diagnoses: Iterable[Diagnosis]) -> Iterator[learning.Case]:
    """With the findings that the team itself is shown, so the shared model learns nothing from anyone's runs."""
    for diagnosis in diagnoses:
        trajectory, guilty = storage.read_trajectory(diagnosis.incident), diagnosis.position or 0
        if guilty < len(trajectory.events):  # unless it was deleted meanwhile
            findings = leads.explain(team, diagnosis.incident, trajectory).findings
            yield learning.Case(features.of_run(trajectory, findings), guilty, trajectory.goal or "")


def queue(incident: Incident, *, was_shared: bool = False) -> None:
    """Queues the training of its team's model, the shared one, and any that has learned from the incident.

    Other teams' models are now older than the shared one, and `leads.locate` has each trained when it is next used.
    """
    teams = {incident.team_id}
    if was_shared or incident.is_shared:
        # A team's first model is only a job until it is stored, so the jobs are read first.
        teams |= set(TRAIN_LOCATOR.jobs().exclude(subject=SHARED).values_list("subject", flat=True))
        taught = Locator.objects.filter(Q(incidents__contains=[incident.pk]) | Q(incidents=None))
        teams |= set(taught.exclude(team=None).values_list("team", flat=True))
        TRAIN_LOCATOR.debounce(incident.team_id, SHARED, DEBOUNCE_SECONDS)
    for team in sorted(teams):
        TRAIN_LOCATOR.debounce(team, team, DEBOUNCE_SECONDS)


def queue_if_taught(incident: Incident, *, was_shared: bool = False) -> None:
    if confirmed().filter(incident=incident).exists():
        queue(incident, was_shared=was_shared)


def catch_up() -> None:
    """At the start, for models that are missing or were trained by another release."""
    current = Locator.objects.filter(version=features.VERSION)
    for team in set(confirmed().values_list("incident__team", flat=True)) - set(current.values_list("team", flat=True)):
        TRAIN_LOCATOR.debounce(team, team, DEBOUNCE_SECONDS)
    if (case := confirmed().visible_to(None).first()) and not current.filter(team=None).exists():
        TRAIN_LOCATOR.debounce(case.incident.team_id, SHARED, DEBOUNCE_SECONDS)


def start_over() -> None:
    """After a team is deleted, since the jobs that would have taken its incidents out went with it."""
    Locator.objects.all().delete()
    catch_up()
