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
        cause = f"{type(error).__name__} in {_place(error)}"
    # Raised outside the handler, because a chained exception may quote the input.
    raise RedactionFailed(f"Redaction failed: {cause}.")


def _place(error: BaseException) -> str:
    place, traceback = "", error.__traceback__
    while traceback:
        place = f"{traceback.tb_frame.f_globals.get('__name__')}, line {traceback.tb_lineno}"
        traceback = traceback.tb_next
    return place
