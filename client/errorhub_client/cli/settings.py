"""`ehub project`."""

from collections.abc import Sequence
from typing import Any

import click

from errorhub_client.cli import output
from errorhub_client.cli.output import counted
from errorhub_client.client import Client
from errorhub_client.shapes import JsonObject

Bounds = Sequence[tuple[str, float]]


@click.command()
@click.option("--rename", "name", metavar="NAME", help="The old name keeps working, for your team only.")
@click.option("--visibility", type=click.Choice(["team", "hub"]), help="For uploads that do not say.")
@click.option("--retention-days", type=click.IntRange(0), help="After an incident last occurred. 0 is for good.")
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
@output.json_option
def project(
    score_at_least: Bounds, score_at_most: Bounds, remove_score: Sequence[str], as_json: bool, **given: Any
) -> None:
    """Show or change the settings of the token's project."""
    change = {
        name: value if isinstance(value, bool) else value or None for name, value in given.items() if value is not None
    }
    change |= {"tracker": None} if given["tracker"] == "none" else {}
    with Client() as hub:
        settings = hub.request("GET", "project")
        if score_at_least or score_at_most or remove_score:
            change["score_rules"] = _rules(settings.get("score_rules", []), score_at_least, score_at_most, remove_score)
        if change:
            settings = hub.request("PATCH", "project", change)
    if as_json:
        output.show_json(settings)
        return
    readers = "every team" if settings["visibility"] == "hub" else "your team"
    kept = counted(settings["retention_days"], "day") if settings["retention_days"] else "good"
    output.show(f"New incidents of {settings['team']}/{settings['name']} are seen by {readers}, and kept for {kept}.")
    if "keep_runs" in settings:  # an older hub has no runs
        output.show(*map(output.text, _of_runs(settings)))
    if settings.get("titles_only"):
        output.show("Alerts hold titles and links alone.")
    if settings.get("tracker"):
        output.show(output.text(f"Tickets are created at {settings['tracker_url']}"))


def _rules(now: Sequence[JsonObject], at_least: Bounds, at_most: Bounds, removed: Sequence[str]) -> list[JsonObject]:
    rules = {rule["name"]: rule for rule in now}
    for name in removed:
        if rules.pop(name, None) is None:
            raise click.BadParameter(f"There is no rule for the score {name!r}.", param_hint="--remove-score")
    for bound, given in {"at_least": at_least, "at_most": at_most}.items():
        for name, number in given:
            rules[name] = rules.get(name, {"name": name}) | {bound: number}
    return list(rules.values())


def _of_runs(settings: JsonObject) -> list[str]:
    window = f"kept for {counted(settings['run_days'], 'day')}, within {settings['run_budget_mb']:,} MB"
    threshold = settings["file_above"]
    return [
        f"The steps of passed and unknown runs are {window if settings['keep_runs'] else 'not kept'}.",
        f"An unknown run is filed once its probability of failure reaches {threshold:g}."
        if threshold
        else "No run is filed on suspicion alone.",
        *(f"A run with the score {rule['name']} passes if it is {_bounds(rule)}." for rule in settings["score_rules"]),
    ]


def _bounds(rule: JsonObject) -> str:
    given = (bound for bound in ("at_least", "at_most") if rule.get(bound) is not None)
    return " and ".join(f"{bound.replace('_', ' ')} {rule[bound]:g}" for bound in given)
