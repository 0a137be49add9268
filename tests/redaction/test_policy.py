from apps.redaction.policy import Profile
from tests.redaction.helpers import redacted, shown


def test_the_secrets_profile_leaves_personal_data():
    value = {"first_name": "Maria", "note": "Maria Lopez, ana@example.com, phone: 4155550132", "password": "hunter2"}
    assert shown(value, profile=Profile.SECRETS) == {**value, "password": "<SECRET>"}


def test_the_strict_profile_finds_a_name_that_the_tagger_takes_for_words():
    text = "Tiger Woods and Usain Bolt"
    assert shown(text, profile=Profile.STRICT) == "<PERSON> <PERSON> and <PERSON> <PERSON>" != shown(text)


def test_the_strict_profile_reads_past_the_models_length_limit():
    filler = "and so on " * 200
    assert shown(f"{filler}said Tiger Woods.", profile=Profile.STRICT) == f"{filler}said <PERSON> <PERSON>."


def test_a_denied_term_is_hidden_in_any_case_and_under_any_profile():
    assert shown("BLUEBIRD-db, projectbluebird", deny=("Bluebird",), profile=Profile.SECRETS) == (
        "<HIDDEN>-db, project<HIDDEN>"
    )


def test_an_allowed_term_stays_and_the_same_name_elsewhere_does_not():
    text = "Ask Ada Lovelace at help@example.com, not Ada Okafor."
    assert shown(text, allow=("ada lovelace", "help@example.com")) == text.replace("Ada Okafor", "<PERSON> <PERSON>")


def test_allowing_part_of_a_value_does_not_reveal_it():
    assert shown("ana@example.com", allow=("example.com",)) == "<EMAIL>"


def test_deny_wins_over_allow():
    assert shown("bluebird", allow=("bluebird",), deny=("bluebird",)) == "<HIDDEN>"


def test_blank_terms_do_nothing():
    assert redacted("a b", allow=("",), deny=("", " ")) == "a b"
