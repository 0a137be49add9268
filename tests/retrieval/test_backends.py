"""The exported model stands in for the original, and the original is there when it cannot."""

import numpy as np
import pytest
from django.conf import settings as django_settings

from apps.core import model_files
from apps.retrieval.inference import backends, onnx_export
from apps.retrieval.inference.onnx_backend import OnnxModel, Precision
from apps.retrieval.inference.torch_backend import TorchModel

DEFAULT, SMALL = django_settings.EMBEDDING_MODEL, "sentence-transformers/all-MiniLM-L6-v2"

PAIRS = {
    "reserve an airplane seat": "Book my flight.",
    "the card was declined": "Die Zahlung wurde abgelehnt.",
    "missing file": "FileNotFoundError: no such file or directory",
    "wrong sum": "It added the totals incorrectly.",
}


@pytest.fixture(scope="module")
def original():
    return TorchModel(model_files.locate(DEFAULT), "cpu")


def test_its_queries_rank_the_originals_vectors_as_the_originals_do(original):
    exported, stored = backends.load(DEFAULT), original.encode(list(PAIRS.values()), None)
    assert exported.name == "ONNX in int8"
    new, old = (model.encode(list(PAIRS), None) @ stored.T for model in (exported, original))
    assert new.argmax(axis=1).tolist() == old.argmax(axis=1).tolist() == list(range(len(PAIRS)))
    assert np.abs(new - old).max() < 0.06


def test_a_vector_does_not_depend_on_its_company():
    model, texts = backends.load(DEFAULT), [*PAIRS, "", "word " * 1000]
    assert np.array_equal(model.encode(texts, None), np.concatenate([model.encode([text], None) for text in texts]))


def test_a_model_that_int8_would_change_too_much_stays_in_float32(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_export, "LEAST_MEAN_COSINE", 0.9999)
    summary = onnx_export.export(source := model_files.fetch(SMALL), tmp_path)
    assert summary.precision is Precision.FLOAT32
    exported, wanted = (model.encode(list(PAIRS), None) for model in (OnnxModel(tmp_path, summary), TorchModel(source)))
    assert np.allclose(exported, wanted, atol=1e-4)


def test_torch_answers_when_the_export_fails_and_the_next_start_tries_again(settings, tmp_path, monkeypatch):
    settings.CACHE_DIR = tmp_path
    monkeypatch.setattr(backends, "EXPORTER", "no_such_module")
    assert backends.load(str(model_files.fetch(SMALL))).name.startswith("torch")
    assert backends.needs_export(SMALL)


@pytest.mark.parametrize(("setting", "has_gpu"), [("torch", False), ("auto", True)])
def test_torch_is_used_when_it_is_asked_for_or_there_is_a_gpu(settings, monkeypatch, setting, has_gpu):
    settings.EMBEDDING_BACKEND = setting
    monkeypatch.setattr(backends, "has_gpu", lambda: has_gpu)
    assert backends.load(str(model_files.fetch(SMALL))).name.startswith("torch")
