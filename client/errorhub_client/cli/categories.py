"""`ehub categories`."""

import itertools
from collections.abc import Sequence
from typing import Any

import click

from errorhub_client.cli import output
from errorhub_client.cli.output import text
from errorhub_client.client import Client
from errorhub_client.connection import given
from errorhub_client.shapes import JsonObject

LINE_LENGTH = 200


@click.group()
def categories() -> None:
    """See and review the kinds of cause."""


@categories.command("list")
@output.json_option
def list_categories(as_json: bool) -> None:
    """List the proposed categories, and the accepted ones that have incidents."""
    with Client() as hub:
        found = [each for each in hub.categories() if each["count"] and each["parent"] and each["state"] != "rejected"]
    _show_all(found, as_json, "No category has an incident yet. `ehub categories find` proposes some.")


@categories.command()
@click.option("--no-llm", is_flag=True, help="Do not use the hub's LLM.")
@output.json_option
def find(no_llm: bool, as_json: bool) -> None:
    """Have the hub propose categories, from diagnoses and from the causes that it found by itself."""
    with Client() as hub:
        done = hub.induce(llm=not no_llm)
    if done["message"] and done["categories"]:
        output.note(done["message"], "yellow")
    _show_all(done["categories"], as_json, done["message"])


@categories.command()
@click.argument("category")
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="How many incidents.")
@output.json_option
def show(category: str, k: int, as_json: bool) -> None:
    """Print a category's causes, and what sets it apart from its neighbours."""
    with Client() as hub:
        found, members = hub.category(category), list(itertools.islice(hub.category_members(category), k))
    if as_json:
        output.show_json(found | {"members": members})
        return
    output.show(text(f"{found['name']} ({found['state']}, {found['count']:,})", "bold"), text(found["description"]))
    for other in found["neighbours"]:
        ours, theirs = (", ".join(each["words"] for each in other[side]) or "-" for side in ("ours", "theirs"))
        output.show(text(f"Beside “{other['category']['name']}”: here {ours}; there {theirs}.", "dim"))
    table = output.table("Incident", "Cause")
    for member in members:
        cause = "(unconfirmed) " * member["is_unconfirmed"] + member["cause"]
        table.add_row(text(member["incident"]["id"]), text(cause, length=LINE_LENGTH))
    output.show("", table)


@categories.command()
@click.argument("category")
@click.option("--state", type=click.Choice(["accepted", "rejected", "proposed"]))
@click.option("--name")
@click.option("--description", help="An empty one brings back the hub's.")
@click.option("--parent", metavar="FAMILY")
@click.option("--merge-into", metavar="CATEGORY", help="It cannot be undone.")
def review(category: str, **fields: Any) -> None:
    """Accept, reject, rename, move or merge a proposed category."""
    if not (asked := given(**fields)):
        raise click.UsageError("Give at least one option.")
    with Client() as hub:
        found = hub.review_category(category, **asked)
    output.show(text(f"{found['name']}: {found['state']}"))


@categories.command()
@output.json_option
def doubts(as_json: bool) -> None:
    """List the incidents that may belong to an accepted category. `ehub categories set` settles one."""
    with Client() as hub:
        found = list(hub.doubts())
    if as_json:
        output.show_json(found)
    elif found:
        table = output.table("Incident", "May be in", "Cause")
        for each in found:
            where = f"{each['may_be_in']['name']} ({each['may_be_in']['id']})"
            table.add_row(text(each["incident"]["id"]), text(where), text(each["cause"], length=LINE_LENGTH))
        output.show(table)
    else:
        output.note("None is in doubt.")
    if not found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@categories.command("set")
@click.argument("incident")
@click.argument("category")
def set_category(incident: str, category: str) -> None:
    """Put a diagnosed incident in a category, or in none with `none`. Later diagnoses like it follow."""
    with Client() as hub:
        placed = hub.set_category(incident, None if category == "none" else category)["category"]
    output.show(text(placed["name"] if placed else "Uncategorised"))


def _show_all(found: Sequence[JsonObject], as_json: bool, otherwise: str) -> None:
    if as_json:
        output.show_json(found)
    elif found:
        table = output.table("Category", "State", "Incidents", "Unconfirmed", "Name")
        for each in sorted(found, key=lambda each: -each["count"]):
            table.add_row(*map(text, (each["id"], each["state"], each["count"], each["unconfirmed"], each["name"])))
        output.show(table)
    else:
        output.note(otherwise)
    if not found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)
