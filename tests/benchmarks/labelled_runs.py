"""Every data set that names guilty steps, redacted as the hub stores it."""

import gzip
import json
from typing import NamedTuple

from apps.incidents.shapes import Trajectory
from apps.ingest.formats.detect import read_body
from tests.benchmarks import corpora
from tests.benchmarks.detection import redacted


class Labelled(NamedTuple):
    task: str
    trajectory: Trajectory
    passed: bool
    guilty: list[int]  # any of these is a hit; empty if the data names none


def lines(data, name):
    return map(json.loads, gzip.decompress((data / f"runs/{name}.jsonl.gz").read_bytes()).splitlines())


def who_and_when(data):
    names = {"ag2": "Who&When, group chats", "magentic-one": "Who&When, orchestrated"}
    for case in corpora.who_and_when(data):
        yield names[case.trajectory["framework"]], case.task, case.trajectory, False, [case.position]


def agentrx(data):
    """The failure that the annotators call the root cause."""
    root = data / "agentrx/data"
    retail = {run["task_id"]: run["traj"] for run in corpora.load(root / "tau_retail/tau_dataset_failed.json")}
    for name, labels in {"AgentRx, orchestrated": "magentic_one", "AgentRx, retail": "tau"}.items():
        for run in corpora.load(root / f"ground_truth/{labels}_ground_truth.json"):
            task, cause = run["trajectory_id"], str(run["root_cause"]["failure_id"])
            if task in retail:
                events = [corpora.chat_event(message) for message in retail[task]]
            else:
                events = list(map(corpora.group_chat_event, corpora.load(root / f"magentic_dataset/{task}.json")))
            steps = [min(f["step_number"], len(events)) - 1 for f in run["failures"] if str(f["failure_id"]) == cause]
            yield name, str(task), corpora.trajectory(str(task), events), False, steps[:1]


def tau(data):
    """The first write that the task does not expect."""
    for row in lines(data, "tau2"):
        run = corpora.trajectory(row["id"], row["events"], row["goal"], row["framework"])
        guilty = [] if row["position"] is None else [row["position"]]
        if row["framework"] != "tau2/telecom":  # which names no step
            yield row["framework"].replace("/", " "), row["task"], run, row["passed"], guilty
    for row in corpora.load(data / "tau-bench/historical_trajectories/gpt-4o-airline.json"):
        events, passed = [corpora.chat_event(message) for message in row["traj"]], row["reward"] != 0
        run = corpora.trajectory(f"{row['task_id']}/{row['trial']}", events, events[1]["output"])
        position = -1 if passed else corpora.first_wrong_write(row)
        yield "tau-bench airline", str(row["task_id"]), run, passed, [position] * (position >= 0)


def support(data):
    for row in lines(data, "support"):
        run = read_body(json.dumps(row["otlp"]).encode(), keep_passed=True).runs[0].bundle.trajectory
        calls = [(n, event.text) for n, event in enumerate(run.events) if event.event_type == "tool.call"]
        reply = [n for n, event in enumerate(run.events) if str(event.output).startswith("Hi ")][-1:]
        guilty = {
            "wrong_arg": [n for n, text in calls if "issue_refund" in text][:1],
            "loop": [n for n, text in calls if "get_shipment" in text][1:],
            "ignored_error": reply,
            "wrong_answer": reply,
        }.get(row["truth"], [])
        yield "Support, planted faults", row["trace_id"], run.model_dump(mode="json"), not guilty, guilty


def load(data, cache):
    """By the name of the set. Redacting takes minutes, so the folder `cache` keeps the result."""
    sets = {}
    for read in (who_and_when, agentrx, tau, support):
        path = cache and cache / f"{read.__name__}.json"
        if path and path.exists():
            rows = json.loads(path.read_text())
        else:
            rows = [(name, task, redacted(run), *rest) for name, task, run, *rest in read(data)]
            if path:
                cache.mkdir(parents=True, exist_ok=True)
                path.write_text(json.dumps(rows))
        for name, task, run, *rest in rows:
            sets.setdefault(name, []).append(Labelled(task, Trajectory(**run), *rest))
    return sets
