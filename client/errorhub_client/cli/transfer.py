"""`ehub push`, `convert` and `pull`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from errorhub_client import folders, sources
from errorhub_client.bulk import Push, Sent
from errorhub_client.cli import output, views
from errorhub_client.cli.options import OUTCOMES, tag_option
from errorhub_client.cli.output import counted
from errorhub_client.client import Client
from errorhub_client.errors import HubError
from errorhub_client.shapes import Outcome, Upload, Visibility
from errorhub_client.transport import encoded

SOURCE = click.Path(exists=True, allow_dash=True, path_type=Path)

# After a larger push, a summary says more than a list.
LINKS_SHOWN = 10


@click.command()
@click.argument("paths", nargs=-1, required=True, type=SOURCE)
@click.option("--report", type=SOURCE, help="An AgentDebugX report, to attach to its run.")
@click.option("--confirmed", is_flag=True, help="Your team stands by the diagnoses that come with the runs.")
@click.option("--visibility", type=click.Choice(["team", "hub"]), help="By default, the project's setting.")
@click.option("--outcome", type=OUTCOMES, help="Of every run. By default the file's, or else failed.")
@tag_option("A tag for every run, such as release=1.4.")
@click.option("--no-wait", is_flag=True, help="Return once the hub has accepted the files.")
@output.json_option
def push(
    paths: Sequence[Path],
    report: Path | None,
    confirmed: bool,
    visibility: Visibility | None,
    outcome: Outcome | None,
    tags: dict[str, str],
    no_wait: bool,
    as_json: bool,
) -> None:
    """Upload runs from files, folders or - (standard input). Run it again to resume."""
    found = sources.find(paths)
    if not found:
        raise HubError("There is no JSON, JSON Lines, zip or tar file in there. Name a CSV or Parquet file itself.")
    if report and len(found) > 1:
        raise click.UsageError(f"--report goes with one file or bundle, and these are {len(found)}.")
    with Client() as hub, output.progress() as progress:
        batch = Push(hub, paths, confirmed, visibility, outcome, tags)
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
        _report(hub.url, sent, outcome)
    if not all(item.is_whole for item in sent):
        raise click.exceptions.Exit(HubError.exit_code)


def _report(url: str, sent: Sequence[Sent], outcome: Outcome | None) -> None:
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
    runs, not_failed = (sum(upload[kind] for upload in uploads) for kind in ("runs", "skipped_runs"))
    counts_all = all("run_ids" in upload for upload in uploads)  # an older hub drops the runs that passed
    kind = outcome if outcome in ("passed", "unknown") else "passed or unknown"
    tallies = {
        "failed": sum(len(upload["incidents"]) for upload in uploads) if counts_all and (not_failed or outcome) else 0,
        kind if counts_all else "skipped as passed": not_failed,
        "sent before": sum(upload.get("fates", {}).get("duplicate", 0) for upload in uploads),
        "left out as bad": sum(upload["refused_records"] for upload in uploads),
        "held": sum(_held(upload) for upload in uploads if upload["status"] == "held"),
        "of the files refused": len(sent) - len(uploads),
        "of the files sent earlier": sum(item.resumed for item in sent),
    }
    runs += not_failed if counts_all else 0
    rest = "".join(f"; {number:,} {what}" for what, number in tallies.items() if number)
    output.show(f"Pushed {counted(runs, 'run')} from {counted(len(uploads), 'file')}{rest}.")
    if counts_all and not_failed:
        output.note("A run that did not fail makes no incident. It counts in `ehub rates`, and `ehub runs` lists it.")
    if any(upload["runs"] and upload.get("visibility") == "hub" for upload in uploads):
        output.note("New incidents among them are shared with every team on this hub.", "yellow")


def _held(upload: Upload) -> int:
    if "run_ids" in upload:
        return upload["runs"] + upload["skipped_runs"] - len(upload["run_ids"])
    return upload["runs"] - len(upload["incidents"])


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
