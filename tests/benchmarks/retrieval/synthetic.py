"""Fills a hub with synthetic incidents in bulk.

Their text is real sentences in random mixtures, and goes through the hub's own indexing. Only the vectors are
approximate: embedding 270,000 passages would take hours, so each is a noisy mixture of its sentences' vectors.
"""

import multiprocessing
import random
import re
import string

import numpy as np
from django.db import connection, transaction

from apps.contrast import baseline
from apps.incidents.groups import Fingerprint, Problem, Recurrence
from apps.incidents.models import Diagnosis, Incident, Step
from apps.incidents.shapes import Trajectory
from apps.retrieval.features import run_views
from apps.retrieval.features.embedding import embed
from apps.retrieval.index import indexing, spaces
from apps.retrieval.models import CauseSketch, Embedding, Entry, Sketch
from tests.benchmarks import corpora
from tests.benchmarks.redaction_common import step_texts

SENTENCES = 3000
APPLICATIONS = 500
DIAGNOSED_SHARE = 0.7
NOISE = 0.35
BATCH = 500

VERBS = ["get", "list", "search", "read", "update", "create", "delete", "send", "book", "cancel"]
ERRORS = [
    "KeyError: '{word}_id'",
    "FileNotFoundError: [Errno 2] No such file or directory: '/srv/{word}/{number}.csv'",
    "TimeoutError: {tool} took longer than {number} ms",
    "ValueError: invalid {word} for {tool}",
    "HTTPError: 503 Server Error for url: https://{word}.example.com/{number}",
    "Error: {word} {number} was not found",
]


def give_each_a_problem(incidents):
    """Or the hub would start to group them, on one of the cores that is being timed."""
    problems = Problem.objects.bulk_create(
        Problem(
            team_id=i.team_id, project_id=i.project_id, first_seen=i.created_at, last_seen=i.created_at, occurrences=1
        )
        for i in incidents
    )
    fingerprints = Fingerprint.objects.bulk_create(Fingerprint(problem=p, origin=p, digest=p.uid) for p in problems)
    Recurrence.objects.bulk_create(
        Recurrence(incident=incident, problem=row.problem, fingerprint=row, version=baseline.VERSION)
        for incident, row in zip(incidents, fingerprints, strict=True)
    )


class World:
    """Applications, each with its own prompt and tools, whose runs draw on one pool of sentences."""

    def __init__(self, data):
        rng = random.Random(0)
        cases = corpora.who_and_when(data) + corpora.airline(data) + corpora.causes(data)
        text = "\n".join(text for case in cases for text in step_texts(case.trajectory["events"]))
        sentences = sorted(set(re.findall(r"[A-Z][\w ,'-]{40,130}[.?]", text)))
        reasons = sorted({case.reason[:200] for case in cases if case.reason})
        rng.shuffle(sentences)
        rng.shuffle(reasons)
        # Held-out text is in no incident, so a query made of it has no near copy to find.
        self.sentences, self.held_out_sentences = sentences[:SENTENCES], sentences[SENTENCES:]
        self.reasons, self.held_out_reasons = reasons[40:], reasons[:40]
        self.nouns = sorted(set(re.findall(r"\b[a-z]{4,10}\b", text)))
        self.applications = [
            (
                " ".join(rng.sample(self.sentences, 6)),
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
        """A trajectory, and the sentences of its task and of its ending."""
        prompt, tools = self.applications[int(APPLICATIONS * rng.random() ** 2)]  # a few are far busier than most
        task, ending = rng.sample(self.sentences, 3), rng.sample(self.sentences, 3)
        events = [{"agent_name": "system", "output": prompt}]
        for tool in rng.choices(tools, k=rng.randint(1, 4)):
            order = "".join(rng.choices(string.ascii_uppercase + string.digits, k=8))
            events.append({"agent_name": tool, "event_type": "tool.call", "input": {"id": order}})
            failed = rng.random() < 0.25
            result = {"error": self.error_line(rng, tool)} if failed else {"output": rng.sample(self.sentences, 8)}
            events.append({"agent_name": tool, "event_type": "tool.result", **result})
        events.append({"agent_name": "assistant", "output": " ".join(ending)})
        return {"goal": " ".join(task), "events": events}, task, ending

    def mixture(self, sentences, generator):
        vector = generator.uniform(0.4, 1, len(sentences)) @ np.array([self.vectors[s] for s in sentences])
        vector = vector / np.linalg.norm(vector) + generator.normal(0, NOISE / len(vector) ** 0.5, len(vector))
        return vector / np.linalg.norm(vector)

    @transaction.atomic
    def load_batch(self, start, owner_of):
        rng, generator = random.Random(start), np.random.default_rng(start)
        runs, steps, diagnoses, entries = [], [], [], []
        for number in range(start, start + BATCH):
            sent, task, ending = self.run(rng)
            project, visibility = owner_of(number)
            trajectory = Trajectory(**sent)
            incident = Incident(team_id=project.team_id, project=project, visibility=visibility, rules_version=1)
            incident.title, incident.goal, incident.step_count = task[0], trajectory.goal, len(trajectory.events)
            runs.append((incident, trajectory, [ending, task]))
        Incident.objects.bulk_create(incident for incident, _, _ in runs)
        for incident, trajectory, parts in runs:
            owner = {"incident": incident, "team_id": incident.team_id}
            steps += [Step(**owner, position=n, **event.model_dump()) for n, event in enumerate(trajectory.events)]
            entries.append((indexing.run_entry(incident, run_views.extract(trajectory)), parts))
            if rng.random() < DIAGNOSED_SHARE:
                said = [*rng.sample(self.reasons, 2), rng.choice(self.sentences)]
                diagnoses.append(Diagnosis(**owner, visibility="hub", method="manual", explanation=" ".join(said)))
                entries.append((indexing.cause_entry(diagnoses[-1]), [said]))
        give_each_a_problem([incident for incident, _, _ in runs])
        Step.objects.bulk_create(steps)
        Diagnosis.objects.bulk_create(diagnoses)
        Entry.objects.bulk_create(entry for entry, _ in entries)
        rows = [spaces.rows_for(e, self.space, [self.mixture(p, generator) for p in parts]) for e, parts in entries]
        Embedding.objects.bulk_create(embedding for embedding, _ in rows)
        for table in (Sketch, CauseSketch):
            table.objects.bulk_create(sketch for _, sketch in rows if isinstance(sketch, table))

    def fill(self, size, owner_of, processes=2):
        starts = range(Incident.objects.count(), size, BATCH)
        inverted_index = next(index for index in Entry._meta.indexes if index.name == "entry_keys")
        with connection.schema_editor() as editor:
            editor.remove_index(Entry, inverted_index)
        connection.close()

        def load(share):
            for start in starts[share::processes]:
                self.load_batch(start, owner_of)

        loaders = [multiprocessing.get_context("fork").Process(target=load, args=[n]) for n in range(processes)]
        for loader in loaders:
            loader.start()
        for loader in loaders:
            loader.join()
        assert Incident.objects.count() == size
        connection.cursor().execute("SET maintenance_work_mem = '1GB'")
        with connection.schema_editor() as editor:
            editor.add_index(Entry, inverted_index)
        connection.cursor().execute("VACUUM ANALYZE")
        connection.cursor().execute("CHECKPOINT")
