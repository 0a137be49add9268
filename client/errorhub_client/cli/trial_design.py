"""From the options to an experiment. Whatever can be refused is refused here, before anything runs."""

import contextlib
import itertools
import json
import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

from errorhub_client import proxy, rules, sources
from errorhub_client.cases import Case
from errorhub_client.cli.trial_options import Options
from errorhub_client.client import Client
from errorhub_client.errors import HubError
from errorhub_client.regression import files, suite
from errorhub_client.regression.trials import judged, parsed
from errorhub_client.replay import Plan, Tape
from errorhub_client.replay.differences import Comparer
from errorhub_client.shapes import Fix, Incident, Json, JsonObject
from errorhub_client.trials import certificates, equivalence, versions
from errorhub_client.trials.agents import Agent, CommandAgent, RunnerAgent
from errorhub_client.trials.budget import Budget, MeteredAgent
from errorhub_client.trials.certificates import Metric
from errorhub_client.trials.checks import Check, CommandCheck, StepCheck, trace_of
from errorhub_client.trials.experiment import Experiment
from errorhub_client.trials.processes import Command, Crashed

# How the fix reaches the treatment arm.
Delivery: TypeAlias = Literal["data", "directive", "code", "edit"]

NO_WAY_IN = """The fix has no directive, so both arms would run the same agent. Say how the fix reaches it:
  --control-commit REVISION   it is in the code, and this commit lacks it (HEAD, if you have not committed it)
  --control-agent COMMAND     it is in the code, and this runs the agent without it
  --deliver directive         the proxy adds its summary to the system prompt
  --deliver data              the agent reads $ERRORHUB_FIX"""


@dataclass(frozen=True)
class CaseCheck:
    """Holds when the run breaks a regression case's rule, as `ehub test` would judge it."""

    rule: JsonObject

    def holds(self, plan: Plan, folder: Path) -> bool:
        try:
            trial = judged(self.rule, parsed(trace_of(plan), "Its trace"))
        except rules.UnreadableRun as error:
            raise Crashed(str(error)) from None
        if trial.outcome == "crashed":
            raise Crashed(trial.reason)
        return trial.outcome == "recurred"


@dataclass
class Design:
    """All of an experiment but its fix and its anchor."""

    hub: Client
    options: Options
    cleanup: contextlib.ExitStack
    budget: Budget | None = None

    def __post_init__(self) -> None:
        options = self.options
        Comparer(options.volatile)  # refuses a bad pattern
        self.tape = Tape.load(options.tape) if options.tape else None
        self.case = read_case(self.hub, options.case) if options.case else None
        self.task = self._task(self.case) if self.case else None
        self.proxied = self._is_proxied()
        self.commit = options.commit or (versions.current_commit() if options.agent else None)
        self.checkout = self._checkout(options.control_commit) if options.control_commit else None
        self.agent = self._agent(options.agent) if options.agent else None
        self.control_agent = self._control_agent()
        self.recurred: Check = (
            CaseCheck(self.task.rule) if self.task else self._check(options.recurred, options.recurred_if)
        )
        self.passed = self._check(options.passed, options.passed_if) if options.passed or options.passed_if else None
        self.metric = self._metric()
        self.pairs = _pairs(self.metric, options) if self.metric else 0

    def anchor_in(self, incident: Incident) -> int | None:
        anchor = self.options.anchor
        if anchor is None and self.tape and self.case and self.case.get("incident") == incident["id"]:
            anchor = self.case["anchor"]
        if anchor is None and self.tape:
            anchor = incident["diagnosis"]["position"] if incident["diagnosis"] else None
            if anchor is None:
                raise HubError("The incident's diagnosis names no step, so choose one with --anchor.")
        if anchor is not None and anchor >= incident["step_count"]:
            raise HubError(f"The incident's steps are 0 to {incident['step_count'] - 1}, so {anchor} is no anchor.")
        if self.tape:
            _check_tape(self.hub, incident["id"], self.tape, anchor or 0)
        return anchor

    def delivery(self, fix: Fix) -> Delivery:
        options = self.options
        if options.intervention != "agent":
            return "edit"
        if self.control_agent:
            return "code"
        if options.deliver or not self.proxied or options.control_only:
            return options.deliver or "data"
        if directive_of(fix) is None:
            raise HubError(NO_WAY_IN)
        return "directive"

    def experiment(self, incident: str, anchor: int | None, fix: Fix | None) -> Experiment:
        """With no fix, it can only certify."""
        options = self.options
        plan = Plan(
            "treatment",
            tape=str(options.tape) if options.tape else None,
            anchor=anchor,
            intervention=options.intervention,
            edit=json_or_text(options.edit) if options.intervention == "repair" else options.edit,
            undo_effects=options.undo_effects,
            volatile=options.volatile,
        )
        if fix:
            delivery = self.delivery(fix)
            directive = (directive_of(fix) or fix["summary"]) if delivery == "directive" else None
            given = {"summary": fix["summary"], "change": fix["change"]}
            plan = replace(plan, fix=given, directive=directive, changed=delivery == "code")
        if self.proxied:
            proxy.check(plan)
        agent = self.agent or self._runner(incident, anchor)
        experiment = Experiment(agent, plan, self.recurred, self.passed, self.control_agent)
        # On other code, the same seeds could repeat the same outcomes, which would count as new evidence.
        is_versioned = options.seed is not None and self.version
        experiment.rng.seed(f"{options.seed}{self.version}" if is_versioned else options.seed)
        experiment.sample.size = options.keep_traces
        return experiment

    @property
    def check_misses_the_tape(self) -> bool:
        """A command is not tried on it, since that may look at more than the trace."""
        path = self.options.tape
        with contextlib.suppress(Crashed):
            if path and not isinstance(self.recurred, CommandCheck):
                return not self.recurred.holds(Plan("control", trace=str(path)), path.parent)
        return False

    @property
    def version(self) -> str:
        return "".join(f" {label}" for label in (self.options.release, self.commit) if label)

    def facts(self, experiment: Experiment) -> JsonObject:
        """What the hub is told of how it was run."""
        plan, restored = experiment.treatment_plan, None
        if isinstance(experiment.agent, RunnerAgent):
            restored = experiment.agent.restores_environment
        if self.tape:
            session = self.tape.session or self.tape
            streams = {name for call in session.calls for name in call.streams or {}}
            restored = bool(session.initial.keys() - streams) and (plan.undo_effects or plan.intervention == "agent")
        facts = {"anchor": plan.anchor, "intervention": plan.intervention, "environment_restored": restored}
        return facts | {"release": self.options.release, "commit": self.commit}

    def _is_proxied(self) -> bool:
        options = self.options
        asked = True if options.deliver == "directive" else options.proxy
        if self.tape is None:
            return bool(options.agent and (self.case if asked is None else asked))
        if asked is not None and asked != self.tape.is_http:
            raise HubError(
                "The proxy recorded this tape, so only the proxy can replay it."
                if self.tape.is_http
                else "A Session recorded this tape, so no proxy takes part, and the agent applies session.fix itself."
            )
        return self.tape.is_http

    def _task(self, case: Case) -> suite.Task:
        stand_ins, anchored = suite.read_stand_ins(self.options.stand_ins), case.copy()
        anchored["anchor"] = 0  # the tape is read here only for the input's real values
        try:
            return suite.prepare(anchored, stand_ins, self.options.tape)
        except HubError as error:
            raise HubError(f"The case cannot be used. {error}") from None

    def _checkout(self, revision: str) -> versions.Checkout:
        checkout = self.cleanup.enter_context(versions.checked_out(revision))
        words = shlex.split(Command(self.options.agent or "", self.options.timeout).line)
        if word := next(filter(checkout.bypassed_by, words), None):
            raise HubError(f"Both arms would run {word}. With --control-commit, name it by a relative path.")
        return checkout

    def _control_agent(self) -> Agent | None:
        if self.checkout:
            return self._agent(self.options.agent or "", self.checkout.folder)
        return self._agent(self.options.control_agent) if self.options.control_agent else None

    def _agent(self, line: str, cwd: Path | None = None) -> Agent:
        given, *later = self.task.turns if self.task else [None]
        command = Command(line, self.options.timeout, given, tuple(filter(None, later)), cwd)
        agent = CommandAgent(command, (0, *self.options.exit_code), self.proxied, own_trace=self.tape is None)
        return MeteredAgent(agent, self.budget) if self.budget else agent

    def _runner(self, incident: str, anchor: int | None) -> RunnerAgent:
        options, token = self.options, os.environ.get("ERRORHUB_RUNNER_TOKEN")
        bundle = sources.one_run(self.hub, options.source) if options.source else self.hub.bundle(incident)
        return RunnerAgent(options.runner or "", token, bundle["trajectory"], anchor, options.timeout)

    def _check(self, command: str | None, conditions: tuple[str, ...]) -> Check:
        return CommandCheck(Command(command, self.options.timeout)) if command else StepCheck(self.hub, conditions)

    def _metric(self) -> Metric | None:
        if line := self.options.certify_by:
            return Metric(f"what `{line}` prints", certificates.PrintedNumber(Command(line, self.options.timeout)))
        if self.options.certify == "passed" and self.passed:
            return Metric("task passed", self.passed.holds, is_rate=True)
        if self.options.certify == "recurred":
            return Metric("failure recurred", self.recurred.holds, is_rate=True)
        return Metric("number of steps", certificates.count_steps) if self.options.certify else None


def json_or_text(written: str | None) -> Json:
    try:
        return json.loads(written or "")
    except ValueError:
        return written


def directive_of(fix: Fix) -> str | None:
    directive = fix["change"].get("directive") if isinstance(fix["change"], dict) else None
    return directive if isinstance(directive, str) and directive.strip() else None


def read_case(hub: Client, name: str) -> Case:
    if name.endswith(".json"):
        return files.checked(files.read_json(Path(name)), name)
    return files.checked(hub.case(name), "What the hub sent")


def _pairs(metric: Metric, options: Options) -> int:
    margin = options.margin or 0
    fewest = metric.fewest_pairs(margin)
    pairs = options.certify_trials or min(max(fewest, metric.advised_pairs(margin)), equivalence.MOST_PAIRS)
    if pairs < fewest:
        more = f"--certify-trials {fewest} or more" if fewest <= equivalence.MOST_PAIRS else "a wider --margin"
        raise HubError(f"Even if all of them agreed, {pairs} pairs could not show a margin of {margin:g}. Give {more}.")
    return pairs


def _check_tape(hub: Client, incident: str, tape: Tape, anchor: int) -> None:
    """The hub takes the anchor for a step of the incident, and a certified replay from it bears a diagnosis out."""
    tape.call_at(anchor)
    recorded = [event["event_type"] for event in tape.trajectory["events"][: anchor + 1]]
    if recorded != [step["event_type"] for step in itertools.islice(hub.steps(incident), anchor + 1)]:
        raise HubError(f"Up to step {anchor}, the tape is not the incident's run. Push it, and propose the fix there.")
