"""The two kinds of agent that can be rerun. Each leaves its new trace at `plan.trace`, or raises Crashed."""

import contextlib
import json
import time
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from errorhub_client import proxy
from errorhub_client.errors import HubError
from errorhub_client.proxy import conclusion
from errorhub_client.replay.plan import Plan
from errorhub_client.replay.tape import Tape
from errorhub_client.shapes import Json, JsonObject
from errorhub_client.transport import Transport, encoded
from errorhub_client.trials.parallel import raise_if_interrupted
from errorhub_client.trials.processes import Command, Crashed, last_line

PROTOCOL = "1.0"
POLL_SECONDS = (0.02, 1.0)

ADVICE = "If that is how it fails, add --exit-code."
UNDELIVERED = (
    "No model call came through the proxy, so the directive never reached the model. "
    "If the agent reads $ERRORHUB_FIX itself, add --no-proxy."
)


class Agent(Protocol):
    def run(self, plan: Plan, folder: Path) -> None: ...


@dataclass(frozen=True)
class CommandAgent:
    """If it is `proxied`, its model calls go through the proxy, which replays the plan's tape and writes the trace."""

    command: Command
    exit_codes: tuple[int, ...] = (0,)
    proxied: bool = False
    own_trace: bool = True  # in a run with no tape, one that the agent writes itself wins over the proxy's

    def run(self, plan: Plan, folder: Path) -> None:
        if not self.proxied:
            self.command.run(plan, folder, self.exit_codes, ADVICE)
            return
        trace, own_trace = Path(plan.trace or ""), folder / "own-trace.json"
        wants_own = self.own_trace and not plan.tape
        try:
            with proxy.serving(plan) as variables:
                code = self.command.run(replace(plan, trace=str(own_trace)), folder, self.exit_codes, ADVICE, variables)
        except Crashed:
            if trace.exists() and (tape := Tape.load(trace)).calls and tape.fault:
                raise Crashed(tape.fault) from None  # the cause, of which the exit code is only the echo
            if wants_own and own_trace.exists():
                own_trace.replace(trace)
            raise
        tape, has_own = Tape.load(trace), wants_own and own_trace.exists()
        if plan.directive and not (tape.is_http and tape.calls):
            raise Crashed(tape.fault if tape.fault and not has_own else UNDELIVERED)
        if tape.fault and (tape.calls or not has_own):
            raise Crashed(tape.fault)
        if has_own:
            own_trace.replace(trace)  # it has seen the tools themselves
        elif code and tape.is_http and plan.arm != "certify":
            _note_ending(tape, code, last_line(folder))
            tape.save(trace)


def _note_ending(tape: Tape, code: int, said: str) -> None:
    """The proxy cannot see an uncaught exception, and a check may be looking for it."""
    error = f"The agent ended with exit code {code}. {said}".strip()
    conclusion.add_step(tape, {"agent_name": "agent", "event_type": "error", "error": error})


class RunnerAgent:
    """AgentDebugX's HTTP runner. Its `succeeded` says only that a trace exists, so the checks still judge that."""

    def __init__(self, url: str, token: str | None, source: JsonObject, anchor: int | None, timeout: float) -> None:
        self.source, self.timeout = source, timeout
        self._http = Transport(url.rstrip("/"), {"Authorization": f"Bearer {token}"} if token else {}, 60, retries=3)
        offered = self._http.send("GET", "/v1/capabilities")
        if not isinstance(offered, dict) or offered.get("protocol_version") != PROTOCOL:
            raise HubError(f"{url} does not speak AgentDebugX's runner protocol {PROTOCOL}.")
        self.restores_environment = bool(offered.get("environment_restore"))
        self.checkpoint: JsonObject = {"policy": "from_start"}
        if anchor is not None:
            if anchor >= len(source["events"]):
                raise HubError(f"The run that was given as the source has no step {anchor}.")
            event = source["events"][anchor]
            self.checkpoint = {"policy": "from_event", **{key: event.get(key) for key in ("event_id", "step_index")}}
        if self.checkpoint["policy"] not in offered.get("checkpoint_policies", []):
            raise HubError(f"The runner does not offer the checkpoint policy {self.checkpoint['policy']}.")

    def run(self, plan: Plan, folder: Path) -> None:
        try:
            job = f"/v1/reruns/{quote(self._submit(plan)['run_id'], safe='')}"
            self._wait_for(job)
            result = self._http.send("GET", f"{job}/trajectory")
            is_live = result["execution"]["mode"] == "live_execution"
        except HubError as error:
            raise Crashed(str(error)) from None
        except (KeyError, TypeError):
            raise Crashed("The runner's answer does not follow its protocol.") from None
        if not is_live:
            raise Crashed("The runner only simulated the run.")
        Path(plan.trace or "").write_text(json.dumps({"trajectory": result.get("trajectory")}))

    def _submit(self, plan: Plan) -> Json:
        key, fix = f"ehub-{uuid.uuid4().hex}", plan.fix or {}
        directive = {"text": fix.get("summary", ""), "source": "errorhub", "metadata": {"change": fix.get("change")}}
        request = {
            "trace_id": self.source.get("trace_id"),
            "checkpoint": self.checkpoint,
            "directive": directive,
            "metadata": {"arm": plan.arm, "seed": plan.seed},
        }
        body = {
            "protocol_version": PROTOCOL,
            "submission_id": key,
            "request": request,
            "source_trajectory": self.source,
        }
        headers = {"Idempotency-Key": key, "Content-Type": "application/json"}
        return self._http.send("POST", "/v1/reruns", encoded(body), headers=headers)

    def _wait_for(self, job: str) -> None:
        deadline, (pause, longest) = time.monotonic() + self.timeout, POLL_SECONDS
        try:
            while (state := self._http.send("GET", job))["status"] in ("queued", "running"):
                raise_if_interrupted()
                if time.monotonic() > deadline:
                    raise Crashed(f"It ran longer than {self.timeout:g} seconds.")
                time.sleep(pause := min(pause * 1.5, longest))
        except (Crashed, KeyboardInterrupt):
            with contextlib.suppress(HubError):
                self._http.send("POST", f"{job}/cancel")
            raise
        if state["status"] != "succeeded":
            raise Crashed(f"The runner's job is {state['status']}: {state.get('error')}")
