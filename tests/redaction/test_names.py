from pathlib import Path

import pytest

from apps.redaction.names.lexicon import LEXICON_FILE
from tests.redaction.helpers import redacted, shown
from tests.redaction.name_sentences import WITH_NAMES, WITHOUT_NAMES, expected, plain

# The tagger is a model, and training it again moves single sentences. The rules for other scripts must miss none.
TAGGED = {"signatures", "lower case", "names that are also things", "brands", "cities", "titles", "ordinary words"}
TOLERATED = 0.15


@pytest.mark.parametrize("kind", [*WITH_NAMES, *WITHOUT_NAMES])
def test_names_are_hidden_and_nothing_else(kind):
    sentences = (WITH_NAMES | WITHOUT_NAMES)[kind]
    wrong = [output for sentence in sentences if (output := shown(plain(sentence))) != expected(sentence)]
    assert len(wrong) <= (TOLERATED * len(sentences) if kind in TAGGED else 0), wrong


@pytest.mark.parametrize(
    "sentence",
    [
        "Ο [Νίκος Παπαδόπουλος] ζήτησε επιστροφή χρημάτων. Клиент [Иван Петров] просит вернуть деньги.",
        "В Москве [Иван Петров] купил билет. Покупатель [Жихарев] недоволен.",
        "Яндекс Маркет и Почта России. 8 Марта.",
        "Please refund [Иван Петров] today.",
        "Refund my Herman Miller chair and Dr. Martens boots. 我叫[王伟],电话稍后发 - [grace]",
        "请联系[John Smith]核对金额",
        "A sense of déjà vu. They had carte blanche, and the pasta was al dente.",
        "my name is [deja vu]",
        "[John Smith]和[Maria Lopez]已经付款",
        "我叫[王伟]。私の名前は[山田]です。",
        "thanks\n- [grace]",
        "cheers, [tom]",
        "sounds good, see you then\n- [will]",
        "ok thanks. -[sam]",
        "I'm [April Jones]",
        "this is [Austin] speaking",
        "Open the [Maria Lopez] account.",
        "[Tom Becker] drills the holes.",
        "Herman Miller chair",
        "Send April's report, not June's.",
        "Find today's weather in Paris",
        "Book a flight to Austin in April, not Phoenix in May.",
    ],
)
def test_a_sentence_loses_its_names_and_keeps_the_rest(sentence):
    assert shown(plain(sentence)) == expected(sentence)


@pytest.mark.parametrize(
    "message",
    [
        *("Max turns (10) exceeded", "Max Turns (10) exceeded", "Max turns of 10 reached", "Max turns: 10"),
        *("Max turns limit reached", "Max runs exceeded", "Max redirects exceeded", "Max tries were exhausted"),
        *("Max retries exceeded with url: /chat", "Max tokens reached", "Will retry", "Will retry in 5 seconds"),
        *("Mark failed", "Grant denied", "Grant has expired", "Bill not found", "Bill was not found"),
    ],
)
def test_a_status_keeps_the_word_that_opens_it(message):
    for place in ("{}", "Error: {}.", "It stopped. {}.", "WARN {}", "Crashes with “{}”"):
        assert shown(place.format(message)) == place.format(message)


@pytest.mark.parametrize(
    "sentence",
    [
        "[Max] turns 30 next week.",
        "[Max] turns the key and leaves.",
        "[Max Turner] exceeded his limit.",
        "Please call [Max Turner] (45) today.",
        "[Grant] denied the allegations.",
        "[Grant] refused.",
        "[Bill Smith] not found",
        "Customer [Mark] failed.",
        "My name is [Max]. [Max] turns (10) exceeded",
    ],
)
def test_a_person_in_a_sentence_like_a_status_is_hidden(sentence):
    assert shown(plain(sentence)) == expected(sentence)


def test_a_chinese_name_that_was_introduced_is_hidden_where_it_could_be_a_word():
    assert shown("姓名：高峰", "高峰还没有付款") == ["姓名：<PERSON>", "<PERSON>还没有付款"]


def test_a_long_list_of_ids_is_no_address():
    ids = " ".join(f"w{number:05x}q" for number in range(0x4908E, 0x49106))
    assert redacted(ids) == ids


def test_a_quoted_address_is_hidden_with_all_its_lines():
    assert shown("Ship to:\n## 482 Alder Creek Road\n## Suite 12") == "Ship to:\n## <ADDRESS>"


def test_a_russian_address_is_hidden_without_the_sentence_before_it():
    assert shown("Заказ 8 готов. Адрес: ул. Ленина, д. 5, кв. 12") == "Заказ 8 готов. Адрес: <ADDRESS>"


@pytest.mark.parametrize("word", ["ЗАКАЗ ", "А. ", "Иван ", "王", "山田さん", "김"])
def test_a_very_long_run_of_one_word_is_read_to_its_end(word):
    assert shown(word * 3000 + "\ncheers, tom").endswith("cheers, <PERSON>")


@pytest.mark.parametrize("holder", ["Daniele Faraglia", "Isaak Uchakaev", "Sun Junyi"])
def test_the_lists_ship_with_their_licences(holder):
    notice = " ".join(Path(LEXICON_FILE.parent, "NOTICE").read_text("utf-8").split())
    assert holder in notice
    assert "this permission notice shall be included in all copies or substantial portions" in notice
