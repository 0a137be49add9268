"""Short ways to write a run."""

from apps.incidents.shapes import Trajectory


def user(text):
    return [{"agent_name": "user", "output": text}]


def says(text, **fields):
    return [{"output": text, **fields}]


def asks(tool, **arguments):
    return [{"event_type": "tool.call", "input": {"tool": tool, "arguments": arguments}}]


def works(tool, result="ok", **arguments):
    return [*asks(tool, **arguments), {"event_type": "tool.result", "agent_name": tool, "output": result}]


def fails(tool, error, **arguments):
    return [*asks(tool, **arguments), {"event_type": "tool.result", "agent_name": tool, "error": error}]


def crash(error):
    return [{"event_type": "error", "error": error}]


def run(*steps, request="Please close account AC1234."):
    return Trajectory(goal=request, events=[event for step in (user(request), *steps) for event in step])
