"""How well each view, and their fusion, finds the same fault, beside BM25 and one vector of the whole run."""

import re
import time
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from django.conf import settings
from sentence_transformers import CrossEncoder, SentenceTransformer
from sklearn.feature_extraction.text import CountVectorizer

from apps.core import model_files
from apps.retrieval.features.embedding import embed
from apps.retrieval.index import spaces
from apps.retrieval.scoring.fusion import DEFAULT_MIN_SCORE, View
from errorhub.runtime.database import open_hub
from tests.benchmarks import corpora
from tests.benchmarks.redaction_common import step_texts
from tests.benchmarks.retrieval.common import Corpus, arguments, print_row
from tests.support.api import run_jobs

ERROR_LINE = re.compile(r"^\w+Error: .{15,200}$", re.MULTILINE)
DEPTH = 20
COLUMNS = ["Same failure again", "Same fault, other task", "Same cause, described", "Pasted error line"]


def text_of(trajectory):
    return "\n".join(step_texts(trajectory["events"]))


@dataclass
class Task:
    """Queries against one corpus. A method gives a matrix of scores, a row for each query."""

    corpus: Corpus
    queries: list

    @property
    def texts(self):
        return [query if isinstance(query, str) else text_of(query) for query in self.queries]

    @property
    def documents(self):
        return [f"{case.reason}\n{text_of(case.trajectory)}" for case in self.corpus.cases]

    def ask_the_hub(self):
        self.scored = [self.corpus.scored(query) for query in self.queries]


def others(scores, index):
    return [other for other in np.argsort(-np.asarray(scores), kind="stable")[:DEPTH] if other != index]


def same_failure_first(matrix, cases):
    keys = [(case.task, case.label) for case in cases]
    twins = Counter(keys)
    return fmean(keys[others(row, i)[0]] == keys[i] for i, row in enumerate(matrix) if twins[keys[i]] > 1)


def precision_across_tasks(matrix, cases):
    return fmean(
        [cases[j].label for j in others(row, i) if cases[j].task != case.task][:3].count(case.label) / 3
        for i, (row, case) in enumerate(zip(matrix, cases, strict=True))
    )


def figures(method, runs, causes, errors):
    by_run, by_cause, by_line = method(runs), method(causes), method(errors)
    documents = errors.documents
    return [
        "" if by_run is None else same_failure_first(by_run, runs.corpus.cases),
        "" if by_run is None else precision_across_tasks(by_run, runs.corpus.cases),
        "" if by_cause is None else precision_across_tasks(by_cause, causes.corpus.cases),
        ""
        if by_line is None
        else fmean(line in documents[np.argmax(row)] for line, row in zip(errors.queries, by_line, strict=True)),
    ]


def fused(task):
    return [[scored.score for scored in row] for row in task.scored]


def alone(view):
    def method(task):
        if view not in task.scored[0][0].match.signals:
            return None
        return [[scored.match.signals.get(view, 0) for scored in row] for row in task.scored]

    return method


def bm25(task, k1=1.2, b=0.75):
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(task.documents).toarray()
    holding, lengths = (counts > 0).sum(axis=0), counts.sum(axis=1, keepdims=True)
    idf = np.log1p((len(counts) - holding + 0.5) / (holding + 0.5))
    weights = idf * counts * (k1 + 1) / (counts + k1 * (1 - b + b * lengths / lengths.mean()))
    return (vectorizer.transform(task.texts).toarray() > 0) @ weights.T


def one_vector(task):
    model = SentenceTransformer(str(model_files.locate(settings.EMBEDDING_MODEL)))
    runs = [text_of(case.trajectory) for case in task.corpus.cases]
    queries, documents = (
        model.encode([t[:4000] for t in texts], normalize_embeddings=True) for texts in (task.texts, runs)
    )
    return queries @ documents.T


def reranked(name):
    """The fused top 20 of a description, put in the cross-encoder's order by their diagnoses."""
    model = CrossEncoder(str(model_files.fetch(name)))

    def method(task):
        if task.queries != [case.reason for case in task.corpus.cases]:
            return None
        start, matrix = time.process_time(), np.full((len(task.queries),) * 2, -np.inf)
        for row, query, scores in zip(matrix, task.queries, fused(task), strict=True):
            top = others(scores, None)
            row[top] = model.predict([(query, task.corpus.cases[j].reason) for j in top], show_progress_bar=False)
        print(f"The rerank costs {(time.process_time() - start) / len(matrix) * 1000:.0f} ms of CPU a query.")
        return matrix

    return method


def report_threshold(runs, causes, errors):
    """An airline's help desk and open-ended research have nothing in common."""
    airline, research = runs.corpus, errors.corpus
    unrelated = {
        "Airline requests, in research runs": (research, [case.trajectory["goal"] for case in airline.cases]),
        "Airline runs, in research runs": (research, runs.queries),
        "Research questions, in airline runs": (airline, [case.trajectory["goal"] for case in research.cases]),
        "Research diagnoses, in airline runs": (airline, [case.reason for case in research.cases]),
        "Research error lines, in airline runs": (airline, errors.queries),
        "Research runs, in airline runs": (airline, [case.trajectory for case in research.cases]),
    }
    print()
    print_row(f"Queries with a result at {DEFAULT_MIN_SCORE}", "Share")
    for name, (corpus, queries) in unrelated.items():
        best = [max(scored.score for scored in corpus.scored(query)) for query in queries]
        print_row(name, fmean(score >= DEFAULT_MIN_SCORE for score in best))
    for name, task in {
        "Airline runs, in other airline runs": runs,
        "Diagnoses, in other tasks' diagnoses": causes,
    }.items():
        cases = task.corpus.cases
        best = [
            max(s for s, other in zip(row, cases, strict=True) if other.task != case.task)
            for row, case in zip(fused(task), cases, strict=True)
        ]
        print_row(name, fmean(score >= DEFAULT_MIN_SCORE for score in best))
    print_row("Error lines, in their own runs", fmean(max(row) >= DEFAULT_MIN_SCORE for row in fused(errors)))


def load_tasks(data):
    airline, causes, research = (
        Corpus(name, read(data))
        for name, read in {
            "airline": corpora.airline,
            "causes": corpora.causes,
            "research": corpora.who_and_when,
        }.items()
    )
    lines = sorted({line for case in research.cases for line in ERROR_LINE.findall(text_of(case.trajectory))})
    return [
        Task(airline, [case.trajectory for case in airline.cases]),
        Task(causes, [case.reason for case in causes.cases]),
        Task(research, lines),
    ]


def switch_to(model):
    model_files.fetch(model)
    settings.EMBEDDING_MODEL = model
    spaces.adopt_configured_model()
    run_jobs()
    spaces.switch_when_filled()


def main():
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="*", default=[], help="other embedding models to compare")
    parser.add_argument("--rerank", help="a cross-encoder to try")
    options = parser.parse_args()
    with open_hub():
        switch_to(settings.EMBEDDING_MODEL)
        tasks = load_tasks(options.data)
        for task in tasks:
            task.ask_the_hub()
        print_row("Method", *COLUMNS)
        methods = {"BM25": bm25, "One vector": one_vector, **{view: alone(view) for view in View}, "Fused": fused}
        if options.rerank:
            methods["Fused, then reranked"] = reranked(options.rerank)
        for name, method in methods.items():
            print_row(name, *figures(method, *tasks))
        report_threshold(*tasks)

        print()
        print_row("Model", *COLUMNS, "CPU ms a query")
        for model in [settings.EMBEDDING_MODEL, *options.models]:
            switch_to(model)
            for task in tasks:
                task.ask_the_hub()
            start = time.process_time()
            for query in tasks[1].queries:
                embed(model, [query])
            milliseconds = round((time.process_time() - start) / len(tasks[1].queries) * 1000)
            print_row(model, *figures(fused, *tasks), milliseconds)


if __name__ == "__main__":
    main()
