"""`ehub runs` and `outcome`."""

import itertools
from typing import Any, Literal

import click

from errorhub_client.cli import output, run_views
from errorhub_client.cli.options import OUTCOMES, selection_options
from errorhub_client.client import RUN_ID, Client
from errorhub_client.errors import Refused
from errorhub_client.shapes import Outcome, Run


@click.command()
@click.argument("run", required=False)
@click.option("--steps", "every_step", is_flag=True, help="Print every step of RUN in full.")
@click.option("--delete", is_flag=True, help="Delete RUN, and take it out of the rates.")
@click.option("--yes", is_flag=True, help="Delete without asking.")
@click.option("--outcome", type=OUTCOMES)
@click.option("--trace-id", help="As it was sent.")
@click.option("--user", help="As it was sent, or the digest that a run shows.")
@click.option("--incident", metavar="ID")
@selection_options
@click.option("--last", type=click.IntRange(1), default=20, show_default=True, help="How many to list.")
@output.json_option
def runs(run: str | None, every_step: bool, delete: bool, yes: bool, last: int, as_json: bool, **only: Any) -> None:
    """List runs, whatever came of them, the latest first. Or show or delete RUN, given by its id or link."""
    if run and any(only.values()):
        raise click.UsageError("Give either a run or filters.")
    if not run and (delete or every_step):
        raise click.UsageError("--delete and --steps need a run's id or link.")
    with Client() as hub:
        if not run:
            _list(list(itertools.islice(hub.runs(**only), last + 1)), last, as_json)
        elif delete:
            _delete(hub, hub.run(run), yes)
        else:
            _show(hub, hub.run(run), every_step, as_json)


def _list(found: list[Run], last: int, as_json: bool) -> None:
    if as_json:
        output.show_json(found[:last])
    elif found:
        output.show(run_views.runs(found[:last]))
        if len(found) > last:
            output.note("There are more; --last N lists N of them.", "dim")
    else:
        output.note("There is no such run.")
    if not found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


def _show(hub: Client, run: Run, every_step: bool, as_json: bool) -> None:
    steps = hub.run_steps(run["id"])
    if as_json:
        output.show_json({**run, "steps": steps})
    else:
        output.show(*run_views.run(run, steps, every_step))


def _delete(hub: Client, run: Run, yes: bool) -> None:
    if not yes:
        also = " If its incident has no other run, that goes too, with its diagnoses and fixes."
        output.show(run_views.runs([run]))
        has_incident = run["incident"] or run["withdrawn_from"]
        click.confirm(f"This cannot be undone.{also if has_incident else ''} Delete it?", abort=True, err=True)
    hub.delete_run(run["id"])
    output.note("The run is deleted.")


@click.command()
@click.argument("name", metavar="TRACE_ID_OR_RUN")
@click.argument("outcome", type=OUTCOMES)
@click.option("--reason", help="Why, such as the user's complaint.")
@click.option("--expected", help="What should have happened, such as the reference answer.")
@click.option(
    "--source",
    type=click.Choice(["evaluator", "person"]),
    default="evaluator",
    show_default=True,
    help="Whose word this is. A person's overrules an evaluator's.",
)
@output.json_option
def outcome(
    name: str,
    outcome: Outcome,
    reason: str | None,
    expected: str | None,
    source: Literal["evaluator", "person"],
    as_json: bool,
) -> None:
    """Say what came of a run, before or after it arrives.

    Failed files it as an incident, passed withdraws it, and unknown takes back what this source said.
    """
    if not name.strip():
        raise click.UsageError("The trace id is empty.")
    with Client() as hub:
        run = _run_named(hub, name)
        trace_id = None if run else name
        judged = hub.add_outcome(outcome, trace_id=trace_id, run=run, reason=reason, expected=expected, source=source)
    if as_json:
        output.show_json(judged)
    elif judged["run"]:
        output.show(*run_views.judged(judged["run"], outcome, hub.url))
    else:
        output.show("No run with this trace id has arrived yet, so the outcome waits for it.")


def _run_named(hub: Client, name: str) -> str | None:
    """None for a trace id, which can look like a run's."""
    if name.startswith(("http://", "https://")):
        return hub.run(name)["id"]
    try:
        return hub.run(name)["id"] if RUN_ID.fullmatch(name) else None
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return None
