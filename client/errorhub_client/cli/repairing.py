"""`ehub repair`: diagnose, propose, verify, and learn from the rerun."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click

from errorhub_client import sources
from errorhub_client.cli import output, repair_views, trial_options, trial_runs, trial_views, views
from errorhub_client.cli.finding import as_source
from errorhub_client.cli.output import counted
from errorhub_client.cli.repair_views import Attempt
from errorhub_client.cli.trial_design import Design
from errorhub_client.cli.trial_options import Options
from errorhub_client.client import Client
from errorhub_client.errors import HubError
from errorhub_client.recovery import STRATEGIES, Strategy
from errorhub_client.replay.tape import steps_only
from errorhub_client.shapes import Fix, Incident, JsonObject, Recorded
from errorhub_client.trials import attempts, traces
from errorhub_client.trials.budget import Budget, OutOfTokens
from errorhub_client.trials.experiment import Experiment

NO_LLM = """This hub has no LLM to write fixes with; its operator can set ERRORHUB_LLM_MODEL. To do it by hand:
  ehub diagnose INCIDENT                  names the likely cause
  ehub fix INCIDENT "What to do."         prints the fix's id
  ehub verify FIX --agent COMMAND ...     tests it"""


@dataclass
class Loop:
    design: Design
    budget: Budget
    incident: Incident
    trials: int
    max_trials: int
    yes: bool
    made: list[Attempt] = field(default_factory=list)
    anchor: int | None = None
    certificate: JsonObject | None = None
    rerun: str | None = None  # the kept trial that the next proposal learns from

    def run(self, strategies: Sequence[Strategy]) -> None:
        """A round for each strategy, until a fix is verified or the failure proves not to come back."""
        design = self.design
        if "diagnosis" in strategies or (design.tape and design.options.anchor is None):
            self._diagnose()
        self.anchor = design.anchor_in(self.incident)
        self.certificate = trial_runs.certify(design, design.experiment(self.incident["id"], self.anchor, None))
        for number, strategy in enumerate(strategies, 1):
            output.note(f"\nRound {number} of {len(strategies)}, by {strategy}", "bold")
            fix = self._propose(strategy)
            repair_views.proposal(fix)
            if any(attempt.fix["summary"] == fix["summary"] for attempt in self.made):
                output.note("That has been tried, so it is not run again.", "yellow")
                continue
            trial_views.confirm(self.yes)
            experiment, recorded = self._test(fix)
            if recorded["verdict"] in ("verified", "not_reproduced"):
                return
            if number < len(strategies):
                self.rerun = self._keep_a_failure(experiment, recorded)

    def _diagnose(self) -> None:
        hub = self.design.hub
        if self.incident["diagnosis"] is None:
            output.note("It has no diagnosis, so the hub's LLM makes one.", "dim")
            self.budget.add_usage(hub.diagnose(self.incident["id"])["usage"])
            self.incident = hub.incident(self.incident["id"])
        for line in views.cause(self.incident["diagnosis"]):
            output.note(line.plain, str(line.style))

    def _propose(self, strategy: Strategy) -> Fix:
        self.budget.require()
        made = self.design.hub.recovery(self.incident["id"], strategy, rerun=self.rerun)
        self.budget.add_usage(made["usage"])
        if made["fix"] is None:
            raise HubError(f"The hub's LLM wrote no fix. {made['error']}")
        return made["fix"]

    def _test(self, fix: Fix) -> tuple[Experiment, Recorded]:
        """A fix that looks good gets more trials. Returns its last experiment."""
        design, size, left = self.design, self.trials, self.max_trials
        self.made.append(attempt := Attempt(fix))
        while True:
            experiment = design.experiment(fix["incident"], self.anchor, fix)
            experiment.sample.size = max(1, experiment.sample.size)
            stop = trial_runs.run(experiment, size, design.options.jobs)
            recorded = attempt.recorded = trial_runs.record(
                design, experiment, fix["id"], self.certificate, attempt=True
            )
            trial_runs.keep_traces(design, experiment, recorded)
            repair_views.result(recorded)
            if stop and recorded["verdict"] != "verified":
                raise stop
            left -= size
            if not (size := attempts.further_trials(recorded["assessment"], left)):
                return experiment, recorded
            output.note(f"It looks good, so it gets {counted(size, 'more trial')} in each arm.")

    def _keep_a_failure(self, experiment: Experiment, recorded: Recorded) -> str | None:
        for index, trace in experiment.sample.of("treatment")[:1]:
            if traces.badness(experiment.trials["treatment"][index]):
                branch = trial_runs.keep(self.design.hub, recorded, "treatment", index, trace)
                if branch:
                    output.note(f"The next round learns from a rerun that failed: {branch['url']}", "dim")
                    return branch["id"]
        output.note("There is no trace of a failed rerun, so the next round learns only that this was tried.", "dim")
        return None


@click.command()
@click.argument("subject", metavar="INCIDENT_OR_TAPE")
@click.option("--agent", metavar="COMMAND", required=True, help="Runs your agent once.")
@click.option("--rounds", type=click.IntRange(1, 10), default=3, show_default=True, help="The most fixes to try.")
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    default=1_000_000,
    show_default=True,
    help="Of the hub's LLM and the agent together.",
)
@click.option(
    "--trials",
    type=click.IntRange(1, 1000),
    default=attempts.FIRST_TRIALS,
    show_default=True,
    help="In each arm, at first.",
)
@click.option(
    "--max-trials",
    type=click.IntRange(1, 1000),
    default=attempts.MOST_TRIALS,
    show_default=True,
    help="In each arm, for a fix that looks good.",
)
@click.option(
    "--strategy",
    "chosen",
    type=click.Choice(STRATEGIES),
    multiple=True,
    default=["diagnosis"],
    help="Repeat it to take turns. By default, diagnosis.",
)
@trial_options.shared
@output.json_option
def repair(
    subject: str,
    rounds: int,
    max_tokens: int,
    trials: int,
    max_trials: int,
    chosen: tuple[Strategy, ...],
    yes: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Have the hub's LLM write directives, and test each here, until one is verified.

    \b
      ehub repair run.json --agent "python agent.py" --recurred-if 'error~LedgerError'
    """
    file, budget, max_trials = as_source(subject), Budget(max_tokens), max(trials, max_trials)
    options = _options(file, given)
    with Client() as hub, contextlib.ExitStack() as cleanup:
        trial_runs.require_writing(hub)
        if not hub.status()["llm"]:
            raise HubError(NO_LLM)
        design, known = Design(hub, options, cleanup, budget), None if file else hub.incident(subject)
        repair_views.state(design, known or file, rounds, trials, max_trials)
        trial_views.confirm(yes)

        loop = Loop(design, budget, known or _pushed(hub, Path(subject)), trials, max_trials, yes)
        stop: BaseException | None = None
        try:
            loop.run(list(itertools.islice(itertools.cycle(chosen), rounds)))
        except (HubError, KeyboardInterrupt, click.Abort) as cause:
            if not loop.made and not isinstance(cause, OutOfTokens):
                raise
            stop = cause
    ending = repair_views.Ending(loop.incident, loop.made, budget, replace(options, anchor=loop.anchor), stop)
    if as_json:
        output.show_json(ending.as_json())
    else:
        output.show(*ending.lines())
    if not ending.verified:
        raise stop if stop and not isinstance(stop, OutOfTokens) else click.exceptions.Exit(output.NOTHING_FOUND)


def _options(file: Path | None, given: JsonObject) -> Options:
    if file and (given["tape"] or file == sources.STDIN):
        raise click.UsageError("Give the file of a tape, or an incident with its --tape.")
    tape = file.resolve() if file else given["tape"]
    # Only the proxy can bring a directive to an agent that knows nothing of the hub.
    proxy = True if given["proxy"] is None and not tape else given["proxy"]
    chosen: JsonObject = given | {"tape": tape, "proxy": proxy}
    return Options(**chosen)


def _pushed(hub: Client, tape: Path) -> Incident:
    upload = hub.push(steps_only(tape.read_bytes()), outcome="failed")
    if not upload["incidents"]:
        raise HubError(" ".join([f"{tape} did not become an incident.", *upload["warnings"]]))
    incident = hub.incident(upload["incidents"][0])
    output.note(f"The tape is the incident {incident['url']}", "dim")
    return incident
