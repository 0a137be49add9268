"""Options that several commands share."""

from collections.abc import Callable, Sequence

import click

from errorhub_client import tags
from errorhub_client.errors import HubError

Command = Callable[..., None]

OUTCOMES = click.Choice(["passed", "failed", "unknown"])


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def tag_option(purpose: str) -> Callable[[Command], Command]:
    return click.option(
        "--tag", "tags", multiple=True, metavar="NAME=VALUE", callback=_tags, help=f"{purpose} It may be repeated."
    )


def _tags(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, _, value in (item.partition("=") for item in given):
        if found.setdefault(name.strip(), value.strip()) != value.strip():
            raise click.BadParameter(f"A run has one value of {name!r}, and two are given.")
    try:
        tags.listed(found)
    except HubError as error:
        raise click.BadParameter(str(error)) from None
    return found


project_option = click.option("--project", metavar="TEAM/PROJECT", help="By default, the token's.")

selection_options = together(
    tag_option("Only runs with this tag, such as release=1.4."),
    click.option("--since", metavar="DATE", help="Only runs that happened at or after this date or time."),
    click.option("--before", metavar="DATE"),
    click.option("--problem", metavar="ID", help="Only this problem's failures."),
    project_option,
)
