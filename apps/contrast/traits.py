"""What the runs of one problem share, and passed runs lack."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from apps.contrast import actions
from apps.contrast.actions import ANY
from apps.contrast.baseline import Baseline, PassedRun, without_history
from apps.contrast.findings import Finding, Kind, ReadRun, Trait
from apps.contrast.peers import Peers, Quotes
from apps.detection.features import term
from apps.detection.outline import Outline, outline
from apps.incidents.shapes import Trajectory

MAX_RUNS = 30
MAX_TRAITS = 6
MAX_MISSING_TOOLS = 3  # each name costs a read
MIN_PEERS = 5  # with fewer, all passed runs are counted
LEAST_GAP = 0.25  # between the two shares
LONG = 90  # percentile of the passed runs' steps


def shared_by(runs: Sequence[Trajectory], baseline: Baseline, read: ReadRun) -> list[Trait]:
    """The most telling first. Calls and length are set against passed runs of like tasks, where there are enough."""
    outlines = [outline(run) for run in runs[:MAX_RUNS]]
    if not outlines or not baseline.passed:
        return []
    peers = [Peers.of(run, baseline) for run in outlines]
    alike = list({peer.run.id: peer.run for group in peers for peer in group}.values())
    passed = alike if len(alike) >= MIN_PEERS else baseline.summary.runs
    found = [
        *_signs(outlines, baseline),
        *_odd_values(outlines, peers, baseline),
        *_tools(outlines, passed, Quotes(read)),
        _length(outlines, passed),
    ]
    return sorted(filter(_is_telling, found), key=_gap, reverse=True)[:MAX_TRAITS]


def _gap(trait: Trait) -> float:
    return trait.runs / trait.of_runs - trait.passed / trait.of_passed


def _is_telling(trait: Trait) -> bool:
    return _gap(trait) >= LEAST_GAP and 2 * trait.passed < trait.of_passed


def _signs(runs: list[Outline], baseline: Baseline) -> Iterator[Trait]:
    shown: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for run in runs:
        for fingerprint, finding in {each.fingerprint: each for each in without_history(run)}.items():
            shown[fingerprint].append(finding)
    for same in shown.values():
        if same[0].kind != Kind.HAND_OVER:  # it is counted as a call
            yield Trait(same[0].title, len(same), len(runs), baseline.counts(same[0])[0], baseline.passed)


def _tools(runs: list[Outline], passed: list[PassedRun], quotes: Quotes) -> Iterator[Trait]:
    names = Counter(tool for run in runs for tool in sorted({call.tool for call in (*run.calls, *run.user_calls)}))
    theirs = Counter(tool for run in passed for tool in run.tools)
    for name, count in names.items():
        yield Trait(f"Calls `{name}`", count, len(runs), theirs[term(name)], len(passed))
    ours = Counter({term(name): count for name, count in names.items()})
    lacks = {
        tool: Trait("", len(runs) - ours[tool], len(runs), len(passed) - n, len(passed)) for tool, n in theirs.items()
    }
    telling = sorted((tool for tool in lacks if _is_telling(lacks[tool])), key=lambda tool: -_gap(lacks[tool]))
    for tool in telling[:MAX_MISSING_TOOLS]:
        if call := next(quotes.calls(tool, passed), None):
            yield lacks[tool]._replace(text=f"Never calls `{call.tool}`")


def _odd_values(runs: list[Outline], peers: list[Peers], baseline: Baseline) -> Iterator[Trait]:
    """Passed runs are held to the same test, each against the other passed runs of its task."""
    odd = Counter[tuple[str, str]]()
    tested: dict[tuple[str, str], dict[int, bool]] = defaultdict(dict)
    for run, group in zip(runs, peers, strict=True):
        found = {}
        for call in baseline.changes(run):
            action = actions.action_of(call)
            for key in actions.values_by_key(call):
                given = {peer.run.id: _values(peer.run, action.tool, term(key)) for peer in group.same_task}
                users = Counter(value for values in given.values() for value in values)
                if users and action.values.get(term(key), ANY) not in (ANY, *users):
                    found[call.tool, key] = True
                if sum(map(bool, given.values())) > 1:
                    for run_id, values in given.items():
                        tested[call.tool, key][run_id] = any(users[value] == 1 for value in values)
        odd.update(found.keys())
    for (tool, key), count in odd.items():
        if passed := tested.get((tool, key)):
            text = f"Gives `{tool}` a value of `{key}` that passed runs of the task do not"
            yield Trait(text, count, len(runs), sum(passed.values()), len(passed))


def _values(run: PassedRun, tool: int, key: int) -> set[int]:
    return {action.values.get(key, ANY) for action in run.changes if action.tool == tool} - {ANY}


def _length(runs: list[Outline], passed: list[PassedRun]) -> Trait:
    limit = int(np.percentile([run.steps for run in passed], LONG))
    ours, theirs = sum(run.steps > limit for run in runs), sum(run.steps > limit for run in passed)
    return Trait(f"Takes more than {limit:,} steps", ours, len(runs), theirs, len(passed))
