"""`ehub branches`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click
from rich.table import Table
from rich.text import Text

from errorhub_client import sources
from errorhub_client.cli import output, views
from errorhub_client.cli.output import text
from errorhub_client.client import Client
from errorhub_client.shipping_shapes import AlignedCall, AlignedRow, Arm, Branch, BranchComparison

OUTCOMES = {True: ("came back", "red"), False: ("did not come back", "green"), None: ("crashed", "yellow")}
DIFFERENCES = {
    "extra": "only in the incident",
    "missing": "only in the trial",
    "moved": "in another order",
    "arguments": "other arguments",
    "result": "only one failed",
}


@click.group()
def branches() -> None:
    """Keep the traces of trials, and compare them with their incident."""


@branches.command("list")
@click.option("--incident", metavar="ID")
@click.option("--fix", metavar="ID")
@click.option("--experiment", metavar="ID")
@output.json_option
def list_branches(as_json: bool, **only: Any) -> None:
    """List the traces that your team has kept, newest first."""
    with Client() as hub:
        found = list(hub.branches(**only))
    if as_json:
        output.show_json(found)
    elif found:
        output.show(_table(found))
    else:
        output.note("There is no such trace. `ehub branches keep` keeps one.")
    if not found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@branches.command()
@click.argument("experiment")
@click.argument("arm", type=click.Choice(get_args(Arm)))
@click.argument("index", type=click.IntRange(0))
@click.argument("trace", type=click.Path(exists=True, allow_dash=True, path_type=Path))
@output.json_option
def keep(experiment: str, arm: Arm, index: int, trace: Path, as_json: bool) -> None:
    """Keep the TRACE of one trial, in any format that the hub reads. INDEX is its place in its arm, from 0."""
    with Client() as hub:
        _show(hub.compare_branch(hub.keep_trial(experiment, arm, index, sources.read(trace))["id"]), as_json)


@branches.command()
@click.argument("branch")
@output.json_option
def compare(branch: str, as_json: bool) -> None:
    """Show where a trial parts from its incident, and their tool calls side by side."""
    with Client() as hub:
        _show(hub.compare_branch(branch), as_json)


@branches.command()
@click.argument("branch")
@output.json_option
def steps(branch: str, as_json: bool) -> None:
    """Print a trial's redacted steps."""
    with Client() as hub:
        bundle = hub.branch_bundle(branch)
    if as_json:
        output.show_json(bundle)
    else:
        output.show(*views.outline(bundle["trajectory"], in_full=True))


@branches.command()
@click.argument("branch")
def delete(branch: str) -> None:
    """Delete a trace. Its trial still counts."""
    with Client() as hub:
        hub.delete_branch(branch)
    output.note("The trace is deleted.")


def _show(found: BranchComparison, as_json: bool) -> None:
    if as_json:
        output.show_json(found)
        return
    output.show(_table([found["branch"]]), "", text(found["sentence"], "bold"))
    if found["calls"]:
        table = output.table("The incident calls", "The trial calls", "")
        for row in found["calls"]:
            table.add_row(_call(row["incident"]), _call(row["branch"]), _difference(row))
        output.show(table)
    output.show("", text(found["branch"]["url"]))


def _table(found: Sequence[Branch]) -> Table:
    table = output.table("Branch", "Experiment", "Trial", "The failure", "Steps")
    for branch in found:
        size = f"{branch['step_count']:,}" if branch["status"] == "ready" else branch["status"]
        trial, outcome = f"{branch['arm']} {branch['index']}", text(*OUTCOMES[branch["failure_recurred"]])
        table.add_row(text(branch["id"]), text(branch["experiment"]), text(trial), outcome, text(size))
    return table


def _call(call: AlignedCall | None) -> Text:
    if call is None:
        return text("-", "dim")
    return Text.assemble(
        (f"{call['position']} ", "dim"), text(call["tool"], length=60), (" failed" * call["failed"], "red")
    )


def _difference(row: AlignedRow) -> Text:
    names = f": {', '.join(row['arguments'])}" if row["arguments"] else ""
    return text(DIFFERENCES.get(row["difference"] or "", "") + names, "yellow")
