"""Upload-to-searchable through a running hub, beside default Presidio plus one embedding a trace."""

import multiprocessing
import time
from pathlib import Path

from django.conf import settings

from apps.core import model_files
from apps.retrieval.features.embedding import embed
from errorhub.runtime.database import open_hub
from tests.benchmarks import corpora
from tests.benchmarks.redaction_common import step_texts
from tests.benchmarks.redaction_speed import stock_presidio
from tests.benchmarks.retrieval.common import arguments
from tests.support.hub import Hub
from tests.support.runs import run

# Each side gets this many processes.
WORKERS = 2


def through_the_hub(cases):
    with Hub(ERRORHUB_WORKERS=str(WORKERS)) as hub:
        token = hub.start().output("token", "acme/runs")

        def upload_all(bundles):
            for upload in [hub.send(token, "POST", "uploads", bundle)[1] for bundle in bundles]:
                assert hub.finish(token, upload)["status"] == "ready"

        for round_ in range(3):  # until every worker has its models
            upload_all(run(f"Ask Maria Lopez, take {round_}.{n}") for n in range(8))
            time.sleep(3)
        start = time.perf_counter()
        upload_all(case.bundle() for case in cases)
        return time.perf_counter() - start


def load_baseline(spacy_model, ready):
    global analyze
    analyze = stock_presidio(spacy_model)
    embed(settings.EMBEDDING_MODEL, ["warm up"])
    ready.wait()


def baseline_job(texts):
    """It neither replaces nor stores anything, which can only flatter it."""
    for text in texts:
        analyze(text)
    embed(settings.EMBEDDING_MODEL, ["\n".join(texts)[:4000]])


def through_the_baseline(traces, spacy_model):
    context = multiprocessing.get_context("fork")
    ready = context.Barrier(WORKERS + 1)
    with context.Pool(WORKERS, load_baseline, [str(spacy_model.resolve(strict=True)), ready]) as pool:
        ready.wait(timeout=300)
        start = time.perf_counter()
        pool.map(baseline_job, traces, chunksize=1)
        return time.perf_counter() - start


def main():
    parser = arguments(__doc__)
    parser.add_argument("--spacy-model", type=Path, required=True, help="the baseline's model folder")
    options = parser.parse_args()
    with open_hub():  # downloads Postgres
        model_files.fetch(settings.EMBEDDING_MODEL)
    cases = corpora.who_and_when(options.data)[::2] + corpora.airline(options.data)[::2]
    traces = [step_texts(case.trajectory["events"]) for case in cases]
    kilobytes = sum(len(text) for texts in traces for text in texts) / 1000
    ours, theirs = through_the_hub(cases), through_the_baseline(traces, options.spacy_model)
    print(f"{len(cases)} runs, {kilobytes:,.0f} KB of step text, a second:")
    print(f"the hub {kilobytes / ours:.0f} KB, the baseline {kilobytes / theirs:.1f} KB: {theirs / ours:.1f} times")


if __name__ == "__main__":
    main()
