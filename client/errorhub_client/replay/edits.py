"""The four ways to change a step of the history."""

import contextlib
import itertools

from errorhub_client.replay.plan import Intervention
from errorhub_client.replay.tape import ReplayError
from errorhub_client.shapes import Json

FILLER = "There is nothing to add here. "
TEXT_KEYS = ("content", "text", "output", "message", "choices")
ROLES = ("system", "developer", "user", "assistant", "tool")


def edited(result: Json, intervention: Intervention, edit: Json) -> Json:
    """`result` is text, or a message or a completion that holds it."""
    if intervention == "repair":
        return edit
    if isinstance(result, dict) and intervention == "reattribute" and "role" in result:
        return result | {"role" if edit in ROLES else "name": edit}
    if isinstance(result, dict):
        for key in (key for key in TEXT_KEYS if result.get(key)):
            with contextlib.suppress(ReplayError):
                return result | {key: edited(result[key], intervention, edit)}
    if isinstance(result, list):
        for number, item in enumerate(result):  # a reply's thoughts can come before its text
            with contextlib.suppress(ReplayError):
                return [*result[:number], edited(item, intervention, edit), *result[number + 1 :]]
    if isinstance(result, str) and intervention == "substitute":
        return "".join(itertools.islice(itertools.cycle(FILLER), len(result)))
    if isinstance(result, str) and intervention == "inject":
        return f"{result}\n{edit}"
    lacking = "message with a role" if intervention == "reattribute" else "text"
    raise ReplayError(f"The result at the anchor holds no {lacking} to {intervention}.")
