"""How well failed runs are grouped by fault, and their guilty steps found, with no diagnosis. It needs no database.

Runs are read and redacted as the hub stores them. That takes minutes, so --cache keeps the result.
"""

import gzip
import json
import time
import zlib
from collections import Counter, defaultdict
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import django
from sklearn.metrics import adjusted_mutual_info_score

from apps.contrast import baseline, causes
from apps.contrast.findings import FailedRun
from apps.detection.outline import outline
from apps.incidents.shapes import EventType, Trajectory
from apps.runs.outcomes import Outcome
from tests.benchmarks import corpora
from tests.benchmarks.detection import print_row, redacted
from tests.benchmarks.redaction_common import arguments

FULL_BASELINE = {True: 1000, False: 300}


class Run(NamedTuple):
    trajectory: Trajectory
    passed: bool
    fault: str
    guilty: list[int]


def lines(data, source):
    return map(json.loads, gzip.decompress((data / f"runs/{source}.jsonl.gz").read_bytes()).splitlines())


def planted_steps(fault, events):
    def calls(tool):
        return [n for n, e in enumerate(events) if e["event_type"] == "tool.call" and e["input"]["tool"] == tool]

    answer = [n for n, event in enumerate(events) if event["event_type"] == "agent.step"][-1:]
    return {"wrong_arg": calls("issue_refund")[:1], "loop": calls("get_shipment")[1:]}.get(fault, answer)


def read(data):
    """Each run's set, steps, whether it passed, its fault and its guilty steps."""
    from apps.ingest.formats.detect import read_body

    for source in ("tau2", "swe_bench"):
        for row in lines(data, source):
            run = corpora.trajectory(row["id"], row["events"], row["goal"], row["framework"])
            guilty = [] if row["position"] is None else [row["position"]]
            yield row["framework"], run, row["passed"], row["category"] or "", guilty
    for row in corpora.load(data / "tau-bench/historical_trajectories/gpt-4o-airline.json"):
        events = [corpora.chat_event(message) for message in row["traj"]]
        run = corpora.trajectory(f"{row['task_id']}/{row['trial']}", events, events[1]["output"])
        guilty = [position] if (position := corpora.first_wrong_write(row)) >= 0 else []
        yield "tau-bench/airline", run, row["reward"] != 0, corpora.airline_fault(row), guilty
    for row in lines(data, "support"):
        run = read_body(json.dumps(row["otlp"]).encode()).runs[0].bundle.trajectory.model_dump(mode="json")
        fault = row["truth"]
        yield "support", run, fault in ("ok", "recovered"), fault, planted_steps(fault, run["events"])


def load(data, cache):
    if cache and cache.exists():
        rows = json.loads(cache.read_text())
    else:
        django.setup()
        rows = [(name, redacted(run), *labels) for name, run, *labels in read(data)]
        if cache:
            cache.write_text(json.dumps(rows))
    sets = defaultdict(list)
    for name, run, *labels in rows:
        sets[name].append(Run(Trajectory(**run), *labels))
    return dict(sorted(sets.items()))


def with_tools_renamed(run):
    """So that no English verb says which of them only read."""
    trajectory = run.trajectory.model_copy(deep=True)
    for event in trajectory.events:
        if event.event_type == EventType.TOOL_CALL:
            event.input["tool"] = f"t{zlib.crc32(event.input['tool'].encode())}"
        elif event.event_type == EventType.TOOL_RESULT:
            event.agent_name = f"t{zlib.crc32(event.agent_name.encode())}"
    return run._replace(trajectory=trajectory)


def built(runs):
    outcomes = {True: Outcome.PASSED, False: Outcome.FAILED}
    return baseline.build(baseline.Example(n, run.trajectory, outcomes[run.passed]) for n, run in enumerate(runs))


def first_findings(passed, failed):
    known = [*passed, *failed] if passed else []
    history = built(known)
    return [
        causes.explain(FailedRun(run.trajectory), history, lambda n: known[n].trajectory).findings[0] for run in failed
    ]


def by_contrast(passed, failed):
    return [(found.fingerprint, found.position, found.probability) for found in first_findings(passed, failed)]


def by_first_change(failed):
    """The trivial baseline: the first call whose name has no reading verb."""
    firsts = (
        next((c for c in outline(run.trajectory).calls if c.succeeded and not c.only_reads), None) for run in failed
    )
    return [(call.tool, call.position, None) if call else ("", -1, None) for call in firsts]


def figures(failed, answers):
    groups, members = [str(group) for group, _, _ in answers], defaultdict(Counter)
    for group, run in zip(groups, failed, strict=True):
        members[group][run.fault] += 1
    located = [
        (position in run.guilty, stated)
        for run, (_, position, stated) in zip(failed, answers, strict=True)
        if run.guilty
    ]
    hits, stated = zip(*located, strict=True)
    return [
        len(members),
        float(adjusted_mutual_info_score([run.fault for run in failed], groups)),
        sum(max(faults.values()) for faults in members.values()) / len(failed),
        fmean(hits),
        "" if None in stated else fmean(stated),
    ]


def sides(runs):
    return [run for run in runs if run.passed], [run for run in runs if not run.passed]


def print_figures(name, runs):
    passed, failed = sides(runs)
    methods = {
        f"All {len(passed)} passed runs": by_contrast(passed, failed),
        "A third of them": by_contrast(passed[::3], failed),
        "None": by_contrast([], failed),
        "All, tools renamed": by_contrast(*sides(list(map(with_tools_renamed, runs)))),
        "Baseline: the first change": by_first_change(failed),
    }
    for method, answers in methods.items():
        print_row(f"{name}, {len(failed)} failed", method, *figures(failed, answers))


def print_costs(runs):
    passed, failed = sides(runs)
    known = [*islice(cycle(passed), FULL_BASELINE[True]), *islice(cycle(failed), FULL_BASELINE[False])]
    start = time.process_time()
    history = built(known)
    seconds = time.process_time() - start
    print(f"Building on {len(known):,} runs: {seconds:.1f} s of CPU, {len(history.to_bytes()) / 1e6:.2f} MB")
    for name, against in (("with that baseline", history), ("with none", baseline.EMPTY)):
        start = time.process_time()
        for run in failed:
            causes.explain(FailedRun(run.trajectory), against, lambda n: known[n].trajectory)
        print(f"Explaining {name}: {1000 * (time.process_time() - start) / len(failed):.1f} ms of CPU a run")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, help="a file to keep the redacted runs in")
    asked = parser.parse_args()
    sets = load(asked.data, asked.cache)
    print_row("Set", "History", "Problems", "AMI", "Purity", "Guilty step", "As it states")
    for name, runs in sets.items():
        if any(run.guilty for run in runs):
            print_figures(name, runs)
    for name, runs in sets.items():
        print(f"\nThe biggest problems of {name}:")
        for title, count in Counter(found.title for found in first_findings(*sides(runs))).most_common(10):
            print(f"{count:4} {title}")
    print_costs([run for runs in sets.values() for run in runs])


if __name__ == "__main__":
    main()
