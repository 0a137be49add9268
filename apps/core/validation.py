"""Turns pydantic's findings into a sentence that names the place and the cause, and never repeats the value."""

from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic_core import ErrorDetails

from apps.core import limits
from apps.core.errors import Invalid, TooLarge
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
FORM = "The form"


def validated(shape: type[Shape], value: Json, name: str) -> Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        first, *others = error.errors(include_input=False, include_url=False)
        if name == FORM:
            raise _in_a_form(first) from None
        more = f" ({len(others):,} more faults follow)" if others else ""
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:MAX_NAME_LENGTH]}" for part in first["loc"])
        raise Invalid(f"{name}: {place.lstrip('.') or 'it'} {_cause(first)}{more}.") from None


def _in_a_form(error: ErrorDetails) -> Invalid:
    """The page's script puts the field's label in place of the quoted name. The header tells it which field that is."""
    names = [part[:MAX_NAME_LENGTH] for part in reversed(error["loc"]) if isinstance(part, str)]
    cause = _cause(error).partition(", unable to ")[0].replace("a valid integer", "a whole number")
    refusal = Invalid(f"“{names[0].replace('_', ' ').capitalize()}” {cause}." if names else f"The form {cause}.")
    refusal.headers = {"X-Fields": " ".join(map(quote, names))}
    return refusal


def _cause(error: ErrorDetails) -> str:
    cause = PLAIN_WORDS.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    for subject in ("Input should", "String should", "List should"):
        cause = cause.replace(subject, "must", 1)
    return cause.removesuffix(" after validation")


def not_empty(text: str) -> str:
    if not text:
        raise ValueError("must not be empty")
    return text


def short(text: Json) -> Json:
    """Past a limit, a text is refused as too large, and before any other rule reads it."""
    if isinstance(text, str) and len(text) > limits.MAX_TEXT_KB * 1024:
        raise TooLarge(f"The text is longer than the limit of {limits.MAX_TEXT_KB} KB.")
    return text


ShortText = BeforeValidator(short)
