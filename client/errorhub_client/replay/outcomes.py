"""Between what a call returned or raised and its form on the tape."""

from collections.abc import Callable, Iterator
from typing import Any

from errorhub_client.replay.tape import Call, ReplayError, as_json
from errorhub_client.shapes import Json, JsonObject

OS_ERROR_FIELDS = ("errno", "strerror", "filename", "filename2")
CAUSE_LENGTH = 300


def note_result(call: Call, result: object) -> None:
    call.result, call.needs_decoding = as_json(result), not _is_json(result)


def note_error(call: Call, error: BaseException) -> None:
    built_in = {name: getattr(error, name) for name in OS_ERROR_FIELDS} if isinstance(error, OSError) else {}
    fields = vars(error) | {name: value for name, value in built_in.items() if value is not None}
    call.raised = {
        "type": _name(type(error)),
        "args": [as_json(argument) for argument in error.args],
        "fields": {name: as_json(value) for name, value in fields.items() if _is_json(value)},
        "text": f"{type(error).__name__}: {error}",
    }


def replayed(call: Call, decode: Callable[[Json], Any] | None) -> Any:
    """Returns or raises what the call did. A tape names only classes that are loaded already, and calls none."""
    if call.raised:
        raise _rebuilt(call.raised, f"Step {call.position} raised {call.raised['type']}")
    if call.needs_decoding and not decode:
        raise ReplayError(f"{call.name} returns something other than JSON; wrap it with decode= to replay it.")
    if not (decode and call.needs_decoding):
        return as_json(call.result)
    try:
        return decode(as_json(call.result))
    except Exception as error:  # the agent must not take it for the call's own
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:CAUSE_LENGTH]
        raise ReplayError(f"decode= failed on the result of {call.name} at step {call.position}. {cause}") from error


def _rebuilt(raised: JsonObject, place: str) -> BaseException:
    kind = next((kind for kind in _kinds_of(BaseException) if _name(kind) == raised["type"]), None)
    if kind is None:
        raise ReplayError(f"{place}; import it before the replay.")
    message = raised["text"].partition(": ")[2]
    try:
        error = _blank(kind, raised)
        if not _says(error, message):  # agents pass the message on to their model, so it must be the same
            alike = {"__module__": kind.__module__, "__qualname__": kind.__qualname__, "__str__": lambda _: message}
            error = _blank(type(kind.__name__, (kind,), alike), raised)
    except (TypeError, AttributeError):
        raise ReplayError(f"{place}, which cannot be rebuilt; catch it inside the wrapped function.") from None
    return error


def _blank(kind: type[BaseException], raised: JsonObject) -> BaseException:
    error = kind.__new__(kind)
    error.args = tuple(raised["args"])
    for name, value in raised.get("fields", {}).items():
        setattr(error, name, value)
    return error


def _says(error: BaseException, message: str) -> bool:
    try:
        return str(error) == message
    except (TypeError, AttributeError):  # it reads a field that JSON could not hold
        return False


def _is_json(value: object, levels_left: int = 100) -> bool:
    if type(value) is dict and levels_left:
        return all(type(key) is str and _is_json(item, levels_left - 1) for key, item in value.items())
    if type(value) is list and levels_left:
        return all(_is_json(item, levels_left - 1) for item in value)
    return value is None or type(value) in (str, int, float, bool)


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _kinds_of(base: type[BaseException]) -> Iterator[type[BaseException]]:
    yield base
    for kind in base.__subclasses__():
        yield from _kinds_of(kind)
