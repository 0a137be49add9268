import traceback
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class RedactionFailed(Exception):
    """The text could not be redacted and must not be stored. Safe to log: it holds none of that text."""


def fail_closed(work: Callable[[], T]) -> T:
    """Run `work`, and turn any failure into a `RedactionFailed` that names only its type and place."""
    try:
        return work()
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in a Rust extension is not an Exception
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        cause = f"{type(error).__name__} in {frame.f_globals.get('__name__')}, line {line}"
    # Raised outside the handler, because a chained exception may quote the input.
    raise RedactionFailed(f"Redaction failed: {cause}.")
