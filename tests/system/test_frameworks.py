"""Real frameworks, with their usual instrumentation, send the same run to a real hub.

The heavy ones are not installed with the hub. To test them too, name a Python that has them in FRAMEWORKS_PYTHON.
"""

import json
import os
import subprocess
import sys

import pytest

from errorhub_client import Client
from tests.support.hub import PATIENCE_SECONDS, eventually
from tests.system.frameworks import shop
from tests.system.frameworks.model import CALLS, USAGE, Clerk

HTTP, GRPC = "http/protobuf", "grpc"
LIGHT = [("openai_agents", HTTP), ("langgraph", GRPC), ("pydantic_ai", HTTP), ("smolagents", HTTP)]
LIGHT += [("openai", HTTP), ("openai", GRPC)]
HEAVY = [(name, HTTP) for name in ("agno", "autogen", "google_adk", "strands")]
OTHER_PYTHON = os.environ.get("FRAMEWORKS_PYTHON")


def run_agent(framework, protocol, hub, token, model):
    python = sys.executable if (framework, protocol) in LIGHT else OTHER_PYTHON
    environment = hub.environment | {
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
        "OPENAI_BASE_URL": model.url,
        "OPENAI_API_KEY": "none",
        "LITELLM_LOCAL_MODEL_COST_MAP": "true",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{hub.grpc}" if protocol == GRPC else f"{hub.url}/otlp",
        "OTEL_EXPORTER_OTLP_HEADERS": f"authorization=Bearer%20{token}",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true",
        # All is sent at the program's end, since this hub waits for only a second.
        "OTEL_BSP_SCHEDULE_DELAY": "600000",
        "OTEL_BLRP_SCHEDULE_DELAY": "600000",
    }
    command = [python, "-m", f"tests.system.frameworks.with_{framework}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("framework", "protocol"), LIGHT + HEAVY * bool(OTHER_PYTHON))
def test_the_steps_are_what_happened(hub, token, project, framework, protocol):
    with Clerk() as model:
        run_agent(framework, protocol, hub, token, model)
    client = Client(hub.url, token)
    eventually(lambda: not client.status()["pending_jobs"])
    [upload] = client.request("GET", "uploads")["results"]
    assert upload["warnings"] == []
    run = client.bundle(upload["incidents"][0])["trajectory"]
    assert run["goal"] == shop.REQUEST
    assert run["metadata"]["usage"]["input_tokens"] == USAGE["prompt_tokens"] * len(model.requests)

    prompt, request, look_up, found, refund, fault, *ending = run["events"]
    assert (prompt["agent_name"], shop.PROMPT in prompt["output"]) == ("system", True)
    assert (request["agent_name"], shop.REQUEST in request["output"]) == ("user", True)
    assert [look_up["input"], refund["input"]] == [{"tool": tool, "arguments": given} for tool, given in CALLS]
    assert [found["parent_event_id"], fault["parent_event_id"]] == [look_up["event_id"], refund["event_id"]]
    assert (shop.FOUND in str(found["output"]), shop.FAULT in fault["error"]) == (True, True)
    # smolagents answers by calling a tool.
    assert [step["event_type"] for step in ending] in (["agent.step"], ["tool.call", "tool.result"])
    assert ending[-1]["output"] == shop.APOLOGY

    rebuilt, sent = client.request("GET", f"incidents/{upload['incidents'][0]}/steps/6/prompt"), model.requests[2]
    if framework == "pydantic_ai":  # it wraps a tool's error after its span has recorded the prompt
        sent["messages"][-1]["content"] = json.loads(sent["messages"][-1]["content"])["error"]
    if framework != "smolagents":  # it retells calls and results as text
        assert [(m["role"], m.get("content") or "") for m in rebuilt["messages"]] == [
            (m["role"], m.get("content") or "") for m in sent["messages"]
        ]
    if framework != "openai":  # that agent declares no tools
        assert {t["function"]["name"] for t in rebuilt["tools"]} == {t["function"]["name"] for t in sent["tools"]}
