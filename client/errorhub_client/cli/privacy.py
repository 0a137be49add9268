"""`ehub hide`, `redaction`, `project`, `tokens` and `audit`. Terms never go on a command line, which shells record."""

import sys
from typing import TextIO

import click

from errorhub_client.cli import output
from errorhub_client.cli.output import counted
from errorhub_client.client import Client
from errorhub_client.shapes import JsonObject

TERMS = click.File(encoding="utf-8-sig")


@click.command()
@click.argument("incident")
@click.option("--everywhere", is_flag=True, help="Also in the project's other incidents, past and future.")
@output.json_option
def hide(incident: str, everywhere: bool, as_json: bool) -> None:
    """Hide text that slipped through, for good. It is asked for, or read from standard input."""
    text = click.prompt("Text to hide", err=True) if sys.stdin.isatty() else sys.stdin.read()
    with Client() as hub:
        hidden = hub.hide(incident, text, everywhere=everywhere)
    if as_json:
        output.show_json(hidden)
        return
    output.show("The text is hidden." if hidden["found"] else "This incident does not hold that text.")
    if everywhere:
        output.show("The project's other incidents are being redacted again, and new ones will hide it.")
    if "renamed_to" in hidden:
        output.show(output.text(f"The project's name showed it, so the project is {hidden['renamed_to']} now."))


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
    policy = _show_or_change("redaction/policy", change | ({"profile": profile} if profile else {}))
    if as_json:
        output.show_json(policy)
    else:
        allowed = ", ".join(policy["allow"]) or "nothing"
        denied = counted(policy["deny_count"], "term")
        output.show(output.text(f"The profile is {policy['profile']}. It denies {denied}, and allows {allowed}."))


@click.command()
@click.option("--rename", metavar="NAME", help="The old name keeps working, for your team only.")
@click.option("--visibility", type=click.Choice(["team", "hub"]), help="For uploads that do not say.")
@click.option("--retention-days", type=click.IntRange(0), help="After an incident last occurred. 0 is for good.")
@output.json_option
def project(rename: str | None, visibility: str | None, retention_days: int | None, as_json: bool) -> None:
    """Show or change the settings of the token's project."""
    given = {"name": rename, "visibility": visibility, "retention_days": retention_days}
    settings = _show_or_change("project", {name: value or None for name, value in given.items() if value is not None})
    if as_json:
        output.show_json(settings)
        return
    readers = "every team" if settings["visibility"] == "hub" else "your team"
    kept = counted(settings["retention_days"], "day") if settings["retention_days"] else "good"
    output.show(f"New incidents of {settings['team']}/{settings['name']} are seen by {readers}, and kept for {kept}.")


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


def _show_or_change(path: str, change: JsonObject) -> JsonObject:
    with Client() as hub:
        return dict(hub.request("PATCH", path, change) if change else hub.request("GET", path))
