"""What must hold of every format. A new folder in `samples` is tested with no change here."""

import gzip
import json
import os
import random

import pytest
from django.utils.text import slugify

from apps.core import json_text
from apps.core.errors import Refusal
from apps.ingest.formats import registry
from apps.ingest.formats.detect import read_body
from tests.support.exports import lines
from tests.support.mutations import mutated
from tests.support.samples import SAMPLES

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))

BINARY = (".eval", ".parquet", ".zip")
TEXT = [path for path in SAMPLES if path.suffix not in BINARY]
JSON = [path for path in TEXT if path.suffix != ".csv"]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.name}")


def read(data):
    return read_body(data, keep_passed=True)


def runs(data):
    return [run.model_dump_json() for run in read(data).runs]


def documents(path):
    return [value for _, value in json_text.documents(path.read_bytes(), path.name)]


def complaints(data):
    """What the sender is told. Any other exception would be a 500."""
    try:
        reading = read(data)
    except Refusal as refusal:
        return [refusal.detail]
    assert all(run.model_dump_json() for run in reading.runs)
    return reading.left_out + reading.warnings


@each(SAMPLES)
def test_it_is_read_as_its_format_with_no_warning(path):
    reading = read(path.read_bytes())
    assert [slugify(name) for name in reading.formats] == [path.parent.name]
    assert reading.left_out + reading.warnings == []


@each(JSON)
def test_no_two_particular_formats_claim_one_record(path):
    values = documents(path)
    for value in [*values, *(item for items in values if isinstance(items, list) for item in items)]:
        assert len({f.name for f in registry.formats() if not f.is_general and f.recognises(value)}) <= 1


@each(TEXT)
def test_it_reads_the_same_however_it_was_saved(path):
    text, clean = path.read_text("utf-8"), runs(path.read_bytes())
    assert runs(text.encode("utf-8-sig")) == runs(text.encode("utf-16")) == runs(gzip.compress(text.encode())) == clean
    if path in JSON:
        assert runs(text.replace("\n", "\r\n").encode()) == clean
        assert runs("\n".join(json.dumps(value, indent=2) for value in documents(path)).encode()) == clean


@each(SAMPLES)
def test_a_file_that_is_cut_off_is_refused_or_warned_of(path):
    data = path.read_bytes().rstrip()
    for end in random.Random(0).sample(range(1, len(data) - 1), min(ROUNDS, len(data) - 2)):
        is_between_lines = path.suffix in (".jsonl", ".csv") and set(data[end - 1 : end + 1]) & set(b"\r\n")
        assert complaints(data[:end]) or is_between_lines, end


@each(SAMPLES)
def test_damage_gives_runs_or_whole_sentences(path):
    rng, values = random.Random(0), documents(path) if path in JSON else None
    for _ in range(ROUNDS):
        if values:
            data = lines([mutated(values[0], rng)] if len(values) == 1 else mutated(values, rng))
        else:
            data = bytearray(path.read_bytes())
            for _ in range(rng.randint(1, 4)):
                data[rng.randrange(len(data))] = rng.randrange(256)
        assert all(sentence.endswith((".", "times)")) for sentence in complaints(bytes(data)))
