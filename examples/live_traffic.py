"""Runs two releases of the refund agent, and sends every run to the hub over OTLP, as an agent in production would.

Release 1.0 has the bug, and 1.1 reads the manual first. No step raises an error. An audit checks every second run and
marks its trace, so nobody knows what came of the others. A real agent would use an OpenTelemetry SDK; this one writes
OTLP's JSON itself, so that it needs nothing but the client.

python examples/live_traffic.py
"""

import hashlib
import inspect
import json
import time
from typing import Any

from refund_agent import GOAL, Message, Policy, Shop

from errorhub_client import Client, credentials
from errorhub_client.transport import Transport

RELEASES = {"1.0": {}, "1.1": {"read_manual": True}}
RUNS = 30
PATIENCE_SECONDS = 180


class Trace:
    def __init__(self, name: str) -> None:
        self.id = hashlib.sha256(name.encode()).hexdigest()[:32]  # so that a second go sends the same traces
        self.started = time.time_ns()
        self.spans: list[Message] = []

    def span(self, name: str, started: int, facts: Message, *, is_root: bool = False) -> None:
        root = f"{1:016x}"
        ids = {"spanId": root} if is_root else {"spanId": f"{len(self.spans) + 2:016x}", "parentSpanId": root}
        times = {"startTimeUnixNano": str(started), "endTimeUnixNano": str(time.time_ns())}
        self.spans.append({"traceId": self.id, "name": name, "attributes": attributes(facts), **ids, **times})


def attributes(facts: Message) -> list[Message]:
    return [
        {"key": key, "value": {"boolValue" if isinstance(value, bool) else "stringValue": value}}
        for key, value in facts.items()
    ]


def serve(trace: Trace, settings: Message, seed: int, is_audited: bool) -> bool:
    """Returns whether the customer got the wrong amount."""
    shop, policy = Shop(), Policy(seed)
    history: list[Message] = []
    while "tool" in (action := policy.decide(history, settings)):
        started, tool = time.time_ns(), action["tool"]
        history.append({"tool": tool, "result": getattr(shop, tool)(*action["with"])})
        arguments = inspect.signature(getattr(shop, tool)).bind(*action["with"]).arguments
        call = {
            "name": tool,
            "call.arguments": json.dumps(arguments),
            "call.result": json.dumps(history[-1]["result"]),
        }
        facts = {f"gen_ai.tool.{key}": value for key, value in call.items()}
        trace.span(f"execute_tool {tool}", started, {"gen_ai.operation.name": "execute_tool", **facts})
    is_wrong = bool(shop.overpaid_cents())
    said: dict[str, Any] = {"input.value": GOAL, "output.value": action["content"]}
    trace.span("clerk", trace.started, said | ({"errorhub.failed": is_wrong} if is_audited else {}), is_root=True)
    return is_wrong


def main() -> None:
    url, token = credentials.resolve()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    exporter, unnoticed = Transport(url, headers, timeout=30, retries=4), []
    for release, settings in RELEASES.items():
        spans = []
        for number in range(RUNS):
            trace, is_audited = Trace(f"{release} {number}"), number % 2 == 0
            if serve(trace, settings, number, is_audited) and not is_audited:
                unnoticed.append(trace.id)
            spans += trace.spans
        resource = {"attributes": attributes({"service.name": "refunds", "service.version": release})}
        request = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}
        exporter.send("POST", "/otlp/v1/traces", json.dumps(request).encode())
        print(f"Sent {RUNS} runs of release {release}.", flush=True)

    print("The hub waits until each trace has gone quiet...", flush=True)
    deadline = time.monotonic() + PATIENCE_SECONDS
    with Client() as hub:
        while hub.status()["pending_jobs"] and time.monotonic() < deadline:
            time.sleep(1)
    print(f"A customer complains about the trace {unnoticed[0]}.")


if __name__ == "__main__":
    main()
