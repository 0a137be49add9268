"""`ehub channels` and `ehub mail`."""

import itertools
import sys
from collections.abc import Sequence
from typing import Any, get_args

import click

from errorhub_client.alerts import TOPICS, TRIGGERS, AlertRule, Channel, ChannelKind, Digest
from errorhub_client.cli import output
from errorhub_client.cli.options import project_option, together
from errorhub_client.cli.output import text
from errorhub_client.client import Client
from errorhub_client.errors import HubError

one = click.argument("channel")
digest_option = click.option("--digest", type=click.Choice(get_args(Digest)))


def _rules(context: click.Context, option: click.Parameter, given: Sequence[str]) -> list[AlertRule] | None:
    if given == ("never",):
        return []
    pairs = [rule.partition(":")[::2] for rule in given]
    if unknown := [when for when, _ in pairs if when not in TRIGGERS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(TRIGGERS)}.")
    return [{"when": when, "environment": environment or None} for when, environment in pairs] or None


settings = together(
    click.option("--name", help="Such as #agent-alerts."),
    click.option(
        "--when",
        "rules",
        multiple=True,
        metavar="EVENT[:ENVIRONMENT]",
        callback=_rules,
        help=f"One of {', '.join(TRIGGERS)}; or never, for a digest alone. It may be repeated.",
    ),
    digest_option,
    output.json_option,
)


@click.group()
def channels() -> None:
    """Send the project's alerts to a chat, a pager, a mailbox or a webhook."""


@channels.command("list")
@project_option
@output.json_option
def list_channels(project: str | None, as_json: bool) -> None:
    """List them. Their addresses are never shown."""
    with Client() as hub:
        found = list(hub.channels(project=project))
    if found or as_json:
        _show(found, as_json)
    else:
        output.note("The project has no channel. `ehub channels add` adds one.")
    if not found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@channels.command()
@click.argument("kind", type=click.Choice(get_args(ChannelKind)))
@click.argument("address", required=False)
@settings
def add(kind: ChannelKind, address: str | None, as_json: bool, **given: Any) -> None:
    """Add one. `apprise` takes the webhook URL of Slack, Teams or Discord, or an Apprise URL.

    Without ADDRESS it is asked for, or read from standard input, and so stays out of your shell's history.
    """
    with Client() as hub:
        added = hub.add_channel(kind, address or _asked_address(), **given)
    _show(added, as_json)
    if not as_json:
        if secret := added["secret"]:
            output.show("", "It signs with this secret, which is not shown again:", secret)
        output.note(f"`ehub channels test {added['id']}` sends a test.", "dim")


@channels.command()
@one
@click.option("--on/--off", default=None)
@click.option("--new-address", is_flag=True, help="Ask for one, or read it from standard input.")
@settings
def edit(channel: str, new_address: bool, as_json: bool, **given: Any) -> None:
    """Change one. --when replaces all its rules."""
    with Client() as hub:
        _show(hub.change_channel(channel, url=_asked_address() if new_address else None, **given), as_json)


@channels.command()
@one
def test(channel: str) -> None:
    """Send a test, and say what came of it."""
    with Client() as hub:
        delivery = hub.test_channel(channel)
    if delivery["status"] != "sent":
        raise HubError(f"The test was not sent. {delivery['result']}")
    output.show(text(f"It was sent. {delivery['result']}"))


@channels.command()
@one
@click.option("-k", type=click.IntRange(1), default=20, show_default=True, help="How many to list.")
@output.json_option
def log(channel: str, k: int, as_json: bool) -> None:
    """List its latest deliveries."""
    with Client() as hub:
        found = list(itertools.islice(hub.deliveries(channel), k))
    if as_json:
        output.show_json(found)
        return
    table = output.table("Delivery", "Time (UTC)", "About", "Status", "Attempts", "Last result")
    for each in found:
        at = each["created_at"][:16].replace("T", " ")
        table.add_row(*map(text, (each["id"], at, each["about"], each["status"], each["attempts"], each["result"])))
    output.show(table)


@channels.command()
@click.argument("delivery")
def retry(delivery: str) -> None:
    """Try now to send a delivery that has not been sent."""
    with Client() as hub:
        hub.retry_delivery(delivery)
    output.note("It is queued. `ehub channels log` says what came of it.")


@channels.command()
@one
def delete(channel: str) -> None:
    """Delete one, with its log."""
    with Client() as hub:
        hub.delete_channel(channel)
    output.note("The channel is deleted.")


@click.command()
@click.option(
    "--about", multiple=True, type=click.Choice([*TOPICS, "nothing"]), help="It replaces the list. It may be repeated."
)
@digest_option
@output.json_option
def mail(about: Sequence[str], digest: Digest | None, as_json: bool) -> None:
    """Show or choose what you are mailed. It needs a personal token."""
    with Client() as hub:
        chosen = hub.mail(topics=[topic for topic in about if topic in TOPICS] if about else None, digest=digest)
    if as_json:
        output.show_json(chosen)
    elif chosen["hub_sends_mail"]:
        output.show(
            text(f"You are mailed about: {', '.join(chosen['topics']) or 'nothing'}. Digest: {chosen['digest']}.")
        )
    else:
        output.show("This hub sends no mail.")


def _asked_address() -> str:
    return str(click.prompt("Address", hide_input=True, err=True)) if sys.stdin.isatty() else sys.stdin.read().strip()


def _show(found: Channel | list[Channel], as_json: bool) -> None:
    if as_json:
        output.show_json(found)
        return
    table = output.table("Channel", "Name", "Service", "Told when", "Digest")
    for channel in found if isinstance(found, list) else [found]:
        rules = [":".join(filter(None, [rule["when"], rule["environment"]])) for rule in channel["rules"]]
        told = (", ".join(rules) or "never") if channel["on"] else "never: it is off"
        table.add_row(*map(text, (channel["id"], channel["name"], channel["service"], told, channel["digest"])))
    output.show(table)
