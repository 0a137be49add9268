"""Between what a call returned or raised and its form on the tape."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, cast

from errorhub_client.replay import apis, streaming
from errorhub_client.replay.tape import Call, Dump, ReplayError, as_json
from errorhub_client.shapes import Json, JsonObject

OS_ERROR_FIELDS = ("errno", "strerror", "filename", "filename2")
CAUSE_LENGTH = 300
SDKS = ("openai.types.", "anthropic.types.")
UNREAD_STREAM = re.compile(r"<[\w.]+Stream(Manager)? object>")


def note_result(call: Call, result: object, dump: Dump) -> None:
    call.result, call.needs_decoding = as_json(result, dump), not _is_json(result)
    call.classes = [_name(type(result))] * _name(type(result)).startswith(SDKS)


def note_chunk(call: Call, chunk: object, dump: Dump) -> None:
    cast(list[Json], call.chunks).append(as_json(chunk, dump))
    call.needs_decoding |= not _is_json(chunk)
    call.classes += [_name(type(chunk))] * _name(type(chunk)).startswith(SDKS)


def note_end_of_stream(call: Call) -> None:
    chunks = call.chunks or []
    if api := apis.of_stream(chunks):
        call.result = api.assembled([chunk for chunk in chunks if isinstance(chunk, dict)])
    else:
        call.result = "".join(chunks) if all(isinstance(chunk, str) for chunk in chunks) else chunks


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
    """Returns or raises what the call did. A tape names only classes that are loaded already, and runs none's code.

    The SDKs' own classes are the exception: they are filled in as the SDKs do it, with `model_construct`.
    """
    error = _rebuilt(call.raised, f"Step {call.position} raised {call.raised['type']}") if call.raised else None
    if error and call.chunks is None:
        raise error
    written = [call.result] if call.chunks is None else call.chunks
    classes = call.classes if len(call.classes) == len(written) else [""] * len(written)
    values = [_decoded(call, value, decode or _constructor(name)) for value, name in zip(written, classes, strict=True)]
    return values[0] if call.chunks is None else streaming.replayed(values, error, call.is_async)


def _decoded(call: Call, value: Json, decode: Callable[[Json], Any] | None) -> Any:
    if not call.needs_decoding:
        return as_json(value)
    if isinstance(value, str) and UNREAD_STREAM.match(value):
        raise ReplayError(
            f"The tape lacks the stream that {call.name} opened at step {call.position}. "
            "Record it again, with `create(stream=True)` or the function that reads the stream wrapped."
        )
    if not decode:
        raise ReplayError(f"{call.name} returns something other than JSON; wrap it with decode= to replay it.")
    try:
        return decode(as_json(value))
    except Exception as error:  # the agent must not take it for the call's own
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:CAUSE_LENGTH]
        raise ReplayError(f"decode= failed on the result of {call.name} at step {call.position}. {cause}") from error


def _constructor(name: str) -> Callable[[Json], Any] | None:
    module, _, own_name = name.rpartition(".")
    kind = getattr(sys.modules.get(module), own_name, None) if name.startswith(SDKS) else None
    construct = getattr(kind, "model_construct", None)
    return (lambda fields: construct(**fields)) if construct else None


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
