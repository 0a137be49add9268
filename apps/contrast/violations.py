"""Where a failed run breaks a rule that every passed run keeps."""

from collections.abc import Iterator
from itertools import islice

from apps.contrast import faults, invariants
from apps.contrast.baseline import Baseline, described
from apps.contrast.findings import Finding, Kind
from apps.contrast.invariants import Bound, Comparison, Order, Precedence, Value
from apps.contrast.peers import Quotes
from apps.detection import errors
from apps.detection.features import term
from apps.detection.outline import Call, Outline, quote

MAX_FINDINGS = 2  # of a kind
EVEN_ODDS = 4  # a rule that so many runs kept is as likely chance as not


def findings(run: Outline, baseline: Baseline, quotes: Quotes) -> Iterator[Finding]:
    unrecovered = set(errors.open_failures(run))
    calls = [call for call in run.calls if not call.is_workbench and (call.succeeded or call in unrecovered)]
    yield from islice(_broken_bounds(calls, baseline), MAX_FINDINGS)
    yield from islice(_broken_precedences(run, calls, baseline, quotes), MAX_FINDINGS)


def _broken_bounds(calls: list[Call], baseline: Baseline) -> Iterator[Finding]:
    bounds = {bound.link: bound for bound in baseline.summary.bounds}
    broken: dict[Call, tuple[Bound, Comparison]] = {}
    for found in invariants.comparisons(calls) if bounds else ():
        bound, rival = bounds.get(found.link), broken.get(found.call)
        if bound and found.order > bound.worst and (not rival or bound.runs > rival[0].runs):
            broken[found.call] = bound, found
    return (_of_bound(bound, found, baseline) for bound, found in broken.values())


def _of_bound(bound: Bound, found: Comparison, baseline: Baseline) -> Finding:
    call, (source, field) = found.call, found.field
    is_above = isinstance(found.value, float) and found.order == Order.OTHER
    limit = f"the `{field}` from `{source}`"
    text = (
        f"Called `{call.tool}` with `{found.argument}` {faults.value_of(call, found.argument)}, "
        f"and `{source}` gave `{field}` {quote(', '.join(map(_shown, found.given)), 60)}. "
        f"In {described(baseline.summary.runs, bound.runs)}, "
        f"`{found.argument}` is always {'' if bound.worst == Order.EQUAL else 'at most '}`{field}`"
        f"{f' divided by {found.link.scale}' if found.link.scale > 1 else ''}."
    )
    title = f"`{call.tool}` is called with `{found.argument}` {'above' if is_above else 'other than'} {limit}"
    # The tool's refusal bears the rule out.
    probability = (0.95 if call.failed else 0.6) * bound.runs / (bound.runs + EVEN_ODDS)
    fingerprint = ("bound", call.tool, found.argument)
    return Finding(Kind.WRONG_ARGUMENT, call.position, probability, text, title, fingerprint, uses_other_runs=True)


def _broken_precedences(run: Outline, calls: list[Call], baseline: Baseline, quotes: Quotes) -> Iterator[Finding]:
    first = {term(call.tool): call for call in reversed(calls) if call.succeeded}
    everyone = [(term(call.tool), call.position) for call in (*run.calls, *run.user_calls)]
    for rule in sorted(baseline.summary.precedences, key=lambda rule: -rule.runs):
        if not (call := first.get(rule.tool)) or not baseline.may_change(call):
            continue
        is_kept = any(tool == rule.other and (at < call.position) == rule.is_before for tool, at in everyone)
        if not is_kept and (other := next(quotes.calls(rule.other, reversed(baseline.summary.runs)), None)):
            yield _of_precedence(rule, call, other.tool, run, baseline)


def _of_precedence(rule: Precedence, call: Call, other: str, run: Outline, baseline: Baseline) -> Finding:
    when = "first" if rule.is_before else "afterwards"
    without = f"`{call.tool}` without calling `{other}` {when}"
    return Finding(
        Kind.MISSING_STEP,
        call.position if rule.is_before else faults.last_word(run),
        0.3 * rule.runs / (rule.runs + EVEN_ODDS),
        f"Called {without}. All {described(baseline.summary.runs, rule.runs)} that call it do so.",
        f"Calls {without}",
        ("precedence", call.tool, other, when),
        is_omission=True,
        uses_other_runs=True,
    )


def _shown(value: Value) -> str:
    return str(value).removesuffix(".0")
