"""Commands for the LLM."""

import click

from apps.llm import budgets
from apps.usecases.teams import set_budget
from errorhub.commands.access import operator_of
from errorhub.commands.output import print_table
from errorhub.runtime.database import open_hub


@click.command()
@click.argument("name", metavar="TEAM")
@click.option("--tokens", type=click.IntRange(0, 2**62), help="For each calendar month. 0 keeps the team from the LLM.")
def budget(name: str, tokens: int | None) -> None:
    """Show or change how many LLM tokens a team may use."""
    with open_hub():
        actor = operator_of(name)
        team = actor.team
        if tokens is not None:
            set_budget(actor, tokens)
        now = budgets.standing(team)
        cost = "unknown" if now.cost is None else f"{now.cost:.2f} USD"
        print_table(
            ["team", "budget", "used this month", "cost"],
            [[team, f"{now.monthly_tokens:,}", f"{now.tokens_used:,}", cost]],
        )


COMMANDS = [budget]
