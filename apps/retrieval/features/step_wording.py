"""A step as a person would quote it. `run_views.step_text` is for the index, and reads as a list of keys."""

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json
from apps.incidents.shapes import Event, EventType
from apps.redaction.normalize.unescape import with_letters
from apps.retrieval.features.behaviour import tool_name

ARGUMENTS = ("arguments", "args", "input", "parameters")


def told(event: Event) -> str:
    if event.event_type == EventType.TOOL_CALL:
        parts = [event.error, event.output, f"{tool_name(event)}({_flat(arguments_of(event))})"]
    else:
        parts = [event.error, event.input, event.output]
    return with_letters("\n".join(filter(None, map(_flat, parts))))


def arguments_of(call: Event) -> Json:
    """Without the object that wraps them together with the tool's name."""
    sent = embedded(call.input)
    if isinstance(sent, dict) and isinstance(sent.get("function"), dict):
        sent = sent["function"]
    if isinstance(sent, dict) and sent.keys() & {"tool", "tool_name", "name"}:
        return next((embedded(sent[key]) for key in ARGUMENTS if key in sent), None if len(sent) == 1 else sent)
    return sent


def _flat(value: Json, is_inside: bool = False) -> str:
    value = value if is_inside else embedded(value)
    if isinstance(value, dict):
        text = ", ".join(f"{key}: {_flat(item, True)}" for key, item in value.items())
        return f"{{{text}}}" if is_inside else text
    if isinstance(value, list):
        return f"[{', '.join(_flat(item, True) for item in value)}]"
    return "null" if value is None and is_inside else as_text(value)
