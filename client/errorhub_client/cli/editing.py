"""`ehub edit`."""

from typing import TextIO, get_args

import click

from errorhub_client.cli import output
from errorhub_client.cli.output import text
from errorhub_client.client import Client, Layer
from errorhub_client.connection import as_id, given

FIELDS = {"diagnosis": "explanation", "fix": "summary", "note": "text"}


@click.command()
@click.argument("kind", type=click.Choice(get_args(Layer)))
@click.argument("id")
@click.argument("words", required=False)
@click.option("--change", type=click.File(encoding="utf-8-sig"), help="For a fix: a file with the change itself.")
@output.json_option
def edit(kind: Layer, id: str, words: str | None, change: TextIO | None, as_json: bool) -> None:
    """Give a diagnosis, a fix or a note other words. With none, print what it said before each edit."""
    if change and kind != "fix":
        raise click.UsageError("Only a fix has a change.")
    fields = given(**{FIELDS[kind]: words}, change=change and change.read())
    with Client() as hub:
        if not fields:
            _show_revisions(hub, kind, id, as_json)
            return
        edited = hub.edit(kind, id, **fields)
    if as_json:
        output.show_json(edited)
    elif edited["id"] == as_id(id):
        output.note(f"The {kind} is saved.")
    else:
        output.show(text(edited["id"]))
        output.note("The change is another now, so this is a new fix. The evidence stays with the one that it tested.")


def _show_revisions(hub: Client, kind: Layer, id: str, as_json: bool) -> None:
    revisions = list(hub.revisions(kind, id))
    if as_json:
        output.show_json(revisions)
    for each in [] if as_json else revisions:
        output.show(text(f"Until {each['replaced_at'][:16]}, when {each['replaced_by']} edited it:", "dim"))
        output.show(*(text(part) for part in (each["text"], each["change"]) if part), "")
    if not revisions:
        output.note(f"Your team has not edited this {kind}.")
        raise click.exceptions.Exit(output.NOTHING_FOUND)
