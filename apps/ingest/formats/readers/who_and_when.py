"""Who&When: a group chat under `history`, with the guilty agent and step as labels."""

from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import label
from apps.ingest.formats.readers import chat
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

LABELS = ("mistake_agent", "mistake_step", "mistake_reason")
PASSED_KEYS = ("is_correct", "is_corrected")  # its two halves spell it differently
NO_SUCH_STEP = "A label blames a step that its run does not have, so its diagnosis has no position."


def recognises(document: Json) -> bool:
    return isinstance(document, dict) and "history" in document and any(key in document for key in LABELS)


def read(document: JsonObject, name: str, reading: Reading) -> None:
    transcript = Transcript()
    positions = chat.add_messages(transcript, document, "history", name, reading)
    steps = {str(number): position for number, position in enumerate(positions) if position < len(transcript.events)}
    blamed = as_text(document.get("mistake_step")).strip().removesuffix(".0")
    if blamed and blamed not in steps:
        reading.warn(NO_SUCH_STEP)
    said = {
        "explanation": as_text(document.get("mistake_reason")),
        "position": steps.get(blamed),
        "agent": label(document, "mistake_agent"),
    }
    transcript.finish(
        name,
        reading,
        source=document["history"],
        passed=chat.pass_mark(document, *PASSED_KEYS),
        diagnoses=[said | {"source": "Who&When"}] if loose.without(said) else [],
        task_id=label(document, "question_ID"),
        goal=document.get("question"),
        metadata=loose.without(document, "history", "question", "question_ID", *LABELS),
    )


FORMATS = [DocumentFormat(name="Who&When", keys=("history", *LABELS), recognises=recognises, read=read)]
