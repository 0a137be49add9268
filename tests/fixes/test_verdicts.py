from datetime import UTC, datetime, timedelta

import pytest

from apps.fixes.drafts import ExperimentDraft
from apps.fixes.verdicts import Record, assess
from tests.support.trials import CERTIFICATE, FIXED, REVERTED, USELESS, WORKS, arm


def day(number):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(number)


def judged(*experiments):
    """One a day. `withdrawn` is the day on which one is withdrawn, after that day's experiment."""
    records = []
    for number, experiment in enumerate(map(dict, experiments)):
        withdrawn, attempt = experiment.pop("withdrawn", None), experiment.pop("number", None)
        withdrawn_at = None if withdrawn is None else day(withdrawn + 0.5)
        records.append(Record(ExperimentDraft(**experiment), f"e{number}", day(number), attempt, withdrawn_at))
    return assess(records)


CASES = {
    "a clear effect": (
        WORKS,
        "verified",
        "The failure came back in 11 of 15 unchanged reruns and 1 of 15 with the fix.",
    ),
    "one passing rerun": ({"control": arm(1, 1), "treatment": arm(0, 1)}, "inconclusive", "about 10 more of each"),
    "no control": ({"treatment": arm(0, 100)}, "inconclusive", "0 of 0 unchanged reruns and 0 of 100"),
    "a control alone": ({"control": arm(7, 10)}, "untested", "7 of 10 unchanged reruns; the fix has not been tried."),
    "a failure that stays away": ({"control": arm(0, 8), "treatment": arm(0, 8)}, "not_reproduced", "0 of 8"),
    "a failure that always returns": (USELESS, "ineffective", "15 of 15 with the fix."),
    "a detour": (USELESS | {"treatment": arm(15, 15, passed=15)}, "ineffective", "15 passed the task by a detour"),
    "more failures": ({"control": arm(3, 15), "treatment": arm(14, 15)}, "harmful", "14 of 15 with the fix"),
    "a mended step and a broken task": (
        {"control": arm(12, 15, passed=13), "treatment": arm(0, 15, passed=1)},
        "harmful",
        "the task passed in 13 of 15 without the fix, but only 1 of 15 with it",
    ),
    "a few crashes": (WORKS | {"treatment": arm(0, 13, crashed=2)}, "verified", "0 of 13 with the fix; 0 crashed"),
    "crashes in place of failures": (WORKS | {"treatment": arm(0, 10, crashed=20)}, "inconclusive", "could hide"),
    "only crashes": ({"control": [None], "treatment": [{"failure_recurred": None}]}, "inconclusive", "1 crashed"),
    "a simulation": (WORKS | {"simulated": True}, "untested", "only been simulated"),
    "an anchor without a certificate": (WORKS | {"anchor": 2}, "verified", "replay not certified."),
    "an edit of the history": (
        WORKS | {"anchor": 2, "intervention": "repair", "certificate": CERTIFICATE},
        "verified",
        "the change was an edit of the history (repair), with the environment left as it was.",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_outcome_gets_its_verdict_and_sentence(case):
    experiment, verdict, words = CASES[case]
    found = judged(experiment)
    assert found.verdict == verdict
    assert words in found.sentence


def test_the_trials_that_it_asks_for_settle_it():
    first = {"control": arm(4, 5), "treatment": arm(2, 5)}
    size = judged(first).trials_needed
    assert (
        judged(first, {"control": arm(size * 4 // 5, size), "treatment": arm(size * 2 // 5, size)}).verdict
        == "verified"
    )


def test_later_evidence_takes_a_verdict_back():
    assert judged(WORKS, {"control": arm(60, 100), "treatment": arm(72, 100)}).verdict == "ineffective"


def test_only_a_certified_anchor_is_verified_as_the_guilty_step():
    found = judged(WORKS | {"anchor": 2, "certificate": CERTIFICATE}, WORKS | {"anchor": 3}, WORKS)
    assert (found.verified_at, found.replay_certified) == ([2], False)


SWAPPED = {"control": arm(1, 15), "treatment": arm(11, 15)}
WEAK = {"control": arm(4, 5), "treatment": arm(1, 5)}
AT_STEP_2 = {"anchor": 2, "certificate": CERTIFICATE}


@pytest.mark.parametrize("history", [1, 3, 150])
def test_a_reverted_fix_loses_its_verdict_at_once_and_says_since_when(history):
    found = judged(*[FIXED | AT_STEP_2] * history, REVERTED | AT_STEP_2 | {"release": "1.5", "commit": "ab12" * 10})
    assert (found.verdict, found.verified_at, found.experiments, found.left_out) == ("inconclusive", [], 1, history)
    assert dict(found.lost_since) == {
        "experiment": f"e{history}",
        "at": day(history),
        "release": "1.5",
        "commit": "ab12" * 10,
    }
    assert "2026 (release 1.5, commit ab12ab12ab12). Since then the failure came back in 13 of 15" in found.sentence


def test_a_change_that_shows_late_is_dated_to_its_start_and_the_date_stays():
    slightly = {"control": arm(4, 5), "treatment": arm(2, 5)}
    assert judged(*[WORKS] * 20, slightly).verdict == "verified"
    for later in ([USELESS], [REVERTED, USELESS, USELESS]):
        assert judged(*[FIXED] * 20, slightly | {"treatment": arm(1, 2)}, *later).lost_since.experiment == "e20"


def test_a_fix_that_is_applied_again_wins_its_verdict_back_on_new_evidence_alone():
    assert judged(*[FIXED] * 10, REVERTED, WEAK).verdict == "inconclusive"
    found = judged(FIXED, REVERTED, FIXED)
    assert (found.verdict, found.lost_since, found.treatment.recurred, found.left_out) == ("verified", None, 0, 2)
    assert judged(FIXED, REVERTED, FIXED, REVERTED).lost_since.experiment == "e3"


def test_a_month_without_the_fix_is_outweighed_in_two_nights():
    month = [FIXED, *[{"control": arm(10, 15), "treatment": arm(10, 15)}] * 30]
    assert judged(*month).verdict == "ineffective"
    assert "The latest experiment speaks for it" in judged(*month, WORKS).sentence
    assert judged(*month, WORKS, WORKS).verdict == "verified"


@pytest.mark.parametrize(
    "later",
    [
        {"control": arm(30, 30), "treatment": arm(12, 30)},  # the task grew harder
        {"control": arm(0, 15), "treatment": arm(0, 15)},  # both arms have the fix by now
        {"control": arm(15, 15)},
        {"control": arm(1, 1), "treatment": arm(1, 1)},
        REVERTED | {"simulated": True},
    ],
)
def test_what_does_not_show_that_it_stopped_working_takes_no_verdict(later):
    assert judged(WORKS, WORKS, later).verdict == "verified"


def test_a_long_history_hides_neither_new_harm_nor_new_crashes_nor_a_failure_seen_without_a_control():
    harm = {"control": arm(11, 15, passed=14), "treatment": arm(0, 15, passed=0)}
    cases = [(harm, "harmful"), (FIXED | {"treatment": [None] * 15}, "inconclusive")]
    for later, verdict in [*cases, ({"treatment": arm(10, 15)}, "inconclusive")]:
        found = judged(*[FIXED] * 20, later)
        assert (found.verdict, found.lost_since.experiment) == (verdict, "e20")


def test_withdrawing_takes_back_a_verdict_that_rested_on_the_experiment():
    for mistaken in (WORKS, SWAPPED, USELESS):
        found = judged(mistaken | {"withdrawn": 0})
        assert (found.verdict, found.lost_since, found.control.trials, found.withdrawn) == ("untested", None, 0, 1)
    assert found.sentence == "No experiment counts for it now. That leaves out 1 withdrawn experiment."
    assert judged(WORKS | {"withdrawn": 1}, REVERTED).lost_since is None
    assert judged(WORKS | {"withdrawn": 1}, WORKS).verdict == "verified"


def test_what_a_withdrawn_experiment_showed_against_the_fix_must_be_outweighed():
    found = judged(SWAPPED | {"withdrawn": 1}, WORKS)
    assert (found.verdict, found.treatment.recurred) == ("inconclusive", 1)
    size = found.trials_needed
    more = {"control": arm(size * 11 // 15, size), "treatment": arm(size // 15, size)}
    assert judged(SWAPPED | {"withdrawn": 1}, WORKS, more).verdict == "verified"


def test_withdrawing_the_experiment_that_lost_the_verdict_does_not_give_it_back():
    history = [*[FIXED] * 5, REVERTED | {"withdrawn": 5}]
    found = judged(*history)
    assert (found.verdict, found.lost_since.experiment) == ("inconclusive", "e5")
    assert "only a new one can verify it" in found.sentence
    assert judged(*history, {"control": arm(1, 1), "treatment": arm(0, 1)}).verdict == "inconclusive"
    assert judged(*history, FIXED).verdict == "verified"


def test_a_withdrawn_success_cannot_cover_for_withdrawn_failures():
    invented = {"control": arm(200, 200), "treatment": arm(0, 200), "withdrawn": 0}
    lucky_and_not = [WEAK, {"control": arm(1, 5), "treatment": arm(4, 5), "withdrawn": 9}] * 4
    assert judged(*[WEAK] * 4).verdict == "verified"
    assert judged(invented, *lucky_and_not).verdict != "verified"


def test_withdrawing_each_bad_night_does_not_hide_a_reversion():
    small = {"control": arm(1, 1), "treatment": arm(1, 1)}
    assert judged(*[WORKS] * 10, small).verdict == "verified"
    assert judged(*[WORKS] * 10, *(small | {"withdrawn": 10 + n} for n in range(5))).lost_since.experiment == "e10"


def test_an_experiment_that_only_crashed_blocks_the_verdict_until_it_is_withdrawn_and_outweighed():
    broken = WORKS | {"treatment": [None] * 15}
    assert judged(broken, *[WORKS] * 3).verdict == "inconclusive"
    assert judged(broken | {"withdrawn": 3}, *[WORKS] * 3).verdict == "inconclusive"
    assert judged(broken | {"withdrawn": 0}, *[WORKS] * 3).verdict == "verified"


def test_a_later_attempt_needs_more_evidence_and_is_advised_more_trials():
    fair = {"control": arm(10, 15), "treatment": arm(2, 15)}
    first, ninth = judged(fair | {"number": 1}), judged(fair | {"number": 9})
    assert (first.verdict, first.e_needed, ninth.verdict, ninth.e_needed) == ("verified", 40, "inconclusive", 1800)
    assert "As attempt 9 on this incident, it needs an e-value of 1,800." in ninth.sentence
    assert judged(WEAK | {"number": 9}).trials_needed > judged(WEAK).trials_needed
    assert judged(fair | {"number": 9, "withdrawn": 0}, fair).e_needed == 1800


def test_a_test_of_one_step_says_so_and_gives_way_to_whole_runs():
    step = {"control": arm(80, 100), "treatment": arm(0, 100), "step_only": True} | AT_STEP_2
    found = judged(step)
    assert (found.verdict, found.step_only, found.verified_at, found.replay_certified) == ("verified", True, [], None)
    assert found.sentence.endswith("so this tests the step and not the task.")
    found = judged(step, WEAK)
    assert (found.verdict, found.step_only, found.control.trials, found.lost_since) == ("inconclusive", False, 5, None)
    assert judged(step, USELESS | {"withdrawn": 1}).verdict != "verified"
    assert judged(step, WORKS).verdict == judged(step, {"control": arm(7, 10)}).verdict == "verified"
    assert judged(step, WORKS, step | {"treatment": arm(75, 100)}).lost_since.experiment == "e2"
