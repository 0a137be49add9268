"""Builds small traces. A span is written as `span(name, attributes, *children)`, and times follow from the nesting."""

import json
from itertools import count

from tests.support.samples import only_run, outline

REQUEST, ANSWER = "Is kiln 4 free?", "It is under repair."
USER, REPLY = {"role": "user", "content": REQUEST}, {"role": "assistant", "content": ANSWER}
ASKS = {
    "role": "assistant",
    "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "rota", "arguments": '{"kiln": 4}'}}],
}
TOLD = {"role": "tool", "tool_call_id": "c1", "content": "closed until May"}

ASKED, ANSWERED = ("user", "agent.step", REQUEST), ("assistant", "agent.step", ANSWER)
CALLED = ("assistant", "tool.call", {"tool": "rota", "arguments": {"kiln": 4}})
RETURNED = ("rota", "tool.result", "closed until May")
WHOLE_RUN = [ASKED, CALLED, RETURNED, ANSWERED]


def span(name, attributes=None, *children, error=None, events=()):
    values = {key: json.dumps(v) if isinstance(v, dict | list) else v for key, v in (attributes or {}).items()}
    return {
        "name": name,
        "attributes": values,
        "status": {"code": 2, "message": error} if error else {},
        "events": [{"name": name, "attributes": attributes} for name, attributes in events],
        "children": children,
    }


def kind(name, given=None, returned=None):
    return {"openinference.span.kind": name, "input.value": given, "output.value": returned}


def chat(prompt, reply, attributes=None, *children, **fields):
    return span("chat", kind("LLM", prompt, reply) | (attributes or {}), *children, **fields)


def trace(root, trace_id="t1"):
    clock, records = count(1_790_000_000), []

    def add(node, parent):
        start = next(clock)
        record = {key: value for key, value in node.items() if key != "children"}
        records.append(record)
        for child in node["children"]:
            add(child, f"s{start}")
        record |= {"trace_id": trace_id, "span_id": f"s{start}", "parent_id": parent}
        record |= {"start_time": start, "end_time": next(clock)}

    add(root, None)
    return records


def run_of(*spans):
    return only_run(trace(span("run", {}, *spans)))


def steps_of(*spans):
    return outline(run_of(*spans))
