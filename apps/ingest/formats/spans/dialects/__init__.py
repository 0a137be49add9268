"""Rewrites what one library says in its own way, so that the rest of the package reads plain attributes."""

from collections.abc import Sequence

from apps.ingest.formats.spans.dialects import beeai, libraries
from apps.ingest.formats.spans.span import Span


def plain(spans: Sequence[Span]) -> list[Span]:
    copies = [span.model_copy(update={"attributes": dict(span.attributes)}) for span in spans]
    for span in copies:
        for rewrite in libraries.REWRITES:
            rewrite(span)
    beeai.rewrite(copies)
    return copies
