"""`ehub push`, `convert`, `pull` and `export`."""

import contextlib
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

import click

from errorhub_client import folders, sources
from errorhub_client.bulk import Push, Sent
from errorhub_client.cli import output, views
from errorhub_client.cli.output import counted
from errorhub_client.client import Client
from errorhub_client.errors import HubError
from errorhub_client.shapes import Visibility
from errorhub_client.transport import encoded

SOURCE = click.Path(exists=True, allow_dash=True, path_type=Path)

# After a larger push, a summary says more than a list.
LINKS_SHOWN = 10


@click.command()
@click.argument("paths", nargs=-1, required=True, type=SOURCE)
@click.option("--report", type=SOURCE, help="An AgentDebugX report, to attach to its run.")
@click.option("--confirmed", is_flag=True, help="Your team stands by the diagnoses that come with the runs.")
@click.option("--visibility", type=click.Choice(["team", "hub"]), help="By default, the project's setting.")
@click.option("--no-wait", is_flag=True, help="Return once the hub has accepted the files.")
@output.json_option
def push(
    paths: Sequence[Path],
    report: Path | None,
    confirmed: bool,
    visibility: Visibility | None,
    no_wait: bool,
    as_json: bool,
) -> None:
    """Upload failed runs from files, folders or - (standard input). Run it again to resume."""
    found = sources.find(paths)
    if not found:
        raise HubError("There is no JSON, JSON Lines, zip or tar file in there. Name a CSV or Parquet file itself.")
    if report and len(found) > 1:
        raise click.UsageError(f"--report goes with one file or bundle, and these are {len(found)}.")
    with Client() as hub, output.progress() as progress:
        batch = Push(hub, paths, confirmed, visibility)
        body = encoded(sources.with_report(hub, found[0], report)) if report else None
        sent = [batch.send(source, body) for source in progress.track(found, description="Sending")]
        for item in [] if no_wait else progress.track(sent, description="Redacting"):
            item.upload = item.upload and hub.wait_for(item.upload["id"])
        batch.finish(sent)
    if as_json:
        output.show_json(
            [{"source": str(s.source), "error": s.error, "resumed": s.resumed, **(s.upload or {})} for s in sent]
        )
    else:
        _report(hub.url, sent)
    if not all(item.is_whole for item in sent):
        raise click.exceptions.Exit(HubError.exit_code)


def _report(url: str, sent: Sequence[Sent]) -> None:
    warned: dict[str, list[Path]] = {}
    for item in sent:
        if item.error:
            output.complain(f"{item.source}: {item.error}")
        for warning in item.upload["warnings"] if item.upload else []:
            warned.setdefault(warning.replace("The request body", "the file"), []).append(item.source)
    for warning, (first, *others) in warned.items():
        output.note(f"{first}{f' and {len(others)} more' if others else ''}: {warning}", "yellow")
    uploads = [item.upload for item in sent if item.upload]
    _note_formats(sum((Counter(upload.get("formats")) for upload in uploads), Counter[str]()))
    incidents = list(dict.fromkeys(incident for upload in uploads for incident in upload["incidents"]))
    if len(incidents) <= LINKS_SHOWN:
        for incident in incidents:
            output.show(output.text(f"{url}/incidents/{incident}"))
    tallies = {
        "skipped as passed": sum(upload["skipped_runs"] for upload in uploads),
        "left out as bad": sum(upload["refused_records"] for upload in uploads),
        "held": sum(u["runs"] - len(u["incidents"]) for u in uploads if u["status"] == "held"),
        "of the files refused": len(sent) - len(uploads),
        "of the files sent earlier": sum(item.resumed for item in sent),
    }
    runs = sum(upload["runs"] for upload in uploads)
    rest = "".join(f"; {number:,} {what}" for what, number in tallies.items() if number)
    output.show(f"Pushed {counted(runs, 'run')} from {counted(len(uploads), 'file')}{rest}.")
    if any(upload.get("visibility") == "hub" for upload in uploads):
        output.note("New incidents among them are shared with every team on this hub.", "yellow")


def _note_formats(formats: Counter[str]) -> None:
    if formats:
        each = (f"{name} ({counted(runs, 'run')})" for name, runs in formats.most_common())
        output.note(f"Read as {', '.join(each)}.")


@click.command()
@click.argument("path", type=SOURCE)
@click.option("--steps", "every_step", is_flag=True, help="Print every step in full.")
@output.json_option
def convert(path: Path, every_step: bool, as_json: bool) -> None:
    """Show how the hub reads a file, passed runs included. Nothing is redacted or stored."""
    if path.is_dir() and sources.find([path]) != [path]:
        raise click.UsageError("Name one file, or the folder of one run.")
    with Client() as hub:
        conversion = hub.convert(sources.read(path), keep_passed=True)
    if as_json:
        output.show_json(conversion)
        return
    for bundle in conversion["bundles"]:
        output.show(*views.outline(bundle["trajectory"], every_step), "")
    _note_formats(Counter(conversion.get("formats")))
    for warning in conversion["warnings"]:
        output.note(warning.replace("The request body", "the file"), "yellow")


@click.command()
@click.argument("incidents", nargs=-1, required=True)
@click.option("--into", type=click.Path(file_okay=False, path_type=Path), default=".", help="By default, here.")
@output.json_option
def pull(incidents: Sequence[str], into: Path, as_json: bool) -> None:
    """Download incidents, by id or link, as bundle folders that AgentDebugX opens."""
    with Client() as hub:
        ids = [hub.incident(incident)["id"] for incident in incidents]
        written = [str(folders.write(hub.bundle(incident), incident, into)) for incident in ids]
    if as_json:
        output.show_json(written)
    else:
        output.show(*map(output.text, written))


@click.command()
@click.argument("target", type=click.Path(allow_dash=True, path_type=Path))
@click.option("--project", metavar="TEAM/PROJECT", help="By default, the token's.")
@click.option("--since", metavar="DATE", help="Only what was uploaded at or after this date or time.")
@output.json_option
def export(target: Path, project: str | None, since: str | None, as_json: bool) -> None:
    """Download a whole project into a folder, a .jsonl file or - (standard output). `ehub push` takes it back."""
    with Client() as hub, output.progress() as progress:
        project = project or hub.status()["project"]
        ids = [incident["id"] for incident in hub.incidents(project=project, since=since)][::-1]
        if not ids:
            output.note(f"Your team can see no incident of {project}{f' since {since}' if since else ''}.")
            raise click.exceptions.Exit(output.NOTHING_FOUND)
        bundles = ((incident, hub.bundle(incident)) for incident in progress.track(ids, description="Exporting"))
        if target == sources.STDIN or target.suffix == ".jsonl":
            with _whole_or_not_at_all(target) as lines:
                lines.writelines(f"{json.dumps(bundle)}\n" for _, bundle in bundles)
        else:
            for incident, bundle in bundles:
                folders.write(bundle, incident, target)
    if as_json and target != sources.STDIN:
        output.show_json({"project": project, "incidents": ids})
    else:
        output.note(f"Exported {counted(len(ids), 'incident')} of {project}.")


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
