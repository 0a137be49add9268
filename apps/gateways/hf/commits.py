"""Reads the two request bodies of a push."""

import base64
from typing import Literal

from pydantic import BaseModel

from apps.core import json_text, limits
from apps.core.errors import Invalid, TooLarge, Unreadable
from apps.core.types import Json
from apps.core.validation import validated
from apps.incidents.shapes import Many
from apps.ingest.formats.archives import File, check_count, clean_path

BASE64_GROWTH = 4 / 3

# Without HF_HUB_DISABLE_XET, the client ends a commit at this many files, so a bundle would arrive in parts.
SPLIT_AT_FILES = 250


class Announced(BaseModel):
    path: str
    size: int


class Announcement(BaseModel):
    files: Many[Announced]


class Line(BaseModel):
    key: str
    value: dict[str, Json]


class InlineFile(BaseModel):
    path: str
    content: str
    encoding: Literal["base64"] = "base64"


def announced_paths(body: Json) -> list[str]:
    files = validated(Announcement, body, "The list of files").files
    if sum(file.size for file in files) > limits.MAX_REQUEST_MB * limits.MB / BASE64_GROWTH:
        raise TooLarge(f"In base64 these files are larger than the limit of {limits.MAX_REQUEST_MB} MB for a request.")
    return [file.path for file in files]


def committed_files(body: bytes) -> list[File]:
    files: list[File] = []
    for number, document in json_text.documents(body, "The commit"):
        place = f"The commit, line {number}"
        line = validated(Line, document, place)
        if line.key == "file":
            file = validated(InlineFile, line.value, place)
            try:
                files.append(File(clean_path(file.path), base64.b64decode(file.content, validate=True)))
            except ValueError:
                raise Unreadable(f"{place}: the content is not base64.") from None
            check_count(len(files), "The commit")
        elif line.key != "header":
            raise Invalid(f"{place}: the hub only adds files sent inline. Incidents are deleted through its API.")
    if len(files) == SPLIT_AT_FILES and not any(file.path.name == "trajectory.json" for file in files):
        raise Invalid("The client split this bundle into several commits; push again with HF_HUB_DISABLE_XET=1.")
    return files
