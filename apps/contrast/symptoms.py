"""Findings that need no history: a run's errors, and its signs of failure."""

import re
from collections.abc import Iterator
from itertools import islice

from apps.contrast import error_signatures
from apps.contrast.findings import Finding, Kind
from apps.detection import errors, signs
from apps.detection.outline import Call, Outline, Turn, quote
from apps.detection.signs import NUMBER, Sign, plain_number

MAX_ERRORS = 3
VAGUE = 0.2  # the probability of an error that says nothing
LAST_STEPS = 4  # a loop that reaches them never ended

# For each sign: its kind of finding, how often it is taken to be the cause, and its title.
SIGNS = {
    signs.Kind.FALSE_SUCCESS: (Kind.FALSE_SUCCESS, 0.85, "Says it succeeded after {tool} failed"),
    signs.Kind.CONTRADICTION: (Kind.WRONG_ANSWER, 0.75, "The answer contradicts what {tool} returned"),
    signs.Kind.CALL_AS_TEXT: (Kind.MISSING_STEP, 0.5, "Writes a tool call as text, so it is never made"),
    signs.Kind.CUT_OFF: (Kind.NO_ANSWER, 0.3, "The answer is cut off"),
    signs.Kind.NO_ANSWER: (Kind.NO_ANSWER, 0.25, "Stops without an answer"),
    signs.Kind.INVENTED_ARGUMENT: (Kind.WRONG_ARGUMENT, 0.25, "{tool} is called with a made-up {argument}"),
    signs.Kind.HANDED_OVER: (Kind.HAND_OVER, 0.19, "Hands over to a person instead of finishing the task"),
    signs.Kind.PROMISE: (Kind.MISSING_STEP, 0.18, "Promises to do something, and never does"),
    signs.Kind.INVENTED_NUMBER: (Kind.WRONG_ANSWER, 0.12, "The answer states a number that no step gave"),
    signs.Kind.GAVE_UP: (Kind.NO_ANSWER, 0.12, "Gives up on the task"),
    signs.Kind.COMPLAINT: (Kind.FEEDBACK, 0.08, "The user complains about a reply"),
}
HANDED_OVER = ("handed_over",)


def findings(run: Outline) -> Iterator[Finding]:
    yield from _errors(run)
    for sign in signs.in_outline(run):
        if sign.kind == signs.Kind.LOOP:
            if not (sign.call and signs.TO_A_PERSON.search(sign.call.tool)):
                yield _loop(sign, run)
        elif sign.kind in SIGNS:
            yield _of_sign(sign)


def _of_sign(sign: Sign) -> Finding:
    kind, probability, title = SIGNS[sign.kind]
    tool = sign.call.tool if sign.call else ""
    names = {"tool": tool, "argument": sign.argument or "value"}
    fingerprint = (sign.kind.name.lower(), *(name for slot, name in names.items() if f"{{{slot}}}" in title))
    text = _with_backticks(sign)
    if sign.kind == signs.Kind.INVENTED_ARGUMENT and sign.call and (sign.call.only_reads or sign.call.failed):
        probability /= 3  # it did no harm
    if sign.call and sign.kind == signs.Kind.FALSE_SUCCESS:
        text = f"{text.removesuffix('.')} with {quote(errors.message(sign.call.result))}."
    title = title.format_map({slot: f"`{name}`" for slot, name in names.items()})
    return Finding(kind, sign.position, probability, text, title, fingerprint, is_omission=kind == Kind.MISSING_STEP)


def _with_backticks(sign: Sign) -> str:
    """Around the tool's name, outside quotations."""
    if not sign.call:
        return sign.text
    name = re.compile(rf"“[^”]*”|(?<!\w)({re.escape(sign.call.tool)})(?!\w)")
    return name.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], sign.text)


def _loop(sign: Sign, run: Outline) -> Finding:
    """One that the run got out of is seldom why it failed."""
    ran_out = any(errors.is_out_of_turns(crash.text) for crash in run.crashes)
    if not (call := sign.call):
        title = "Repeats the same message with no progress"
        return Finding(Kind.LOOP, sign.position, 0.6 if ran_out else 0.2, sign.text, title, ("loop",))
    same = [other for other in run.calls if (other.tool, other.arguments) == (call.tool, call.arguments)]
    never_ended = ran_out or (same[-1] is run.calls[-1] and same[-1].position >= run.steps - LAST_STEPS)
    text = f"Called `{call.tool}` {len(same)} times with the same arguments, and got {quote(call.result, 80)} again."
    title = f"Calls `{call.tool}` again and again with no progress"
    return Finding(Kind.LOOP, sign.position, 0.85 if never_ended else 0.15, text, title, ("loop", call.tool))


def _errors(run: Outline) -> Iterator[Finding]:
    fatal = errors.in_outline(run)
    position = fatal.position if fatal else None
    for crash in run.crashes[-MAX_ERRORS:]:
        if crash.position in (position, run.steps - 1):
            yield of_crash(crash)
    for call in islice(errors.open_failures(run), MAX_ERRORS):
        if call.result_position == position:
            yield _of_failed_call(call, 0.6)
        elif not call.is_workbench:
            yield _of_failed_call(call, 0.1 if call.only_reads else 0.17)


def of_crash(crash: Turn) -> Finding:
    said = quote(errors.message(crash.text), 160)
    if errors.is_out_of_turns(crash.text):
        title = "Runs out of turns before it finishes"
        return Finding(Kind.ERROR, crash.position, 0.3, f"The run ran out of turns: {said}.", title, ("out_of_turns",))
    signature = error_signatures.of_crash(crash.text)
    title = f"Crashes with {signature}"
    if signature.is_vague:
        title = f"Crashes with {str(signature) or 'an error'} that does not say why"
    probability, text = VAGUE if signature.is_vague else 0.65, f"The run ended in an error: {said}."
    return Finding(Kind.ERROR, crash.position, probability, text, title, ("crash", *signature.key))


def _of_failed_call(call: Call, probability: float) -> Finding:
    message = errors.message(call.result)
    signature = error_signatures.of_tool(call.result, {value for _, value in call.arguments if len(value) > 2})
    fingerprint = ("tool_error", call.tool, *signature.key)
    if rejected := _rejected_argument(call, message):
        key, value = rejected
        text = f"Called `{call.tool}` with `{key}` {quote(value, 60)}, which it rejected: {quote(message, 160)}."
        title = f"`{call.tool}` rejects its `{key}`: {signature}"
        return Finding(Kind.WRONG_ARGUMENT, call.position, probability, text, title, fingerprint)
    text = f"`{call.tool}` failed with {quote(message, 160)}, and the agent never got past it."
    title = f"`{call.tool}` fails with {signature}"
    if signature.is_vague:
        title = f"`{call.tool}` fails with {str(signature) or 'an error'} that does not say why"
        probability = min(probability, VAGUE)
    return Finding(Kind.ERROR, call.result_position or call.position, probability, text, title, fingerprint)


def _rejected_argument(call: Call, message: str) -> tuple[str, str] | None:
    """The argument whose value the error repeats."""
    if call.is_workbench or errors.OUTAGE.search(message):
        return None
    said = {*map(plain_number, NUMBER.findall(message)), *(word.strip("'\"`.,:;()") for word in message.split())}
    quoted = [
        (key, value) for key, value in call.arguments if key and len(value) > 1 and said & {value, plain_number(value)}
    ]
    return max(quoted, key=lambda argument: argument[0].lower() in message.lower(), default=None)
