"""Synthetic runs, whose text is real sentences in random mixtures.

Their vectors are approximate: embedding millions of passages would take a day, so each is a noisy mixture of its
sentences' vectors.
"""

import random
import re
import string
from typing import NamedTuple

import numpy as np

from apps.retrieval.features import error_lines
from apps.retrieval.features.embedding import embed
from apps.retrieval.index import spaces
from tests.benchmarks import corpora
from tests.benchmarks.redaction_common import step_texts

SENTENCES = 3000
APPLICATIONS = 500
NOISE = 0.35

VERBS = ["get", "list", "search", "read", "update", "create", "delete", "send", "book", "cancel"]
ERRORS = [
    "KeyError: '{word}_id'",
    "FileNotFoundError: [Errno 2] No such file or directory: '/srv/{word}/{number}.csv'",
    "TimeoutError: {tool} took longer than {number} ms",
    "ValueError: invalid {word} for {tool}",
    "HTTPError: 503 Server Error for url: https://{word}.example.com/{number}",
    "Error: {word} {number} was not found",
]


class Run(NamedTuple):
    task: list[str]
    events: list[dict]  # without their sentences
    said: dict[int, list[str]]  # the sentences, by step

    @property
    def ending(self):
        return self.said[len(self.events) - 1]

    def trajectory(self):
        events = [e | {"output": " ".join(self.said[n])} if n in self.said else e for n, e in enumerate(self.events)]
        return {"goal": " ".join(self.task), "events": events}


class World:
    """Applications, each with its own prompt and tools, whose runs draw on one pool of sentences."""

    def __init__(self, data):
        rng = random.Random(0)
        cases = corpora.who_and_when(data) + corpora.airline(data) + corpora.causes(data)
        text = "\n".join(text for case in cases for text in step_texts(case.trajectory["events"]))
        sentences = sorted(set(re.findall(r"[A-Z][\w ,'-]{40,130}[.?]", text)))
        sentences = [sentence for sentence in sentences if not error_lines.in_text(sentence)]
        reasons = sorted({case.reason[:200] for case in cases if case.reason})
        rng.shuffle(sentences)
        rng.shuffle(reasons)
        # Held-out text is in no incident, so a query made of it has no near copy to find.
        self.sentences, self.held_out_sentences = sentences[:SENTENCES], sentences[SENTENCES:]
        self.reasons, self.held_out_reasons = reasons[40:], reasons[:40]
        self.nouns = sorted(set(re.findall(r"\b[a-z]{4,10}\b", text)))
        self.applications = [
            (
                rng.sample(self.sentences, 6),
                [f"{rng.choice(VERBS)}_{noun}" for noun in rng.sample(self.nouns, 10)],
            )
            for _ in range(APPLICATIONS)
        ]
        self.space = spaces.serving()
        pool = self.sentences + self.reasons
        self.vectors = dict(zip(pool, embed(self.space.model, pool), strict=True))

    def error_line(self, rng, tool):
        return rng.choice(ERRORS).format(word=rng.choice(self.nouns), number=rng.randrange(10**6), tool=tool)

    def run(self, rng):
        prompt, tools = self.applications[int(APPLICATIONS * rng.random() ** 2)]  # a few are far busier than most
        events, said = [{"agent_name": "system"}], {0: prompt}
        for tool in rng.choices(tools, k=rng.randint(1, 4)):
            order = "".join(rng.choices(string.ascii_uppercase + string.digits, k=8))
            events.append({"agent_name": tool, "event_type": "tool.call", "input": {"id": order}})
            events.append({"agent_name": tool, "event_type": "tool.result"})
            if rng.random() < 0.25:
                events[-1]["error"] = self.error_line(rng, tool)
            else:
                said[len(events) - 1] = rng.sample(self.sentences, 8)
        said[len(events)] = rng.sample(self.sentences, 3)
        return Run(rng.sample(self.sentences, 3), [*events, {"agent_name": "assistant"}], said)

    def cause(self, rng):
        return [*rng.sample(self.reasons, 2), rng.choice(self.sentences)]

    def mixtures(self, passages, generator):
        """A vector for each list of three sentences."""
        parts = np.array([[self.vectors[sentence] for sentence in passage] for passage in passages])
        vectors = np.einsum("ps,psd->pd", generator.uniform(0.4, 1, parts.shape[:2]), parts)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors += generator.normal(0, NOISE / vectors.shape[1] ** 0.5, vectors.shape)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
