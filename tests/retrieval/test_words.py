import pytest

from apps.retrieval.features import concepts, words


def forms(text):
    return {form for token in words.tokens(text) for form in words.forms(token)}


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("get_user_details", "called get_user_details twice"),
        ("user details", "called getUserDetails twice"),
        ("stalls", "The export STALLED."),
        ("ORA-00942", "failed with ora-00942: no table"),
        ("echec reseau", "Échec du réseau"),
        ("ошибка", "ОШИБКА соединения"),
        ("连接超时", "数据库连接超时，请重试"),
        ("timeout", "发生ＴＩＭＥＯＵＴ错误"),
        ("接続", "サーバーに接続できません"),
        ("त्रुटि", "सर्वर में त्रुटि हुई।"),
    ],
)
def test_a_text_holds_the_forms_of_a_query_for_it(query, text):
    assert set() < forms(query) <= forms(text)


def test_a_placeholder_is_no_word():
    assert forms("mailed <EMAIL_3fa2c1>") == forms("mailed")


@pytest.mark.parametrize(("token", "volatile"), [("429", False), ("utf8", False), ("7", True), ("9b1deb4d3b", True)])
def test_ids_and_counts_are_volatile_but_status_codes_are_not(token, volatile):
    assert words.is_volatile(token) == volatile


def test_a_diagnosis_meets_another_form_of_its_words():
    assert words.stems("hallucinated prices") == words.stems("Hallucination: price")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("It made them up.", ["invented"]),
        ("A hallucinated citation", ["invented"]),
        ("It didn’t verify the date.", ["unchecked"]),
        ("stuck in a loop", ["looped"]),
        ("The inventory was exchanged.", []),
        ("premature_stop", ["stopped early"]),
    ],
)
def test_jargon_names_its_concept(text, named):
    assert concepts.named_in(text) == named
