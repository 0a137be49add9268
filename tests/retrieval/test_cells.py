import itertools

import pytest

from apps.incidents.models import Incident
from apps.retrieval import search
from apps.retrieval.candidates import vector_scan
from apps.retrieval.index import cells
from apps.retrieval.models import CauseSketch, Cell, Sketch
from apps.teams.models import Team
from tests.support.runs import report, run

TOPICS = ["Bake a chocolate cake", "Book a flight to the coast", "File the yearly tax return", "Repair the bicycle"]
numbers = itertools.count()


def upload(api, each=3, query="?visibility=hub"):
    """The incidents of each topic."""

    def about(topic):
        return run(f"{topic}, try {next(numbers)}.", goal=f"{topic}.", report=report(f"It did not {topic.lower()}."))

    return {topic: api.ingest([about(topic) for _ in range(each)], query)["incidents"] for topic in TOPICS}


def scanned(slug, text):
    asked = search.begin(Team.objects.get(slug=slug), text)
    found = vector_scan.for_text(asked.scope, asked.query)
    return set(Incident.objects.filter(pk__in=found).values_list("uid", flat=True))


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    for name, value in {"CELLS": 4, "SAMPLE": 12, "LEAST_BATCH": 1, "BATCH": 5}.items():
        monkeypatch.setattr(cells, name, value)
    for name, value in {"RUNS_READ": 1, "CAUSES_READ": 1, "TEXT_CANDIDATES": 3}.items():
        monkeypatch.setattr(vector_scan, name, value)


def test_a_search_reads_the_nearest_cells_and_what_is_in_none(ours, theirs):
    topics = upload(theirs)
    cells.sort_due()
    assert Sketch.objects.exclude(task_cell=None).count() == CauseSketch.objects.exclude(main_cell=None).count() == 12
    for topic, incidents in topics.items():
        assert scanned("acme", topic) <= set(incidents)

    cake, late = TOPICS[0], ours.upload(run("Water the ferns.", goal="Water the ferns."))
    assert late in scanned("acme", "Water the ferns")
    astray = {"incident__uid": next(iter(scanned("acme", cake)))}
    Sketch.objects.filter(**astray).update(main_cell=0, task_cell=0)
    CauseSketch.objects.filter(**astray).update(main_cell=0)
    assert astray["incident__uid"] not in scanned("acme", cake)


def test_an_unshared_incident_leaves_the_shared_cells(ours, theirs):
    upload(theirs)
    cells.sort_due()
    unshared = next(iter(scanned("acme", TOPICS[0])))
    theirs.call("PATCH", f"incidents/{unshared}", {"visibility": "team"})
    assert unshared not in scanned("acme", TOPICS[0])
    assert unshared in scanned("globex", TOPICS[0])


def test_another_teams_cells_are_never_read_and_a_small_team_gets_none(ours, theirs):
    upload(theirs, query="")
    own = upload(ours, each=1, query="")
    cells.sort_due()
    assert set(Cell.objects.values_list("audience", flat=True)) == {Team.objects.get(slug="globex").pk}
    assert {*own[TOPICS[0]]} <= scanned("acme", TOPICS[0]) <= {uid for [uid] in own.values()}


def test_centres_last_until_most_sketches_are_newer_and_go_with_their_sketches(ours):
    upload(ours)
    cells.sort_due()
    first = set(Cell.objects.values_list("pk", flat=True))
    upload(ours, each=2)
    cells.sort_due()
    assert set(Sketch.objects.values_list("main_cell", flat=True)) <= first
    upload(ours, each=2)
    cells.sort_due()
    second = set(Cell.objects.values_list("pk", flat=True))
    assert set(Sketch.objects.values_list("main_cell", flat=True)) <= second - first == second
    Incident.objects.all().delete()
    cells.sort_due()
    assert not Cell.objects.exists()


def test_a_cause_that_is_too_long_for_the_index_stays_in_no_cell(ours):
    upload(ours)
    words = " ".join(map("".join, itertools.product("bcdfghklm", "aeiou", "nprstvxz")))
    long = ours.upload(run("Talk.", report=report(words)), "?visibility=hub")
    cells.sort_due()
    assert [*CauseSketch.objects.filter(main_cell=None).values_list("incident__uid", flat=True)] == [long]


def test_cells_that_another_job_deletes_while_empty_are_learned_again(ours, monkeypatch):
    upload(ours)
    with monkeypatch.context() as patch:
        learn = cells._current_centres
        patch.setattr(cells, "_current_centres", lambda group: (learn(group), cells._delete_empty())[0])
        cells.sort_due()
    cells.sort_due()
    assert not Sketch.objects.filter(main_cell=None).exists()
