"""What the hub makes of a tape that the proxy recorded."""

import sys

from errorhub_client import Client
from tests.client.proxy.conftest import clerk
from tests.support import sdk_agent
from tests.support.model_server import ModelServer


def test_a_tape_is_a_run_like_any_other(ehub, hub, token):
    with ModelServer(clerk) as model:
        ehub.environment |= model.env
        ehub("record", "tape.json", "--", sys.executable, sdk_agent.__file__, "responses", "stream")
    [sent] = ehub.json("push", "tape.json", "--outcome", "unknown")
    client = Client(hub.url, token)
    [incident] = sent["incidents"]  # the hub saw the failed refund by itself
    steps = [(step["agent_name"], step["event_type"], step["error"]) for step in client.steps(incident)]
    assert (sent["warnings"], len(steps), steps[5]) == ([], 7, ("refund", "tool.result", "Error: ledger closed"))
    [run] = client.request("GET", "runs")["results"]
    assert (run["tags"]["model"], run["output_tokens"]) == ("scripted-1", 30)
    assert ehub.json("diagnose", "tape.json", "--method", "memory")["symptoms"][0]["position"] in (5, 6)
