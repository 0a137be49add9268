"""The run that the samples of coding agents tell of, each in its own format."""

from apps.core import json_text
from tests.support.samples import sample

ASK, THINK, SAY = "Run the kiln tests.", "The tests come first.", "Running them."
OUT, END = "the firing curve is too steep", "Every test passes."


def records(name):
    """The lines of a sample, or its one document."""
    found = [value for _, value in json_text.documents(sample(name), name)]
    return found if name.endswith(".jsonl") else found[0]


def said(speaker, text):
    return speaker, "agent.step", text


def thought(text=THINK, speaker="assistant"):
    return speaker, "reflection", text


def called(tool, arguments, speaker="assistant"):
    return speaker, "tool.call", {"tool": tool, "arguments": arguments}


def failed(speaker, error):
    return speaker, "failed", error


def facts(run):
    return run.trace_id, run.goal, run.metadata.get("model"), tuple(run.metadata.get("usage", {}).values())
