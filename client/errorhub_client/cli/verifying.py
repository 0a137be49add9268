"""`ehub fix` and `ehub verify`."""

import itertools
import json
import os
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import click

from errorhub_client import sources
from errorhub_client.cli import output, views
from errorhub_client.client import Client
from errorhub_client.errors import HubError, Refused
from errorhub_client.replay import Plan, ReplayError, Tape
from errorhub_client.replay.plan import Intervention
from errorhub_client.shapes import Fix, Json, JsonObject, Recorded
from errorhub_client.trials.agents import Agent, CommandAgent, RunnerAgent
from errorhub_client.trials.checks import Check, CommandCheck, StepCheck
from errorhub_client.trials.experiment import Experiment
from errorhub_client.trials.processes import Command

FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
NEEDS_AN_EDIT = ("repair", "reattribute", "inject")


@dataclass
class Options:
    agent: str | None
    exit_code: tuple[int, ...]
    runner: str | None
    source: Path | None
    recurred: str | None
    recurred_if: tuple[str, ...]
    passed: str | None
    passed_if: tuple[str, ...]
    trials: int
    control_only: bool
    timeout: float
    tape: Path | None
    anchor: int | None
    intervention: Intervention
    edit: str | None
    undo_effects: bool
    uncertified: bool
    seed: int | None

    def __post_init__(self) -> None:
        faults = {
            "Give one of --agent and --runner.": bool(self.agent) == bool(self.runner),
            "Give one of --recurred and --recurred-if.": bool(self.recurred) == bool(self.recurred_if),
            "Give at most one of --passed and --passed-if.": self.passed and self.passed_if,
            "--tape and --exit-code go with --agent.": (self.tape or self.exit_code) and self.runner,
            "--source goes with --runner.": self.source and self.agent,
            "--undo-effects goes with an edit of the history.": self.undo_effects and self.intervention == "agent",
            "To start a command from an anchor, give the --tape.": self.agent
            and self.anchor is not None
            and not self.tape,
            "To edit the history, give the --tape.": self.intervention != "agent" and not self.tape,
            f"--edit goes with {', '.join(NEEDS_AN_EDIT)}.": (self.intervention in NEEDS_AN_EDIT) != bool(self.edit),
        }
        if fault := next((fault for fault, holds in faults.items() if holds), None):
            raise click.UsageError(fault)


@click.command("fix")
@click.argument("incident")
@click.argument("summary")
@click.option("--change", help="The change itself, as JSON or text.")
@output.json_option
def propose(incident: str, summary: str, change: str | None, as_json: bool) -> None:
    """Propose a fix for an incident, and print its id."""
    with Client() as hub:
        fix = hub.add_fix(incident, summary, _json_or_text(change))
    if as_json:
        output.show_json(fix)
    else:
        output.show(output.text(fix["id"]))


@click.command()
@click.argument("fix_id", metavar="FIX")
@click.option("--agent", metavar="COMMAND", help="Runs your agent once.")
@click.option("--exit-code", type=int, multiple=True, help="Another exit code of it that is no crash.")
@click.option("--runner", metavar="URL", help="An AgentDebugX runner instead. Its token is in ERRORHUB_RUNNER_TOKEN.")
@click.option("--source", type=FILE, help="The original run, for the runner. By default, the hub's redacted copy.")
@click.option("--recurred", metavar="COMMAND", help="Exits with 0 if the failure came back, and with 1 if not.")
@click.option("--recurred-if", metavar="FIELD~REGEX", multiple=True, help="It came back if one step matches all.")
@click.option("--passed", metavar="COMMAND", help="Exits with 0 if the task passed, and with 1 if not.")
@click.option("--passed-if", metavar="FIELD~REGEX", multiple=True)
@click.option("--trials", type=click.IntRange(1, 1000), default=15, show_default=True, help="In each arm.")
@click.option("--control-only", is_flag=True, help="Only measure how often the failure comes back.")
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), default=600, show_default=True, help="Seconds a run."
)
@click.option("--tape", type=FILE, help="Replay this recording up to the anchor.")
@click.option(
    "--anchor", type=click.IntRange(0), help="The step to start from. With a tape, by default the guilty one."
)
@click.option("--intervention", type=click.Choice(get_args(Intervention)), default="agent", show_default=True)
@click.option("--edit", help="The anchor's new result as JSON or text, its new speaker, or the text to inject.")
@click.option("--undo-effects", is_flag=True, help="Also take back what the edited step did to the environment.")
@click.option("--uncertified", is_flag=True, help="Go on even if the unchanged replay diverges.")
@click.option("--seed", type=int, help="Repeats the trials' seeds and order. The hub counts the same seed once.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@output.json_option
def verify(fix_id: str, yes: bool, as_json: bool, **given: Any) -> None:
    """Rerun your agent with and without a fix, here, and send the hub the outcomes."""
    options = Options(**given)
    with Client() as hub:
        if hub.status()["read_only"]:
            raise HubError("This token is read-only, so it could not record the experiment.")
        fix = hub.fix(fix_id)
        experiment, design = _prepared(hub, fix, options)
        _ask(fix, options, design["anchor"], yes)
        if options.tape:
            design["certificate"] = _certificate(experiment, options.uncertified)
        _run(experiment, options)
        recorded = _record(hub, fix, design | dict(experiment.trials.items()), _key(options, design))
    if as_json:
        output.show_json(recorded)
    else:
        output.show(*views.verdict(recorded))
    if recorded["verdict"] != "verified" and not options.control_only:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


def _prepared(hub: Client, fix: Fix, options: Options) -> tuple[Experiment, JsonObject]:
    anchor, edits_history = _anchor(hub, fix, options), options.intervention != "agent"
    agent: Agent
    if options.runner:
        bundle = sources.one_run(hub, options.source) if options.source else hub.bundle(fix["incident"])
        token = os.environ.get("ERRORHUB_RUNNER_TOKEN")
        agent = runner = RunnerAgent(options.runner, token, bundle["trajectory"], anchor, options.timeout)
        restored: bool | None = runner.restores_environment
    else:
        agent, restored = CommandAgent(Command(options.agent or "", options.timeout), (0, *options.exit_code)), None
    if options.tape:
        tape = Tape.load(options.tape)
        _check_tape(hub, fix, tape, anchor or 0)
        has_state = bool(tape.initial.keys() - {name for call in tape.calls for name in call.streams or {}})
        restored = has_state and (options.undo_effects or not edits_history)
    plan = Plan(
        "treatment",
        fix={"summary": fix["summary"], "change": fix["change"]},
        tape=str(options.tape) if options.tape else None,
        anchor=anchor,
        intervention=options.intervention,
        edit=_json_or_text(options.edit) if options.intervention == "repair" else options.edit,
        undo_effects=options.undo_effects,
    )

    def check(command: str | None, conditions: tuple[str, ...]) -> Check:
        return CommandCheck(Command(command, options.timeout)) if command else StepCheck(hub, conditions)

    passed = check(options.passed, options.passed_if) if options.passed or options.passed_if else None
    experiment = Experiment(agent, plan, check(options.recurred, options.recurred_if), passed)
    experiment.rng.seed(options.seed)
    return experiment, {"anchor": anchor, "intervention": options.intervention, "environment_restored": restored}


def _anchor(hub: Client, fix: Fix, options: Options) -> int | None:
    incident, anchor = hub.incident(fix["incident"]), options.anchor
    if anchor is None and options.tape:
        anchor = incident["diagnosis"]["position"] if incident["diagnosis"] else None
        if anchor is None:
            raise HubError("The incident's diagnosis names no step, so choose one with --anchor.")
    if anchor is not None and anchor >= incident["step_count"]:
        raise HubError(f"The incident's steps are 0 to {incident['step_count'] - 1}, so {anchor} is no anchor.")
    return anchor


def _check_tape(hub: Client, fix: Fix, tape: Tape, anchor: int) -> None:
    """The hub takes the anchor for a step of the incident, and a certified replay from it bears a diagnosis out."""
    tape.call_at(anchor)
    recorded = [event["event_type"] for event in tape.trajectory["events"][: anchor + 1]]
    if recorded != [step["event_type"] for step in itertools.islice(hub.steps(fix["incident"]), anchor + 1)]:
        raise HubError(f"Up to step {anchor}, the tape is not the incident's run. Push it, and propose the fix there.")


def _json_or_text(edit: str | None) -> Json:
    try:
        return json.loads(edit or "")
    except ValueError:
        return edit


def _ask(fix: Fix, options: Options, anchor: int | None, yes: bool) -> None:
    arms = "unchanged" if options.control_only else "unchanged and as often with the fix, in mixed order"
    facts = {
        f"Fix, by {fix['team']}": fix["summary"],
        "Its change": fix["change"] and json.dumps(fix["change"], ensure_ascii=False),
        "Agent": options.agent or options.runner,
        "Runs": f"{output.counted(options.trials, 'time')} {arms}{', and once to certify' if options.tape else ''}",
        "From": "the beginning" if anchor is None else f"step {anchor}",
        "Instead of the fix": options.intervention != "agent" and f"{options.intervention} {options.edit or ''}",
        "Recurred": options.recurred or " and ".join(options.recurred_if),
        "Passed": options.passed or " and ".join(options.passed_if),
    }
    for name, value in facts.items():
        if value:
            output.note(f"{name}: {value}".replace("\n", "\n    "))  # so that a fix cannot forge a line of its own
    output.note("The agent's tools will really run. It gets the fix as data.", "yellow")
    if not yes:
        if not sys.stdin.isatty():
            raise HubError("Nothing was run. Without a terminal to ask in, add --yes.")
        click.confirm("Run it?", abort=True, err=True)


def _certificate(experiment: Experiment, optional: bool) -> JsonObject | None:
    try:
        certificate = experiment.certify()
    except ReplayError as error:
        if not optional:
            raise HubError(f"The replay is not certified. {error} With --uncertified, it runs anyway.") from None
        output.note(f"The replay is not certified. {error}", "yellow")
        return None
    output.note(f"The replay is certified: all {certificate['calls_matched']} calls matched the tape.")
    return certificate


def _run(experiment: Experiment, options: Options) -> None:
    """No outcome is shown on the way, since stopping when they look good would bias the experiment."""
    try:
        with output.progress() as progress:
            for _ in progress.track(range(options.trials), description="Rerunning"):
                experiment.run_pair(options.control_only)
    except KeyboardInterrupt:
        output.note("Interrupted. The trials so far still count.", "yellow")
    for (arm, cause), times in experiment.crashes.items():
        output.note(f"{output.counted(times, f'{arm} trial')} crashed: {cause}", "yellow")
    if all(trial["failure_recurred"] is None for trials in experiment.trials.values() for trial in trials):
        raise HubError("No trial had an outcome, so nothing was recorded.")


def _key(options: Options, design: JsonObject) -> str:
    """The same seed repeats the same trials, unless they are of another design."""
    if options.seed is None:
        return uuid.uuid4().hex
    return f"seed {options.seed} {design['anchor']} {options.intervention} {options.control_only}"


def _record(hub: Client, fix: Fix, trials: JsonObject, key: str) -> Recorded:
    experiment: JsonObject = trials | {"idempotency_key": key}
    try:
        return hub.add_experiment(fix["id"], **experiment)
    except HubError as error:
        if isinstance(error, Refused) and "idempotency key" in error.detail:
            raise HubError("This seed has been counted for this fix, so these trials were not. Use another.") from None
        kept = Path(f"experiment-{uuid.uuid4().hex[:8]}.json")
        kept.write_text(json.dumps(experiment))
        output.note(f"The trials are kept in {kept}, which can be posted to /api/v1/fixes/{fix['id']}/experiments.")
        raise
