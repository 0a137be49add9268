"""`ehub compare`."""

import click
from rich.table import Table
from rich.text import Text

from errorhub_client.cli import output
from errorhub_client.cli.output import text
from errorhub_client.client import Client
from errorhub_client.shapes import Json


@click.command()
@click.argument("left")
@click.argument("right")
@click.option("--all", "every", is_flag=True, help="Also print the other differences that are more than wording.")
@output.json_option
def compare(left: str, right: str, every: bool, as_json: bool) -> None:
    """Print the first difference that matters between two runs or incidents. It exits with 3 if there is none."""
    with Client() as hub:
        found = hub.compare(left, right)
    first = found["first"]
    others = [each for each in found["differences"] if each["weight"] != "slight" and each != first]
    if as_json:
        output.show_json(found)
    elif first:
        for difference in [first, *(others if every else [])]:
            output.show(text(difference["sentence"], "bold"), _sides(difference), "")
        if others and not every:
            output.note(f"--all shows {output.counted(len(others), 'other difference')}.", "dim")
    else:
        output.note("These runs take the same steps, in about the same words.")
    if found["is_partial"]:
        output.note("The runs are long, and not all of their differences are listed.", "yellow")
    if not first:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


def _sides(difference: Json) -> Table:
    table = output.table("Run", "Step", "Did")
    for name in ("left", "right"):
        if side := difference[name]:
            parts = (text(part["text"], "reverse" * part["is_changed"]) for part in side["segments"])
            table.add_row(name, str(side["position"]), Text.assemble(text(f"{side['name']} ", "bold"), *parts))
    return table
