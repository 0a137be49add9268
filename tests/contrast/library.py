"""An invented lending library, whose agent renews loans, waives fines and reserves books."""

from apps.contrast import baseline, causes
from apps.contrast.findings import FailedRun
from apps.runs.outcomes import Outcome
from tests.detection.steps import run, says, user, works

RENEW = "Could you renew my loan LN4401 until the summer holidays?"
WAIVE = "The fine on loan LN7702 is unfair, so please waive it."
RESERVE = "Reserve the atlas BK9003 for pickup at the harbour branch."


def looks_up(loan, fine=12):
    return works("get_loan", {"loan": loan, "fine": fine, "shelf": f"S-{loan}"}, loan=loan)


def renews(weeks=3, loan="LN4401"):
    return works("renew_loan", loan=loan, weeks=weeks)


def renewal(*steps):
    return run(looks_up("LN4401"), *steps, says("Goodbye."), request=RENEW)


def refusal(*steps, said="The fine of 12 stands."):
    return run(looks_up("LN7702"), says("Is that all?"), user("Yes."), *steps, says(said), request=WAIVE)


def reservation(*steps):
    return run(works("get_book", {"book": "BK9003"}, book="BK9003"), *steps, says("Goodbye."), request=RESERVE)


def usual_runs(times=4):
    reserves = works("reserve_book", book="BK9003", branch="harbour")
    return [renewal(renews())] * times + [refusal()] * times + [reservation(reserves)] * times


def waiver(number, amount, fine, look_up=True):
    """Each is about another loan, so no task is another's."""
    loan = f"LN{number + 1000}"
    steps = [looks_up(loan, fine)] if look_up else []
    return run(*steps, works("waive_fine", loan=loan, amount=amount), says("Goodbye."), request=f"Waive {loan}.")


class History:
    def __init__(self, passed=(), failed=(), outcome=Outcome.PASSED):
        self.runs = dict(enumerate([*passed, *failed], start=100))
        outcomes = [outcome] * len(passed) + [Outcome.FAILED] * len(failed)
        built = baseline.build(
            baseline.Example(*row, each) for row, each in zip(self.runs.items(), outcomes, strict=True)
        )
        self.baseline = baseline.Baseline.from_bytes(built.to_bytes())

    def explain(self, trajectory, **known):
        return causes.explain(FailedRun(trajectory, **known), self.baseline, self.runs.get)

    def cause(self, trajectory, **known):
        return self.explain(trajectory, **known).findings[0]


NO_HISTORY = History()
