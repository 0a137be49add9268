import pytest

from apps.detection.outline import outline
from apps.detection.results import result_of
from tests.detection.steps import fails, run, says, user, works


def result(*steps):
    found = result_of(outline(run(*steps, request="What is 25 times 50?")))
    return found and found.whole


@pytest.mark.parametrize(
    "steps",
    [
        [says("So \\boxed{\\$1{,}250.00 \\text{ in all}}")],
        [says("FINAL ANSWER: 1,250")],
        [says("The answer is 1250. It took 3 steps.")],
        [says("We have **1250** left after 3 steps.")],
        [says("25 x 50 = 1250, from 25 rows."), says("TERMINATE")],
        [says("\\boxed{1200}"), says("No: \\boxed{1250}"), says("The answer is correct. Put it in \\boxed{}.")],
        [says("Go on."), user("I get \\boxed{1250}")],
        [works("python", "1250", code="25*50"), says("The result is 1250")],
    ],
)
def test_an_answer_is_the_same_however_it_is_written(steps):
    assert result(*steps) == "1250"


def test_changes_agree_whatever_their_order_prose_and_placeholders():
    pay = works("pay", to="<PERSON_aaaaaa>", amount=5, note="As we agreed on the phone")
    again = works("pay", amount=5.0, to="<PERSON_bbbbbb>", note="For the lamp that you sold")
    close = works("close", id="A1")
    assert result(pay, close) == result(works("get_balance"), fails("pay", "No", amount=9), close, again)
    assert result(pay, close) != result(pay, works("close", id="A2"))


def test_prose_and_edits_to_code_cannot_be_compared():
    assert result(says("It depends on what you mean by times.")) is None
    assert result(works("bash", command="sed -i s/a/b/ c.py"), says("I changed 2 lines.")) is None
