"""What `ehub repair` says before its first round, during each, and after its last."""

from dataclasses import dataclass
from pathlib import Path

from rich.console import RenderableType

from errorhub_client.cli import output, trial_views, views
from errorhub_client.cli.output import counted, text
from errorhub_client.cli.trial_design import Design
from errorhub_client.cli.trial_options import Options
from errorhub_client.shapes import Fix, Incident, JsonObject, Recorded
from errorhub_client.trials import attempts
from errorhub_client.trials.budget import Budget, OutOfTokens


@dataclass
class Attempt:
    fix: Fix
    recorded: Recorded | None = None  # its latest experiment

    @property
    def verdict(self) -> str:
        return self.recorded["verdict"] if self.recorded else "untested"


def state(design: Design, subject: Incident | Path | None, rounds: int, trials: int, max_trials: int) -> None:
    options, limit = design.options, design.budget.limit if design.budget else 0
    runs = f"{trials} unchanged and {trials} with each fix, and up to {max_trials} of each if it looks good"
    start = (
        f"step {options.anchor}"
        if options.anchor is not None
        else "the guilty step"
        if design.tape
        else "the beginning"
    )
    way = "in its system prompt, by the proxy" if design.proxied else "as data, which it must read"
    facts = {
        "Incident": subject["title"] if isinstance(subject, dict) else f"{subject}, which is pushed to the hub first",
        **trial_views.of_design(design, runs, start),
        "Fixes": f"directives by the hub's LLM. The agent gets each {way}.",
        "Bounds": f"{counted(rounds, 'round')}, {2 * rounds * max_trials:,} trials, and {limit:,} tokens of the hub's "
        "LLM and the agent together",
        "After a round that fails": "one trial's trace goes to the hub, which redacts it and shows it to its LLM",
    }
    trial_views.state(facts)
    trial_views.warn(design)


def proposal(fix: Fix) -> None:
    rerun = fix["change"].get("rerun") if isinstance(fix["change"], dict) else None
    if isinstance(rerun, dict):
        how = "though it followed" if rerun.get("followed_directive") else "and did not follow"
        trial_views.state(
            {f"The rerun failed at step {rerun.get('guilty_step')}, {how} the directive": rerun.get("cause")}
        )
    trial_views.state({"Directive": fix["summary"]})


def result(recorded: Recorded) -> None:
    name = output.verdict(recorded["verdict"])
    output.note(f"{name.plain.capitalize()}. {recorded['sentence']}", str(name.style))


@dataclass(frozen=True)
class Ending:
    incident: Incident
    made: list[Attempt]
    budget: Budget
    options: Options
    stop: BaseException | None  # what ended it before its rounds did

    @property
    def verified(self) -> Fix | None:
        return next((attempt.fix for attempt in self.made if attempt.verdict == "verified"), None)

    def as_json(self) -> JsonObject:
        budget = self.budget
        return {
            "incident": self.incident["id"],
            "verified": self.verified and self.verified["id"],
            "attempts": self._fixes(),
            "tokens": {"hub": budget.hub, "agent": budget.agent, "uncounted_runs": budget.uncounted_runs},
            "stopped": self.stop and (str(self.stop) or "It was interrupted."),
        }

    def lines(self) -> list[RenderableType]:
        budget = self.budget
        spent = f"It took {budget.hub:,} tokens of the hub's LLM and {budget.agent:,} of the agent."
        if budget.uncounted_runs:
            spent += f" That leaves out {counted(budget.uncounted_runs, 'run')} whose traces state none."
        table: list[RenderableType] = ["", views.fixes(self._fixes())] if self.made else []
        stopped = [text(str(self.stop), "yellow")] if isinstance(self.stop, OutOfTokens) else []
        return [*table, "", text(spent, "dim"), *stopped, *map(text, self._next_steps())]

    def _fixes(self) -> list[Fix]:
        fixes = [attempt.fix.copy() for attempt in self.made]
        for fix, attempt in zip(fixes, self.made, strict=True):
            if attempt.recorded:
                fix["verdict"], fix["assessment"] = attempt.verdict, attempt.recorded["assessment"]
        return fixes

    def _next_steps(self) -> list[str]:
        incident, typed = self.incident["id"], self.options.as_typed()
        if fix := self.verified:
            return [
                "The last directive is verified. Your agent is unchanged, so add the directive to its prompt. Then:",
                f"  ehub verify {fix['id']} --control-commit HEAD {typed}",
                *([] if self.options.case else [f"  ehub cases add {incident}    keeps it fixed, with `ehub test`"]),
            ]
        if any(attempt.verdict == "not_reproduced" for attempt in self.made):
            return [
                "The failure did not come back without a fix, so no fix can be shown to help.",
                "See that the check fires on it. If it is rare, raise --trials, or replay a tape from the guilty step.",
            ]
        for attempt in reversed(self.made):
            if attempt.recorded and attempts.is_promising(found := attempt.recorded["assessment"]):
                more = found["trials_needed"] or attempts.MOST_TRIALS
                return [
                    "No fix is verified, but one looks good and lacks only trials:",
                    f"  ehub verify {attempt.fix['id']} --trials {more} {typed}",
                ]
        return [
            f"No fix is verified. The diagnosis and the reruns are at {self.incident['url']}",
            "If the diagnosis is wrong, correct it there and repair again. If the fault is in a tool, change the code:",
            f'  ehub fix {incident} "What you changed."',
            f"  ehub verify FIX --control-commit HEAD {typed}",
        ]
