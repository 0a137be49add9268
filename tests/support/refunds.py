"""Runs of a refund agent, for checks and rubrics."""

from tests.support.runs import run


def call(tool, result="ok", error=None, **arguments):
    return [
        {"event_type": "tool.call", "input": {"tool": tool, "arguments": arguments}},
        {"event_type": "tool.result", "agent_name": tool, "output": result, "error": error},
    ]


def chat(*calls, answer="Your refund is on its way.", trace_id="trace_1", **fields):
    """The request is step 0, and the calls are steps 1, 3, 5 and so on."""
    steps = [{"agent_name": "user", "output": "I want my money back."}, *(step for pair in calls for step in pair)]
    ending = [{"event_type": "llm.response", "output": answer}] if answer else []
    return run(*steps, *ending, trace_id=trace_id, goal=f"Refund order {trace_id}", **fields)


def send(api, sent, outcome="unknown"):
    """The run, after the jobs that are due."""
    [uid] = api.ingest(sent, f"?outcome={outcome}")["run_ids"]
    return api.get(f"runs/{uid}")
