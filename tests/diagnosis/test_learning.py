"""What ten confirmed diagnoses teach the locator."""

import random
from statistics import fmean

import pytest

from apps.contrast.findings import Kind
from apps.diagnosis import features, learning
from tests.diagnosis.test_prior import chat, finding, ranked
from tests.support import teamwork
from tests.support.discussions import THINGS


def tried(make, cases=10, trials=30, seed=0):
    """The first suspect's hit rate and mean probability. `make` gives a run, its guilty step and any findings."""
    rng = random.Random(seed)
    made = [(run, guilty, findings) for run, guilty, *findings in (make(rng) for _ in range(cases + trials))]
    model = learning.train(
        learning.Case(features.of_run(run, found), guilty, "") for run, guilty, found in made[:cases]
    )
    tops = [(ranked(run, found, model)[0], guilty) for run, guilty, found in made[cases:]]
    return fmean(top.position == guilty for top, guilty in tops), fmean(top.probability for top, _ in tops)


def chatter(rng, steps=12):
    return chat(*[(rng.choice(["ada", "bo"]), f"Sorting the {rng.choice(THINGS)}.") for _ in range(steps)])


@pytest.mark.parametrize("shape", teamwork.AS_EXPECTED + teamwork.AGAINST_THE_PRIOR)
def test_ten_cases_teach_an_agents_habit_whatever_the_prior_says(shape):
    hits, probability = tried(shape)
    assert (hits, probability > 0.85) == (1, True)


def test_a_habit_is_learned_through_cases_that_break_it():
    def mostly_step_seven(rng):
        return chatter(rng), 7 if rng.random() < 0.7 else rng.randrange(12)

    hits, probability = map(fmean, zip(*(tried(mostly_step_seven, seed=seed) for seed in range(6)), strict=True))
    assert hits > 0.6
    assert probability == pytest.approx(hits, abs=0.15)


@pytest.mark.parametrize("text", ["Action: sort the {}.", "Sorting the {}. " + "Sorting the rest. " * 5])
def test_how_a_message_opens_and_being_the_longest_are_habits_too(text):
    def one_stands_out(rng):
        said, guilty = [f"Sorting the {rng.choice(THINGS)}." for _ in range(12)], rng.randrange(4, 12)
        said[guilty] = text.format(rng.choice(THINGS))
        return chat(*[("ada", each) for each in said]), guilty

    assert tried(one_stands_out)[0] == 1


def test_cases_that_teach_nothing_make_it_no_surer():
    _, probability = tried(lambda rng: (chatter(rng), rng.randrange(12)))
    assert probability < 0.25


def test_good_findings_are_not_drowned_and_a_kind_that_misleads_loses_its_say():
    def with_findings(rng, misleading):
        guilty, other = rng.sample(range(12), 2)
        return chatter(rng), guilty, finding(other, misleading), finding(guilty, 0.35, Kind.WRONG_ARGUMENT)

    assert tried(lambda rng: with_findings(rng, 0.6), cases=0)[0] == 0
    assert tried(lambda rng: with_findings(rng, 0.6))[0] > 0.9
    assert tried(lambda rng: with_findings(rng, 0.05))[0] > 0.9


def test_cases_of_one_step_or_with_nothing_in_common_can_be_learned_from():
    runs = [chat((name, name)) for name in ("ada", "bo", "cy")]
    model = learning.train(learning.Case(features.of_run(run, []), 0, "") for run in runs)
    assert (model.cases, ranked(runs[0], model=model)[0].probability) == (3, 1)
