"""Names what went wrong in a failed run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from apps.contrast import expectations, faults, violations
from apps.contrast.baseline import Baseline, described, without_history
from apps.contrast.differences import Differences
from apps.contrast.findings import Explanation, FailedRun, Finding, Kind, ReadRun
from apps.contrast.peers import Peers, Quotes
from apps.detection.outline import Outline, outline, quote

MAX_FINDINGS = 6
CHECK = 0.8
FIRST_CHANGE = 0.2
LEAST_PROBABILITY = 0.02
# With fewer runs on either side, rates say nothing.
MIN_RUNS = 10


def explain(failed: FailedRun, baseline: Baseline, read: ReadRun) -> Explanation:
    run, quotes = outline(failed.trajectory), Quotes(read)
    peers = Peers.of(run, baseline)
    found = [
        *expectations.findings(run, failed.expected, baseline),
        *expectations.from_reasons(run, failed.reasons),
        *Differences(run, baseline, peers, quotes).findings(),
        *violations.findings(run, baseline, quotes),
        *(_weighed(finding, baseline) for finding in without_history(run)),
        *(() if peers else _first_change(run, baseline)),
    ]
    found = sorted((each for each in found if each.probability >= LEAST_PROBABILITY), key=lambda f: -f.probability)
    findings = _shared_out([*_broken_checks(failed, run), *found] or [_unknown(failed, run)])
    return Explanation(findings, len(peers), peers[0].run.id if peers else None)


def _broken_checks(failed: FailedRun, run: Outline) -> Iterator[Finding]:
    for uid, sentence, reason in failed.broken_checks:
        position = faults.last_word(run) if reason.position is None else reason.position
        title = f"Breaks a check: {sentence.removesuffix('.')}"
        yield Finding(Kind.CHECK, position, CHECK, reason.text, title, ("check", uid), uses_other_runs=True)


def _weighed(finding: Finding, baseline: Baseline) -> Finding:
    """A sign or habit counts by its attributable fraction: one that passed runs show as often explains nothing."""
    passed, failed = baseline.counts(finding)
    summary = baseline.summary
    if baseline.passed < MIN_RUNS or not passed:
        return finding
    has_failures = summary.failed >= MIN_RUNS
    rate = (failed + 1) / (summary.failed + 1) if has_failures else 1
    fraction = max(0, 1 - passed / baseline.passed / rate)
    if finding.kind != Kind.HABIT:  # a sign is a fault, even where some runs get away with it
        return replace(finding, probability=finding.probability * max(0.5, fraction))
    counts = f"{failed} of {summary.failed} failed runs, and by " if has_failures else ""
    text = f"{finding.text} The same is done by {counts}{passed} of {described(summary.runs)}."
    return replace(finding, probability=finding.probability * fraction, text=text, uses_other_runs=True)


def _first_change(run: Outline, baseline: Baseline) -> Iterator[Finding]:
    for call in baseline.changes(run)[:1]:
        text = f"Its first change was the call to `{call.tool}`. No passed run of a similar request is known."
        title = f"Fails after a change with `{call.tool}`"
        fingerprint = ("first_change", call.tool)
        yield Finding(
            Kind.FIRST_CHANGE, call.position, FIRST_CHANGE, text, title, fingerprint, False, baseline.passed > 0
        )


def _unknown(failed: FailedRun, run: Outline) -> Finding:
    text = "No step shows why the run failed."
    if failed.reasons:
        text += f" The reason given is {quote(failed.reasons[-1].text, 200)}."
    title = "Fails with no sign of why"
    return Finding(Kind.UNKNOWN, faults.last_word(run), 0, text, title, ("unknown",), False, bool(failed.reasons))


def _shared_out(findings: Iterable[Finding]) -> list[Finding]:
    """Each takes its probability from what those before it left, so they sum to less than 1."""
    kept: dict[tuple[object, ...], Finding] = {}
    left = 1.0
    for finding in findings:
        if len(kept) < MAX_FINDINGS and (key := (finding.position, finding.fingerprint)) not in kept:
            kept[key] = replace(finding, probability=finding.probability * left)
            left -= kept[key].probability
    return list(kept.values())
