"""How well failed runs are told from passed ones, beside two baselines. It needs no database.

Runs are redacted first, as the hub stores them. That takes minutes, so --cache keeps the result.
"""

import gzip
import json
import os
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

import django
import numpy as np
from sklearn.metrics import roc_auc_score

from apps.detection import detector
from apps.detection.errors import unrecovered
from apps.incidents.shapes import Trajectory
from tests.benchmarks import corpora
from tests.benchmarks.redaction_common import arguments
from tests.support.discussions import discussions

FOLDS = 3
BINS = 5


def read(data):
    """For each set: the runs, whether each failed, and its task."""
    sets = defaultdict(list)
    for source in ("tau2", "swe_bench"):
        for row in map(json.loads, gzip.decompress((data / f"runs/{source}.jsonl.gz").read_bytes()).splitlines()):
            run = corpora.trajectory(row["id"], row["events"], row["goal"], row["framework"])
            sets[row["framework"]].append((run, not row["passed"], row["task"]))
    for row in corpora.load(data / "tau-bench/historical_trajectories/gpt-4o-airline.json"):
        events = [corpora.chat_event(message) for message in row["traj"]]
        run = corpora.trajectory(f"{row['task_id']}/{row['trial']}", events, events[1]["output"])
        sets["tau-bench/airline"].append((run, row["reward"] == 0, str(row["task_id"])))
    return sets


def redacted(run):
    from apps.incidents.privacy import free_fields
    from apps.redaction.redactor import Field, redact

    trajectory = Trajectory(**run)
    slots = list(free_fields([trajectory]))
    values = redact([Field(name, getattr(shape, name)) for shape, name in slots], key=os.urandom(32)).values
    for (shape, name), value in zip(slots, values, strict=True):
        setattr(shape, name, value)
    return trajectory.model_dump(mode="json")


def load(data, cache):
    if cache and cache.exists():
        sets = json.loads(cache.read_text())
    else:
        django.setup()
        sets = {name: [(redacted(run), *rest) for run, *rest in rows] for name, rows in read(data).items()}
        if cache:
            cache.write_text(json.dumps(sets))
    return {name: [(Trajectory(**run), *rest) for run, *rest in rows] for name, rows in sets.items()}


def splits(keys, repeats):
    """Thirds in the order of the keys, or with `repeats`, that many times at random."""
    ranks = np.unique(keys, return_inverse=True)[1]
    orders = [np.random.default_rng(seed).permutation(ranks.max() + 1)[ranks] for seed in range(repeats)]
    return [order % FOLDS == fold for order in orders or [ranks] for fold in range(FOLDS)]


def has_error(run):
    return any(event.error for event in run.events)


def measure(rows, by_task, repeats):
    """AUROC of the detector, as it states it, of the signs alone and of the baselines; and the calibration error."""
    keys = [task if by_task else run.trace_id or str(number) for number, (run, _, task) in enumerate(rows)]
    figures, told, truth = [], [], []
    for hidden in splits(keys, repeats):
        known, new = ([row for row, held in zip(rows, hidden, strict=True) if held == side] for side in (False, True))
        model = detector.train((run, failed) for run, failed, _ in known)
        runs, failed, _ = zip(*new, strict=True)
        risks, *others = (
            [judge(run) for run in runs]
            for judge in (
                lambda run, model=model: model.judge(run).probability,
                lambda run: detector.UNTRAINED.judge(run).probability,
                has_error,
                lambda run: len(run.events),
            )
        )
        stated = model.auroc if by_task else model.auroc_known_tasks
        figures.append([roc_auc_score(failed, risks), stated, *(roc_auc_score(failed, other) for other in others)])
        told += risks
        truth += failed
    gaps = np.bincount((np.array(told) * BINS).astype(int), np.subtract(told, truth))
    return [*np.mean(figures, axis=0), abs(gaps).sum() / len(told)]


def print_row(*cells):
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_errors(sets):
    print_row("Set", "Passed runs filed", "with any error", "Failed runs filed", "with any error")
    for name, rows in sets.items():
        sides = ([run for run, failed, _ in rows if failed == side] for side in (False, True))
        print_row(
            name,
            *(
                f"{sum(map(bool, map(test, runs)))} of {len(runs)}"
                for runs in sides
                for test in (unrecovered, has_error)
            ),
        )


def print_costs(rows):
    def cpu(work, *given):
        start = time.process_time()
        return work(*given), time.process_time() - start

    examples = [(run, failed) for run, failed, _ in (rows * detector.MAX_RUNS)[: detector.MAX_RUNS]]
    model, seconds = cpu(detector.train, examples)
    print(f"Training on {len(examples):,} runs: {seconds:.1f} s of CPU, {len(model.to_bytes()) / 1e6:.2f} MB")
    sizes = (len(run.model_dump_json(exclude_defaults=True)) for run, _ in examples)
    print(f"The median run has {median(sizes) / 1000:.0f} KB")
    for name, work in (("Judging", model.judge), ("Reading the errors", unrecovered)):
        print(f"{name}: {1000 * fmean(cpu(work, run)[1] for run, _ in examples):.2f} ms of CPU a run")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, help="a file to keep the redacted runs in")
    parser.add_argument("--repeats", type=int, default=5, help="random splits into thirds; 0 for one fixed split")
    asked = parser.parse_args()
    sets = load(asked.data, asked.cache)
    print_row("Set", "Tasks", "AUROC", "As it states", "Signs alone", "Any error", "Long run", "Calibration error")
    for name, rows in (sets | {"invented discussions": discussions(tasks=60, repeats=4)}).items():
        for by_task in (True, False) if len({task for *_, task in rows}) < len(rows) else (True,):
            print_row(name, "new" if by_task else "known", *measure(rows, by_task, asked.repeats))
    print_errors(sets)
    print_costs([row for rows in sets.values() for row in rows])


if __name__ == "__main__":
    main()
