import json
import unicodedata
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.redaction.redactor import Field, hide, term_key, terms_in
from tests.redaction.helpers import KEY, redacted, shown, untagged
from tests.redaction.test_properties import seeded

SPELLINGS = {
    "Blue Heron": [
        *("Blue\nHeron", "Blue\r\nHeron", r"Blue\nHeron", r"Blue\\r\\n  Heron", "BLUE \t heron", r"Blue\fHeron"),
        *("Blue\xa0Heron", r"Blue\u00a0Heron", r"Blue\xa0Heron", "Blue&nbsp;Heron", "Blue\u202fHeron", "Blue%20Heron"),
        *("Ｂｌｕｅ\u3000Ｈｅｒｏｎ", "𝐁𝐥𝐮𝐞 Heron", r"Bl\u200bue Heron", "Blue \u200eHe\xadron", r"\u0042lue Heron"),
    ],
    "Café Zoë": ["Cafe\u0301 Zoe\u0308", r"CAF\u00c9 Zoe\u0308", r"Caf\xc3\xa9 Zo\xeb", "Caf&eacute; Zo&#235;"],
    "Große Ofﬁce": ["GROSSE OFFICE", "große\noffice"],
    "Işık": ["IŞIK", "ışık"],
    "plan 🦩 B": [r"plan \ud83e\udda9 B", r"plan \\uD83E\\uDDA9 B", r"plan \U0001f9a9 B", "plan%20%F0%9F%A6%A9%20B"],
    'the "O\'Hara" plan': [r"the \"O\'Hara\" plan", r"the \\\"O'Hara\\\" plan", "the “O’Hara” plan"],
    r"D:\plans\x": [r"D:\\plans\\x"],
    "蓝鹭X计划": ["蓝\n鹭 X 计划", "蓝鹭Ｘ计划", r"\u84dd\u9e6dX\u8ba1\u5212"],
    "ガイド": ["ｶﾞｲﾄﾞ", "カ\u3099イト\u3099"],
    "왜가리": [unicodedata.normalize("NFD", "왜가리")],
}
PAIRS = [pair for term, others in SPELLINGS.items() for other in others for pair in ((term, other), (other, term))]


def hidden(value, *texts):
    return hide([Field("output", value)], texts, key=KEY).values[0]


@pytest.mark.parametrize(("term", "text"), PAIRS)
def test_a_term_matches_every_spelling_now_and_later(term, text):
    expected = f"see {hidden(term, term)} now"
    assert untagged(expected) == "see <HIDDEN> now"
    assert hidden(f"see {text} now", term) == expected
    assert redacted(f"see {text} now", deny=(term,)) == expected
    assert redacted(f"see {text} now", known=hide([], [term], key=KEY).known) == expected
    assert terms_in([Field("output", text)], ["falcon", term]) == [term]
    assert term_key(term) == term_key(text)


@pytest.mark.parametrize("text", ["Ada\nLovelace", "Ada\xa0Lovelace", "Ａｄａ  Lovelace"])
def test_an_allowed_term_matches_every_spelling(text):
    assert redacted(f"Ask {text} today.", allow=("ada lovelace",)) == f"Ask {text} today."


@pytest.mark.parametrize(
    ("term", "text"), [("Blue Heron", "BlueHeron, blue the heron"), ("café", "cafe"), (r"\tom", "an omen from Rome")]
)
def test_other_words_do_not_match(term, text):
    assert hidden(text, term) == text


def test_a_selection_may_end_in_an_escape():
    assert untagged(hidden("a Blue Heron.", r"\nBlue Heron\n")) == "a <HIDDEN>."


def test_terms_that_overlap_are_both_hidden():
    assert untagged(hidden("Blue Heron Bay", "Blue Heron", "Heron Bay")) == "<HIDDEN>"


def test_a_term_that_runs_across_json_holds_for_later_text_and_as_a_deny_term():
    text, term = '{"room":\n 7, "floor": 2}', '"room": 7'
    expected = '{<HIDDEN>, "floor": 2}'
    assert shown(text, deny=(term,)) == shown(text, known=hide([], [term], key=KEY).known) == expected


def test_terms_are_found_where_hiding_would_find_them():
    fields = [Field("output", {"note": '{"plan": "BLUE Heron"}'}), Field("goal", "mail <EMAIL_0a1b2c>")]
    assert terms_in(fields, ["falcon", "blue heron", "Heron", "email", " "]) == ["blue heron", "Heron"]


def test_different_terms_have_different_keys():
    assert term_key(" Blue Heron") == term_key("BLUE HERON") != term_key("Blue Herons")


words = st.lists(st.text("abÉñßж鹭ガ한🦩7", min_size=1, max_size=4), min_size=1, max_size=3)
encodings = st.sampled_from([str, str.upper, quote, lambda text: json.dumps(text)[1:-1], lambda text: repr(text)[1:-1]])
forms = st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"])


@seeded
@given(words, st.sampled_from([" ", "\r\n", "\xa0", " \t"]), forms, encodings)
def test_exactly_the_term_is_hidden_however_it_is_written(words, space, form, encode):
    written = encode(unicodedata.normalize(form, space.join(words)))
    assert untagged(hidden(f"(＃) {written} (＃)", " ".join(words))) == "(＃) <HIDDEN> (＃)"


# What version 2 of the rules stored when these texts were hidden, and when the last two were found as passwords.
OLDER_ENTRIES = {
    "Blue Heron": "hdk6SVje5V-Poj3vT7phrJBuulty19R5ywI4j04LNuc3bIynNn8GHPlhTK7CmlxK",
    "two\nlines": "ugBQSxW9QSjjNxOieXWc9vvsS8O3FNjEeOqhlky95MZk_Jv5KuHWzSUFxKrcRDU5",
    "Große Ｘ计划": "cOAjLiaIKtfmehOQEIcH0BaApKnEFKDqS8k33j9gd_k7jj21juL3LqDNDLZ7jnAp",
    "Cafe\u0301\xa0Noir": "7JiowAHvP7fZM4ymrsb65YoWoGn8i5dGK15AOUTkoWDZj_FdeUpEn9dwO3w6O3ZA",
    "ｈｕｎ密码x12345": "-vnEkJHkTtcw3xNYn24hDMUyRJ3VeoAy5v7_Zt_S_OWb4YGs3xl5o_05j45BNlLa",
    "open\xa0sesame9x": "yaMIskqzOEpwpb5vbciYAbZSAo6_h9ZL7aa-yGsKDfDVyhDUbSYGUXENS26SQW-4",
}


@pytest.mark.parametrize(("text", "entry"), OLDER_ENTRIES.items())
def test_entries_of_older_rules_still_cover_later_text(text, entry):
    assert shown(f"see {text} now", known=frozenset([entry])) in ("see <HIDDEN> now", "see <SECRET> now")


def test_an_older_entry_gains_the_new_spellings_and_keeps_its_placeholder():
    assert redacted("BLUE\r\nHeron", known=frozenset(OLDER_ENTRIES.values())) == "<HIDDEN_a39565>"
