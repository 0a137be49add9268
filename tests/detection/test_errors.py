import pytest

from apps.detection.errors import unrecovered
from tests.detection.steps import asks, crash, fails, run, says, user, works

DOWN = fails("close_account", "Connection refused", id="AC1234")
REFUSED = fails("close_account", "The balance is too high", id="AC1234")
TEST_FAILS = fails("bash", "Exit code: 1\nAssertionError: 2 != 3", command="pytest")
MISSING = fails("get_account", "Account not found", id="AC1234")

FAILURES = {
    "a crash": ([says("Working."), crash("KeyError: 'id'")], 2),
    "a crash with no message": ([[{"event_type": "error"}]], 1),
    "a crash before the framework's last word": ([crash("KeyError: 'id'"), says("__end__")], 1),
    "a crash of the model's call": ([says(None, event_type="llm.call", error="Overloaded")], 1),
    "an answer forced by the limit": ([crash("Reached max steps."), says("My best guess is 4.")], 1),
    "an ignored error": ([DOWN, says("I closed it.")], 2),
    "a refusal that ends the run": ([REFUSED, says("Sorry, I cannot.")], 2),
    "a false claim that the user believed": ([REFUSED, says("It has been closed."), user("Thanks")], 2),
    "an outage that the user was told of": ([DOWN, says("Sorry, it is down."), user("Oh well.")], 2),
    "a look-up after a failed change": ([DOWN, works("get_account", id="AC1234"), says("Bye.")], 2),
    "the same tool for another purpose": ([DOWN, works("close_account", id="AC9999"), says("Done.")], 2),
    "a success that came before": ([works("close_account", id="AC1234"), DOWN, says("Done.")], 4),
    "an answer with no source": ([MISSING, says("Your balance is 40.")], 2),
    "a failed search and then an answer": ([fails("search", "Timed out", q="x"), works("final_answer", a="4")], 2),
    "a failing test called a success": ([TEST_FAILS, says("All tests pass.")], 2),
}
NO_FAILURES = {
    "no error": [works("close_account", id="AC1234"), says("Done.")],
    "a retry": [DOWN, works("close_account", id="AC1234"), says("Done.")],
    "a corrected argument": [fails("close_account", "Bad id", id="1234"), works("close_account", id="AC1234")],
    "a substitute": [DOWN, works("archive_account", id="AC1234"), says("Done.")],
    "another source": [fails("encyclopedia", "Timed out", query="x"), works("web_search", query="x"), says("4")],
    "a record made because it was missing": [MISSING, works("open_ticket", id="AC1234"), says("Done.")],
    "a look-up that found nothing": [MISSING, says("I could not find that account.")],
    "a refusal that the user accepts": [REFUSED, says("Sorry, I cannot."), user("Then keep it."), says("Fine.")],
    "a command that was worked past": [TEST_FAILS, works("edit", file_path="a.py"), says("Done.")],
    "a search with no match": [fails("bash", "Exit code: 1", command="grep old ."), says("Done.")],
    "a failing test that was reported": [TEST_FAILS, says("One test fails.")],
    "a failing test that was reported by a tool": [TEST_FAILS, asks("finish", message="One test fails.")],
    "a call that a person declined": [fails("close_account", "The user rejected this call.", id="AC1234")],
    "a provider's error that passed": [crash("Overloaded"), says("Here it is.")],
    "a limit that the user lifted": [crash("Max turns reached"), user("Go on."), says("Done.")],
    "the user's own call": [[{**REFUSED[0], "agent_name": "user"}], REFUSED[1:], says("I see.")],
}


@pytest.mark.parametrize(("steps", "position"), FAILURES.values(), ids=FAILURES)
def test_failures_are_filed_at_their_step(steps, position):
    assert unrecovered(run(*steps)).position == position


@pytest.mark.parametrize("steps", NO_FAILURES.values(), ids=NO_FAILURES)
def test_the_rest_is_left_alone(steps):
    assert unrecovered(run(*steps)) is None


def test_results_of_parallel_calls_go_to_their_own_call():
    results = [works("get_account")[1], DOWN[1]]
    reason = unrecovered(run(asks("close_account", id="AC1234"), asks("get_account"), results, says("Done.")))
    assert (reason.position, reason.text.split()[0]) == (4, "close_account")


@pytest.mark.parametrize(
    "error",
    [
        'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\nOSError: the disk is full',
        '{"status": 500, "error": "the disk is full"}',
        "Wall time: 3 s\nExit code: 2\nthe disk is full",
    ],
)
def test_the_reason_quotes_the_message_alone(error):
    quoted = unrecovered(run(crash(error))).text.partition("“")[2]
    assert quoted.removeprefix("OSError: ") == "the disk is full”."


def test_the_end_of_a_very_long_run_is_read():
    long = run(*[works("get_account", id=str(n)) for n in range(2000)], DOWN, says("Done."))
    assert unrecovered(long).position == 4002
