"""The commands of `ehub problems` for working on one together."""

from collections.abc import Sequence

import click

from errorhub_client.cli import output
from errorhub_client.cli.output import text
from errorhub_client.cli.problems import one, show_changed
from errorhub_client.client import Client
from errorhub_client.errors import HubError


@click.command()
@click.argument("ids", metavar="PROBLEM...", nargs=-1, required=True)
@click.option("--to", default="me", show_default=True, metavar="EMAIL", help="A member's address, me or nobody.")
@output.json_option
def assign(ids: Sequence[str], to: str, as_json: bool) -> None:
    """Give problems to a member of the team."""
    with Client() as hub:
        show_changed(hub.assign_problems(*ids, to=None if to == "nobody" else to), as_json)


@click.command()
@one
@click.argument("words", metavar="[TEXT]", required=False)
@click.option("--edit", metavar="COMMENT", help="Put TEXT in place of this comment of yours.")
@click.option("--delete", metavar="COMMENT")
@output.json_option
def comment(problem: str, words: str | None, edit: str | None, delete: str | None, as_json: bool) -> None:
    """Comment on a problem, and print its comments. @ana mentions a member."""
    if (edit and not words) or (delete and words):
        raise click.UsageError("--edit needs a text, and --delete takes none.")
    with Client() as hub:
        if delete:
            hub.delete_comment(delete)
        elif edit and words:
            hub.edit_comment(edit, words)
        elif words:
            hub.add_comment(problem, words)
        found = list(hub.comments(problem))[::-1]
    if as_json:
        output.show_json(found)
        return
    for each in found:
        output.show(text(f"{each['author']}, {each['created_at'][:10]}, {each['id']}", "dim"), text(each["text"]))
    if not found:
        output.note("It has no comment.")


@click.command()
@one
@click.argument("link", required=False)
def ticket(problem: str, link: str | None) -> None:
    """Link a problem's ticket; an empty LINK takes it away. Without one, print a link that creates a ticket."""
    with Client() as hub:
        if link is not None:
            show_changed(hub.link_ticket(problem, link), as_json=False)
        elif url := hub.problem_brief(problem)["new_ticket_url"]:
            output.show(text(url))
        else:
            raise HubError("The project has no tracker. An owner can set one with `ehub project --tracker`.")


@click.command()
@one
def brief(problem: str) -> None:
    """Print its cause, evidence and regression case as Markdown, for a coding agent."""
    with Client() as hub:
        click.echo(text(hub.problem_brief(problem)["markdown"]).plain, nl=False)
