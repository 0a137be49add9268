"""Search many short texts in one call, since most of a run's strings are a few characters long."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from apps.redaction.spans import Span

# No rule matches across a NUL, and no text holds one, so a text gives the same result in any company.
SEPARATOR = "\n\0\n"
BATCH_SIZE = 32_000  # characters; a longer text is a batch by itself, never cut

Finder = Callable[[str], Iterable[Span]]


def find_in_each(texts: Iterable[str], find: Finder) -> dict[str, list[Span]]:
    """The spans of each text that has any."""
    found: dict[str, list[Span]] = {}
    for batch in _batches(texts):
        starts = list(accumulate((len(text) + len(SEPARATOR) for text in batch), initial=0))
        for start, end, entity, guessed in find(SEPARATOR.join(batch)):
            index = bisect_right(starts, start) - 1
            text, offset = batch[index], starts[index]
            if start - offset < len(text):
                found.setdefault(text, []).append(Span(start - offset, min(end - offset, len(text)), entity, guessed))
    return found


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        if batch and size + len(text) > BATCH_SIZE:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text) + len(SEPARATOR)
    if batch:
        yield batch
