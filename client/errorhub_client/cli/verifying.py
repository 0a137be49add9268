"""`ehub fix` and `ehub verify`."""

import contextlib
from typing import Any

import click

from errorhub_client.cli import output, trial_options, trial_runs, trial_views
from errorhub_client.cli.trial_design import Design, json_or_text
from errorhub_client.cli.trial_options import Options
from errorhub_client.client import Client


@click.command("fix")
@click.argument("incident")
@click.argument("summary")
@click.option("--change", help="The change itself, as JSON or text.")
@output.json_option
def propose(incident: str, summary: str, change: str | None, as_json: bool) -> None:
    """Propose a fix for an incident, and print its id."""
    with Client() as hub:
        fix = hub.add_fix(incident, summary, json_or_text(change))
    if as_json:
        output.show_json(fix)
    else:
        output.show(output.text(fix["id"]))


@click.command()
@click.argument("fix_id", metavar="FIX")
@trial_options.of_verify
@click.option("--trials", type=click.IntRange(1, 1000), default=15, show_default=True, help="In each arm.")
@trial_options.shared
@output.json_option
def verify(fix_id: str, trials: int, yes: bool, as_json: bool, **given: Any) -> None:
    """Rerun your agent with and without a fix, here, and send the hub the outcomes.

    \b
    For a fix that you have made in the code, and not yet committed:
      ehub verify FIX --agent "python agent.py" --control-commit HEAD --tape run.json --case CASE
    """
    options = Options(**given)
    with Client() as hub, contextlib.ExitStack() as cleanup:
        trial_runs.require_writing(hub)
        fix, design = hub.fix(fix_id), Design(hub, options, cleanup)
        if "e_needed" not in fix["assessment"]:
            design.commit = options.commit  # an older hub would refuse it
        anchor = design.anchor_in(hub.incident(fix["incident"]))
        experiment = design.experiment(fix["incident"], anchor, fix)

        arms = "unchanged" if options.control_only else "unchanged and as often with the fix, in mixed order"
        start = "the beginning" if anchor is None else f"step {anchor}"
        trial_views.state(trial_views.of_fix(design, fix, experiment.treatment_plan))
        trial_views.state(trial_views.of_design(design, f"{output.counted(trials, 'time')} {arms}", start))
        trial_views.warn(design)
        trial_views.confirm(yes)

        certificate = trial_runs.certify(design, experiment)
        trial_runs.run(experiment, trials, options.jobs, options.control_only)
        recorded = trial_runs.record(design, experiment, fix["id"], certificate)
        trial_runs.keep_traces(design, experiment, recorded)
    trial_views.conclude(recorded, as_json, options.control_only)
