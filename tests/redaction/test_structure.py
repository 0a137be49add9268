import base64
import json
from urllib.parse import quote, unquote

import pytest

from apps.redaction.detect import batches
from apps.redaction.extract.walk import MAX_ENCODINGS
from apps.redaction.names import prose, tagger
from apps.redaction.placeholders import count_placeholders
from tests.redaction.helpers import OTHER_KEY, redacted, shown, untagged

EMAIL = "ana@example.com"


def data_uri(text, charset="utf-8"):
    return "data:text/plain;base64," + base64.b64encode(text.encode(charset)).decode()


def test_values_keep_their_json_types():
    value = [None, True, 3, 2.5, 1e100, "", [], {}, {"n": [0, -1]}]
    assert json.dumps(redacted(value)) == json.dumps(value)


def test_json_in_a_string_changes_only_where_something_is_hidden():
    frame = '{{ "n":1.50,\n\t"note" : "caf\\u00e9 \\/", "n": 1E3, "to":"{}", "pin": {} }}'
    assert shown(frame.format(EMAIL, 4821)) == frame.format("<EMAIL>", '"<SECRET>"')


def test_json_is_found_in_prose_and_inside_other_json():
    text = "Result: " + json.dumps({"body": json.dumps({"last_name": "Door", "pin": 4821})}) + " (cached)"
    body = json.loads(shown(text).removeprefix("Result: ").removesuffix(" (cached)"))["body"]
    assert json.loads(body) == {"last_name": "<PERSON>", "pin": "<SECRET>"}


@pytest.mark.parametrize("wrap", [lambda value: value, json.dumps], ids=["object", "string"])
def test_keys_that_redact_alike_keep_all_their_values(wrap):
    result = redacted(wrap({EMAIL: 1, EMAIL.upper(): 2, redacted(EMAIL): 3}))
    assert list((json.loads(result) if isinstance(result, str) else result).values()) == [1, 2, 3]
    assert "@" not in str(result)


@pytest.mark.parametrize("charset", ["utf-8", "utf-16", "utf-32", "latin-1"])
def test_a_base64_data_uri_is_redacted_and_encoded_again(charset):
    before, uri, after = redacted(f"see {data_uri(f'é {EMAIL}', charset)} here").split()
    assert (before, after) == ("see", "here")
    assert untagged(base64.b64decode(uri.partition(",")[2]).decode(charset)) == "é <EMAIL>"


@pytest.mark.parametrize("content", [EMAIL.encode("utf-16"), EMAIL.encode("utf-32"), f"\0{EMAIL}\0abc".encode()])
def test_bare_base64_is_read_in_any_unicode_encoding(content):
    assert untagged(redacted(f"sent {base64.b64encode(content).decode()} on")) == "sent <EMAIL> on"


def test_a_text_data_uri_in_an_unknown_encoding_is_still_redacted():
    uri = redacted("data:text/plain;base64," + base64.b64encode(b"\x81\x8d " + EMAIL.encode()).decode())
    assert untagged(base64.b64decode(uri.partition(",")[2]).decode("latin-1")) == "\x81\x8d <EMAIL>"


def test_a_percent_encoded_data_uri_is_redacted_and_encoded_again():
    uri = redacted("data:application/json," + quote(json.dumps({"last_name": "Door"})))
    assert untagged(json.loads(unquote(uri.partition(",")[2]))) == {"last_name": "<PERSON>"}


@pytest.mark.parametrize("uri", [data_uri("harmless")[:-3], "data:image/png;base64,iVBORw0KGgo=", "data:,a%20b"])
def test_a_data_uri_with_nothing_to_hide_is_untouched(uri):
    assert redacted(uri) == uri


def test_text_encoded_too_many_times_is_hidden_unread():
    text = EMAIL
    for _ in range(MAX_ENCODINGS + 1):
        text = data_uri(text)
    assert count_placeholders(redacted(text)) == {"HIDDEN": 1}


@pytest.mark.parametrize("closing", ["]" * 20_000, ""], ids=["whole", "broken"])
def test_deep_json_in_a_string_is_read_without_recursion(closing):
    assert shown("[" * 20_000 + f'"{EMAIL}"' + closing) == "[" * 20_000 + '"<EMAIL>"' + closing


def test_json_escapes_for_nul_and_half_an_emoji_do_not_stop_redaction():
    assert "<EMAIL>" in json.loads(shown(f'{{"log": "\\u0000 \\ud83d {EMAIL}"}}'))["log"]


def test_long_text_is_read_to_its_end():
    filler = "and so on " * (batches.BATCH_SIZE // 4)
    assert shown(f"{filler}until Maria Lopez wrote to {EMAIL}") == f"{filler}until <PERSON> <PERSON> wrote to <EMAIL>"


@pytest.mark.parametrize("words", [tagger.WINDOW - 2, prose.CHUNK // 3 - 2], ids=["window", "chunk"])
def test_a_name_is_found_where_the_tagger_cuts_its_input(words):
    filler = "so " * words
    assert shown(f"{filler}ask Maria Lopez today") == f"{filler}ask <PERSON> <PERSON> today"


def test_a_finding_longer_than_the_taggers_chunks_is_hidden_whole(monkeypatch):
    monkeypatch.setattr(prose, "CHUNK", 100)
    monkeypatch.setattr(prose, "OVERLAP", 50)
    assert "Alder" not in redacted("12 Alder Road " * 500)


def test_one_field_is_no_context_for_the_next():
    values = ["my password is", "x7Kq92LmZ", "call me on", "48213377"]
    assert redacted(*values) == values


def test_placeholders_from_elsewhere_stay_as_they_are():
    text = f"password=<redacted:password> for <redacted:email>, token: {redacted(EMAIL, key=OTHER_KEY)}"
    assert redacted(text, deny=("redacted", "email")) == text


def test_placeholders_are_counted_once_each_wherever_they_are():
    value = redacted({EMAIL: [EMAIL, data_uri("bo@example.com")], "body": json.dumps({"pin": 4821})})
    assert count_placeholders(value) == {"EMAIL": 2, "SECRET": 1}
