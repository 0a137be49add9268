"""The one run that the samples of all tracing tools hold."""

import csv
import io
import json

import pyarrow
import pyarrow.parquet

from apps.ingest.formats.detect import read_body
from tests.support.runs import as_bytes
from tests.support.samples import outline, sample

REQUEST, ANSWER = "Is kiln 4 free on Friday?", "It's booked; fire at 1200 °C."
STEPS = [
    ("agent.step", REQUEST),
    ("tool.call", {"tool": "book", "arguments": {"kiln": 4}}),
    ("failed", "ValueError: kiln 4 is under repair"),
    ("agent.step", ANSWER),
]
VERDICT = "The booking failed."


def steps(trajectory):
    return [(kind, what) for _, kind, what in outline(trajectory)]


def loaded(name):
    return json.loads(sample(name))


def told(content):
    """All that the sender is told of a file that is read."""
    reading = read_body(as_bytes(content))
    return reading.left_out + reading.warnings


def as_csv(rows, **dialect):
    """As pandas writes it: an object is its repr."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list({column: 0 for row in rows for column in row}), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def as_parquet(columns, **options):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), file, **options)
    return file.getvalue()


def phoenix_rows():
    return list(csv.DictReader(io.StringIO(sample("phoenix/spans.csv").decode())))
