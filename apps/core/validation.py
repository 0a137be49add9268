"""Turns pydantic's findings into a sentence that names the place and the cause, and never repeats the value."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from apps.core.errors import Invalid
from apps.core.types import Json

Shape = TypeVar("Shape", bound=BaseModel)

PLAIN_WORDS = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "model_type": "must be an object",
    "dict_type": "must be an object",
    "list_type": "must be a list",
    "string_type": "must be a string",
}
MAX_NAME_LENGTH = 60


def validated(shape: type[Shape], value: Json, name: str) -> Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        first, *others = error.errors(include_input=False, include_url=False)
        more = f" ({len(others):,} more faults follow)" if others else ""
        raise Invalid(f"{name}: {_describe(first)}{more}.") from None


def _describe(error: ErrorDetails) -> str:
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:MAX_NAME_LENGTH]}" for part in error["loc"])
    cause = PLAIN_WORDS.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    for subject in ("Input should", "String should", "List should"):
        cause = cause.replace(subject, "must", 1)
    return f"{place.lstrip('.') or 'it'} {cause.removesuffix(' after validation')}"


def not_empty(text: str) -> str:
    if not text:
        raise ValueError("must not be empty")
    return text
