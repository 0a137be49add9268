import random

import pytest

from apps.incidents.models import Incident
from apps.retrieval import search
from apps.retrieval.candidates import term_combinations, term_lookup
from apps.retrieval.candidates.term_combinations import Wanted
from apps.retrieval.scoring.fusion import View
from apps.retrieval.scoring.ranking import rank
from apps.teams.models import Team
from tests.support.runs import report, run

WORDS = ["anvil", "barrel", "chisel", "drill", "easel", "funnel", "gimlet", "hammer", "ladder", "mallet", "pulley"]


@pytest.fixture
def team(ours, theirs, monkeypatch):
    """Each word is in about half of the runs, which is more than a look-up reads."""
    monkeypatch.setattr(term_combinations, "READ", 10)
    rng = random.Random(0)
    for api, query in ((ours, ""), (theirs, "?visibility=hub"), (theirs, "")):
        api.ingest([run(" ".join(rng.sample(WORDS, 5))) for _ in range(20)], query)
    return Team.objects.get(slug="acme")


@pytest.mark.parametrize("crowd", [2000, 12])
def test_it_finds_runs_as_good_as_the_ten_best_that_the_team_may_see(team, monkeypatch, crowd):
    for name, value in {"CROWD": crowd, "COMMON_SHARE": 1, "LEAST_BUDGET": 10_000}.items():
        monkeypatch.setattr(term_combinations, name, value)
    rng, visible = random.Random(1), set(Incident.objects.visible_to(team).values_list("pk", flat=True))
    for _ in range(10):
        asked = search.begin(team, " ".join(rng.sample(WORDS, rng.randint(2, 6))), min_score=0)
        scope, query = asked.scope, asked.query
        found = term_combinations.best(scope, Wanted("words", query.words, query.rarity))
        held = {
            s.incident: s.match.signals[View.WORDS] + query.shares_by_chance([0])[0]
            for s in rank(scope, query, visible)
        }
        assert found <= visible
        assert sorted(map(held.get, found))[-10:] == pytest.approx(sorted(held.values())[-10:], abs=1e-4)


def test_it_stops_at_its_budget(team, monkeypatch, django_assert_num_queries):
    monkeypatch.setattr(term_combinations, "LEAST_BUDGET", 1)
    monkeypatch.setattr(term_combinations, "BUDGET", 0)
    asked = search.begin(team, " ".join(WORDS))
    with django_assert_num_queries(1):
        assert term_combinations.best(asked.scope, Wanted("words", asked.query.words, asked.query.rarity))


def test_a_diagnosis_is_looked_up_by_a_rare_word(ours):
    ours.upload(run("Plot.", report=report("The plotter reported a fault.")))
    wanted = Incident.objects.get(uid=ours.upload(run("Bake.", report=report("It took zorblatt for flour."))))
    asked = search.begin(wanted.team, "zorblatt")
    assert term_lookup.for_text(asked.scope, asked.query) == {wanted.pk}


def test_a_look_up_whose_rows_all_fail_the_filter_is_narrowed(ours, monkeypatch):
    monkeypatch.setattr(term_combinations, "READ_WITH_A_FILTER", 3)
    ours.ingest([run(f"{word} {other}") for word in WORDS[:2] for other in WORDS[2:]])
    wanted = Incident.objects.filter(uid=ours.upload(run("anvil barrel")))
    asked = search.begin(wanted.get().team, "anvil barrel").among(wanted)
    found = term_combinations.best(asked.scope, Wanted("words", asked.query.words, asked.query.rarity))
    assert found == {wanted.get().pk}
