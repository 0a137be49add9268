import pytest

from apps.fixes.drafts import ExperimentDraft
from apps.fixes.verdicts import assess
from tests.support.trials import CERTIFICATE, USELESS, WORKS, arm


def judged(*experiments):
    return assess([ExperimentDraft(**experiment) for experiment in experiments])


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
