"""Commands for teams, members, tokens and budgets."""

import click

from apps.core.addresses import hub_url
from apps.core.errors import Invalid
from apps.core.validation import validated
from apps.history import log
from apps.llm import budgets
from apps.teams import tokens
from apps.teams.access import Actor
from apps.teams.models import Role, Team, Token
from apps.usecases import members
from apps.usecases.teams import ensure_project, set_budget
from apps.usecases.tokens import issue_token, revoke_token
from errorhub.commands.output import print_table
from errorhub.runtime.database import open_hub

ROLES = click.Choice(Role.values)


def operator_of(team: str) -> Actor:
    if found := Team.objects.filter(slug=team.lower()).first():
        return Actor.operator(found)
    raise Invalid(f"There is no team {team!r}; `errorhub token TEAM/PROJECT` creates one.")


@click.command()
@click.argument("project", metavar="TEAM/PROJECT")
@click.option("--name", default="", help="What the token is for.")
@click.option("--read-only", is_flag=True)
@click.option("--days", type=click.IntRange(1, 3650), help="After this it expires. By default it does not.")
def token(project: str, name: str, read_only: bool, days: int | None) -> None:
    """Print a new token. The team and the project are created if needed."""
    with open_hub():
        found = ensure_project(project)
        click.echo(issue_token(operator_of(found.team.slug), found, name=name, read_only=read_only, days=days))


@click.command("tokens")
@click.argument("team")
def list_tokens(team: str) -> None:
    """List a team's live tokens."""
    with open_hub():
        rows = []
        for t in tokens.unrevoked(operator_of(team).team).order_by("pk"):
            dates = (at.date() if at else "never" for at in (t.created_at, t.expires_at, t.last_used_at))
            rows.append([t.uid, t.project, "read" if t.read_only else "write", *dates, t.name, t.kind, t.maker or ""])
        print_table(["id", "project", "access", "created", "expires", "last used", "name", "kind", "maker"], rows)


@click.command()
@click.argument("token")
def revoke(token: str) -> None:
    """Revoke a token, given as itself or by its id."""
    with open_hub():
        found = Token.objects.filter(uid=token).first() or tokens.by_secret(token)
        if found is None:
            raise Invalid("There is no such token; `errorhub tokens TEAM` lists their ids.")
        revoke_token(operator_of(found.project.team.slug), found)
        click.echo(f"Revoked {found} of {found.project}.")


@click.command()
@click.argument("team")
@click.option("--role", type=ROLES, default="member", show_default=True)
@click.option("--email", help="Also mail it there.")
def invite(team: str, role: str, email: str | None) -> None:
    """Print a one-time link that adds a person to a team."""
    with open_hub():
        code = members.invite(operator_of(team), Role(role), email)
        click.echo(f"{hub_url()}/join/{code}")


@click.command("members")
@click.argument("team")
@click.option("--set", "change", type=(str, ROLES), metavar="EMAIL ROLE", help="Change a member's role.")
@click.option("--remove", metavar="EMAIL")
def list_members(team: str, change: tuple[str, str] | None, remove: str | None) -> None:
    """List or change a team's members."""
    with open_hub():
        actor = operator_of(team)
        if change:
            members.change_role(actor, change[0], Role(change[1]))
        if remove and (left := tokens.outliving(actor.team, members.remove(actor, remove))):
            click.echo("They may have a copy of these tokens, which work until you `errorhub revoke` them:", err=True)
            for token, made_it in left:
                why = "they made it" if made_it else "no known maker"
                click.echo(f"  {token.uid}  {token.project}  {why}", err=True)
        print_table(["member", "role"], [[m.user, m.role] for m in actor.team.memberships.order_by("pk")])


@click.command()
@click.argument("team")
@click.option("--last", type=click.IntRange(1), default=50, show_default=True, help="How many events to show.")
@click.option("--who", help="Part of an e-mail address or of a token's name.")
@click.option("--subject", type=click.Choice(log.SUBJECTS), help="The kind of thing that was acted on.")
@click.option("--target", metavar="ID")
@click.option("--since", metavar="DATE")
@click.option("--before", metavar="DATE")
def audit(team: str, last: int, **filters: str | None) -> None:
    """Show who shared, deleted, hid or changed what in a team, newest first."""
    asked = validated(log.LogFilter, filters, "The filter")
    with open_hub():
        actor = operator_of(team)
        events = list(log.audit_log(actor, asked)[:last])
        rows = (
            [f"{e.created_at:%Y-%m-%d %H:%M}", e.actor, e.action, e.target, e.details or "", entry.name or ""]
            for e, entry in zip(events, log.entries(actor.team, events), strict=True)
        )
        print_table(["time (UTC)", "who", "did", "to", "details", "name"], rows)


@click.command()
@click.argument("team")
@click.option("--tokens", type=click.IntRange(0, 2**62), help="For each calendar month. 0 keeps the team from the LLM.")
def budget(team: str, tokens: int | None) -> None:
    """Show or change how many LLM tokens a team may use."""
    with open_hub():
        actor = operator_of(team)
        if tokens is not None:
            set_budget(actor, tokens)
        now = budgets.standing(actor.team)
        cost = "unknown" if now.cost is None else f"{now.cost:.2f} USD"
        row = [actor.team, f"{now.monthly_tokens:,}", f"{now.tokens_used:,}", cost]
        print_table(["team", "budget", "used this month", "cost"], [row])
