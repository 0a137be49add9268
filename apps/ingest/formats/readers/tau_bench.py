"""tau-bench results: chat messages under `traj`, with the reward that the run earned."""

import re

from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.readers import chat
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

# The benchmark's own test for success allows for rounding.
FULL_REWARD = 1 - 1e-6

# The model is only in the name that the benchmark gives its file: strategy, model, temperature, range of tasks.
FILE_NAME = re.compile(r"(?:^|/)(?:tool-calling|act|react|few-shot)-([^/]{1,100})-[0-9.]{1,10}_range_")


def recognises(document: Json) -> bool:
    return isinstance(document, dict) and "traj" in document and "reward" in document


def read(document: JsonObject, name: str, reading: Reading) -> None:
    try:
        reward = float(document["reward"] or 0)
    except (TypeError, ValueError, OverflowError):
        raise Invalid(f"{name}: reward must be a number.") from None
    transcript = Transcript()
    chat.add_messages(transcript, document, "traj", name, reading)
    if crash := first(document.get("info"), "traceback", "error"):  # such a run has no messages
        transcript.step("system", EventType.ERROR, error=crash)
    task, trial = label(document, "task_id"), label(document, "trial")
    transcript.spend(cost=document.get("total_cost"))  # few files have it. `user_cost` is not the agent's.
    rewards, named = mapping(first(document.get("info"), "reward_info")), FILE_NAME.search(name)
    parts = {part: score for part, score in mapping(rewards.get("info")).items() if part.startswith("r_")}
    transcript.finish(
        name,
        reading,
        source=document["traj"],
        passed=reward >= FULL_REWARD,
        trace_id=task and trial and f"task-{task}-trial-{trial}",
        task_id=task,
        framework="tau-bench",
        model=label(document, "model") or (named[1] if named else None),
        expected=_expected(mapping(first(document.get("info"), "task")) or rewards),
        scores=loose.without({"reward": loose.amount(reward)} | parts),
        metadata=loose.without(document, "traj", "task_id"),
    )


def _expected(task: JsonObject) -> JsonObject:
    """Actions as tau2-bench writes them."""
    actions = [
        {"name": label(a, "name"), "arguments": mapping(first(a, "kwargs"))} for a in listed(task.get("actions"))
    ]
    nothing: JsonObject = {"actions": []} if task.get("actions") == [] else {}  # to change nothing is expected too
    return nothing | loose.without({"actions": actions, "outputs": task.get("outputs")})


FORMATS = [DocumentFormat(name="tau-bench", keys=("traj", "reward", "trial"), recognises=recognises, read=read)]
