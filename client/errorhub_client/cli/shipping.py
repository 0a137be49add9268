"""`ehub ship` and `ehub shipments`."""

from collections.abc import Iterator
from typing import Any

import click
from rich.console import RenderableType
from rich.table import Table

from errorhub_client.cli import output
from errorhub_client.cli.output import percent, text
from errorhub_client.client import Client
from errorhub_client.shipping_shapes import Observation, ObservedShipment, Period

BAD = ("worsened", "came_back")
RELEASES_SHOWN = 12


@click.command()
@click.argument("fix")
@click.argument("release")
@click.option("--problem", metavar="ID", help="One of your team's. By default, that of the fix's incident.")
@output.json_option
def ship(fix: str, release: str, problem: str | None, as_json: bool) -> None:
    """Mark a fix as shipped in a release, named as your runs name it. Doing it again corrects the release."""
    if not release.strip():  # as from a variable that is not set
        raise click.UsageError("The release is empty.")
    with Client() as hub:
        shipment = hub.ship_fix(fix, release, problem=problem)
    _show(shipment, as_json)
    output.note(f"`ehub shipments show {shipment['id']}` tells what later runs show.", "dim")


@click.group()
def shipments() -> None:
    """See what production shows of the fixes that have shipped."""


@shipments.command("list")
@click.option("--fix", metavar="ID")
@click.option("--problem", metavar="ID")
@output.json_option
def list_shipments(as_json: bool, **only: Any) -> None:
    """List your team's shipped fixes, newest first."""
    with Client() as hub:
        found = list(hub.shipments(**only))
    if as_json:
        output.show_json(found)
    elif found:
        table = output.table("Shipment", "Release", "Fix", "Problem", "Project")
        for each in found:
            cells = (each["id"], each["release"], each["fix"] or "-", each["problem"], each["project"])
            table.add_row(*map(text, cells))
        output.show(table)
    else:
        output.note("No such fix is marked as shipped. `ehub ship FIX RELEASE` marks one.")
    if not found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@shipments.command()
@click.argument("shipment")
@output.json_option
def show(shipment: str, as_json: bool) -> None:
    """Compare the problem's rate before and after the release.

    It exits with 6 if the problem or any other has grown or come back, and with 3 if there is nothing to compare.
    """
    with Client() as hub:
        found = hub.shipment(shipment)
    _show(found, as_json)
    seen = found["observation"]
    if seen["finding"] in BAD or seen["others_grew"]:
        raise click.exceptions.Exit(output.FAILS)
    if seen["after"] is None:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@shipments.command()
@click.argument("shipment")
@output.json_option
def resolve(shipment: str, as_json: bool) -> None:
    """Resolve the problem in the release, if enough runs have passed without it."""
    with Client() as hub:
        problem = hub.resolve_as_offered(shipment)
    if as_json:
        output.show_json(problem)
    else:
        output.show(text(f"Resolved in {problem['resolved_in']}: {problem['title']}", "green"))


@shipments.command()
@click.argument("shipment")
def delete(shipment: str) -> None:
    """Take back that a fix has shipped. A problem that was resolved stays so."""
    with Client() as hub:
        hub.unship(shipment)
    output.note("The fix is no longer marked as shipped.")


def _show(shipment: ObservedShipment, as_json: bool) -> None:
    if as_json:
        output.show_json(shipment)
    else:
        output.show(*_parts(shipment, shipment["observation"]))


def _parts(shipment: ObservedShipment, seen: Observation) -> Iterator[RenderableType]:
    yield text(f"Shipped in {shipment['release']}. This is observation, and no experiment.", "bold")
    yield text(seen["sentence"], "red" if seen["finding"] in BAD else "green" if seen["finding"] == "improved" else "")
    if seen["before"] and seen["after"]:
        each = seen["by_release"][-RELEASES_SHOWN:] if len(seen["by_release"]) > 1 else []
        yield from ("", _periods([("Before", seen["before"]), ("Since", seen["after"]), *(("", p) for p in each)]), "")
    yield from (text(warning, "yellow") for warning in seen["warnings"])
    if seen["others_sentence"]:
        yield text(seen["others_sentence"], "red" if seen["others_grew"] else "")
    for other in seen["grown"]:
        before, after = (f"{share['hits']:,} of {share['runs']:,}" for share in (other["before"], other["after"]))
        yield text(f"  {other['title']} ({other['problem'] or 'no id'}): {after}, against {before} before")
    if offer := seen["offer"]:
        yield text(offer["sentence"] + f" `ehub shipments resolve {shipment['id']}` resolves it." * offer["is_open"])
    yield from (text(note, "dim") for note in seen["notes"])
    yield text(shipment["url"])


def _periods(rows: list[tuple[str, Period]]) -> Table:
    table = output.table("", "Releases", "Runs", "With it", "Rate", "95% interval")
    for column in table.columns[2:]:
        column.justify, column.no_wrap = "right", True
    for label, period in rows:
        releases = " to ".join(dict.fromkeys(period["releases"][:1] + period["releases"][-1:])) or "(none)"
        figures = (f"{period['runs']:,}", f"{period['hits']:,}", percent(period["rate"]))
        table.add_row(label, text(releases), *figures, " to ".join(map(percent, period["interval"])))
    return table
