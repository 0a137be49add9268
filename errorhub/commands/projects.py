"""The command for a project's settings."""

from collections.abc import Sequence
from typing import Any

import click

from apps.core.errors import Invalid
from apps.core.types import JsonObject
from apps.core.validation import validated
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project, Visibility
from apps.usecases.projects import ProjectChange, change_project
from errorhub.commands.output import print_table
from errorhub.runtime.database import open_hub

Bounds = Sequence[tuple[str, float]]


@click.command("project")
@click.argument("path", metavar="TEAM/PROJECT")
@click.option("--visibility", type=click.Choice(Visibility.values), help="For uploads that do not say.")
@click.option(
    "--retention-days", type=click.IntRange(0, 36_500), help="After an incident last occurred. 0 is for good."
)
@click.option("--rename", "name", metavar="NAME", help="The old name keeps working, for its team only.")
@click.option("--keep-runs/--no-keep-runs", default=None, help="Keep the steps of passed and unknown runs.")
@click.option("--run-days", type=click.IntRange(1), help="For this long after they arrive.")
@click.option("--run-budget-mb", type=click.IntRange(1), help="And within this much space.")
@click.option(
    "--file-above",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="File an unknown run that is this likely to have failed. 0 files none.",
)
@click.option("--score-at-least", type=(str, float), multiple=True, metavar="NAME N", help="Below N, a run has failed.")
@click.option("--score-at-most", type=(str, float), multiple=True, metavar="NAME N", help="Above N, a run has failed.")
@click.option("--titles-only/--no-titles-only", default=None, help="Alerts hold titles and links alone.")
@click.option("--tracker", type=click.Choice(["github", "gitlab", "jira", "none"]), help="For “Create a ticket”.")
@click.option("--tracker-url", metavar="URL", help="The repository's address, or that of Jira's form.")
@click.option("--remove-score", multiple=True, metavar="NAME", help="This score no longer decides anything.")
def configure_project(
    path: str, score_at_least: Bounds, score_at_most: Bounds, remove_score: Sequence[str], **given: Any
) -> None:
    """Show or change a project's settings."""
    change = {
        name: value if isinstance(value, bool) else value or None for name, value in given.items() if value is not None
    }
    change |= {"tracker": None} if given["tracker"] == "none" else {}
    with open_hub():
        project = projects.get(path)
        if score_at_least or score_at_most or remove_score:
            change["score_rules"] = _rules(project, score_at_least, score_at_most, remove_score)
        project = change_project(Actor.operator(project.team), project, validated(ProjectChange, change, "The change"))
        shown = {
            "project": project,
            "default visibility": project.default_visibility,
            "days kept": project.retention_days or "for good",
            "steps of other runs": f"{project.run_days} days, {project.run_budget_mb:,} MB"
            if project.keep_runs
            else "not kept",
            "filed above": project.file_above or "never",
            "scores that pass": ", ".join(map(_phrase, project.score_rules)) or "no rule",
            "alerts": "titles only" if project.titles_only else "in full",
            "tracker": project.tracker or "none",
        }
        print_table(list(shown), [shown.values()])


def _rules(project: Project, at_least: Bounds, at_most: Bounds, removed: Sequence[str]) -> list[JsonObject]:
    rules = {rule["name"]: rule for rule in project.score_rules}
    for name in removed:
        if rules.pop(name, None) is None:
            raise Invalid(f"There is no rule for the score {name!r}.")
    for bound, given in {"at_least": at_least, "at_most": at_most}.items():
        for name, number in given:
            rules[name] = rules.get(name, {"name": name}) | {bound: number}
    return list(rules.values())


def _phrase(rule: JsonObject) -> str:
    bounds = {">=": rule.get("at_least"), "<=": rule.get("at_most")}
    return ", ".join(f"{rule['name']} {sign} {bound:g}" for sign, bound in bounds.items() if bound is not None)
