import pytest

from apps.contrast.findings import BrokenCheck, Kind
from apps.runs.outcomes import Reason
from tests.contrast.library import NO_HISTORY, History, renewal, renews, usual_runs
from tests.detection.steps import crash, run, says, works

cause = NO_HISTORY.cause
CALLS = {"actions": [{"name": "renew_loan", "arguments": {"loan": "LN4401", "weeks": 3}}]}


def test_a_broken_check_ranks_first():
    check = BrokenCheck("c1", "Never call renew_loan.", Reason(position=3, text="It called renew_loan."))
    found = cause(renewal(renews(), crash("KeyError: 'due'")), broken_checks=[check])
    assert (found.fingerprint, found.position, found.uses_other_runs) == (("check", "c1"), 3, True)


@pytest.mark.parametrize(
    "steps", [[], [renews(30)], [renews(), works("waive_fine", loan="LN4401")], [works("escalate")]]
)
def test_expected_calls_name_the_same_fault_as_passed_runs_do(steps):
    told, learned = cause(renewal(*steps), expected=CALLS), History(usual_runs()).cause(renewal(*steps))
    assert (told.fingerprint, told.position) == (learned.fingerprint, learned.position)
    assert "expected" in told.text


def test_an_empty_list_of_actions_expects_no_change():
    assert cause(renewal(renews()), expected={"actions": []}).kind == Kind.UNWANTED_CHANGE
    assert cause(renewal(renews()), expected={}).kind == Kind.FIRST_CHANGE


def test_a_reference_answer():
    answers = run(says("Final answer: 120"))
    assert cause(answers, expected=12).text == "It answered “120”, where “12” was expected."
    assert cause(answers, expected="Nothing is lent, as the rules say.").kind == Kind.UNKNOWN
    assert cause(answers, expected=["120.0", "ten dozen"]).kind == Kind.UNKNOWN


def test_a_fact_that_had_to_be_stated():
    assert cause(run(says("You owe 1,250.")), expected={"outputs": ["1250", "14 May"]}).text.startswith(
        "It never stated “14 May”"
    )


@pytest.mark.parametrize("expected", [{"actions": [1, None, {"name": 2}]}, [[]], {"patch": 3}, "", {"outputs": {}}])
def test_what_cannot_be_read_is_ignored(expected):
    assert cause(run(says("Goodbye.")), expected=expected).kind == Kind.UNKNOWN


def test_a_reason_groups_by_its_evaluation_and_never_by_its_words():
    def judged(text):
        return cause(run(says("Goodbye.")), reasons=[Reason(text=text)])

    assert judged("politeness: it was curt").title == "Fails the `politeness` evaluation"
    assert judged("politeness: no greeting").fingerprint == judged("politeness: it was curt").fingerprint
    vague = judged("The reader was unhappy.")
    assert (vague.kind, vague.uses_other_runs) == (Kind.UNKNOWN, True)
    assert "“The reader was unhappy.”" in vague.text
