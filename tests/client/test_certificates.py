"""The distributional certificate, with agents that run in this process."""

import itertools
import random
from dataclasses import dataclass

import pytest

from errorhub_client.replay import Plan, ReplayError, Session
from errorhub_client.trials.certificates import Comparison, Metric, PrintedNumber, count_steps
from errorhub_client.trials.checks import StepCheck
from errorhub_client.trials.experiment import Experiment
from errorhub_client.trials.processes import Command, Crashed

OVERDRAWN = StepCheck(None, ["error~overdrawn"])
RECURRED = Metric("failure recurred", OVERDRAWN.holds, is_rate=True)


@dataclass
class Agent:
    work: object

    def run(self, plan, folder):
        with Session(plan=plan) as session:
            self.work(session, random.Random(plan.seed))


def compared(folder, work, metric=RECURRED, margin=0.3, size=30, recorded=None):
    """From the second call on."""
    Agent(recorded or work).run(Plan("control", trace=str(folder / "tape.json")), folder)
    plan = Plan("treatment", tape=str(folder / "tape.json"), anchor=2)
    comparison = Comparison(Experiment(Agent(work), plan, OVERDRAWN, rng=random.Random(1)), metric, margin, size)
    for _ in range(size):
        comparison.run_pair()
    return comparison


def banking(registers=True, balances=lambda rng: 100):
    def work(session, rng):
        bank = {"balance": 0}
        if registers:
            session.state("bank", lambda: bank, bank.update)
        session.tool(lambda: bank.update(balance=balances(rng)), name="deposit")()
        session.model(rng.random, name="ask")()
        if bank["balance"] < 50:
            session.note(error="overdrawn")

    return work


def test_a_faithful_replay_passes_though_the_recorded_run_is_unlike_most_live_ones(tmp_path):
    unlucky, usual = banking(balances=lambda rng: 0), banking(balances=lambda rng: rng.randrange(250))
    comparison = compared(tmp_path, usual, recorded=unlucky)
    assert 0 < sum(live for live, _ in comparison.pairs) < 12
    wanted = {"kind": "distributional", "metric": "failure recurred", "margin": 0.3, "difference": 0}
    assert comparison.certificate().items() >= wanted.items()


@pytest.mark.parametrize("metric", [RECURRED, Metric("number of steps", count_steps)])
def test_a_replay_that_leaves_out_state_fails(tmp_path, metric):
    with pytest.raises(ReplayError, match="leaving out some state"):
        compared(tmp_path, banking(registers=False), metric).certificate()


def test_too_few_pairs_show_nothing_and_say_how_many_would(tmp_path):
    def work(session, rng):
        session.tool(lambda: None, name="look")()
        session.note(error="overdrawn" if session.model(rng.random, name="ask")() < 0.5 else None)

    with pytest.raises(ReplayError, match=r"--certify-trials \d+ should show it"):
        compared(tmp_path, work, size=12).certificate()
    assert compared(tmp_path, work, size=80).certificate()["configuration"]["pairs"] == 80


def test_what_came_before_the_anchor_counts_on_neither_side(tmp_path):
    def work(session, rng):
        session.note(error="overdrawn")
        session.model(lambda: "first", name="ask")()
        session.model(rng.random, name="ask")()

    assert set(compared(tmp_path, work, size=3).pairs) == {(0, 0)}


def test_a_live_run_that_ends_before_the_anchor_is_run_again(tmp_path):
    def short(lengths):
        return lambda session, rng: banking()(session, rng) if next(lengths) else session.model(lambda: "No.")()

    assert len(compared(tmp_path, short(itertools.cycle([0, 1, 1])), size=10, recorded=banking()).pairs) == 10
    with pytest.raises(ReplayError, match=r"3 of the 10 pairs had no outcome\. 3 live runs in a row ended before"):
        compared(tmp_path, short(itertools.repeat(0)), size=10, recorded=banking())


def test_a_crash_counts_against_the_certificate(tmp_path):
    def crashing_once():
        runs = itertools.count()

        def work(session, rng):
            banking()(session, rng)
            if next(runs) == 2:
                raise Crashed("It ended with exit code 1.")

        return work

    assert compared(tmp_path, banking(), size=10).certificate()
    with pytest.raises(ReplayError, match="1 more had no outcome, and count against it"):
        compared(tmp_path, crashing_once(), size=10).certificate()
    with pytest.raises(ReplayError, match="exit code 1"):
        compared(tmp_path, crashing_once(), Metric("number of steps", count_steps))


def test_a_metric_is_the_last_line_that_its_command_prints(tmp_path):
    assert PrintedNumber(Command(r"printf 'cost:\r\n 0.25\r\n'", 60))(Plan("control"), tmp_path) == 0.25
    for said in ("nan", "1e400", "cheap", ""):
        with pytest.raises(Crashed, match="no number"):
            PrintedNumber(Command(f"echo {said}", 60))(Plan("control"), tmp_path)
