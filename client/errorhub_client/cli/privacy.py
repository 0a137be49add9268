"""`ehub hide`, `redaction`, `tokens` and `audit`. Terms never go on a command line, which shells record."""

import sys
from typing import TextIO

import click

from errorhub_client.cli import output
from errorhub_client.cli.output import counted
from errorhub_client.client import Client
from errorhub_client.errors import Refused
from errorhub_client.shapes import Hidden, JsonObject

TERMS = click.File(encoding="utf-8-sig")


@click.command()
@click.argument("name", metavar="INCIDENT_OR_RUN")
@click.option("--everywhere", is_flag=True, help="Also in the project's other incidents and runs, past and future.")
@output.json_option
def hide(name: str, everywhere: bool, as_json: bool) -> None:
    """Hide text that slipped through, for good. It is asked for, or read from standard input."""
    text = click.prompt("Text to hide", err=True) if sys.stdin.isatty() else sys.stdin.read()
    with Client() as hub:
        kind, hidden = _hide(hub, name, text, everywhere)
    if as_json:
        output.show_json(hidden)
        return
    output.show("The text is hidden." if hidden["found"] else f"This {kind} does not hold that text.")
    if everywhere:
        output.show("The project's other incidents and runs are being redacted again, and new ones will hide it.")
    if "renamed_to" in hidden:
        output.show(output.text(f"The project's name showed it, so the project is {hidden['renamed_to']} now."))


def _hide(hub: Client, name: str, text: str, everywhere: bool) -> tuple[str, Hidden]:
    """The two kinds of id look alike."""
    try:
        return "incident", hub.hide(name, text, everywhere=everywhere)
    except Refused as no_incident:
        if no_incident.status != 404:
            raise
        try:
            return "run", hub.hide_in_run(name, text, everywhere=everywhere)
        except Refused as refusal:
            raise (no_incident if refusal.status == 404 else refusal) from None


@click.command()
@click.option("--profile", type=click.Choice(["secrets", "standard", "strict"]))
@click.option("--add-deny", type=TERMS, help="A file of terms to hide always, one a line; - is standard input.")
@click.option("--remove-deny", type=TERMS, help="The same, of terms to stop hiding.")
@click.option("--add-allow", type=TERMS, help="The same, of terms never to hide.")
@click.option("--remove-allow", type=TERMS, help="The same, of terms to take off that list.")
@output.json_option
def redaction(profile: str | None, as_json: bool, **files: TextIO | None) -> None:
    """Show or change how the token's project is redacted."""
    try:
        change: JsonObject = {name: list(filter(str.strip, file)) for name, file in files.items() if file}
    except UnicodeDecodeError:
        raise click.UsageError("A file of terms must be saved as UTF-8.") from None
    change |= {"profile": profile} if profile else {}
    with Client() as hub:
        policy = hub.request("PATCH" if change else "GET", "redaction/policy", change or None)
    if as_json:
        output.show_json(policy)
    else:
        allowed = ", ".join(policy["allow"]) or "nothing"
        denied = counted(policy["deny_count"], "term")
        output.show(output.text(f"The profile is {policy['profile']}. It denies {denied}, and allows {allowed}."))


@click.command()
@click.option("--revoke", metavar="ID", help="Revoke this token.")
@output.json_option
def tokens(revoke: str | None, as_json: bool) -> None:
    """List the team's tokens. It needs a personal token."""
    with Client() as hub:
        if revoke:
            hub.revoke(revoke)
            output.note("The token no longer works.")
            return
        listed = list(hub.tokens())
    if as_json:
        output.show_json(listed)
        return
    table = output.table("id", "kind", "maker", "project", "last used", "name")
    for token in listed:
        cells = (token["id"], token["kind"], token["maker"], token["project"], (token["last_used_at"] or "never")[:10])
        table.add_row(*(output.text(cell or "") for cell in (*cells, token["name"])))
    output.show(table)


@click.command()
@click.option("--events", is_flag=True, help="Instead, what happened to problems and verdicts. Any token may ask.")
@click.option("--who", help="Part of an e-mail address or of a token's name.")
@click.option("--subject", help="The kind of thing that was acted on, such as incident, project or token.")
@click.option("--target", metavar="ID")
@click.option("--since", metavar="DATE")
@click.option("--before", metavar="DATE")
@click.option("--last", type=click.IntRange(1, 500), default=50, show_default=True)
@output.json_option
def audit(last: int, events: bool, as_json: bool, **filters: str | None) -> None:
    """Show who shared, deleted, hid or changed what, newest first. It needs an owner's personal token."""
    with Client() as hub:
        entries = hub.request("GET", "events" if events else "audit", limit=last, **filters)["results"]
    if as_json:
        output.show_json(entries)
        return
    for entry in entries:
        when = entry["created_at"][:16].replace("T", " ")
        output.show(output.text(f"{when}  {entry['actor_name']} {entry['phrase']} {entry['name'] or entry['target']}"))
