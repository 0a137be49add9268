"""Images and other files in a message, as a line of text. Their data stays in it, to be stubbed with all the rest."""

import re

from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose
from apps.ingest.formats.loose import label

TYPES = {
    *("image", "image_url", "input_image", "audio", "input_audio", "video", "file", "input_file", "document"),
    *("blob", "uri"),
}
WRAPPERS = ("inlineData", "inline_data", "fileData", "file_data", "image", "video", "document")

MEDIA_TYPE_KEYS = ("mimeType", "mime_type", "mediaType", "media_type", "contentType")
NAME_KEYS = ("filename", "displayName", "display_name", "title", "name")
PLACE_KEYS = ("url", "uri", "fileUri", "file_uri", "image_url", "file_url", "file_id")
DATA_KEYS = ("data", "base64", "bytes", "file_data", "image", "content")

BASE64 = re.compile(r"[A-Za-z0-9+/_-]+=*")
FROM_URL_SAFE = str.maketrans("-_", "+/")


def is_attachment(part: JsonObject) -> bool:
    kind = label(part, "type")
    return kind in TYPES if kind else any(isinstance(part.get(key), dict) for key in WRAPPERS)


def described(part: Json) -> str | None:
    """None unless it says where the file is, or holds it."""
    fields = _flat(_flat(loose.mapping(part)))
    data, media_type = label(fields, *DATA_KEYS), label(fields, *MEDIA_TYPE_KEYS)
    if data and media_type and BASE64.fullmatch(data):
        data = f"data:{media_type};base64,{data.translate(FROM_URL_SAFE)}"
    if not (body := label(fields, *PLACE_KEYS) or data):
        return None
    return f"Attached {label(fields, *NAME_KEYS) or 'file'}: {body}"


def _flat(fields: JsonObject) -> JsonObject:
    inner = (value if isinstance(value, dict) else {key: value} for key, value in loose.without(fields).items())
    return {key: value for held in inner for key, value in held.items()}
