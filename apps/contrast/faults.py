"""The faults that more than one kind of evidence can show. Each has one title and one fingerprint."""

from apps.contrast import actions, symptoms
from apps.contrast.findings import Finding, Kind
from apps.detection import signs
from apps.detection.outline import Call, Outline, quote


def unwanted_change(call: Call, run: Outline, probability: float, text: str) -> Finding:
    title = f"Calls `{call.tool}` when it should not"
    fingerprint = ("unwanted_change", call.tool)
    return Finding(Kind.UNWANTED_CHANGE, _step_of(call, run), probability, text, title, fingerprint, False, True)


def wrong_argument(call: Call, run: Outline, probability: float, text: str) -> Finding:
    title = f"`{call.tool}` is called with the wrong arguments"
    fingerprint = ("wrong_argument", call.tool)
    return Finding(Kind.WRONG_ARGUMENT, _step_of(call, run), probability, text, title, fingerprint, False, True)


def left_undone(run: Outline, probability: float, text: str) -> Finding:
    """Which change is missing follows from the request, so it is no part of the fingerprint."""
    title = "Ends without making a change that the request needs"
    return Finding(Kind.MISSING_STEP, last_word(run), probability, text, title, ("left_undone",), True, True)


def handed_over(call: Call, probability: float, text: str) -> Finding:
    kind, _, title = symptoms.SIGNS[signs.Kind.HANDED_OVER]
    return Finding(kind, call.position, probability, text, title, symptoms.HANDED_OVER, False, True)


def wrong_answer(position: int, probability: float, text: str) -> Finding:
    return Finding(Kind.WRONG_ANSWER, position, probability, text, "Gives a wrong answer", ("answer",), False, True)


def left_unsaid(run: Outline, probability: float, text: str) -> Finding:
    title = "The replies leave out a fact that the user needs"
    return Finding(Kind.WRONG_ANSWER, last_word(run), probability, text, title, ("left_unsaid",), True, True)


def last_word(run: Outline) -> int:
    """The agent's last step, by which anything left undone was due."""
    return max((step.position for steps in (run.replies, run.calls) for step in steps[-1:]), default=run.steps - 1)


def value_of(call: Call, key: str) -> str:
    values = actions.values_by_key(call).get(key)
    return quote(", ".join(values), 60) if values else "left out"


def _step_of(call: Call, run: Outline) -> int:
    """A user's call is the doing of the reply that asked for it."""
    asked = [reply.position for reply in run.replies if reply.position < call.position]
    return asked[-1] if asked and call in run.user_calls else call.position
