import base64
import hashlib
import json

import pytest

from apps.core.binary import Stubber, as_text, media_type
from tests.support.runs import png

IMAGE = png()
ENCODED = base64.b64encode(IMAGE).decode()
STUB = f"[binary image/png, {len(IMAGE)} bytes, sha256 {hashlib.sha256(IMAGE).hexdigest()}]"


def test_a_data_uri_becomes_a_stub_and_the_text_around_it_stays():
    stubber = Stubber()
    assert stubber({"shots": [f"see data:image/png;base64,{ENCODED} here"]}) == {"shots": [f"see {STUB} here"]}
    assert stubber.count == 1


def test_bare_base64_of_a_file_becomes_a_stub():
    assert Stubber()({"type": "base64", "data": ENCODED}) == {"type": "base64", "data": STUB}


@pytest.mark.parametrize("prefix", ["", "log\n", "data:image/png;base64,"])
@pytest.mark.parametrize("slash", ["/", "\\/"])
def test_json_inside_a_string_stays_valid(prefix, slash):
    text = json.dumps({"image": prefix + ENCODED}).replace("/", slash)
    assert json.loads(Stubber()(text)) == {"image": ("log\n" if prefix == "log\n" else "") + STUB}


def test_base64_that_a_logger_cut_off_is_still_stubbed():
    assert Stubber()(f"data:image/png;base64,{ENCODED[:1501]}...").startswith("[binary image/png, 1125 bytes")


@pytest.mark.parametrize(
    "text",
    [
        IMAGE.hex(),
        "ACGT" * 500,
        "7" * 3000,
        base64.b64encode(b"Plain Text, which the redactor reads. 0123 " * 50).decode(),
        "data:text/plain;base64," + base64.b64encode(b"hello").decode(),
    ],
)
def test_text_that_only_looks_like_media_is_kept(text):
    assert Stubber()(text) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["", "BMW, as a bitmap starts", "MZ é 失败"])
def test_unicode_is_text_whatever_it_starts_like(text, encoding):
    assert as_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (IMAGE, "image/png"),
        (b"%PDF-1.4 and then only ASCII", "application/pdf"),
        (b"RIFF\0\0\0\0WEBPVP8 ", "image/webp"),
        (bytes(range(200, 232)), "application/octet-stream"),
    ],
)
def test_anything_else_is_binary(data, kind):
    assert (as_text(data), media_type(data)) == (None, kind)
