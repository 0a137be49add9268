"""How likely it is that a past incident had the asker's fault. docs/benchmarks.md says how true these chances are.

Each piece of evidence has a chance of being right by itself, and the score is the chance that one of them is.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from apps.contrast import symptoms
from apps.contrast.findings import Finding, Kind
from apps.lessons.failures import Failure
from apps.lessons.surroundings import Surroundings
from apps.lessons.teachers import Fault, is_one_fault
from apps.problems import faults
from apps.retrieval.scoring.fusion import Signals, View

BY_CHANCE, MOST = 0.05, 0.99
WORTH_NAMING = 0.2

SAME_FAULT = 0.75
SAME_DIFFERENCE = 0.6  # from passed runs; which fault a wrong call counts as depends on those that it is set against
SAME_WEAK_SIGN = 0.6
SAME_VAGUE_PROBLEM = 0.5  # which a person has diagnosed as a whole
SPLIT_APART = 0.1  # the hub sees one fault, and a person has said that they are two

# What each is worth when it is the same word for word. Each falls off steeply from there.
SAME_CALL, SAME_STEP, SAME_ERROR, SAME_RUN = 0.9, 0.8, 0.6, 0.7
LATER_SUSPECT = 0.85  # of that
# Of that, where each run has a clear fault of its own. The hub does confuse two faults of one call.
OTHER_FAULT, OTHER_FAULT_OF_THE_CALL = 0.3, 0.7
NO_FAULT_IN_THE_CALL = 0.4  # where only the asker has one, a call of the same tool says little

# A text's views: the level at which each starts to count, that at which it counts fully, and what it is then worth.
TEXT_EVIDENCE = {
    View.CAUSE: (0.2, 0.65, 0.9, "Its diagnosis says much the same."),
    View.ERROR: (0.2, 0.9, 0.85, "It has the same error."),
    View.SYMPTOM: (0.5, 0.9, 0.4, "It ended in much the same way."),
}


class Match(NamedTuple):
    score: float
    reasons: list[str]  # they quote no run


class Evidence(NamedTuple):
    chance: float
    reason: str


def of_run(failure: Failure, fault: Fault, step: Surroundings | None, signals: Signals) -> Match:
    if _is_split_apart(failure, fault):
        return Match(SPLIT_APART, ["They show the same fault, but are filed as two problems."])
    found = list(_of_faults(failure, fault))
    is_same = any(each.chance >= SAME_VAGUE_PROBLEM for each in found)
    share = of_the_call = 1.0
    if not is_same and faults.is_sure(failure.findings[0]):
        share, of_the_call = (OTHER_FAULT, OTHER_FAULT_OF_THE_CALL) if _is_clear(fault) else (1, NO_FAULT_IN_THE_CALL)
    if step:
        found.append(max(_of_steps(failure, step, share, of_the_call)))
    found += [
        Evidence(share * SAME_ERROR * signals[View.ERROR] ** 3, "They have the same error."),
        Evidence(share * SAME_RUN * signals[View.WORDS] ** 4, "The two runs are much alike."),
    ]
    return _together(found)


def of_text(signals: Signals) -> Match:
    return _together(
        Evidence(worth * min(1, (signals.get(view, 0) - start) / (full - start)), reason)
        for view, (start, full, worth, reason) in TEXT_EVIDENCE.items()
    )


def _is_split_apart(failure: Failure, fault: Fault) -> bool:
    ours, theirs = failure.problem, fault.problem
    if not (failure.is_filed and ours and theirs and ours != theirs and ours.project_id == theirs.project_id):
        return False
    return is_one_fault(ours) and fault.is_that_of(failure.findings[0])


def _of_faults(failure: Failure, fault: Fault) -> Iterator[Evidence]:
    first, ours, theirs = failure.findings[0], failure.problem, fault.problem
    shared = next((each for each in failure.findings if _says_what(each) and fault.is_that_of(each)), None)
    if shared is first:
        if faults.is_sure(first):
            is_difference = first.uses_other_runs and first.kind != Kind.CHECK
            yield Evidence(SAME_DIFFERENCE if is_difference else SAME_FAULT, "Both runs show the same fault.")
        else:
            yield Evidence(SAME_WEAK_SIGN, "Both runs show the same sign, though it is a weak one.")
    elif theirs and ours == theirs:
        is_vague = theirs.kind in faults.VAGUE
        yield Evidence(SAME_VAGUE_PROBLEM if is_vague else SAME_FAULT, "They are filed as the same problem.")
    elif shared:
        yield Evidence(shared.probability, "This run shows its fault too, beside a likelier one.")


def _says_what(finding: Finding) -> bool:
    """Two errors that say nothing have one fingerprint, and need not have one cause."""
    return finding.kind not in faults.VAGUE and not (
        finding.kind == Kind.ERROR and finding.probability <= symptoms.VAGUE
    )


def _is_clear(fault: Fault) -> bool:
    return fault.kind not in faults.VAGUE and fault.probability >= faults.SURE


def _of_steps(failure: Failure, guilty: Surroundings, share: float, of_the_call: float) -> Iterator[Evidence]:
    for place, suspect in enumerate(failure.suspects):
        likeness, trust = suspect.likeness(guilty), LATER_SUSPECT**place
        if guilty.tool and guilty.tool == suspect.tool:
            trust *= of_the_call
            yield Evidence(
                trust * SAME_CALL * likeness**1.5, "The suspect step calls the same tool as its guilty step."
            )
        else:
            trust *= share
            yield Evidence(trust * SAME_STEP * likeness**2, "The suspect step is like its guilty step.")


def _together(found: Iterable[Evidence]) -> Match:
    counted = [each for each in found if each.chance > 0]
    score = min(MOST, 1 - (1 - BY_CHANCE) * math.prod(1 - each.chance for each in counted))
    return Match(
        score, [each.reason for each in counted if each.chance >= WORTH_NAMING] or ["Little suggests the same fault."]
    )
