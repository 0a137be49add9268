"""Picks values out of other tools' JSON, where any field may be missing, renamed or of another type."""

from datetime import UTC, datetime

from pydantic import TypeAdapter, ValidationError

from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import Time

EMPTY: tuple[Json, ...] = (None, "", [], {})

# A time in seconds stays below this until the year 5000, so a larger number is in a finer unit.
MAX_EPOCH_SECONDS = 1e11

MAX_AMOUNT = 1e12

_time: TypeAdapter[datetime] = TypeAdapter(Time)


def first(source: Json, *names: str) -> Json:
    """The first of these fields that holds something."""
    if isinstance(source, dict):
        for name in names:
            if source.get(name) not in EMPTY:
                return source[name]
    return None


def label(source: Json, *names: str) -> str | None:
    """A name or an id."""
    for value in map(source.get, names) if isinstance(source, dict) else ():
        if type(value) is float and value.is_integer():  # data frames write 7 as 7.0
            return str(int(value))
        if type(value) in (str, int) and value != "":
            return str(value).strip()
    return None


def mapping(value: Json) -> JsonObject:
    value = embedded(value)
    return value if isinstance(value, dict) else {}


def listed(value: Json) -> list[Json]:
    if isinstance(value, list):
        return value
    return [] if value in EMPTY else [value]


def without(source: JsonObject, *names: str) -> JsonObject:
    return {name: value for name, value in source.items() if name not in names and value not in EMPTY}


def flag(value: Json) -> bool | None:
    """Exports spell a boolean as text or as a number too."""
    spelled = str(value).strip().lower() if type(value) in (bool, str, int, float) else ""
    return {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}.get(spelled)


def amount(value: Json) -> float | None:
    """A count or a price, which exports may write as text."""
    try:
        number = float(value) if type(value) in (int, float, str) else -1
    except (ValueError, OverflowError):
        return None
    return (int(number) if float(number).is_integer() else number) if 0 <= number < MAX_AMOUNT else None


def moment(value: Json) -> datetime | None:
    """From ISO 8601, or from seconds, milliseconds, microseconds or nanoseconds since 1970."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdecimal():
            return _time.validate_python(value.strip())
        seconds = float(value)
        for _ in range(3):
            seconds /= 1000 if seconds > MAX_EPOCH_SECONDS else 1
        return datetime.fromtimestamp(seconds, UTC) if seconds > 0 else None
    except (ValidationError, TypeError, ValueError, OverflowError, OSError):
        return None
