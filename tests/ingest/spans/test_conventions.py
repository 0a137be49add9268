import json

from tests.ingest.spans.traces import ASKED, ASKS, CALLED, REPLY, TOLD, USER, WHOLE_RUN, run_of, span, steps_of
from tests.support.samples import outline


def mlflow(name, kind, given, returned, **more):
    values = {"spanType": kind, "spanInputs": given, "spanOutputs": returned, **more}
    return span(name, {f"mlflow.{key}": json.dumps(value) for key, value in values.items()})


def langfuse(name, kind, **fields):
    return span(name, {f"langfuse.observation.{key}": value for key, value in {"type": kind, **fields}.items()})


def test_mlflow_writes_every_value_as_json():
    used = {"chat.tokenUsage": {"input_tokens": 7, "output_tokens": 3}}
    run = run_of(
        mlflow("Completions", "CHAT_MODEL", {"model": "m1", "messages": [USER]}, {"choices": [{"message": ASKS}]}),
        mlflow("rota", "TOOL", {"kiln": 4}, TOLD["content"]),
        mlflow("Completions", "CHAT_MODEL", {"messages": [USER, ASKS, TOLD]}, REPLY, **used),
    )
    assert outline(run) == WHOLE_RUN
    assert (run.metadata["model"], run.metadata["usage"]) == ("m1", {"input_tokens": 7, "output_tokens": 3})


def test_the_langfuse_sdk_tells_a_failure_by_its_level():
    assert steps_of(
        langfuse("llm", "generation", input=[USER], output=ASKS),
        langfuse("rota", "tool", input={"kiln": 4}, level="ERROR", status_message="No rota."),
    ) == [ASKED, CALLED, ("rota", "failed", "No rota.")]
