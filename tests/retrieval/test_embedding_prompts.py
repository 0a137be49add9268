import json

import numpy as np
import pytest
from django.conf import settings as django_settings

from apps.core import model_files
from apps.retrieval.features import embedding
from apps.retrieval.features.embedding_prompts import Prompts, fingerprint, prompts_of
from apps.retrieval.index import spaces
from apps.retrieval.inference.torch_backend import TorchModel
from apps.retrieval.models import Embedding, Space
from tests.support.api import run_jobs
from tests.support.runs import run

E5 = "intfloat/e5-small-v2"


@pytest.mark.parametrize(
    ("name", "declared", "prompts"),
    [
        ("multilingual-e5-base", None, Prompts("query: ", "passage: ")),
        ("multilingual-e5-large-instruct", None, Prompts()),
        ("mine", {"query": "Q: ", "passage": "P: "}, Prompts("Q: ", "P: ")),
        ("e5-small-v2", {"query": "Q: "}, Prompts("Q: ", "")),
        ("e5-small-v2", {"query": "", "document": ""}, Prompts("query: ", "passage: ")),
    ],
)
def test_prompts_come_from_the_models_files_or_else_its_name(tmp_path_factory, name, declared, prompts):
    (folder := tmp_path_factory.mktemp("models") / name).mkdir()
    if declared:
        (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": declared}))
    assert prompts_of(str(folder)) == prompts


def test_the_default_model_keeps_its_vectors():
    name, texts = django_settings.EMBEDDING_MODEL, ["The refund was refused."]
    assert fingerprint(name) == model_files.fingerprint(name)
    model = TorchModel(model_files.locate(name)).model
    means = [model.encode(sentences, normalize_embeddings=True).mean(axis=0) for sentences in embedding.UNINFORMATIVE]
    basis, [plain] = np.linalg.qr(np.stack(means, axis=1)).Q, model.encode(texts, normalize_embeddings=True)
    plain -= plain @ basis @ basis.T
    for are_queries in (True, False):
        [vector] = embedding.embed(name, texts, are_queries=are_queries)
        assert vector @ plain / np.linalg.norm(plain) > 0.98


def test_vectors_made_without_prompts_answer_until_they_are_made_again(ours, settings, monkeypatch):
    model_files.fetch(E5)
    settings.EMBEDDING_MODEL = E5
    spaces.adopt_configured_model()
    flight = ours.upload(run("Done.", goal="Book my flight."))
    Space.objects.update(fingerprint=model_files.fingerprint(E5))  # as an earlier release left it
    spaces._vector.cache_clear()  # and in another process
    old = Embedding.objects.get()

    model, read = embedding._encoder(E5).backend, []
    encode = model.encode
    monkeypatch.setattr(model, "encode", lambda texts, prompt: read.append(prompt) or encode(texts, prompt))
    spaces.adopt_configured_model()
    assert ours.get("status")["reindexing"] == {"model": E5, "remaining": 1}
    assert ours.found(text="reserve an airplane seat", min_score=0.01) == [flight]
    run_jobs()
    spaces.switch_when_filled()
    assert (read, Embedding.objects.get().pk != old.pk) == (["query: ", "passage: ", "passage: "], True)

    spaces.adopt_configured_model()
    assert ours.get("status")["reindexing"] is None
