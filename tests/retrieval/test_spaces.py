import shutil

import pytest
from django.conf import settings as django_settings
from sentence_transformers import SentenceTransformer

from apps.core import model_files
from apps.jobs import runner
from apps.retrieval.index import spaces
from apps.retrieval.models import CauseSketch, Embedding, Sketch, Space
from tests.support.api import run_jobs
from tests.support.runs import report, run

DEFAULT_MODEL = django_settings.EMBEDDING_MODEL

# It shares no word with its incident, so only vectors can find it.
BY_MEANING = "reserve an airplane seat"


@pytest.fixture(scope="module")
def other_model(tmp_path_factory):
    """A folder with another real model, whose vectors have another length, so that mixing the two could not pass."""
    folder = tmp_path_factory.mktemp("model")
    SentenceTransformer(str(model_files.fetch("sentence-transformers/all-MiniLM-L6-v2")), truncate_dim=256).save(
        str(folder)
    )
    assert SentenceTransformer(str(folder)).encode("x").shape == (256,)
    return str(folder)


@pytest.fixture
def flight(ours):
    ours.upload(run("Done.", goal="Bake a cake.", report=report()))
    return ours.upload(run("Done.", goal="Book my flight."))


@pytest.fixture
def configure(settings):
    def configure(model):
        settings.EMBEDDING_MODEL = model
        spaces.adopt_configured_model()

    return configure


def test_search_keeps_answering_while_the_index_moves_to_another_model(ours, flight, other_model, configure):
    before = ours.post("retrieve", {"text": BY_MEANING})
    assert [result["incident"] for result in before["results"]] == [flight]
    configure(other_model)
    assert ours.get("status")["reindexing"] == {"model": other_model, "remaining": 3}

    runner.run_next()
    spaces.switch_when_filled()
    assert ours.get("status")["reindexing"]["remaining"] == 2
    assert ours.post("retrieve", {"text": BY_MEANING}) == before

    upload = ours.post("uploads", run("Done.", goal="Hire a car."))["id"]
    runner.run_next()  # it goes ahead of the re-indexing
    [car] = ours.get(f"uploads/{upload}")["incidents"]
    assert ours.found(text="rent an automobile") == [car]

    run_jobs()
    spaces.switch_when_filled()
    assert (ours.get("status")["reindexing"], Space.objects.get().model) == (None, other_model)
    assert Embedding.objects.count() == Sketch.objects.count() + CauseSketch.objects.count() == 4
    assert ours.found(text=BY_MEANING, min_score=0.01)[0] == flight
    assert ours.found(text="rent an automobile", min_score=0.01)[0] == car


def test_going_back_in_mid_move_drops_the_new_vectors(ours, flight, other_model, configure):
    configure(other_model)
    runner.run_next()
    configure(DEFAULT_MODEL)
    assert (ours.get("status")["pending_jobs"], Space.objects.get().model) == (0, DEFAULT_MODEL)
    assert Embedding.objects.count() == 3


def test_the_same_model_under_another_name_needs_no_work(ours, flight, configure):
    configure(str(model_files.locate(DEFAULT_MODEL)))
    assert ours.get("status")["reindexing"] is None
    assert ours.found(text=BY_MEANING) == [flight]


def test_when_the_old_model_is_gone_words_answer_until_the_vectors_are_back(ours, other_model, configure, tmp_path):
    configure(str(shutil.copytree(other_model, tmp_path / "model")))
    flight = ours.upload(run("Done.", {"error": "no seats"}, goal="Book my flight."))
    shutil.rmtree(tmp_path / "model")
    configure(DEFAULT_MODEL)
    assert ours.found(text="no seats") == [flight]
    run_jobs()
    assert ours.found(text=BY_MEANING) == [flight]
