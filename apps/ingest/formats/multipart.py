"""multipart/form-data, parsed in memory."""

import io
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http.multipartparser import MultiPartParser, MultiPartParserError

from apps.core.errors import Invalid, Unreadable
from apps.ingest.bundle import PARTS
from apps.ingest.formats.archives import File, check_count, clean_path


class AlwaysInMemory(MemoryFileUploadHandler):
    """Django's own gives up at 2.5 MB, for a handler that writes to disk."""

    files = 0

    def handle_raw_input(self, *args: Any, **kwargs: Any) -> None:
        self.activated = True

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        self.files += 1
        check_count(self.files, "The form")
        super().new_file(*args, **kwargs)


def files(body: bytes, meta: Mapping[str, Any]) -> list[File]:
    """A file in a field named after a part of a bundle, such as `report`, is that part whatever its own name."""
    try:
        parser = MultiPartParser({**meta, "CONTENT_LENGTH": len(body)}, io.BytesIO(body), [AlwaysInMemory()])
        fields, uploaded = parser.parse()
    except (MultiPartParserError, SuspiciousOperation):
        raise Unreadable("The request is not a readable multipart form of files.") from None
    if fields:
        raise Invalid("The form may hold files only; options such as visibility go in the query string.")
    return [
        File(clean_path(f"{field}.json" if field in PARTS else file.name or field), file.read())
        for field, group in uploaded.lists()
        for file in group
    ]
