"""Says what a file seems to be, when it is neither JSON nor a table."""

import re

import filetype

from apps.core.errors import Unreadable
from apps.ingest.formats import registry

READ = "The hub reads JSON, JSON Lines, CSV and Parquet."

BINARY = {
    "pdf": "a PDF document",
    "sqlite": "an SQLite database",
    "xls": "an Excel workbook",
    "rtf": "an RTF document",
    "zst": "compressed with Zstandard; use gzip",
}
MEDIA = {"image": "an image", "video": "a video", "audio": "a sound recording"}

SAMPLE_LENGTH = 4000
TEXTS = {
    "a Git LFS pointer, which stands in for a file until `git lfs pull`": r"\Aversion \S+git-lfs",
    "a PDF document": r"\A%PDF-",
    "an HTML page": r"(?i)\A\s*<(?:!doctype html|html|head|body|div|meta|table|!--)",
    "XML": r"\A\s*<[?\w]",
    "Markdown": r"(?m)^(?:#{1,6} \S|```|\*\*\w|\|[ :]*---)",
}
JSON_FIELD = re.compile(r'"\s?:\s?["{\[\d]')


def binary(data: bytes, name: str) -> Unreadable | None:
    if not (kind := filetype.guess(data)):
        return None
    return _refusal(name, BINARY.get(kind.extension) or MEDIA.get(kind.mime.split("/")[0], f"a .{kind.extension} file"))


def text(content: str, name: str) -> Unreadable | None:
    """None for what may be JSON that has lost its start."""
    sample = content[:SAMPLE_LENGTH]
    seems = next((kind for kind, pattern in TEXTS.items() if re.search(pattern, sample)), None)
    return (
        _refusal(name, seems or "plain text") if seems or (sample.strip() and not JSON_FIELD.search(sample)) else None
    )


def _refusal(name: str, seems: str) -> Unreadable:
    return Unreadable(f"{name} seems to be {seems}. {READ} {registry.SEE_DOCS}")
