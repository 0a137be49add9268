import base64
import json

import pytest

from apps.redaction.placeholders import count_placeholders
from apps.redaction.redactor import Field, hide
from tests.redaction.helpers import KEY, redacted, shown, untagged


def hidden(value, *texts):
    return hide([Field("output", value)], texts, key=KEY).values[0]


def test_only_the_named_text_is_hidden_in_any_case_and_anywhere():
    assert untagged(hidden({"myFALCONs": "falcon ana@example.com"}, "Falcon")) == {
        "my<HIDDEN>s": "<HIDDEN> ana@example.com"
    }


@pytest.mark.parametrize("text", ['the "Zoë" plan', "two\nlines", "C:\\new\\thing", "50%20off"])
def test_named_text_is_hidden_when_json_escaped(text):
    assert untagged(json.loads(hidden(json.dumps({"note": f"see {text}."}), text))) == {"note": "see <HIDDEN>."}


def test_named_text_is_hidden_in_json_that_breaks_off():
    text = 'the "Zoë" plan'
    assert untagged(hidden(json.dumps({"note": text})[:-2], text)) == '{"note": "<HIDDEN>'


def test_named_text_may_run_across_the_json_in_a_string():
    assert "7" not in untagged(hidden('{"room": 7, "floor": 2}', '"room": 7'))


def test_named_text_is_hidden_inside_a_data_uri():
    uri = "data:text/csv;base64," + base64.b64encode(b"a,falcon").decode()
    assert count_placeholders(hidden(uri, "falcon")) == {"HIDDEN": 1}


def test_a_placeholder_is_never_cut_into():
    placeholder = redacted("ana@example.com")
    assert hidden(placeholder, "email", placeholder[-5:-1], placeholder) == placeholder


def test_named_text_may_be_copied_with_a_placeholder_in_it():
    text = f"code name {redacted('ana@example.com')} falcon"
    assert untagged(hidden(f"the {text} flies", text)) == "the <HIDDEN> <EMAIL> <HIDDEN> flies"


def test_later_text_is_covered_with_the_same_placeholder():
    first = hide([Field("output", "falcon")], ["falcon"], key=KEY)
    assert redacted("xFalconx", known=first.known) == f"x{first.values[0]}x"


def test_text_that_is_not_there_yet_is_remembered():
    assert shown("a falcon", known=hide([], ["falcon"], key=KEY).known) == "a <HIDDEN>"
