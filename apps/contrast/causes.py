"""Names what went wrong in a failed run."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from apps.contrast import expectations, faults, violations
from apps.contrast.baseline import Baseline, described, without_history
from apps.contrast.coding import Session
from apps.contrast.differences import Differences
from apps.contrast.findings import Explanation, FailedRun, Finding, Kind, ReadRun
from apps.contrast.peers import Peers, Quotes
from apps.detection.outline import FIRST_STEPS, LAST_STEPS, Outline, outline, quote
from apps.detection.signs import IDENTIFIER

MAX_FINDINGS = 6
CHECK = 0.8
CHANGED_RECORD, GUESS = 0.55, 0.2
WRONG_CALLS = (Kind.UNWANTED_CHANGE, Kind.WRONG_ARGUMENT)
LIKELY = 0.5
SYMPTOM = 0.55  # of its probability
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
        *(() if peers.same_task else _first_change(run, baseline)),
    ]
    if run.steps > FIRST_STEPS + LAST_STEPS:  # what seems missing may be in the part that was not read
        found = [finding for finding in found if not finding.is_omission]
    findings = _shared_out([*_broken_checks(failed, run), *_ranked(found)] or [_unknown(failed, run)])
    return Explanation(findings, len(peers), peers.nearest)


def _ranked(found: list[Finding]) -> list[Finding]:
    """What follows a wrong call may only be its symptom."""
    wrong = (each for each in found if each.kind in WRONG_CALLS and each.probability >= LIKELY)
    first = min((each.position for each in wrong), default=math.inf)
    found = [replace(f, probability=f.probability * SYMPTOM) if f.position > first else f for f in found]
    return sorted((f for f in found if f.probability >= LEAST_PROBABILITY), key=_worth, reverse=True)


def _worth(finding: Finding) -> float:
    """However likely its step, a guess explains less than a clear sign does."""
    return min(finding.probability, GUESS) if finding.kind == Kind.FIRST_CHANGE else finding.probability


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
    """Where there is nothing to compare with, a lone change to a record is a fair guess."""
    if changes := baseline.changes(run):
        call = changes[0]
        names_a_record = any(IDENTIFIER.fullmatch(value) for _, value in call.arguments)
        yield Finding(
            Kind.FIRST_CHANGE,
            call.position,
            (CHANGED_RECORD if names_a_record else GUESS) / math.sqrt(len(changes)),
            f"Its first change was the call to `{call.tool}`. There is no run of the same task to compare that with.",
            f"Fails after a change with `{call.tool}`",
            ("first_change", call.tool),
            uses_other_runs=baseline.passed > 0,
        )


def _unknown(failed: FailedRun, run: Outline) -> Finding:
    text, title = "No step shows why the run failed.", "Fails with no sign of why"
    if Session(run).ends_checked:
        text = f"Its last test or script ran cleanly, after its last edit. {text}"
        title = "The patch passes the agent's own checks, and is still wrong"
    if failed.reasons:
        text += f" The reason given is {quote(failed.reasons[-1].text, 200)}."
    fingerprint = ("unknown", title)
    return Finding(Kind.UNKNOWN, faults.last_word(run), 0, text, title, fingerprint, False, bool(failed.reasons))


def _shared_out(findings: Iterable[Finding]) -> list[Finding]:
    """Each takes its probability from what those before it left, so they sum to less than 1."""
    kept: dict[tuple[object, ...], Finding] = {}
    left = 1.0
    for finding in findings:
        if len(kept) < MAX_FINDINGS and (key := (finding.position, finding.fingerprint)) not in kept:
            kept[key] = replace(finding, probability=finding.probability * left)
            left -= kept[key].probability
    return list(kept.values())
