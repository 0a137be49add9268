"""How many trials one of several fixes gets. An e-value stays valid however that is decided."""

from errorhub_client.shapes import Assessment

FIRST_TRIALS, MOST_TRIALS = 10, 60

# Of the control arm's rate. A fix that leaves more is not worth further trials while another can be proposed.
PROMISING_SHARE = 2 / 3


def is_promising(found: Assessment) -> bool:
    control, treatment = found["control"]["rate"], found["treatment"]["rate"]
    if found["verdict"] != "inconclusive" or not control or treatment is None:
        return False
    return treatment <= PROMISING_SHARE * control and found["treatment"]["crashed"] <= found["treatment"]["trials"]


def further_trials(found: Assessment, left: int) -> int:
    """In each arm, or 0 to move on. The hub's estimate allows for the evidence that later attempts need."""
    return min(left, found["trials_needed"] or 0) if is_promising(found) else 0
