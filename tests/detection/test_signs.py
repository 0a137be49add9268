import pytest

from apps.detection.signs import Kind, signs
from tests.detection.steps import asks, fails, run, says, user, works

LOOK = works("get_account", {"id": "AC1234", "fee": 120, "tax": 15, "terms": "Closing takes 5 days."}, id="AC1234")
TEST = works("bash", "1 failed", command="pytest")
REFUSED = fails("close_account", "Refused", id="AC1234")

SHOWN = {
    Kind.UNRECOVERED: ([REFUSED, says("Sorry.")], 2),
    Kind.FALSE_SUCCESS: ([REFUSED, says("I closed it.")], 3),
    Kind.INVENTED_ARGUMENT: ([LOOK, works("close_account", id="AC7777")], 3),
    Kind.INVENTED_NUMBER: ([LOOK, says("The fee is $450.")], 3),
    Kind.CONTRADICTION: ([LOOK, says("It takes 9 days.")], 3),
    Kind.LOOP: ([LOOK, LOOK, LOOK], 5),
    Kind.PROMISE: ([LOOK, says("I will close it now.")], 3),
    Kind.CALL_AS_TEXT: ([LOOK, says('{"name": "close_account", "arguments": {}}')], 3),
    Kind.CUT_OFF: ([says("First you", metadata={"finish_reason": "length"})], 1),
    Kind.NO_ANSWER: ([LOOK, says(" ")], 3),
    Kind.GAVE_UP: ([says("I am unable to do that.")], 1),
    Kind.HANDED_OVER: ([works("escalate", note="Too hard")], 1),
    Kind.COMPLAINT: ([says("Here."), user("That is not what I asked.")], 2),
}
SOUND = {
    "values from a result": [LOOK, says("The fee is $120.00, and it takes 5 days.")],
    "a sum": [LOOK, says("That comes to $135.")],
    "an id in another case": [works("close_account", id="ac1234")],
    "a date that was worked out": [works("close_account", on="2030-01-31")],
    "an id from a part that was not read": [
        works("list_all", f"{'x ' * 20000}AC7777{' x' * 20000}"),
        works("f", id="AC7777"),
    ],
    "a phone number written in two ways": [user("I am on <PHONE_aaaaaa>"), works("find", phone="<PHONE_bbbbbb>")],
    "polling that makes progress": [works("get_job", f"{share}%") for share in (10, 50, 100)],
    "a test after each edit": [step for n in range(3) for step in (works("edit", file_path=f"{n}.py"), TEST)],
    "an offer": [LOOK, says("If you confirm, I will close it. Let me know.")],
    "a promise that was kept": [says("I will close it now."), works("close_account", id="AC1234"), says("Done.")],
    "arithmetic with no tools": [says("The answer is 4812.")],
}


@pytest.mark.parametrize("kind", Kind)
def test_each_sign_points_at_its_step(kind):
    steps, position = SHOWN[kind]
    assert [sign.position for sign in signs(run(*steps)) if sign.kind == kind] == [position]


@pytest.mark.parametrize("steps", SOUND.values(), ids=SOUND)
def test_sound_runs_show_none(steps):
    assert signs(run(*steps)) == []


def test_a_last_call_with_no_result_is_no_answer_whatever_was_said_with_it():
    last = [{**asks("close_account", id="AC1234")[0], "output": "Closing it."}]
    assert [(sign.kind, sign.position) for sign in signs(run(LOOK, last))] == [(Kind.NO_ANSWER, 3)]


def test_the_first_request_is_no_complaint_about_the_run():
    assert signs(run(says("Try now."), request="It still does not work.")) == []
