import ast

import pyarrow
import pytest

from apps.ingest.formats import stores
from tests.support.kilns import REQUEST, STEPS, VERDICT, as_csv, as_parquet, loaded, phoenix_rows, steps, told
from tests.support.samples import only_run, sample

SCORE = {"correct": {"value": 0, "comment": VERDICT}}


def frame():
    """By column, with lists as lists."""
    rows = phoenix_rows()
    return {c: [ast.literal_eval(r[c]) if r[c].startswith("[") else r[c] or None for r in rows] for c in rows[0]}


@pytest.mark.parametrize("name", ["spans.csv", "cli-trace.json"])
def test_every_export_gives_the_steps(name):
    run = only_run(sample(f"phoenix/{name}"))
    assert (run.goal, steps(run), run.metadata["usage"]) == (REQUEST, STEPS, {"input_tokens": 200})


def test_the_data_frame_as_parquet():
    columns = frame()
    columns["start_time"] = pyarrow.array(columns["start_time"]).cast(pyarrow.timestamp("ns", "UTC"))
    assert steps(only_run(as_parquet(columns))) == STEPS


def test_the_data_frame_as_pandas_json():
    columns = frame()
    assert steps(only_run({name: dict(enumerate(cells)) for name, cells in columns.items()})) == STEPS
    assert steps(only_run({"columns": list(columns), "data": list(zip(*columns.values(), strict=True))})) == STEPS


def test_a_namespace_in_one_column_is_read():
    rows = phoenix_rows()
    rows[0]["attributes.ai"] = {"usage": {"outputTokens": 7}}
    assert only_run(as_csv(rows)).metadata["usage"]["output_tokens"] == 7


def test_the_apis_otlp_form():
    def typed(value):
        return dict.fromkeys(["int_value", "kvlist_value"]) | {"string_value": str(value)}

    spans = loaded("phoenix/cli-trace.json")["spans"]
    for span in spans:
        attributes = span["attributes"] | {"openinference.span.kind": span.pop("span_kind")}
        span |= span.pop("context") | {"attributes": [{"key": k, "value": typed(v)} for k, v in attributes.items()]}
    assert steps(only_run({"data": spans})) == STEPS


def test_annotations_are_scores():
    trace = loaded("phoenix/cli-trace.json")
    assert only_run(trace).metadata["scores"] == SCORE
    fields = {"name": "correct", "score": 0, "explanation": VERDICT}
    trace["spans"][0]["attributes"] |= {f"trace.annotations.0.annotation.{k}": v for k, v in fields.items()}
    assert only_run(trace["spans"]).metadata["scores"] == SCORE


def test_a_table_that_was_joined_with_its_annotations_keeps_them_all():
    first, *others = phoenix_rows()
    correct = {"annotation_name": "correct", "result.score": "0.0", "result.explanation": VERDICT}
    tone = {"annotation_name": "tone", "result.label": "curt", "eval.drift.score": "-0.5"}
    run = only_run(as_csv([first | correct, first | tone, *others]))
    assert (steps(run), run.metadata["scores"]) == (STEPS, SCORE | {"tone": "curt", "drift": -0.5})


def test_times_that_a_spreadsheet_rewrote_are_warned_of():
    assert stores.NO_TIMES in told(as_csv([row | {"start_time": "1/5/2026 10:00"} for row in phoenix_rows()]))
