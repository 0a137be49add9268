import base64
import hashlib
import json

import pytest

from apps.core.binary import Stubber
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
