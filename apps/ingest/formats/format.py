"""What a reader declares. Each module in `readers` lists one or more of these as `FORMATS`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from apps.core.types import Json
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.spans.span import Span


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str  # as its users call it
    keys: tuple[str, ...]  # typical of it. A refusal names the formats whose keys the file has.
    recognises: Callable[[Json], bool]  # by what is particular to the format, so that no other claims the same record
    is_general: bool = False  # many tools write something like it, so it is tried last


@dataclass(frozen=True, kw_only=True)
class DocumentFormat(Format):
    """A record holds one whole run, or several."""

    read: Callable[[Json, str, Reading], None]


@dataclass(frozen=True, kw_only=True)
class LinesFormat(Format):
    """A run is a list of records, in an array or one to a line. To recognise one of them is to claim them all."""

    read: Callable[[Sequence[Record], str, Reading], None]


@dataclass(frozen=True, kw_only=True)
class SpanFormat(Format):
    """A record holds spans. Those of one trace can lie anywhere in the file."""

    spans: Callable[[Json, str, Reading], Iterable[Span]]
    # For what no single record shows. It is given all of a file's spans in this format.
    together: Callable[[list[Span], Reading], list[Span]] | None = None
