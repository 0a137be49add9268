"""How much the request in hand may inflate where it is running. The web server runs a larger one again elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_allowed = ContextVar[int | None]("bytes that a request may inflate to", default=None)


class Outgrown(BaseException):
    """It is no `Exception`, so that nothing on its way out takes it for a fault."""


@contextmanager
def of(size: int | None) -> Iterator[None]:
    before = _allowed.set(size)
    try:
        yield
    finally:
        _allowed.reset(before)


def at_most(size: int) -> int:
    return min(size, _allowed.get() or size)


def require(size: int) -> None:
    if at_most(size) < size:
        raise Outgrown
