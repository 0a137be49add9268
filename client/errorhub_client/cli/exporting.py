"""`ehub export`."""

import contextlib
import itertools
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

import click

from errorhub_client import folders, sources
from errorhub_client.cli import output
from errorhub_client.cli.options import project_option
from errorhub_client.cli.output import counted
from errorhub_client.client import Client
from errorhub_client.errors import HubError, Refused
from errorhub_client.shapes import Run, RunBundle


@click.command()
@click.argument("target", type=click.Path(allow_dash=True, path_type=Path))
@project_option
@click.option("--since", metavar="DATE", help="Only what was uploaded at or after this date or time.")
@click.option("--runs", "with_runs", is_flag=True, help="Every run that still has steps, with its outcome and tags.")
@output.json_option
def export(target: Path, project: str | None, since: str | None, with_runs: bool, as_json: bool) -> None:
    """Download a whole project into a folder, a .jsonl file or - (standard output). `ehub push` takes it back.

    It holds your team's private notes and comments, its outcomes, its problems' states and its regression cases.
    """
    with Client() as hub, output.progress() as progress:
        own = hub.status()["project"]
        project = project or own
        is_own = project.partition("/")[0].lower() == own.partition("/")[0]
        if with_runs and not is_own:
            raise HubError("Runs never leave their team, so --runs needs one of your own team's projects.")
        ids = [incident["id"] for incident in hub.incidents(project=project, since=since)][::-1]
        runs = _runs(hub, project, since) if with_runs else []
        with_steps = [run for run in runs if run["has_steps"]]
        if not ids and not with_steps:
            what = "incident, and no run with steps," if with_runs else "incident"
            output.note(f"Your team can see no {what} of {project}{f' since {since}' if since else ''}.")
            raise click.exceptions.Exit(output.NOTHING_FOUND)

        # A failed run's bundle holds its whole incident, and a second copy could count as another run.
        filed = {run["incident"] for run in with_steps}
        alone = [incident for incident in ids if incident not in filed]
        written: list[str] = []
        incidents = (
            (incident, hub.bundle(incident, records=True))
            for incident in progress.track(alone, description="Exporting")
        )
        bundles = _bundles(hub, progress.track(with_steps, description="Exporting runs") if with_runs else [], written)
        if target == sources.STDIN or target.suffix == ".jsonl":
            with _whole_or_not_at_all(target) as lines:
                lines.writelines(f"{json.dumps(bundle)}\n" for _, bundle in itertools.chain(incidents, bundles))
        else:
            for incident, bundle in incidents:
                folders.write(bundle, incident, target)
            for run, run_bundle in bundles:
                with _whole_or_not_at_all(target / Path(f"run_{run}.json").name) as file:
                    json.dump(run_bundle, file, indent=2)
        stranded = _stranded_cases(hub, project) if is_own else 0
    if stranded:
        output.note(
            f"It leaves out {counted(stranded, 'regression case')} that cannot run, or whose problem has gone.",
            "yellow",
        )
    if as_json and target != sources.STDIN:
        output.show_json({"project": project, "incidents": ids} | ({"runs": written} if with_runs else {}))
    else:
        also = f" and {counted(len(written), 'run')}" if with_runs else ""
        output.note(f"Exported {counted(len(ids), 'incident')}{also} of {project}.")
    if left_out := len(runs) - len(written):
        output.note(f"It leaves out {counted(left_out, 'run')} with no steps kept, so its rates will differ.", "yellow")


def _stranded_cases(hub: Client, project: str) -> int:
    """A case travels with an incident."""
    try:
        return sum(bool(c["cannot_run"]) or not (c["incident"] or c["problem"]) for c in hub.cases(project=project))
    except Refused:  # an older hub has no cases
        return 0


def _runs(hub: Client, project: str, since: str | None) -> list[Run]:
    """Oldest first. The hub's own filter goes by when a run happened, and an export by when it came."""
    try:
        start = datetime.fromisoformat(since) if since else datetime.min.replace(tzinfo=UTC)
    except ValueError:
        raise click.BadParameter(
            "With --runs, write it as 2030-01-31 or 2030-01-31T09:00.", param_hint="--since"
        ) from None
    start = start if start.tzinfo else start.replace(tzinfo=UTC)
    return [run for run in hub.runs(project=project) if datetime.fromisoformat(run["created_at"]) >= start][::-1]


def _bundles(hub: Client, runs: Iterable[Run], written: list[str]) -> Iterator[tuple[str, RunBundle]]:
    for run in runs:
        if bundle := hub.run_bundle(run["id"], records=True):  # its steps may have gone meanwhile
            written.append(run["id"])
            yield run["id"], bundle


@contextlib.contextmanager
def _whole_or_not_at_all(target: Path) -> Iterator[TextIO]:
    """A part of an export would pass for all of it, and must not replace an earlier one."""
    if target == sources.STDIN:
        yield sys.stdout
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        with (new := Path(scratch, target.name)).open("w") as file:
            yield file
        new.replace(target)
