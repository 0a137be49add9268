"""The sequential test keeps its stated rates, and the order in which trials end does not move it."""

import itertools
import random
import re
import threading
from pathlib import Path

import pytest

from errorhub_client import HubError
from errorhub_client.regression import scheduling
from errorhub_client.regression.results import Result, Trial
from errorhub_client.regression.scheduling import Series
from errorhub_client.regression.sequential import Design
from tests.benchmarks import regression as benchmark

OUTCOMES = {".": "clean", "F": "recurred", "C": "crashed"}


def series_of(outcomes, tolerated=0.05, size=1, allow_crashes=False, **design):
    """Its trials go as `outcomes` says, and are clean after that."""
    script = (Trial(OUTCOMES[letter]) for letter in itertools.chain(outcomes, itertools.repeat(".")))
    return Series(Result({}), Design(**design).test(tolerated, size), script.__next__, allow_crashes)


def ending(series):
    scheduling.in_turn([series], lambda _: None)
    return series.result.status, len(series.result.trials)


@pytest.mark.parametrize(
    ("outcomes", "options", "expected"),
    [
        ("", {}, ("passed", 5)),
        ("", {"size": 100}, ("passed", 5)),
        ("F", {}, ("passed", 10)),
        ("FF", {}, ("regressed", 2)),
        ("FFFF", {"size": 100}, ("regressed", 4)),
        ("....F", {"tolerated": 0}, ("regressed", 5)),
        ("", {"max_trials": 4}, ("undecided", 4)),
        ("", {"miss_rate": 0.01}, ("passed", 8)),
        ("....C", {}, ("crashed", 5)),
        ("C", {"allow_crashes": True}, ("passed", 10)),
        ("CC", {"allow_crashes": True}, ("crashed", 2)),
        ("CF", {"allow_crashes": True}, ("regressed", 2)),
    ],
)
def test_it_stops_as_soon_as_the_trials_decide(outcomes, options, expected):
    assert ending(series_of(outcomes, **options)) == expected


def test_both_error_rates_hold_for_any_design():
    rng = random.Random(1)
    for _ in range(150):
        design = Design(rng.uniform(0.3, 0.99), rng.uniform(0.001, 0.3), rng.uniform(0.001, 0.3), 1000)
        tolerated, size = rng.choice([0, rng.uniform(0, design.regressed_rate / 2)]), rng.choice([1, 7, 100])
        test = design.test(tolerated, size)
        for healthy in (tolerated, tolerated * rng.random()):
            assert size * (1 - test.chances(healthy).passed) <= design.false_alarm_rate + 1e-9
        for regressed in (design.regressed_rate, rng.uniform(design.regressed_rate, 1)):
            assert test.chances(regressed).passed <= design.miss_rate


def test_simulated_suites_agree_with_the_exact_figures():
    rng, test = random.Random(0), Design().test(0.05, 100)
    suites = [benchmark.simulated(test, 0.05, 100, rng) for _ in range(300)]
    assert sum(any(result.status != "passed" for result in suite) for suite in suites) <= 0.05 * 300
    for rate in (0.05, 0.3, 0.5):
        results, exact = benchmark.simulated(test, rate, 3000, rng), test.chances(rate)
        assert sum(result.status == "passed" for result in results) / 3000 == pytest.approx(exact.passed, abs=0.02)
        assert sum(len(result.trials) for result in results) / 3000 == pytest.approx(exact.mean_trials, rel=0.04)


def test_the_manual_states_the_computed_figures():
    manual = (Path(__file__).parents[2] / "docs/testing.md").read_text()
    stated = re.findall(r"^\| (\d+) \| (\d+)% \| (Sequential) \|.*", manual, re.MULTILINE)
    assert len(stated) >= 4
    for size, percent, name in stated:
        rate = int(percent) / 100
        assert benchmark.row(int(size), rate, name, Design().test(rate, int(size))) in manual


def test_a_case_that_tolerates_the_regressed_rate_is_still_tested():
    assert (ending(series_of("F" * 99, tolerated=0.5)), ending(series_of("", tolerated=0.5))) == (
        ("regressed", 8),
        ("passed", 5),
    )


@pytest.mark.parametrize("wrong", [{"miss_rate": 5}, {"regressed_rate": float("nan")}, {"max_trials": 0}])
def test_an_impossible_design_is_refused(wrong):
    with pytest.raises(HubError, match="must be"):
        Design(**wrong)


def test_trials_count_in_the_order_of_their_start_whichever_ends_first():
    rng = random.Random(2)
    for _ in range(300):
        outcomes = "".join(rng.choices(".FC", [8, 3, 0.2], k=40))
        series, running = series_of(outcomes, size=100), []
        while not series.is_decided:
            while series.wants_more and len(running) < 8:
                running.append(series.start()())
            running.sort(key=lambda ended: (ended[1].outcome != "clean", rng.random()), reverse=rng.random() < 0.5)
            series.add(*running.pop())
        assert (series.result.status, len(series.result.trials)) == ending(series_of(outcomes, size=100))
        assert series.result.status != "passed" or series.started == len(series.result.trials)


def test_jobs_run_at_once_and_are_spread_over_cases():
    together, started = threading.Barrier(3, timeout=60), []

    def failing(number):
        def trial():
            started.append(number)
            together.wait()
            return Trial("recurred")

        return Series(Result({}), Design().test(0, 3), trial, allow_crashes=False)

    series = [failing(number) for number in range(3)]
    scheduling.in_parallel(series, 3, lambda _: together.abort() if all(one.is_decided for one in series) else None)
    assert (sorted(started[:3]), {one.result.status for one in series}) == ([0, 1, 2], {"regressed"})
