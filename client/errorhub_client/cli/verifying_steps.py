"""`ehub verify-step`: an experiment on one step of an incident that has no tape."""

import contextlib
import json
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import click

from errorhub_client import rules
from errorhub_client.cli import output, trial_design, trial_runs, trial_views
from errorhub_client.cli.trial_options import FILE, POSITIVE
from errorhub_client.client import Client
from errorhub_client.connection import as_id
from errorhub_client.errors import HubError
from errorhub_client.regression import files, suite
from errorhub_client.replay import Plan
from errorhub_client.rules.values import PLACEHOLDER
from errorhub_client.shapes import Fix, Json, JsonObject
from errorhub_client.trials import resending
from errorhub_client.trials.checks import Check, CommandCheck, StepCheck
from errorhub_client.trials.experiment import Experiment, in_a_folder
from errorhub_client.trials.processes import Command
from errorhub_client.trials.resending import Api, Model, ResentPrompt

SCOPE = "This tests the step and not the task. No tool runs, and nothing shows what the agent would do next."
NO_CHANGE = "The fix has no directive. Say how it changes the prompt, with --add, --system or --changed-prompt."


@dataclass
class Options:
    step: int | None
    add: str | None
    system: Path | None
    changed_prompt: Path | None
    prompt: Path | None
    stand_ins: Path | None
    case: str | None
    recurred: str | None
    recurred_if: tuple[str, ...]
    model: str | None
    api: Api | None
    trials: int
    control_only: bool
    jobs: int
    timeout: float


@dataclass(frozen=True)
class ReplyCheck:
    rule: JsonObject

    def holds(self, plan: Plan, folder: Path) -> bool:
        """A reply that calls a tool has not ended the run, so it has left nothing undone yet."""
        trace = json.loads(Path(plan.trace or "").read_bytes())
        breach = rules.broken(self.rule, rules.read_run(trace))
        return breach is not None and not (breach.is_omission and trace["events"][-1]["event_type"] == "tool.call")


@click.command("verify-step")
@click.argument("fix_id", metavar="FIX")
@click.option("--step", type=click.IntRange(0), help="By default the guilty one.")
@click.option(
    "--add", metavar="TEXT", help="The change: add this to the system prompt. By default the fix's directive."
)
@click.option("--system", type=FILE, help="The change: a new system prompt.")
@click.option("--changed-prompt", type=FILE, help="The change: an edited copy of what --print-prompt gives.")
@click.option("--print-prompt", is_flag=True, help="Print the recorded prompt as JSON, and send nothing.")
@click.option("--prompt", type=FILE, help="A corrected copy of that, to use as the recorded prompt.")
@click.option("--stand-ins", type=FILE, help="JSON that gives text for the prompt's placeholders.")
@click.option("--case", metavar="CASE", help="Take the check and the stand-ins from a regression case.")
@click.option("--recurred", metavar="COMMAND", help="Exits with 0 if the failure came back, and with 1 if not.")
@click.option("--recurred-if", metavar="FIELD~REGEX", multiple=True, help="It came back if the reply matches all.")
@click.option("--model", help="By default the one that the trace names.")
@click.option("--api", type=click.Choice(get_args(Api)), help="By default openai, or anthropic for a Claude model.")
@click.option("--trials", type=click.IntRange(1, 1000), default=30, show_default=True, help="In each arm.")
@click.option("--control-only", is_flag=True, help="Only measure how often the recorded prompt fails.")
@click.option("--jobs", "-j", type=click.IntRange(1, 64), default=4, show_default=True, help="Calls at once.")
@click.option("--timeout", type=POSITIVE, default=120, show_default=True, help="Seconds a call.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@output.json_option
def verify_step(fix_id: str, print_prompt: bool, yes: bool, as_json: bool, **given: Any) -> None:
    """Send one step's recorded prompt to your model many times, with and without a fix. It needs no tape or agent."""
    options = Options(**given)
    if not print_prompt and sum(map(bool, (options.case, options.recurred, options.recurred_if))) != 1:
        raise click.UsageError("Give one of --case, --recurred and --recurred-if.")
    if sum(map(bool, (options.add, options.system, options.changed_prompt))) > 1:
        raise click.UsageError("Give at most one of --add, --system and --changed-prompt.")
    with Client() as hub:
        fix = hub.fix(fix_id)
        recorded = hub.request("GET", f"incidents/{as_id(fix['incident'])}/steps/{_step(hub, fix, options)}/prompt")
        for warning in [] if options.prompt else recorded["warnings"]:
            output.note(warning, "yellow")
        if print_prompt:
            output.show_json(_sent(recorded))
            return
        trial_runs.require_writing(hub)
        with contextlib.closing(_model(recorded, options)) as model:
            experiment = _prepared(hub, fix, recorded, model, options)
            trial_views.confirm(yes)
            trial_runs.run(experiment, options.trials, options.jobs, options.control_only)
        facts = {"anchor": recorded["position"], "step_only": True, "note": f"The model was {model.name}."}
        body = facts | dict(experiment.trials.items()) | {"idempotency_key": uuid.uuid4().hex}
        posted = trial_runs.post(hub, fix["id"], body)
    trial_views.conclude(posted, as_json, options.control_only)


def _step(hub: Client, fix: Fix, options: Options) -> int:
    if options.step is not None:
        return options.step
    diagnosis = hub.incident(fix["incident"])["diagnosis"]
    if diagnosis and diagnosis["position"] is not None:
        return diagnosis["position"]
    return hub.suspects(fix["incident"])["suspects"][0]["position"]


def _model(recorded: JsonObject, options: Options) -> Model:
    if not (name := options.model or recorded["model"]):
        raise HubError("The trace names no model, so give --model.")
    return Model(options.api or ("anthropic" if name.startswith("claude") else "openai"), name, options.timeout)


def _prepared(hub: Client, fix: Fix, recorded: JsonObject, model: Model, options: Options) -> Experiment:
    """It also tells the user what will be sent."""
    case = trial_design.read_case(hub, options.case) if options.case else None
    stand_ins = (case["stand_ins"] if case else {}) | suite.read_stand_ins(options.stand_ins)
    unchanged = _read_prompt(options.prompt) if options.prompt else recorded
    changed, change = (unchanged, None) if options.control_only else _changed(unchanged, fix, options)
    control, treatment = (_filled(_sent(prompt), stand_ins) for prompt in (unchanged, changed))
    if control == treatment and not options.control_only:
        raise HubError("The changed prompt is the same as the recorded one.")
    check: Check = (
        ReplyCheck(suite.rule_of(case))
        if case
        else CommandCheck(Command(options.recurred, options.timeout))
        if options.recurred
        else StepCheck(hub, options.recurred_if)
    )
    calls = options.trials * (1 if options.control_only else 2)
    trial_views.state(
        {
            f"Fix, by {fix['team']}": fix["summary"],
            "Prompt": f"the {output.counted(len(control['messages']), 'message')} before step {recorded['position']}",
            "Change": change,
            "Model": f"{model.name} at {model.address}",
            "Calls": f"{calls}, with about {calls * len(json.dumps(treatment)) // 4:,} tokens of prompt in all",
            "Recurred": options.recurred or " and ".join(options.recurred_if),
            "Recurred if it breaks": case and case["rule_sentence"],
        }
    )
    if left := dict.fromkeys(PLACEHOLDER.findall(json.dumps(control))):
        output.note(f"The model will read {', '.join(left)} as it stands, unless you give --stand-ins.", "yellow")
    with in_a_folder(Plan("control")) as (plan, folder):
        resending.write_trace(control, _filled(recorded["reply"], stand_ins), Path(plan.trace or ""))
        if not check.holds(plan, folder):
            raise HubError("The check does not find the failure in the recorded reply. Choose another check or --step.")
    output.note(SCOPE, "yellow")
    plan = Plan("treatment", fix={"summary": fix["summary"], "change": fix["change"]})
    return Experiment(ResentPrompt(model, treatment), plan, check, control_agent=ResentPrompt(model, control))


def _changed(prompt: JsonObject, fix: Fix, options: Options) -> tuple[JsonObject, str]:
    if options.changed_prompt:
        return _read_prompt(options.changed_prompt), f"the prompt in {options.changed_prompt.name}"
    if options.system:
        try:
            text = options.system.read_text("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise HubError(f"{options.system} is not UTF-8 text.") from None
        return resending.with_system(prompt, text, replacing=True), f"the system prompt in {options.system.name}"
    if not (added := options.add or trial_design.directive_of(fix)):
        raise HubError(NO_CHANGE)
    return resending.with_system(prompt, added, replacing=False), f"added to the system prompt: {added}"


def _read_prompt(path: Path) -> JsonObject:
    prompt = files.read_json(path)
    if not resending.is_prompt(prompt):
        raise HubError(f"{path} must hold `messages` with text, and may hold `tools`, as --print-prompt writes them.")
    return dict(prompt)


def _sent(prompt: JsonObject) -> JsonObject:
    return {key: prompt.get(key) for key in ("messages", "tools", "temperature")}


def _filled(value: Json, stand_ins: dict[str, str], *, is_json: bool = False) -> Json:
    if isinstance(value, dict):
        return {key: _filled(item, stand_ins, is_json=key == "arguments") for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, stand_ins) for item in value]
    if not isinstance(value, str):
        return value
    texts = {name: json.dumps(text)[1:-1] if is_json else text for name, text in stand_ins.items()}
    return suite.filled_in(value, texts)
