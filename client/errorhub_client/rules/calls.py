"""The rules about calls: their order, their number, their values and their errors."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from errorhub_client.rules.patterns import does_match, may_match
from errorhub_client.rules.runs import Run, is_outage
from errorhub_client.rules.values import (
    PLACEHOLDER,
    Value,
    Verdicts,
    amount,
    as_text,
    counted,
    embedded,
    fitting,
    quoted,
    values_in,
)

MAX_LOOK_UPS, MAX_SOURCES = 200, 2000


def before(run: Run, tool: str, other: str) -> Verdicts:
    first = run.calls_of(tool)
    how = f"{tool} {'came only later' if first else 'was never called'}."
    for call in run.calls_of(other):
        yield call.position, None if first and first[0].position < call.position else how


def not_before(run: Run, tool: str, other: str) -> Verdicts:
    early = run.calls_of(tool)[::-1]
    for later in run.calls_of(other):
        while early and early[-1].position < later.position:
            yield early.pop().position, f"{other} followed at step {later.position}."
        yield later.position, None


def min_calls(run: Run, tool: str, limit: int = 1, field: str | None = None, pattern: str | None = None) -> Verdicts:
    count = len(run.calls_of(tool))
    if field or pattern:
        texts = fitting(_values(run, tool, "arguments", field))
        count = len({position for position, text in texts if not pattern or may_match(pattern, text)})
    if count >= limit:
        yield run.last_position, None
    elif not run.met_outage(but_for=tool):
        yield run.last_position, f"It made {counted(count, 'such call') if count else 'no such call'}."


def max_calls(run: Run, limit: int, tool: str | None = None) -> Verdicts:
    calls = run.calls_of(tool)
    for number, call in enumerate(calls):
        yield call.position, f"It made {counted(len(calls), 'call')}." if number >= limit else None
    if not limit:  # leaving a forbidden tool alone keeps the rule
        yield run.last_position, None


def max_repeats(run: Run, limit: int, tool: str | None = None) -> Verdicts:
    counts = Counter[str]()
    for call in run.calls_of(tool):
        parts = [part and embedded(part.value) for part in (call.arguments, call.result, call.error)]
        counts[key := json.dumps([call.tool.casefold(), *parts], sort_keys=True)] += 1
        how = f"It had made the same call of {call.tool} {counted(counts[key] - 1, 'time')} before."
        yield call.position, how if counts[key] > limit else None


def max_tokens(run: Run, limit: int) -> Verdicts:
    if run.tokens is not None:
        yield run.last_position, f"By its end it had used {run.tokens:,}." if run.tokens > limit else None


def matches(run: Run, tool: str, pattern: str, part: str = "arguments", field: str | None = None) -> Verdicts:
    for position, text in fitting(_values(run, tool, part, field)):
        yield position, None if may_match(pattern, text) else f"It was {quoted(text)}."


def not_matches(run: Run, tool: str, pattern: str, part: str = "arguments", field: str | None = None) -> Verdicts:
    for position, text in fitting(_values(run, tool, part, field)):
        yield position, f"It was {quoted(text)}." if does_match(pattern, text) else None


def in_range(
    run: Run,
    tool: str,
    part: str = "arguments",
    field: str | None = None,
    at_least: float = -math.inf,
    at_most: float = math.inf,
) -> Verdicts:
    for position, value in _values(run, tool, part, field):
        if (number := amount(text := as_text(value))) is not None:
            yield position, None if at_least <= number <= at_most else f"It was {text.strip()}."
        else:
            yield position, None if PLACEHOLDER.search(text) else f"It was {quoted(text)}, which is no number."


def from_result(
    run: Run,
    tool: str,
    field: str,
    other: str | None = None,
    other_field: str | None = None,
    relation: str = "equal",
    scale: float = 1,
) -> Verdicts:
    def fits(text: str, source: str) -> bool:
        number, limit = amount(text), amount(source)
        if number is None or limit is None:
            return text.strip().casefold() == source.strip().casefold() or bool(PLACEHOLDER.search(source))
        return math.isclose(number * scale, limit, rel_tol=1e-15) or (relation == "at_most" and number * scale < limit)

    calls = (call for call in run.calls_of(tool) if not run.recovered_from(call))
    sent = (value for call in calls for value in values_in(call.arguments, field))
    given = list(fitting(islice(_values(run, other, "result", other_field), MAX_SOURCES))) if other else []
    for position, value in islice(sent, MAX_LOOK_UPS if len(given) < MAX_SOURCES else 0):
        if PLACEHOLDER.search(text := as_text(value)):
            yield position, None
        elif not other:
            yield position, None if run.was_told(text, position) else f"No earlier step gave {quoted(text)}."
        elif earlier := [source for at, source in given if at < position]:
            how = f"It was {quoted(text)}, and {other} gave {quoted(', '.join(dict.fromkeys(earlier)))}."
            yield position, None if any(fits(text, source) for source in earlier) else how


def no_error(run: Run, tool: str | None = None, pattern: str | None = None) -> Verdicts:
    if tool:
        endings = [(call.position, None if run.recovered_from(call) else call.error) for call in run.calls_of(tool)]
    else:
        endings = [(run.crash.position if run.crash else run.last_position, run.crash)]
    for position, error in endings:
        if error and (does_match(pattern, error.value) if pattern else not is_outage(error)):
            yield position, f"The error was {quoted(error.value)}."
        elif not is_outage(error):
            yield position, None


def _values(run: Run, tool: str, part: str, field: str | None) -> Iterator[Value]:
    for call in run.calls_of(tool):
        yield from values_in(call.arguments if part == "arguments" else call.result, field)
