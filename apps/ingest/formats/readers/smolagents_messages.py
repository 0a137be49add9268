"""smolagents' memory as `write_memory_to_messages` spells it out for the model. It is turned back into steps."""

import ast
import json
import re

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import message_lists, messages
from apps.ingest.formats.loose import first, label
from apps.ingest.formats.readers import smolagents
from apps.ingest.formats.transcript import Transcript

CALLING, OBSERVATION = "Calling tools:\n", "Observation:\n"
AFTER_A_PLAN = "Now proceed and carry out this plan."
CALL_ID = re.compile(r"\ACall id: .*\n")
ERROR, ADVICE = "Error:\n", "\nNow let's retry:"

MAX_LITERAL = 200_000  # characters. Python's parser takes far more memory than its input.


def is_message(value: Json) -> bool:
    role = label(value, "role")
    return role in ("tool-call", "tool-response") and _text(value).startswith((CALLING, OBSERVATION, ERROR, "Call id:"))


def add(transcript: Transcript, history: list[JsonObject], around: JsonObject) -> JsonObject:
    steps: list[JsonObject] = [{}]
    for message in history:
        role, text, step = label(message, "role"), _text(message), steps[-1]
        if role == "tool-response":
            text = CALL_ID.sub("", text)
            if text.startswith(ERROR):
                _put(steps, "error", text.removeprefix(ERROR).partition(ADVICE)[0])
            else:
                _put(steps, "observations", text.removeprefix(OBSERVATION))
        elif role == "tool-call":
            if step.keys() - {"model_output"}:
                steps.append({})
            steps[-1] |= _calls(text.removeprefix(CALLING))
        elif text == AFTER_A_PLAN and "model_output" in step:
            steps[-1] = {"plan": step["model_output"]}
        else:
            key = {"system": "system_prompt", "user": "task"}.get(role or "", "model_output")
            steps.append({key: text.removeprefix(smolagents.NEW_TASK)})
    return smolagents.add(transcript, steps, {"output": first(around, "prediction", "answer")}) | {"source": history}


def _put(steps: list[JsonObject], key: str, text: str) -> None:
    if steps[-1].keys() & {key, "plan"}:
        steps.append({})
    steps[-1][key] = text


def _text(message: JsonObject) -> str:
    return as_text(messages.acts_of({"content": message.get("content")})[0].content)


def _calls(text: str) -> JsonObject:
    """They are written as a Python literal. If that cannot be read, the text is kept."""
    try:
        calls = embedded(json.dumps(ast.literal_eval(text))) if len(text) <= MAX_LITERAL else None
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        calls = None
    return {"tool_calls": calls if isinstance(calls, list) and calls else [{"arguments": text}]}


FORMATS = message_lists.formats(smolagents.NAME, smolagents.KEYS, is_message, smolagents.LIST_KEYS, add)
