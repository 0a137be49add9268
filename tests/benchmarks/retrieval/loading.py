"""Fills a hub with synthetic incidents. Each sentence is cut into terms once, and an entry joins its parts."""

import functools
import json
import multiprocessing
import random
import zlib

import numpy as np
from django.db import connection, transaction
from django.utils import timezone

from apps.contrast import baseline
from apps.core.fields import new_uid
from apps.incidents.groups import Fingerprint, Problem, Recurrence
from apps.incidents.models import Diagnosis, Incident, Step
from apps.incidents.shapes import Event, Trajectory
from apps.incidents.visibility import audience_of
from apps.retrieval.features import concepts, run_views, words
from apps.retrieval.features.words import Kind
from apps.retrieval.index import cells, vectors
from apps.retrieval.models import CauseSketch, Embedding, Entry, Sketch
from tests.benchmarks.retrieval.copying import copy, halfvec, integers, new_ids, sparsevec, varbit

DIAGNOSED_SHARE = 0.7
BATCH = 500

ENTRY = "id incident audience lot size words keys terms positions passages"


def fill(world, size, owner_of, processes=2):
    starts = range(Incident.objects.count(), size, BATCH)
    inverted_index = next(index for index in Entry._meta.indexes if index.name == "entry_keys")
    with connection.schema_editor() as editor:
        editor.remove_index(Entry, inverted_index)
    connection.close()

    def load(share):
        connection.cursor().execute("SET session_replication_role = replica; SET synchronous_commit = off")
        for start in starts[share::processes]:
            Batch(world, start, owner_of).store()

    loaders = [multiprocessing.get_context("fork").Process(target=load, args=[n]) for n in range(processes)]
    for loader in loaders:
        loader.start()
    for loader in loaders:
        loader.join()
    assert Incident.objects.count() == size
    connection.cursor().execute("SET maintenance_work_mem = '2GB'")
    with connection.schema_editor() as editor:
        editor.add_index(Entry, inverted_index)
    cells.sort_due()
    connection.cursor().execute("VACUUM ANALYZE")
    connection.cursor().execute("CHECKPOINT")


class Batch:
    def __init__(self, world, start, owner_of):
        self.world, self.rng, self.generator = world, random.Random(start), np.random.default_rng(start)
        self.runs = {pk: world.run(self.rng) for pk in new_ids(Incident, BATCH)}
        self.owners = {pk: owner_of(number) for number, pk in enumerate(self.runs, start)}

    @transaction.atomic
    def store(self):
        self._store_incidents()
        self._give_each_a_problem()
        self._index_runs()
        self._diagnose([pk for pk in self.runs if self.rng.random() < DIAGNOSED_SHARE])

    def _store_incidents(self):
        incidents, steps, usual = [], [], Event(agent_name="").event_type
        for pk, run in self.runs.items():
            (project, visibility), sent = self.owners[pk], run.trajectory()
            told = (run.task[0], sent["goal"], len(run.events))
            incidents.append((pk, new_uid(), project.team_id, project.pk, visibility, *told))
            for position, event in enumerate(sent["events"]):
                texts = (json.dumps(event[name]) if name in event else None for name in ("input", "output", "error"))
                steps.append(
                    (pk, project.team_id, position, event["agent_name"], event.get("event_type", usual), *texts)
                )
        copy(Incident(rules_version=1), "id uid team project visibility title goal step_count", incidents)
        template = Step(**Event(agent_name="").model_dump())
        copy(template, "incident team position agent_name event_type input output error", steps)

    def _give_each_a_problem(self):
        now, projects = timezone.now(), [project for project, _ in self.owners.values()]
        problems, prints = new_ids(Problem, BATCH), new_ids(Fingerprint, BATCH)
        rows = ((pk, new_uid(), project.team_id, project.pk) for pk, project in zip(problems, projects, strict=True))
        copy(Problem(first_seen=now, last_seen=now, occurrences=1), "id uid team project", rows)
        copy(Fingerprint(), "id problem origin digest", zip(prints, problems, problems, map(str, prints), strict=True))
        members = zip(self.runs, problems, prints, strict=True)
        copy(Recurrence(version=baseline.VERSION), "incident problem fingerprint", members)

    def _index_runs(self):
        endings = self.world.mixtures([run.ending for run in self.runs.values()], self.generator)
        tasks = self.world.mixtures([run.task for run in self.runs.values()], self.generator)
        entries, embeddings, sketches = [], [], []
        for entry, (pk, run), main, task in zip(new_ids(Entry, BATCH), self.runs.items(), endings, tasks, strict=True):
            views = run_views.extract(Trajectory(events=run.events))
            terms, positions, counts = _merged(run, views)
            errors, behaviour = sorted(views.errors), vectors.behaviour_vector(views.behaviour)
            held = np.setdiff1d(terms, errors, assume_unique=True) if errors else terms
            if not entries:
                assert held.tolist() == sorted(run_views.extract(Trajectory(**run.trajectory())).words)
            columns = self._entry(entry, pk, held, terms, positions, [" ".join(run.ending), " ".join(run.task)])
            entries.append((*columns, counts, sparsevec(errors), behaviour.to_binary()))
            embeddings.append((entry, halfvec(main), halfvec(task)))
            bits = np.frombuffer(vectors.behaviour_sketch(behaviour).encode(), np.uint8) == ord("1")
            sketches.append((*columns[:3], varbit(main > 0), varbit(task > 0), varbit(bits)))
        copy(Entry(is_cause=False), f"{ENTRY} counts errors behaviour", entries)
        copy(Embedding(space=self.world.space), "entry main task", embeddings)
        copy(Sketch(space=self.world.space), "entry incident audience main task behaviour", sketches)

    def _diagnose(self, incidents):
        causes = [self.world.cause(self.rng) for _ in incidents]
        ids = zip(new_ids(Diagnosis, len(causes)), new_ids(Entry, len(causes)), strict=True)
        diagnoses, entries, embeddings, sketches = [], [], [], []
        mixtures = self.world.mixtures(causes, self.generator)
        for (diagnosis, entry), pk, said, main in zip(ids, incidents, causes, mixtures, strict=True):
            stems, named = (set().union(*parts) for parts in zip(*map(_terms_of_cause, said), strict=True))
            terms, text = np.array(sorted(stems | named), "<i4"), " ".join(said)
            columns = self._entry(entry, pk, sorted(stems), terms, np.zeros_like(terms), [run_views.passage(text)])
            diagnoses.append((diagnosis, new_uid(), pk, self.owners[pk][0].team_id, text))
            entries.append((*columns, diagnosis, sparsevec(sorted(named), max(1, len(named)) ** -0.5)))
            embeddings.append((entry, halfvec(main)))
            weights = [len(stems if term in stems else named) ** -0.5 for term in terms.tolist()]
            sketches.append((*columns[:3], varbit(main > 0), sparsevec(terms, weights)))
        copy(Diagnosis(visibility="hub", method="manual"), "id uid incident team explanation", diagnoses)
        copy(Entry(is_cause=True), f"{ENTRY} diagnosis concepts", entries)
        copy(Embedding(space=self.world.space), "entry main", embeddings)
        copy(CauseSketch(space=self.world.space), "entry incident audience main words", sketches)

    def _entry(self, entry, pk, held, terms, positions, passages):
        audience = _audience(*self.owners[pk])
        keys, lot = integers(vectors.keys(terms, audience)), zlib.crc32(new_uid().encode()) / 2**32
        stored = (terms.tobytes(), positions.tobytes(), json.dumps(passages))
        return entry, pk, audience, lot, len(held), sparsevec(held), keys, *stored


@functools.cache
def _audience(project, visibility):
    return audience_of(Incident(team_id=project.team_id, visibility=visibility))


def _merged(run, views):
    """All terms, with their first steps and their counts. A word counts for each sentence, and not each step."""
    own = views.words | views.errors
    parts = [(_terms_of_sentence(s), at) for at, said in {-1: run.task, **run.said}.items() for s in said]
    counted = np.concatenate([[[*own], [views.counts[term] for term in own]], *(part for part, _ in parts)], axis=1)
    at = np.concatenate([[*own.values()], np.repeat([at for _, at in parts], [part.shape[1] for part, _ in parts])])
    terms, first, which = np.unique(counted[0], return_index=True, return_inverse=True)
    return terms.astype("<i4"), at[first].astype("<i4"), np.bincount(which, counted[1]).astype(np.uint8).tobytes()


@functools.cache
def _terms_of_sentence(sentence):
    views = run_views.extract(Trajectory(events=[{"agent_name": "system", "output": sentence}]))
    return np.array([[*views.words], [views.counts[term] for term in views.words]])


@functools.cache
def _terms_of_cause(sentence):
    stems = {words.term(Kind.CAUSE_WORD, stem) for stem in words.stems(sentence)}
    return stems, {words.term(Kind.CONCEPT, name) for name in concepts.named_in(sentence)}
