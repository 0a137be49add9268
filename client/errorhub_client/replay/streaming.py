"""Stand-ins for a streamed reply, which can be iterated, entered and closed as the SDKs' streams can."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from typing import Any, Self

# What a wrapped call does inside is its own business: it is served as a whole.
inside_a_call = ContextVar("inside_a_call", default=False)


class Tap:
    """Told of each chunk, and once of the stream's end."""

    def __init__(self, note: Callable[[Any], None], end: Callable[[BaseException | None], None]) -> None:
        self._note, self._end, self._is_open = note, end, True

    def note(self, chunk: Any) -> Any:
        if self._is_open:
            self._note(chunk)
        return chunk

    def end(self, error: BaseException | None = None) -> None:
        if self._is_open:
            self._is_open = False
            self._end(error)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """A generator does its work only now."""
        token = inside_a_call.set(True)
        try:
            yield
        except BaseException as error:
            self.end(None if isinstance(error, StopIteration | StopAsyncIteration) else error)
            raise
        finally:
            inside_a_call.reset(token)


class _Tapped:
    def __init__(self, stream: Any, tap: Tap) -> None:
        self._stream, self._tap = stream, tap

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class TappedStream(_Tapped):
    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        with self._tap.reading():
            return self._tap.note(next(self._stream))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._tap.end()
        if close := getattr(self._stream, "close", None):
            close()


class TappedAsyncStream(_Tapped):
    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        with self._tap.reading():
            return self._tap.note(await anext(self._stream))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._tap.end()
        if close := getattr(self._stream, "aclose", None) or getattr(self._stream, "close", None):
            await close()

    aclose = close


class TappedEitherStream(TappedStream, TappedAsyncStream):  # type: ignore[misc]
    """litellm's stream can be read both ways."""


def is_stream(result: object) -> bool:
    return hasattr(result, "__next__") or hasattr(result, "__anext__")


def tapped(stream: Any, tap: Tap) -> _Tapped:
    if hasattr(stream, "__next__"):
        return (TappedEitherStream if hasattr(stream, "__anext__") else TappedStream)(stream, tap)
    return TappedAsyncStream(stream, tap)


def replayed(chunks: list[Any], error: BaseException | None, is_async: bool) -> _Tapped:
    """`error` is what broke the stream off."""

    def blocking() -> Iterator[Any]:
        yield from chunks
        if error:
            raise error

    async def awaitable() -> AsyncIterator[Any]:
        for chunk in blocking():
            yield chunk

    return tapped(awaitable() if is_async else blocking(), Tap(lambda _: None, lambda _: None))
