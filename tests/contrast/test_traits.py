from apps.contrast.findings import Trait
from apps.contrast.traits import shared_by
from tests.contrast.library import NO_HISTORY, History, renewal, renews, usual_runs
from tests.detection.steps import works


def traits(runs, history=None):
    history = history or History(usual_runs(6))
    return shared_by(runs, history.baseline, history.runs.get)


def test_calls_are_counted_beside_passed_runs_of_like_tasks():
    runs = [renewal(works("waive_fine", loan="LN4401"))] * 3 + [renewal()]
    assert traits(runs) == [Trait("Never calls `renew_loan`", 4, 4, 0, 6), Trait("Calls `waive_fine`", 3, 4, 0, 6)]


def test_the_argument_that_differs():
    [trait] = traits([renewal(renews(weeks)) for weeks in (1, 30)])
    assert trait == Trait("Gives `renew_loan` a value of `weeks` that passed runs of the task do not", 2, 2, 0, 6)


def test_length():
    found = traits([renewal(renews(), works("get_hours"))])
    assert "Takes more than 6 steps" in [trait.text for trait in found]


def test_nothing_is_said_without_a_contrast():
    assert traits([renewal(renews())]) == traits([]) == traits([renewal()], NO_HISTORY) == []


def test_signs_are_counted_beside_all_passed_runs():
    looping = renewal(*[works("get_hours")] * 3, renews())
    assert Trait("Calls `get_hours` again and again with no progress", 1, 1, 0, 18) in traits([looping])
