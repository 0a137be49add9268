"""`ehub searches`."""

from collections.abc import Sequence

import click

from errorhub_client.cli import output
from errorhub_client.cli.finding import filter_options, query_option, saved_id, text_of
from errorhub_client.cli.output import text
from errorhub_client.client import Client
from errorhub_client.shapes import Json

QUERY_LENGTH = 60


@click.group()
def searches() -> None:
    """Save searches for your team. `ehub search --saved NAME` runs one."""


@searches.command("list")
@output.json_option
def list_searches(as_json: bool) -> None:
    """List those that have a name."""
    with Client() as hub:
        found = list(hub.searches())
    if as_json:
        output.show_json(found)
    elif found:
        table = output.table("Search", "Name", "Query", "Filters")
        for saved in found:
            filters = " ".join(f"{name}:{value}" for name, value in saved["filters"].items())
            table.add_row(text(saved["id"]), text(saved["name"]), text(saved["query"], "", QUERY_LENGTH), text(filters))
        output.show(table)
    else:
        output.note("Your team has saved no search. `ehub searches save --name NAME WORDS` saves one.")
    if not found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@searches.command()
@click.argument("words", nargs=-1)
@query_option
@click.option("--name", default="", help="Without one it is only a link.")
@filter_options
def save(words: Sequence[str], query: str | None, name: str, **only: Json) -> None:
    """Store a search, redacted, and print its link. A traceback can come on standard input."""
    if words and query:
        raise click.UsageError("Give only one of words and --query.")
    filters, asked = {name: value for name, value in only.items() if value}, query or text_of(words)
    with Client() as hub:
        output.show(text(hub.save_search(asked, name=name, is_text=not query, filters=filters)["url"]))


@searches.command()
@click.argument("saved", metavar="NAME_OR_ID")
def delete(saved: str) -> None:
    """Delete one for the whole team."""
    with Client() as hub:
        hub.delete_search(saved_id(hub, saved))
    output.note("The search is deleted.")
