"""A value that is found once is hidden everywhere, now and later, without wrecking the rest."""

import base64

import pytest

from apps.redaction.redactor import Field, redact
from tests.redaction.helpers import KEY, OTHER_KEY, fake, redacted, shown

CUSTOMER = {"first_name": "Noor", "last_name": "Li"}


def known_after(*values):
    return redact([Field("output", value) for value in values], key=KEY).known


def test_a_name_is_hidden_inside_ids_and_in_any_case():
    _, *others = shown(CUSTOMER, "noor_li_3668", "NOOR", "noorLi", {"noor3668": 1})
    assert others == ["<PERSON>_<PERSON>_3668", "<PERSON>", "<PERSON><PERSON>", {"<PERSON>3668": 1}]


@pytest.mark.parametrize("text", ["a list of <li> items online", "call_9xQ2Noor7Lk3Zp8", "honoorable"])
def test_a_name_is_not_hidden_inside_other_words_or_random_ids(text):
    assert redacted(CUSTOMER, text)[1] == text


def test_a_name_that_is_also_a_word_is_hidden_only_where_it_is_a_name():
    _, *others = shown(
        {"first_name": "Will", "last_name": "May"},
        "Will it ship on May 20? It may, and I will.",
        "ask Will",
        "will_may_7",
    )
    assert others == ["Will it ship on May 20? It may, and I will.", "ask <PERSON>", "<PERSON>_<PERSON>_7"]


def test_two_people_stay_two_people():
    wanted, mailed, again = redacted("to ana@example.com", "to bo@example.com", "to ANA@example.com")
    assert wanted == again != mailed


def test_another_key_gives_another_placeholder():
    assert redacted("ana@example.com") != redacted("ana@example.com", key=OTHER_KEY)


def test_later_text_gets_the_same_placeholders():
    secret = fake(20)
    first = redacted({**CUSTOMER, "password": secret})
    later = redacted(f"id noor_1 with x{secret}", known=known_after({**CUSTOMER, "password": secret}))
    assert later == f"id {first['first_name']}_1 with x{first['password']}"


def test_what_is_known_only_grows_and_repeats_add_nothing():
    known = known_after(CUSTOMER)
    assert redact([Field("summary", CUSTOMER)], key=KEY, known=known).known == known
    assert redact([Field("summary", "bo@example.com")], key=KEY, known=known).known > known


def test_what_is_known_is_of_no_use_without_the_key():
    known = known_after(CUSTOMER, {"password": fake(60)})
    result = redact([Field("summary", "noor_1")], key=OTHER_KEY, known=known)
    assert (result.values, result.known) == (["noor_1"], known)
    assert len({len(entry) for entry in known}) == 1
    assert not any(b"noor" in base64.urlsafe_b64decode(entry).lower() for entry in known)


def test_an_agent_named_like_a_person_is_spared_in_prose():
    prose = Field("output", "Then Marvin asked Priya to check.")
    assert redact([Field("agent_name", "Marvin"), prose], key=KEY).values[1].startswith("Then Marvin asked <PERSON")
    assert "Marvin" not in redact([prose], key=KEY).values[0]


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("WebSurfer", "WebSurfer"),
        ("Excel_Expert", "Excel_Expert"),
        ("Maria Lopez", "<PERSON> <PERSON>"),
        ("maria_lopez", "<PERSON>_<PERSON>"),
        ("support-maria-lopez", "support-<PERSON>-<PERSON>"),
        ("assistant to Maria Lopez", "assistant to <PERSON> <PERSON>"),
        ("bot for ana@example.com", "bot for <EMAIL>"),
    ],
)
def test_an_agent_name_is_redacted_only_if_it_holds_personal_data(agent, expected):
    assert shown(agent, name="agent_name") == expected


@pytest.mark.parametrize(
    ("contributor", "expected"),
    [("Noor", "<PERSON>"), ("Will Brown", "<PERSON> <PERSON>"), ("nl42", "<USERNAME>"), ("nl@example.com", "<EMAIL>")],
)
def test_a_contributor_is_a_person(contributor, expected):
    assert shown(contributor, name="contributor") == expected


def test_a_name_is_found_behind_a_backslash_that_is_no_escape():
    assert shown(CUSTOMER, r"CORP\noor")[1] == r"CORP\<PERSON>"
