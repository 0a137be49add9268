import json

import pytest

from apps.ingest.formats import stores
from apps.ingest.formats.detect import read_body
from tests.support.kilns import REQUEST, STEPS, VERDICT, as_csv, loaded, steps
from tests.support.runs import as_bytes
from tests.support.samples import only_run, sample


@pytest.fixture
def trace():
    return loaded("mlflow/trace-3.json")


@pytest.mark.parametrize("name", ["trace-2.json", "trace-3.json", "search-traces-2.csv"])
def test_every_export_gives_the_steps(name):
    run = only_run(sample(f"mlflow/{name}"))
    assert (run.goal, steps(run)) == (REQUEST, STEPS)


def test_assessments_are_scores_and_expectations_unless_they_were_overridden(trace):
    row = trace["info"] | {"spans": trace["data"]["spans"]}
    for content in (trace, as_csv([row]), as_csv([row | {"trace": json.dumps(trace), "spans": None}])):
        run = only_run(content)
        assert (steps(run), run.trace_id) == (STEPS, trace["info"]["trace_id"])
        assert run.metadata["scores"] == {"correct": {"value": False, "comment": VERDICT}}
        assert run.metadata["expected"] == {"expected_response": "It is under repair.", "expected_facts": ["repair"]}


def test_the_spans_alone_keep_the_traces_id(trace):
    run = only_run(trace["data"])
    assert (steps(run), run.trace_id) == (STEPS, trace["info"]["trace_id"])


def test_a_trace_without_spans_gives_its_request_and_response(trace):
    reading = read_body(as_bytes(trace | {"data": {"spans": []}}))
    assert (steps(reading.runs[0].bundle.trajectory), reading.warnings) == ([STEPS[0], STEPS[3]], [stores.ONLY_ROOT])


def test_a_failed_state_is_a_step_when_no_span_failed(trace):
    trace["info"]["state"] = "ERROR"
    del trace["data"]["spans"][2]["status"]
    assert steps(only_run(trace))[-1][0] == "failed"


@pytest.mark.parametrize(("names", "tools"), [(["book_1", "book_2"], ["book", "book"]), (["kiln_4", "kiln_5"], None)])
def test_only_the_numbers_that_mlflow_added_leave_a_tools_name(names, tools):
    trace = loaded("mlflow/trace-2.json")
    root, _, tool, _ = trace["data"]["spans"]
    trace["data"]["spans"] = [root, *(tool | {"name": n, "context": tool["context"] | {"span_id": n}} for n in names)]
    assert [what["tool"] for kind, what in steps(only_run(trace)) if kind == "tool.call"] == (tools or names)


def test_the_trace_in_an_endpoints_reply(trace):
    assert steps(only_run({"object": "response", "databricks_output": {"trace": trace}})) == STEPS


def test_a_langchain_reply_of_2_x_has_its_calls_and_its_usage():
    trace = loaded("mlflow/trace-2.json")
    attributes = trace["data"]["spans"][1]["attributes"]
    reply = json.loads(attributes["mlflow.spanOutputs"])["choices"][0]["message"]
    generation = {"text": "", "message": {"type": "ai", "content": ""}}
    output = {"generations": [[generation]], "llm_output": {"token_usage": {"prompt_tokens": 9}}}
    attributes |= {"mlflow.spanOutputs": json.dumps(output), "mlflow.chat.messages": json.dumps([reply])}
    run = only_run(trace)
    assert (steps(run), run.metadata["usage"]) == (STEPS, {"input_tokens": 9})


def test_a_streamed_langchain_call_names_its_model_in_its_metadata():
    attributes = {
        "mlflow.traceRequestId": "tr-1",
        "mlflow.spanType": "CHAT_MODEL",
        "mlflow.spanInputs": [{"role": "user", "content": "Is kiln 4 free?"}],
        "mlflow.spanOutputs": {"role": "assistant", "content": "No."},
        "metadata": {"ls_model_name": "m-1"},
    }
    encoded = {key: json.dumps(value) for key, value in attributes.items()}
    run = only_run({"spans": [{"trace_id": "t1", "span_id": "s1", "name": "Chat", "attributes": encoded}]})
    assert run.metadata["model"] == "m-1"
