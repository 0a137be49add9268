"""Commands for the hub's teams and people, and for its key."""

from typing import TextIO

import click

from apps.core import keys
from apps.core.environment import Environment
from apps.core.errors import Invalid, SetupError
from apps.teams.models import Team, User
from apps.usecases import users
from apps.usecases.administration import rename_team
from errorhub import paths
from errorhub.commands.access import operator_of
from errorhub.commands.output import print_table
from errorhub.runtime import rotation
from errorhub.runtime.database import open_hub


@click.command()
@click.option("--rename", type=(str, str), metavar="TEAM NAME", help="The old name keeps working, for that team only.")
def teams(rename: tuple[str, str] | None) -> None:
    """List the teams, or rename one."""
    with open_hub():
        if rename:
            rename_team(operator_of(rename[0]), rename[1])
        rows = Team.objects.filter(deleted_at=None).order_by("slug")
        print_table(["team", "members", "projects"], [[t, t.memberships.count(), t.projects.count()] for t in rows])


@click.command("users")
@click.option("--disable", metavar="EMAIL")
@click.option("--enable", metavar="EMAIL")
@click.option("--promote", metavar="EMAIL", help="Make this person an administrator.")
@click.option("--demote", metavar="EMAIL")
def list_users(disable: str | None, enable: str | None, promote: str | None, demote: str | None) -> None:
    """List or change people's accounts."""
    changes = {
        users.set_active: {True: enable, False: disable},
        users.set_administrator: {True: promote, False: demote},
    }
    with open_hub():
        for change, named in changes.items():
            for value, email in named.items():
                if email:
                    change(None, _user(email), value)
        rows = (
            [user, "active" if user.is_active else "disabled", "yes" * user.is_administrator, _teams_of(user)]
            for user in User.objects.order_by("email")
        )
        print_table(["person", "account", "administrator", "teams"], rows)


@click.command("reset-link")
@click.argument("email")
def reset_link(email: str) -> None:
    """Print a link that sets a person's password, once, within a day."""
    with open_hub():
        click.echo(users.issue_reset_link(None, _user(email)))


@click.command("rotate-key")
@click.option("--new-key", type=click.File(), help="A file with the new key. By default the hub makes one.")
def rotate_key(new_key: TextIO | None) -> None:
    """Replace the master key. Stop the hub first."""
    is_in_a_file, new = not Environment.read().SECRET_KEY, new_key.read().strip() if new_key else None
    if new is None and not is_in_a_file:
        raise SetupError(
            "The key is in ERRORHUB_SECRET_KEY, which the hub cannot change; give the new one with --new-key."
        )
    with open_hub():
        if is_in_a_file:
            old = rotation.rotate_key_file(keys.new_master_key() if new is None else new)
            click.echo(f"The new key is in {paths.key_file()}; keep a copy of it somewhere else.")
            click.echo(f"Earlier backups need the old key. Move {old} to where you keep such keys.")
        else:
            rotation.rotate(new or "")
            click.echo("Now set ERRORHUB_SECRET_KEY to the new key on every machine. Earlier backups need the old one.")
    click.echo("Everyone has to sign in again. Tokens work as before.")


def _user(email: str) -> User:
    if user := User.objects.filter(email=email.lower()).first():
        return user
    raise Invalid(f"Nobody has the address {email}; `errorhub users` lists them.")


def _teams_of(user: User) -> str:
    return ", ".join(user.memberships.order_by("team__slug").values_list("team__slug", flat=True))
