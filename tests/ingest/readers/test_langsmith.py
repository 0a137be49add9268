import json
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import pytest

from apps.ingest.formats import stores
from apps.ingest.formats.detect import read_body
from tests.support.kilns import ANSWER, REQUEST, STEPS, VERDICT, as_csv, loaded, steps, told
from tests.support.runs import as_bytes
from tests.support.samples import only_run, sample


def runs(*left_out):
    found = map(json.loads, sample("langsmith/runs.jsonl").splitlines())
    return [{key: value for key, value in run.items() if key not in left_out} for run in found][::-1]


@pytest.mark.parametrize("name", ["runs.jsonl", "tree.json", "bulk-export.parquet"])
def test_every_export_gives_the_steps_and_the_facts(name):
    run = only_run(sample(f"langsmith/{name}"))
    assert (run.goal, steps(run), run.framework) == (REQUEST, STEPS, "langchain")
    assert run.events[1].timestamp.isoformat() == "2026-01-05T10:00:01+00:00"
    assert run.metadata["model"] == "gpt-4o-mini"
    assert run.metadata["scores"] == {"correct": 0, "tone": "curt"}
    assert run.metadata["usage"] == {"input_tokens": 200, "output_tokens": 20, "cost": 0.5}


def test_a_data_frame_of_the_clients_runs():
    typed = [
        run | {"start_time": datetime.fromisoformat(run["start_time"]), "parent_run_ids": [UUID(run["id"])]}
        for run in runs()
    ]
    typed[1]["extra"]["metadata"] |= {"run_id": UUID(int=1), "price": Decimal("0.5")}
    assert steps(only_run(as_csv(typed))) == STEPS


def test_the_clis_names_for_the_fields():
    listed = [
        {"run_id": run.pop("id"), "token_usage": {"prompt_tokens": run.pop("prompt_tokens", None)}} | run
        for run in runs("dotted_order")
    ]
    run = only_run({"trace_id": listed[0]["trace_id"], "run_count": 4, "runs": listed})
    assert (steps(run), run.metadata["usage"]["input_tokens"]) == (STEPS, 200)


def test_runs_without_a_trace_id_are_joined_by_their_parents():
    listed = runs("trace_id", "dotted_order")
    listed.append({"id": "node", "run_type": "chain", "parent_run_id": listed[0]["id"], "start_time": "2026-01-05"})
    listed[2]["parent_run_id"] = "node"
    assert steps(only_run(listed[::-1])) == STEPS


def test_a_tree_needs_no_ids():
    root, *children = runs("id", "trace_id", "dotted_order", "parent_run_id")
    assert steps(only_run(root | {"child_runs": children})) == STEPS


def test_a_root_alone_gives_the_conversation_that_it_returned():
    assert steps(only_run(sample("langsmith/copied.json"))) == STEPS
    root = runs()[0]
    del root["outputs"]["messages"][0]
    assert steps(only_run(root)) == STEPS


def test_a_root_that_returned_only_an_answer_is_warned_of():
    reading = read_body(as_bytes(runs()[0] | {"inputs": {"question": REQUEST}, "outputs": {"answer": ANSWER}}))
    assert (steps(reading.runs[0].bundle.trajectory), reading.warnings) == ([STEPS[0], STEPS[3]], [stores.ONLY_ROOT])


def test_runs_without_their_root_are_warned_of():
    assert told(runs()[1:]) == [stores.PARTIAL]


def test_what_langsmith_fetch_writes():
    messages = loaded("langsmith/copied.json")["outputs"]["messages"]
    feedback = [{"key": "correct", "score": 0, "comment": VERDICT}]
    run = only_run({"trace_id": "t", "messages": messages, "metadata": {"custom_metadata": {}}, "feedback": feedback})
    assert (steps(run), run.metadata["scores"]) == (STEPS, {"correct": {"value": 0, "comment": VERDICT}})


def test_a_text_completion():
    said = {"inputs": {"prompts": [REQUEST]}, "outputs": {"generations": [[{"text": ANSWER, "type": "Generation"}]]}}
    assert steps(only_run(runs()[1] | said | {"parent_run_id": None})) == [STEPS[0], STEPS[3]]


def test_a_parser_is_a_step_only_when_it_fails():
    parser = runs()[3] | {"id": "p", "run_type": "parser", "start_time": "2026-01-05T10:00:06", "outputs": {"a": "B"}}
    assert steps(only_run([*runs(), parser])) == STEPS
    assert steps(only_run([*runs(), parser | {"error": "Not JSON"}])) == [*STEPS, ("failed", "Not JSON")]


def test_a_run_that_was_sent_in_two_parts():
    ends = runs("run_type", "inputs", "start_time", "parent_run_id", "extra")
    assert steps(only_run(runs("outputs", "error", "end_time", "status") + ends)) == STEPS
