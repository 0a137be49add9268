"""tau-bench results: chat messages under `traj`, with the reward that the run earned."""

from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label
from apps.ingest.formats.readers import chat
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

# The benchmark's own test for success allows for rounding.
FULL_REWARD = 1 - 1e-6


def recognises(document: Json) -> bool:
    return isinstance(document, dict) and "traj" in document and "reward" in document


def read(document: JsonObject, name: str, reading: Reading) -> None:
    try:
        passed = float(document["reward"] or 0) >= FULL_REWARD
    except (TypeError, ValueError, OverflowError):
        raise Invalid(f"{name}: reward must be a number.") from None
    transcript = Transcript()
    chat.add_messages(transcript, document, "traj", name, reading)
    if crash := first(document.get("info"), "traceback", "error"):  # such a run has no messages
        transcript.step("system", EventType.ERROR, error=crash)
    task, trial = label(document, "task_id"), label(document, "trial")
    transcript.finish(
        name,
        reading,
        source=document["traj"],
        passed=passed,
        trace_id=task and trial and f"task-{task}-trial-{trial}",
        task_id=task,
        framework="tau-bench",
        metadata=loose.without(document, "traj", "task_id"),
    )


FORMATS = [DocumentFormat(name="tau-bench", keys=("traj", "reward", "trial"), recognises=recognises, read=read)]
