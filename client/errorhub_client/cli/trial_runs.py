"""Certifying a replay, running an experiment, and sending it to the hub."""

import json
import uuid
from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path

from errorhub_client.cli import output
from errorhub_client.cli.trial_design import Design
from errorhub_client.client import Client
from errorhub_client.errors import HubError, Refused
from errorhub_client.replay import ReplayError
from errorhub_client.shapes import JsonObject, Recorded
from errorhub_client.shipping_shapes import Arm, Branch
from errorhub_client.trials import parallel
from errorhub_client.trials.budget import OutOfTokens
from errorhub_client.trials.certificates import Comparison, Metric
from errorhub_client.trials.experiment import Experiment

ARMS: tuple[Arm, ...] = ("control", "treatment")

ALIKE = (
    "Both arms sent the model the same system prompt, tools and settings. "
    "Unless the fix is elsewhere in the code, they were the same agent."
)
# Words of a divergence.
DIVERGED, OF_A_REQUEST, OF_A_RESULT = "diverged", "its request differs", "its result differs"


def require_writing(hub: Client) -> None:
    if hub.status()["read_only"]:
        raise HubError("This token is read-only, so it could not record the experiment.")


def certify(design: Design, experiment: Experiment) -> JsonObject | None:
    if design.tape is None:
        return None
    try:
        return _distributional(design, experiment, design.metric) if design.metric else _exact(experiment)
    except ReplayError as error:
        if not design.options.uncertified:
            raise HubError(f"The replay is not certified. {error}\n{_ways_on(design, str(error))}") from None
        output.note(f"The replay is not certified. {error}", "yellow")
        return None


def run(
    experiment: Experiment, trials: int, jobs: int, control_only: bool = False
) -> KeyboardInterrupt | OutOfTokens | None:
    """Returns what cut it short. No outcome is shown on the way, since stopping when they look good would bias it."""
    stop = None
    try:
        _repeat(lambda: experiment.run_pair(control_only), trials, jobs, "Rerunning")
    except (KeyboardInterrupt, OutOfTokens) as cause:
        if not experiment.trials["control"]:
            raise
        stop, why = cause, "Out of tokens" if isinstance(cause, OutOfTokens) else "Interrupted"
        output.note(f"{why}. The trials so far still count.", "yellow")
    for (arm, crash), times in experiment.crashes.items():
        output.note(f"{output.counted(times, f'{arm} trial')} crashed: {crash}", "yellow")
    if experiment.control_agent and any(arm == "treatment" and DIVERGED in crash for arm, crash in experiment.crashes):
        output.note("If the fix changes the conversation before the anchor, choose an earlier --anchor.", "yellow")
    if experiment.arms_asked_alike:
        output.note(ALIKE, "yellow")
    if all(trial["failure_recurred"] is None for trials in experiment.trials.values() for trial in trials):
        raise HubError("No trial had an outcome, so nothing was recorded.")
    return stop


def record(
    design: Design, experiment: Experiment, fix: str, certificate: JsonObject | None, *, attempt: bool = False
) -> Recorded:
    facts: JsonObject = design.facts(experiment) | {"certificate": certificate, "attempt": attempt}
    body: JsonObject = facts | dict(experiment.trials.items()) | {"idempotency_key": _key(design, facts["anchor"])}
    return post(design.hub, fix, body)


def post(hub: Client, fix: str, body: JsonObject) -> Recorded:
    """Trials cost money, so those that the hub does not take are kept in a file."""
    try:
        return hub.add_experiment(fix, **body)
    except HubError as error:
        if isinstance(error, Refused) and "idempotency key" in error.detail:
            raise HubError("This seed has been counted for this fix, so these trials were not. Use another.") from None
        kept = Path(f"experiment-{uuid.uuid4().hex[:8]}.json")
        kept.write_text(json.dumps(body))
        output.note(f"The trials are kept in {kept}, which can be posted to /api/v1/fixes/{fix}/experiments.")
        raise


def keep_traces(design: Design, experiment: Experiment, recorded: Recorded) -> None:
    wanted = design.options.keep_traces
    chosen = [(arm, *kept) for arm in ARMS for kept in experiment.sample.of(arm)[:wanted]]
    if wanted and not chosen:
        output.note("The agent wrote no trace to keep. With --proxy, its model calls are the trace.", "yellow")
    for arm, index, trace in chosen:
        if branch := keep(design.hub, recorded, arm, index, trace):
            output.note(f"Kept {arm} trial {index}: {branch['url']}", "dim")


def keep(hub: Client, recorded: Recorded, arm: Arm, index: int, trace: bytes) -> Branch | None:
    """The experiment is stored by now, so a refusal is only a warning."""
    try:
        return hub.keep_trial(recorded["id"], arm, index, trace)
    except HubError as error:
        output.note(f"The trace of {arm} trial {index} was not kept. {error}", "yellow")
        return None


def _exact(experiment: Experiment) -> JsonObject:
    with parallel.pool(1) as thread:  # for its ending of the agent on a signal
        certificate = thread.submit(experiment.certify).result()
    output.note(f"The replay is certified: all {certificate['calls_matched']} calls matched the tape.")
    return certificate


def _distributional(design: Design, experiment: Experiment, metric: Metric) -> JsonObject:
    comparison = Comparison(experiment, metric, design.options.margin or 0, design.pairs)
    _repeat(comparison.run_pair, design.pairs, design.options.jobs, "Comparing restored and live runs")
    certificate = comparison.certificate()
    output.note(f"The replay is certified in distribution, to within {comparison.margin:g}. {comparison.summary()}")
    return certificate


def _ways_on(design: Design, cause: str) -> str:
    ways = []
    if OF_A_REQUEST in cause and not (design.control_agent or design.budget):
        ways.append(
            "If the fix is in the code already, add --control-commit or --control-agent for the agent without it."
        )
    if OF_A_REQUEST in cause or OF_A_RESULT in cause:
        ways.append("If that value changes in every run, as a date does, name it with --volatile.")
    if OF_A_RESULT in cause and not design.metric:
        ways.append("If the model does not repeat itself, compare distributions: --certify recurred --margin 0.3.")
    return "\n".join([*ways, "With --uncertified, it runs anyway."])


def _repeat(work: Callable[[], None], times: int, jobs: int, description: str) -> None:
    with output.progress() as progress, parallel.pool(jobs) as threads:
        submitted = [threads.submit(work) for _ in range(times)]
        for done in progress.track(as_completed(submitted), times, description=description):
            done.result()


def _key(design: Design, anchor: int | None) -> str:
    """The same seed repeats the same trials, unless they are of another design."""
    options = design.options
    if options.seed is None:
        return uuid.uuid4().hex
    return f"seed {options.seed} {anchor} {options.intervention} {options.control_only}{design.version}"
