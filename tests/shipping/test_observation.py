from datetime import date, timedelta

import numpy as np
import pytest
import scipy

from apps.fixes.statistics import Count
from apps.shipping import sentences, statistics
from apps.shipping.observation import FALSE_OFFERS, observe
from apps.shipping.statistics import Change
from apps.shipping.traffic import IN_NO_PROBLEM, Cell, Traffic
from tests.shipping import simulation
from tests.shipping.simulation import START, World

OWN, OTHER = 1, 2


def days(release, first, number, hits=0, runs=100, other=0, unknown=0, unfiled=0, environment=None):
    failed, by_problem = hits + other + unfiled, {p: n for p, n in ((OWN, hits), (OTHER, other)) if n}
    return [
        Cell(START + timedelta(day), release, environment, runs - failed - unknown, failed, unknown, by_problem)
        for day in range(first, first + number)
    ]


def seen(*stretches, release="2", **fields):
    cells = [cell for stretch in stretches for cell in stretch]
    known = sorted({cell.release for cell in cells if cell.release})
    earlier, later = [name for name in known if name < release], [name for name in known if name >= release]
    return observe(Traffic(release, cells, earlier, later, **{"rated_from": date.min} | fields), OWN)


def words(observation):
    return " ".join([sentences.summary(observation), *sentences.notes(observation)])


BEFORE = days("1", -10, 10, hits=5)


@pytest.mark.parametrize(("hits", "finding"), [(0, "improved"), (1, "improved"), (5, "unclear"), (15, "worsened")])
def test_the_finding_follows_the_interval(hits, finding):
    found = seen(BEFORE, days("2", 0, 10, hits=hits))
    low, high = found.change.interval
    assert (found.finding, low <= hits / 5 <= high, found.seems_resolved) == (finding, True, hits == 0)


def test_enough_runs_follow_from_the_earlier_rate_and_from_how_little_is_known_of_it():
    def needed(hits, runs):
        return statistics.clean_runs_needed(Count(hits, runs), 1, FALSE_OFFERS)

    assert needed(500, 10_000) < needed(5, 100) < needed(5, 1000)
    assert scipy.stats.binom.pmf(0, needed(500, 10_000), 0.05) == pytest.approx(FALSE_OFFERS, rel=0.5)


@pytest.mark.parametrize("rate", [0.0005, 0.003, 0.02, 0.2, 0.9])
def test_the_chance_of_a_false_offer_is_as_stated_whatever_the_true_rate(rate):
    hits = np.arange(1, 201)
    needed = [statistics.clean_runs_needed(Count(int(k), 200), 1, FALSE_OFFERS) for k in hits]
    assert scipy.stats.binom.pmf(hits, 200, rate) @ (1 - rate) ** np.array(needed) <= FALSE_OFFERS


def test_the_interval_stays_narrow_and_finite_at_a_billion_runs():
    low, high = Change(Count(10**7, 10**9), Count(5 * 10**6, 10**9)).interval
    assert 0.48 < low < 0.5 < high < 0.52


def test_a_canary_counts_by_release_and_not_by_date():
    found = seen(BEFORE, days("1", 0, 5, hits=5), days("2", 0, 5, runs=40))
    assert (found.before[:2], found.after[:2], found.seems_resolved) == ((75, 1500), (0, 200), True)
    assert "Earlier releases have run beside it." in words(found)


def test_only_the_last_four_weeks_before_the_release_count():
    assert seen(days("1", -90, 90, hits=1), days("2", 0, 1)).before[:2] == (28, 2800)


def test_later_releases_count_and_one_that_brings_it_back_is_named():
    assert seen(BEFORE, days("3", 0, 3)).seems_resolved
    assert "No run has the release 2 itself" in words(seen(BEFORE, days("3", 0, 3)))
    found = seen(BEFORE, days("2", 0, 20), days("3", 20, 2, hits=5))
    assert (found.finding, found.came_back_in, found.runs_needed) == ("came_back", "3", None)


def test_a_problem_that_began_in_the_release_before_is_not_diluted_by_older_ones():
    found = seen(days("0", -26, 24), days("1", -2, 2, hits=10), days("2", 0, 1))
    assert (found.before[:3], found.seems_resolved) == ((20, 200, ["1"]), True)
    # One run with it says nothing about when it began.
    assert seen(days("0", -4, 3), days("1", -1, 1, hits=1), days("2", 0, 1)).before[:2] == (1, 400)


def test_a_fix_gets_no_credit_for_a_problem_that_had_stopped():
    found = seen(days("0", -20, 10, hits=5), days("1", -10, 10), days("2", 0, 10))
    assert (found.finding, found.seems_resolved) == ("no_baseline", False)
    assert "had stopped in 1 already" in words(found)


def test_one_outage_is_one_piece_of_evidence():
    found = seen(days("1", -14, 7), days("1", -7, 1, hits=70), days("1", -6, 6), days("2", 0, 7))
    assert (found.finding, found.seems_resolved) == ("unclear", False)
    assert seen(days("1", -14, 14, hits=5), days("2", 0, 7)).seems_resolved


def test_runs_in_staging_say_nothing_of_production():
    earlier = days("1", -10, 10, hits=5, environment="production") + days("1", -10, 10, environment="staging")
    staged = days("2", 0, 9, environment="staging")
    assert words(seen(earlier, staged)) == "2 has not run in production yet, where the problem happened."
    live = days("2", 9, 3, environment="production")
    assert (seen(earlier, staged, live).after.runs, seen(earlier, staged, live).seems_resolved) == (300, True)
    assert not seen(earlier, days("2", 0, 1, hits=1, environment="staging"), live).seems_resolved


def test_failures_alone_give_no_rate():
    failures = days("1", -10, 10, hits=5, runs=5)
    assert seen(failures, days("2", 0, 9, other=5, runs=5), rated_from=None).finding == "unrated"
    assert seen(failures, days("2", 0, 9), rated_from=START).finding == "unrated"
    assert seen(BEFORE, days("2", 0, 9, other=50, runs=50)).finding == "unrated"
    assert seen(days("1", -20, 10, hits=5, runs=5), BEFORE, days("2", 0, 1), rated_from=BEFORE[0].day).before.hits == 50


def test_runs_without_a_release_are_the_baseline_only_where_there_is_no_other():
    assert seen(days(None, -10, 10, hits=5), days("2", 0, 3)).seems_resolved
    assert seen(BEFORE, days(None, -10, 10, hits=9, runs=9), days("2", 0, 3)).before.hits == 50
    assert not seen(BEFORE, days("2", 0, 3), days(None, 1, 1, hits=1)).seems_resolved


def test_unknown_runs_show_the_absence_only_of_what_the_hub_finds_by_itself():
    unjudged = days("2", 0, 10, other=20, unknown=80)
    assert seen(BEFORE, unjudged).finding == "improved"
    assert seen(BEFORE, unjudged, silent={OWN}).finding == "waiting"
    assert seen(BEFORE, days("2", 0, 10, unknown=98), silent={OWN}).after.runs == 20
    assert seen(days("1", -10, 10, hits=5, unknown=95), unjudged, silent={OWN}).finding == "unrated"


def test_runs_wait_for_late_outcomes():
    assert seen(BEFORE, days("2", 0, 3), settled_before=START).finding == "waiting"
    assert seen(BEFORE, days("2", 0, 3), settled_before=START + timedelta(1)).after.runs == 100


def test_more_outcomes_are_not_more_failures():
    earlier, later = days("1", -10, 10, hits=1, other=2, unknown=80), days("2", 0, 10, other=10)
    others = seen(earlier, later, silent={OWN, OTHER}).others
    assert (others.risen, others.overall.is_clear) == ([], False)


@pytest.mark.parametrize(("moved", "to"), [({"other": 5}, OTHER), ({"unfiled": 5}, IN_NO_PROBLEM)])
def test_a_fault_under_a_new_name_gets_no_offer(moved, to):
    found = seen(BEFORE, days("2", 0, 2, **moved))
    assert (found.finding, found.successor.problem, found.seems_resolved) == ("improved", to, False)


def test_what_grows_a_month_later_is_not_laid_at_its_door():
    assert seen(BEFORE, days("2", 0, 28), days("3", 28, 28, other=30)).others.risen == []


@pytest.mark.parametrize(
    ("known", "release", "hint"),
    [
        (["2.3.0", "2.4.0"], "web@2.4.0", "Did you mean 2.4.0?"),
        (["9f2c41d7be"], "9F2C41D", "Did you mean 9f2c41d7be?"),
        (["2.3.0", "2.4.0"], "2.5.0", "Runs have named 2.4.0, 2.3.0, the newest first."),
        (["1.1"], "1.10", "Runs have named 1.1,"),
        ([], "2", "The project's runs name no release"),
    ],
)
def test_a_release_without_runs_says_which_have_some(known, release, hint):
    assert hint in words(observe(Traffic(release, [], known, [], None), OWN))


def test_daily_looks_at_a_useless_fix_seldom_claim_anything():
    world = World(others=5, looks=7, spread=0.3)
    assert max(simulation.shares(world, simulation.by_the_hub, 60).values()) <= 0.05
    assert simulation.shares(World(others=5, looks=7, ratio=0), simulation.by_the_hub, 20)["offered"] >= 0.9
