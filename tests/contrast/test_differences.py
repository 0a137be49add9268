import io

import numpy as np
import pytest

from apps.contrast import baseline, causes
from apps.contrast.findings import FailedRun, Kind
from apps.runs.outcomes import Outcome
from tests.contrast.library import History, refusal, renewal, renews, reservation, usual_runs
from tests.detection.steps import fails, run, says, user, works

WAIVES = works("waive_fine", loan="LN7702", amount=12)
HANDS_OVER = works("escalate", summary="The reader wants more than I can do.")


@pytest.fixture
def history():
    return History(usual_runs())


def test_a_change_that_passed_runs_never_make(history):
    explanation = history.explain(refusal(WAIVES))
    cause = explanation.findings[0]
    assert cause.text == "Called `waive_fine`, which none of 4 passed runs of similar requests did."
    assert (cause.title, cause.position) == ("Calls `waive_fine` when it should not", 5)
    assert cause.uses_other_runs
    assert (explanation.like_runs, history.runs[explanation.nearest_run]) == (4, refusal())


def test_one_fault_has_one_fingerprint_whatever_the_request(history):
    causes = [history.cause(each) for each in (refusal(WAIVES), renewal(renews(), WAIVES))]
    assert len({(cause.fingerprint, cause.title) for cause in causes}) == 1
    assert history.cause(refusal(renews())).fingerprint != causes[0].fingerprint


def test_the_wrong_change_is_named_and_not_the_first(history):
    assert history.cause(renewal(renews(), WAIVES)).position == 5


def test_an_argument_that_differs_is_quoted_from_both_sides(history):
    cause = history.cause(renewal(renews(weeks=30)))
    assert cause.kind == Kind.WRONG_ARGUMENT
    assert cause.text == "Called `renew_loan` with `weeks` “30”, where all 4 passed runs of similar requests used “3”."
    assert cause.fingerprint == history.cause(renewal(renews(weeks=1))).fingerprint


def test_a_change_made_twice(history):
    cause = history.cause(renewal(renews(), renews()))
    assert (cause.kind, cause.position) == (Kind.UNWANTED_CHANGE, 5)
    assert "“LN4401” again" in cause.text


def test_placeholders_and_prose_are_no_difference():
    def noted(tag, note):
        return renewal(
            user(f"I am <PERSON_{tag}>."), works("renew_loan", loan="LN4401", reader=f"<PERSON_{tag}>", note=note)
        )

    history = History([noted("aaaaaa", "The reader is away until June.")] * 3 + usual_runs()[4:])
    assert history.cause(noted("bbbbbb", "Away on a long journey.")).kind == Kind.UNKNOWN


def test_a_missing_change_is_an_omission_at_the_last_word(history):
    cause = history.cause(reservation())
    assert cause.text == "It never called `reserve_book`, which all 4 passed runs of similar requests did."
    assert (cause.is_omission, cause.position) == (True, 3)


def test_a_hand_over_in_place_of_the_change(history):
    cause = history.cause(renewal(HANDS_OVER))
    assert (cause.kind, cause.position) == (Kind.HAND_OVER, 3)
    assert "never called `renew_loan`" in cause.text


def test_a_hand_over_that_was_due():
    history = History([refusal(HANDS_OVER)] * 3 + usual_runs()[:4])
    assert history.cause(refusal()).title == "Does not hand over to a person when it should"


def test_a_figure_that_all_passed_runs_state(history):
    assert "never stated “12”" in history.cause(refusal(said="The fine stands.")).text


def test_another_answer_is_blamed_where_it_first_came_up():
    def sums(total):
        turns = says(f"I get {total} shelves."), says("That looks right."), says(f"Final answer: {total}")
        return run(*turns, request="How many shelves hold 900 books, at 20 a shelf?")

    cause = History([sums(45)] * 3 + usual_runs()).cause(sums(54))
    assert (cause.kind, cause.position) == (Kind.WRONG_ANSWER, 1)
    assert cause.text == "It answered “54”, where all 3 passed runs of similar requests answered “45”."


def test_a_wrong_change_beats_the_loop_that_follows_it(history):
    retries = [fails("renew_loan", "The account is closed", loan="LN7702")] * 4
    assert history.cause(refusal(works("close_account", card="CD5150"), *retries)).position == 5


def test_a_run_like_the_passed_ones_is_not_explained(history):
    [finding] = history.explain(renewal(renews())).findings
    assert (finding.kind, finding.probability) == (Kind.UNKNOWN, 0)


def test_an_unrelated_task_is_compared_with_nothing(history):
    explanation = history.explain(run(works("order_toner", printer="PR8812"), request="PR8812 needs toner!"))
    assert (explanation.like_runs, explanation.nearest_run) == (0, None)
    assert explanation.findings[0].kind == Kind.FIRST_CHANGE


def test_requests_that_differ_only_in_their_ids_are_alike():
    def asks(loan, *steps):
        return run(
            works("get_loan", {"loan": loan}, loan=loan), *steps, says("In May."), request=f"When is {loan} due?"
        )

    history = History([asks(f"LN{number}") for number in range(1000, 1008)])
    explanation = history.explain(asks("LN2000", renews(loan="LN2000")))
    assert (explanation.like_runs, explanation.findings[0].kind) == (8, Kind.UNWANTED_CHANGE)


def test_more_passed_runs_give_more_certainty(history):
    assert History(usual_runs(1)).cause(refusal(WAIVES)).probability < history.cause(refusal(WAIVES)).probability


def test_runs_with_no_outcome_are_not_called_passed():
    text = History(usual_runs(), outcome=Outcome.UNKNOWN).cause(refusal(WAIVES)).text
    assert text == "Called `waive_fine`, which none of 4 similar runs that did not fail did."


def test_the_nearest_run_is_one_that_is_known_to_have_passed():
    outcomes = [Outcome.UNKNOWN, Outcome.PASSED, Outcome.UNKNOWN]
    built = baseline.build(baseline.Example(n, renewal(renews()), outcome) for n, outcome in enumerate(outcomes))
    assert causes.explain(FailedRun(renewal()), built, lambda _: None).nearest_run == 1


@pytest.mark.parametrize("failed", [reservation(), renewal(renews(weeks=30))])
def test_the_fingerprint_holds_when_the_passed_runs_are_gone(history, failed):
    before = history.cause(failed)
    history.runs.clear()
    after = history.cause(failed)
    assert (after.fingerprint, after.title) == (before.fingerprint, before.title)
    assert after.text != before.text


def test_the_baseline_holds_no_text(history):
    with np.load(io.BytesIO(history.baseline.to_bytes())) as arrays:
        stored = b"".join(arrays[name].tobytes() for name in arrays).lower()
    assert not [word for word in (b"renew", b"ln4401", b"harbour", b"weeks", b"goodbye") if word in stored]
