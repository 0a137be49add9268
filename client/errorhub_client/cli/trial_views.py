"""What the user is told before any trial runs, and of the verdict."""

import json
import sys

import click

from errorhub_client.cli import output, views
from errorhub_client.cli.output import counted
from errorhub_client.cli.trial_design import Design
from errorhub_client.errors import HubError
from errorhub_client.replay import Plan
from errorhub_client.shapes import Fix, JsonObject, Recorded


def of_fix(design: Design, fix: Fix, plan: Plan) -> JsonObject:
    options = design.options
    control = f"the agent as of commit {design.checkout.commit[:12]}" if design.checkout else options.control_agent
    ways = {
        "data": "as data. An agent that does not read it runs the same in both arms.",
        "directive": f"in its system prompt, where the proxy adds: {plan.directive}",
        "code": f"in its code. The control arm runs {control}",
        "edit": f"as an edit of its history: {options.intervention} {options.edit or ''}",
    }
    return {
        f"Fix, by {fix['team']}": fix["summary"],
        "Its change": fix["change"] and json.dumps(fix["change"], ensure_ascii=False),
        "The agent gets it": not options.control_only and ways[design.delivery(fix)],
    }


def of_design(design: Design, runs: str, start: str) -> JsonObject:
    options, case = design.options, design.case
    return {
        "Agent": options.agent or options.runner,
        "Version": design.version.strip(),
        "Input": options.agent and design.task and "\n".join(design.task.turns),
        "Runs": f"{runs}, {options.jobs} at once" if options.jobs > 1 else runs,
        "From": start,
        "To certify": design.tape and _certifying(design),
        "Recurred": options.recurred or " and ".join(options.recurred_if),
        "Recurred if it breaks": case and (case["rule_sentence"] or json.dumps(case["rule"])),
        "Passed": options.passed or " and ".join(options.passed_if),
        "Traces": options.keep_traces and f"{options.keep_traces} of each arm go to the hub, which redacts them",
    }


def state(facts: JsonObject) -> None:
    for name, value in facts.items():
        if value:
            output.note(f"{name}: {value}".replace("\n", "\n    "))  # so that a fix cannot forge a line of its own


def warn(design: Design) -> None:
    if design.checkout and design.checkout.is_same and not design.options.control_only:
        revision = design.options.control_commit
        output.note(f"No tracked file differs from {revision}, so both arms run the same code.", "yellow")
    if design.check_misses_the_tape:
        output.note("The check does not find the failure on the tape itself, so it may miss it in reruns.", "yellow")
    if design.tape and design.proxied and not design.tape.session:
        tools = "will run for real in every trial, before the anchor too. Only a Session that wraps them replays them"
    else:
        tools = "will really run"
    output.note(f"The agent's tools {tools}.", "yellow")


def confirm(yes: bool) -> None:
    if not yes:
        if not sys.stdin.isatty():
            raise HubError("Nothing was run. Without a terminal to ask in, add --yes.")
        click.confirm("Run it?", abort=True, err=True)


def conclude(recorded: Recorded, as_json: bool, control_only: bool) -> None:
    if as_json:
        output.show_json(recorded)
    else:
        output.show(*views.verdict(recorded))
    if recorded["verdict"] != "verified" and not control_only:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


def _certifying(design: Design) -> str:
    metric, margin = design.metric, design.options.margin or 0
    if metric is None:
        return "one more run, which must match the tape"
    runs = f"{counted(design.pairs, 'more run')} live and as many restored, on {metric.name} within {margin:g}"
    if design.pairs < (advised := metric.advised_pairs(margin)):
        return f"{runs}. So few pass only if they seldom disagree; a rate near one half takes about {advised:,}."
    return runs
