import itertools

from apps.fixes.overview import overview
from apps.incidents.drafts import Method, State
from apps.incidents.models import Diagnosis, Incident
from tests.support.runs import run


def test_queries_and_rows_agree_on_which_diagnoses_name_a_cause_and_which_is_best(ours):
    ours.upload(run())
    incident, kinds = Incident.objects.get(), list(itertools.product([Method.MANUAL, Method.MEMORY], State))
    for pair in itertools.product(kinds, repeat=2):
        if [state for _, state in pair].count(State.CONFIRMED) == 2:
            continue
        Diagnosis.objects.all().delete()
        older, newer = (incident.diagnoses.create(team=ours.team, method=m, state=s) for m, s in pair)
        causes = [diagnosis for diagnosis in (newer, older) if diagnosis.names_a_cause]
        expected = sorted(causes, key=lambda diagnosis: diagnosis.state != State.CONFIRMED)[:1]
        assert set(Diagnosis.objects.causes()) == set(causes)
        assert list(Diagnosis.objects.best_of_each_incident()) == expected
        assert overview(incident, ours.team).diagnosis == next(iter(expected), None)
