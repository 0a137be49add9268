"""Whether the exported model's vectors can be compared with those that torch made, and what each costs."""

import time

import numpy as np
from django.conf import settings

from apps.core import model_files
from apps.incidents.shapes import Trajectory
from apps.retrieval.features import embedding, run_views
from tests.benchmarks import corpora
from tests.benchmarks.retrieval.common import arguments, print_row

K = 10


def embedded(backend, texts):
    settings.EMBEDDING_BACKEND = backend
    encoder, start = embedding.Encoder(settings.EMBEDDING_MODEL), time.process_time()
    vectors = np.concatenate([encoder([text], are_queries=False) for text in texts])
    return vectors, 1000 * (time.process_time() - start) / len(texts)


def nearest(queries, stored):
    scores = queries @ stored.T
    np.fill_diagonal(scores, -1)
    return np.argsort(-scores, axis=1)[:, :K]


def main():
    data = arguments(__doc__).parse_args().data
    model_files.fetch(settings.EMBEDDING_MODEL)
    causes, airline = corpora.causes(data), corpora.airline(data)
    sets = {
        "Causes": ([run_views.passage(case.reason) for case in causes], causes),
        "Endings of runs": ([run_views.extract(Trajectory(**case.trajectory)).symptom for case in airline], airline),
    }
    print_row("Texts", "Index", "Queries", f"Same top {K}", "Same label in it", "Share of it from int8")
    for name, (texts, cases) in sets.items():
        (old, old_ms), (new, new_ms) = embedded("torch", texts), embedded("onnx", texts)
        is_new, labels = np.arange(len(texts)) % 2 == 0, np.array([case.label for case in cases])
        wanted, mixed = nearest(old, old), np.where(is_new[:, None], new, old)
        for index, stored, queries in [
            ("torch", old, old),
            ("torch", old, new),
            ("half", mixed, new),
            ("int8", new, new),
        ]:
            found = nearest(queries, stored)
            kept = np.mean([len({*one} & {*other}) / K for one, other in zip(found, wanted, strict=True)])
            same_label, newer = (labels[found] == labels[:, None]).mean(), is_new[found].mean()
            print_row(
                name, index, "torch" if queries is old else "int8", *(f"{x:.3f}" for x in (kept, same_label, newer))
            )
        print(
            f"{len(texts)} texts: cosine {(old * new).sum(axis=1).mean():.3f}, in {new_ms / old_ms:.2f} of the CPU time"
        )


if __name__ == "__main__":
    main()
