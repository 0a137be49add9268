import contextlib

import pytest

from errorhub_client.replay import Plan, ReplayError, Session
from errorhub_client.trials.experiment import Experiment
from errorhub_client.trials.processes import Crashed


class Agent:
    """Runs here, and ends as a command would: with an exit code that may or may not be accepted."""

    def __init__(self, work, exit_code_is_accepted):
        self.work, self.exit_code_is_accepted = work, exit_code_is_accepted

    def run(self, plan, folder):
        try:
            with Session(plan=plan) as session:
                self.work(session)
        except (ReplayError, KeyError) as error:
            if not self.exit_code_is_accepted:
                raise Crashed("It ended with exit code 1.") from error


class Never:
    def holds(self, plan, folder):
        return False


def experiment(tmp_path, recorded, rerun, accepted=False, **design):
    with contextlib.suppress(KeyError), Session(tmp_path / "tape.json") as session:
        recorded(session)
    return Experiment(Agent(rerun, accepted), Plan("treatment", tape=str(tmp_path / "tape.json"), **design), Never())


def looks_up(key):
    return lambda session: {"a": 1}[session.model(lambda: key, name="ask")()]


def test_a_replay_that_diverges_and_then_crashes_names_the_call(tmp_path):
    with pytest.raises(ReplayError, match="ask at step 0 diverged: its result differs"):
        experiment(tmp_path, looks_up("a"), looks_up("b"), anchor=0).certify()


def test_a_replay_that_broke_at_its_last_served_call_is_no_outcome(tmp_path):
    def work(session):
        session.tool(lambda: (1, 2), name="pair")()
        session.model(lambda: "Done.")()

    trials = experiment(tmp_path, work, work, accepted=True, anchor=2)
    trials.run_pair()
    assert trials.trials == {"control": [{"failure_recurred": None}], "treatment": [{"failure_recurred": None}]}
    assert ["wrap it with decode=" in cause for _, cause in trials.crashes] == [True, True]


def test_a_result_that_cannot_be_decoded_is_named_and_is_no_outcome(tmp_path):
    def work(session):
        session.tool(lambda: (1, 2), name="pair", decode=lambda saved: {}["created"])()
        session.model(lambda: "Done.")()

    trials = experiment(tmp_path, work, work, accepted=True, anchor=2)
    with pytest.raises(ReplayError, match=r"decode= failed on the result of pair at step 0\. KeyError: 'created'"):
        trials.certify()
    trials.run_pair(control_only=True)
    assert trials.trials["control"] == [{"failure_recurred": None}]


def test_the_last_call_of_a_run_can_be_edited(tmp_path):
    trials = experiment(tmp_path, looks_up("b"), looks_up("b"), anchor=0, intervention="repair", edit="a")
    trials.run_pair()
    assert trials.trials["treatment"] == [{"failure_recurred": False, "task_passed": None}]
