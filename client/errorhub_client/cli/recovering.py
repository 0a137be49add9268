"""`ehub recover`, `ehub strategies` and `ehub manual`."""

import click

from errorhub_client.cli import output, views
from errorhub_client.cli.options import project_option
from errorhub_client.cli.output import text
from errorhub_client.client import Client
from errorhub_client.errors import HubError, Refused
from errorhub_client.recovery import STRATEGIES, Strategy, StrategyRow
from errorhub_client.shapes import Fix


@click.command()
@click.argument("incident")
@click.option(
    "--strategy",
    "chosen",
    type=click.Choice([*STRATEGIES, "all"]),
    multiple=True,
    default=["diagnosis"],
    help="May be repeated. By default the hub's own, diagnosis, which first diagnoses an incident that needs it.",
)
@output.json_option
def recover(incident: str, chosen: tuple[str, ...], as_json: bool) -> None:
    """Have the hub's LLM write a directive for a rerun, as a fix that `ehub verify` can test."""
    made, wanted = [], [strategy for strategy in STRATEGIES if {strategy, "all"} & set(chosen)]
    with Client() as hub:
        for strategy in wanted:
            try:
                made.append(_recover(hub, incident, strategy))
            except HubError as error:
                if type(error) is not HubError and not made:  # the hub would refuse the others too
                    raise
                output.complain(f"{strategy}: {error}")
    if as_json:
        output.show_json(made)
    elif made:
        output.show(views.fixes(made))
    if len(made) < len(wanted):
        raise SystemExit(HubError.exit_code)


def _recover(hub: Client, incident: str, strategy: Strategy) -> Fix:
    try:
        return hub.recover(incident, strategy)
    except Refused as refusal:
        if refusal.code != "undiagnosed":
            raise
    output.note("It has no diagnosis, so the hub's LLM makes one first.", "dim")
    hub.diagnose(incident)
    return hub.recover(incident, strategy)


@click.command()
@project_option
@click.option("--incident", help="Only this one, in place of a project.")
@output.json_option
def strategies(project: str | None, incident: str | None, as_json: bool) -> None:
    """Compare how the fixes of each recovery strategy did in your experiments."""
    with Client() as hub:
        rows = hub.strategies(project=project, incident=incident)
    if as_json:
        output.show_json(rows)
        return
    table = output.table("Strategy", "Fixes", "Repaired", "Failure rate", "Against diagnosis")
    for row in rows:
        table.add_row(text(row["strategy"] or "other fixes"), text(row["fixes"]), *map(text, _results(row)))
    output.show(table)


def _results(row: StrategyRow) -> list[str]:
    if not row["tested"]:
        return ["none tested"]
    cells = [f"{row['verified']} of {row['tested']}", f"{row['control_rate']:.0%} to {row['treatment_rate']:.0%}"]
    if pair := row["against_diagnosis"]:
        chance = "p < 0.01" if pair["p_value"] < 0.01 else f"p = {pair['p_value']:.2f}"
        cells.append(f"{pair['better']} better, {pair['worse']} worse, {pair['same']} same, {chance}")
    return cells


@click.command()
@project_option
@output.json_option
def manual(project: str | None, as_json: bool) -> None:
    """Print the rules of a project's verified fixes as Markdown, for an agent's prompt."""
    with Client() as hub:
        found = hub.manual(project)
    if as_json:
        output.show_json(found)
    elif found["rules"]:
        output.show(text(found["markdown"].rstrip()))
    else:
        output.note(f"No fix is verified in {found['project']} yet, so its manual is empty.")
