import json

import pytest

from apps.core import json_text, limits
from apps.core.errors import TooLarge, Unreadable

VALUE = {"note": "déjà vu 失败 🙂", "n": [1, 2.5, None]}
TEXT = json.dumps(VALUE, ensure_ascii=False, indent=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_unicode_encoding_and_line_ending_reads_the_same(encoding, newline):
    assert json_text.parse(TEXT.replace("\n", newline).encode(encoding), "f") == VALUE


@pytest.mark.parametrize("text", ['{"price": "5 € déjà"}', "Müller", "Zoë\r\n ", "ÀÉÎÕÜ àéîõü", "“so” – no…"])
def test_a_short_file_from_an_old_windows_editor_is_read_with_a_warning(text):
    warnings = []
    assert json_text.decode(text.encode("cp1252"), "f", warnings.append) == text
    assert "read as Windows-1252" in warnings[0]
    assert json_text.decode(text.encode("cp1252"), "f") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
@pytest.mark.parametrize(
    "text",
    ["{}", '["ÀÉÎÕÜ àéîõü"] ', '["\x1b[31m\x07"]', '["<meta charset=windows-1252> é"]', f'["{"aB3+/xQ9" * 9999}é"]'],
    ids=["tiny", "accents", "control characters", "naming another encoding", "base64"],
)
def test_unicode_that_looks_nothing_like_prose_is_never_taken_for_another_encoding(text, encoding):
    warnings = []
    assert (json_text.decode(text.encode(encoding), "f", warnings.append), warnings) == (text, [])


def test_damaged_utf8_is_never_misread_in_silence():
    damaged, warnings = '"éé'.encode() + b'\xff"', []
    assert json_text.parse(damaged, "f", warnings.append) == "Ã©Ã©ÿ"
    assert "damaged UTF-8" in warnings[0]
    for data, warn in ((damaged, None), (b"\xef\xbb\xbf" + damaged, warnings.append)):
        with pytest.raises(Unreadable, match="f is damaged UTF-8"):
            json_text.parse(data, "f", warn)


def test_utf16_that_is_cut_off_is_refused():
    with pytest.raises(Unreadable, match="binary, or damaged"):
        json_text.parse(TEXT.encode("utf-16")[:-1], "f")


def test_what_postgres_cannot_store_is_mended():
    sent = {"a\0b": "x\0y", "half": "cut \ud83d whole 🙂", "loss": float("nan"), "limit": float("-inf")}
    mended = json_text.parse(json.dumps(sent).encode(), "f")
    assert mended == {"a␀b": "x␀y", "half": "cut \ufffd whole 🙂", "loss": "NaN", "limit": "-Infinity"}


def test_a_number_too_large_for_a_float_becomes_text():
    assert json_text.parse(b"[1e999]", "f") == ["Infinity"]


def test_keys_that_mend_to_the_same_text_both_survive():
    assert list(json_text.parse(rb'{"\ud83d": 1, "\ud83e": 2, "\ufffd": 3}', "f").values()) == [1, 2, 3]


def test_json_lines_give_each_document_with_its_line():
    assert list(json_text.documents(b'{"a": 1}\r\n\r\n\xef\xbb\xbf[2]\n', "f")) == [(1, {"a": 1}), (3, [2])]


@pytest.mark.parametrize(
    ("data", "sentence"),
    [
        (b" \n", "f is empty."),
        (b'{\n "a": "cut', "f is not valid JSON: unterminated string at line 2, column 7."),
        (b"{'a': 1}", "line 1, column 2"),
        (b"1" * 5000, "number too long"),
        (b"{}\n{}", "another starts on line 2"),
    ],
)
def test_bad_json_names_the_cause_and_the_place(data, sentence):
    with pytest.raises(Unreadable) as refusal:
        json_text.parse(data, "f")
    assert sentence in refusal.value.detail


def test_nesting_is_allowed_up_to_the_limit():
    def nested(depth):
        return b"[" * depth + b"]" * depth

    assert json_text.parse(nested(limits.MAX_NESTING), "f") == json.loads(nested(limits.MAX_NESTING))
    for depth in (limits.MAX_NESTING + 1, 100_000):
        with pytest.raises(TooLarge, match="limit of 100 levels"):
            json_text.parse(nested(depth), "f")
