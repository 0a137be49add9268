"""`ehub detect` and `review`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from errorhub_client import sources
from errorhub_client.cli import output, run_views
from errorhub_client.cli.options import project_option
from errorhub_client.cli.output import counted, percent, text
from errorhub_client.cli.transfer import SOURCE
from errorhub_client.client import Client
from errorhub_client.errors import HubError, Refused
from errorhub_client.shapes import Estimate, JsonObject, Outcome, Run

OUTCOME_KEYS: dict[str, Outcome] = {"p": "passed", "f": "failed"}
KEYS = "p passed · f failed · s skip · a all steps · u undo · q quit"

# Someone else deleted the run meanwhile.
GONE = (404, 409)


@click.command()
@click.argument("path", metavar="[FILE]", type=SOURCE, required=False)
@click.option("--trace-id", help="Only this run, in a file of several.")
@click.option(
    "--fail-above", type=click.FloatRange(0, 1), metavar="P", help="Exit with 6 if a probability is P or more."
)
@output.json_option
def detect(path: Path | None, trace_id: str | None, fail_above: float | None, as_json: bool) -> None:
    """Print the probability that each run in a file failed, and why. Nothing is stored.

    With no file, print what the project's detector has learned from.
    """
    if path is None:
        if trace_id or fail_above is not None:
            raise click.UsageError("--trace-id and --fail-above need a file.")
        _describe_detector(as_json)
        return
    with Client() as hub, output.progress() as progress:
        trajectories = _trajectories(hub, path, trace_id)
        judged = [(run, hub.detect(run)) for run in progress.track(trajectories, description="Judging")]
    if as_json:
        output.show_json([{"trace_id": run.get("trace_id"), **detection} for run, detection in judged])
    else:
        output.show(run_views.detections(judged))
        output.note(judged[-1][1]["basis"], "dim")
    if fail_above is not None and any(detection["probability"] >= fail_above for _, detection in judged):
        raise click.exceptions.Exit(output.FAILS)


def _describe_detector(as_json: bool) -> None:
    with Client() as hub:
        detector = hub.detector()
    if as_json:
        output.show_json(detector)
    else:
        output.show(text(detector["basis"]))


def _trajectories(hub: Client, path: Path, trace_id: str | None) -> list[JsonObject]:
    if path.is_dir() and sources.find([path]) != [path]:
        raise click.UsageError("Name one file, or the folder of one run.")
    conversion = hub.convert(sources.read(path), keep_passed=True)
    for warning in conversion["warnings"]:
        output.note(warning.replace("The request body", "the file"), "yellow")
    found = [bundle["trajectory"] for bundle in conversion["bundles"]]
    if chosen := [run for run in found if trace_id in (None, run.get("trace_id"))]:
        return chosen
    raise HubError(f"{path} holds no run{f' with the trace id {trace_id!r}' if trace_id else ''}.")


@click.command()
@click.option("--list", "only_list", is_flag=True, help="Only list them, even on a terminal.")
@project_option
@output.json_option
def review(only_list: bool, project: str | None, as_json: bool) -> None:
    """Pass or fail unknown runs, with one key for each.

    The likeliest failures come first, with a few runs drawn at random among them.
    """
    with Client() as hub:
        queue = hub.review_queue(project=project)
        has_keys = sys.stdin.isatty() and sys.stdout.isatty() and not only_list
        if as_json:
            output.show_json(queue)
        elif not queue["results"]:
            output.note("No run waits for review.")
        elif has_keys and not hub.status()["read_only"]:
            Sitting(hub, project).go_through([entry["run"] for entry in queue["results"]])
            queue["estimate"] = hub.review_queue(project=project)["estimate"]
        else:
            output.show(run_views.to_review(queue["results"]))
    if queue["estimate"] and not as_json:
        output.show(_estimate(queue["estimate"]))
    if not queue["results"]:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


def _estimate(found: Estimate) -> str:
    return (
        f"Of {counted(found['reviewed'], 'run')} drawn at random, {found['failed']:,} failed. So the true failure "
        f"rate is about {percent(found['rate'])} ({' to '.join(map(percent, found['interval']))})."
    )


class Sitting:
    """Each key takes effect at once, so stopping loses nothing."""

    def __init__(self, hub: Client, project: str | None) -> None:
        self.hub, self.project = hub, project
        self.seen: list[tuple[Run, Outcome | None]] = []  # None if it was skipped

    def go_through(self, first: Sequence[Run]) -> None:
        waiting = list(first)
        while True:
            waiting = waiting or self._more()
            key = self._ask(waiting[0] if waiting else None)
            if key == "q":
                break
            if key == "u":
                waiting.insert(0, self._undo())
            else:
                run, outcome = waiting.pop(0), OUTCOME_KEYS.get(key)
                self.seen.append((run, outcome if outcome and self._say(run, outcome) else None))
        said = [outcome for _, outcome in self.seen]
        output.show(f"{said.count('passed')} passed, {said.count('failed')} failed, {said.count(None)} skipped.")

    def _more(self) -> list[Run]:
        seen = {run["id"] for run, _ in self.seen}
        queued = (entry["run"] for entry in self.hub.review_queue(project=self.project)["results"])
        return [run for run in queued if run["id"] not in seen]

    def _ask(self, run: Run | None) -> str:
        if run is None:
            output.show("", "That was the last of the queue.", text("u undo · q quit", "bold"))
            return _key("uq")
        try:
            steps = self.hub.run_steps(run["id"])
        except Refused as refusal:
            if refusal.status not in GONE:
                raise
            steps = None
        key, in_full = "a", False
        while key == "a":
            output.show("", *run_views.run(run, steps, in_full, "a"), text(KEYS, "bold"))
            key, in_full = _key("pfsaqu" if self.seen else "pfsaq"), True
        return key

    def _undo(self) -> Run:
        run, outcome = self.seen.pop()
        if outcome:
            self._say(run, "unknown")
        return run

    def _say(self, run: Run, outcome: Outcome) -> bool:
        try:
            now = self.hub.add_outcome(outcome, run=run["id"], source="person")["run"]
        except Refused as refusal:
            if refusal.status not in GONE:
                raise
            output.complain("This run has been deleted.")
            return False
        output.show(*run_views.judged(now or run, outcome, self.hub.url))
        return True


def _key(allowed: str) -> str:
    try:
        while (key := click.getchar().lower()) not in list(allowed):
            pass
    except EOFError:
        return "q"
    return key
