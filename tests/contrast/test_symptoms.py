import random

import pytest

from apps.contrast.findings import Kind
from tests.contrast.library import NO_HISTORY, History, looks_up, renews, usual_runs
from tests.detection.steps import asks, crash, fails, run, says, user, works

cause = NO_HISTORY.cause
OUTAGE = fails("renew_loan", "503 Service Unavailable", loan="AC1234")


def test_success_claimed_after_a_failed_call_beats_the_error():
    found = cause(run(OUTAGE, says("Your loan has been renewed.")))
    assert (found.title, found.position) == ("Says it succeeded after `renew_loan` failed", 3)
    assert "“503 Service Unavailable”" in found.text
    assert not found.uses_other_runs


def test_an_error_that_was_recovered_is_no_cause():
    findings = NO_HISTORY.explain(run(OUTAGE, renews(loan="AC1234"), says("Your loan has been renewed."))).findings
    assert [finding.kind for finding in findings] == [Kind.FIRST_CHANGE]


def test_an_error_that_repeats_an_argument_blames_the_call():
    def refused(weeks, wrapper=""):
        return cause(run(fails("renew_loan", f"{wrapper}cannot renew for {weeks} weeks", weeks=weeks), says("Sorry.")))

    found = refused(30)
    assert (found.title, found.position) == ("`renew_loan` rejects its `weeks`: “cannot renew for … weeks”", 1)
    assert refused(52, "agents.errors.ToolError: ").fingerprint == found.fingerprint


ENDINGS = ["MaxTurnsExceeded: <PERSON_0a1b2c> turns (9) exceeded", "GraphRecursionError: Recursion limit of 25 reached"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_loop_beats_running_out_of_turns(ending):
    assert cause(run(*[looks_up("AC1234")] * 5, crash(ending))).fingerprint == ("loop", "get_loan")
    assert cause(run(looks_up("AC1234"), crash(ending))).title == "Runs out of turns before it finishes"


def test_a_traceback_that_quotes_the_turn_limit_is_a_crash():
    error = "Traceback (most recent call last):\n  File \"a.py\", line 3\n    run(max_turns=9)\nKeyError: 'due'"
    assert cause(run(crash(error))).title == "Crashes with `KeyError`: “'due'”"


def test_an_answer_that_contradicts_a_result():
    found = cause(run(works("get_rules", "Loans last for 21 days."), says("You may keep it for 60 days.")))
    assert found.title == "The answer contradicts what `get_rules` returned"


ERRORS = {
    "numbers": ("KeyError: 'due' in row 3", "KeyError: 'due' in row 404", True),
    "paths": ("OSError: cannot open /srv/a.db", "OSError: cannot open /home/b/c.db", True),
    "ids": ("LookupError: no loan LN4401", "LookupError: no loan 7f3a-11", True),
    "placeholders": ("BounceError: <EMAIL_0a1b2c> is full", "BounceError: <EMAIL_ffffff> is full", True),
    "quoted values": ("ValueError: no branch 'Harbour'", "ValueError: no branch 'Old Town'", True),
    "modules": ("shelf.errors.ShelfJammed: stuck", "ShelfJammed: stuck", True),
    "durations": ("TimeoutError: no reply after 500 ms", "TimeoutError: no reply after 408 ms", True),
    "amounts": ("FineError: owes 500, but paid 400", "FineError: owes 12, but paid 3", True),
    "types": ("KeyError: 'due'", "AttributeError: 'due'", False),
    "types with no suffix": ("BudgetExceeded", "GuardrailTripped", False),
    "keys": ("KeyError: 'due'", "KeyError: 'fine'", False),
    "statuses at the end": ("RelayError: the depot said 401", "RelayError: the depot said 503", False),
    "statuses at the start": ("401 from shelf 7", "503 from shelf 7", False),
    "statuses as a field": ("APIError: status_code=429, try 2", "APIError: status_code=500, try 2", False),
}


@pytest.mark.parametrize("pair", ERRORS)
def test_errors_are_one_if_only_their_values_differ(pair):
    *messages, is_same = ERRORS[pair]
    first, second = (cause(run(crash(message))) for message in messages)
    assert (first.fingerprint == second.fingerprint, first.title == second.title) == (is_same, is_same)


def test_an_error_that_says_nothing_does_not_pretend_to():
    found = cause(run(crash("AssertionError: 3 != 7")))
    assert found.title == "Crashes with `AssertionError` that does not say why"
    assert found.probability < cause(run(crash("AssertionError: the shelf is empty"))).probability


def test_a_sign_that_passed_runs_show_too_counts_for_less():
    hands_over = run(works("escalate"), request="Get me the librarian.")
    history = History([run(works("escalate"), request="Anyone there?")] * 12)
    assert 0 < history.cause(hands_over).probability < cause(hands_over).probability


def test_any_run_gets_findings_whose_probabilities_sum_to_at_most_one():
    history, chance = History(usual_runs()), random.Random(0)
    steps = [
        OUTAGE,
        looks_up("LN4401"),
        renews(),
        renews(9),
        asks("escalate"),
        says("Done."),
        says(""),
        user("Wrong answer."),
    ]
    steps += [crash(""), crash("Error: 500"), works("bash", command="sed -i s/a/b/ a.py && pytest"), works("x", [None])]
    for _ in range(200):
        trajectory = run(*chance.choices(steps, k=chance.choice([0, 1, 3, 8, 300])), request="Renew my loan LN4401.")
        findings = history.explain(trajectory).findings
        assert findings
        assert 0 <= sum(finding.probability for finding in findings) <= 1
        assert all(0 <= finding.position < len(trajectory.events) for finding in findings)
