"""Makes the new tape when the agent has ended: its steps, whether it was a trial at all, and its certificate."""

import uuid
from dataclasses import replace
from itertools import chain

from errorhub_client.proxy.credentials import Credentials
from errorhub_client.proxy.player import Player
from errorhub_client.proxy.transcript import Transcript, failure, written
from errorhub_client.replay.differences import divergence
from errorhub_client.replay.tape import Call, Tape, certificate
from errorhub_client.shapes import JsonObject

NO_CALL = (
    "The agent made no model call through the proxy. It may have ended before its first call, set its base URL in "
    "code or from a .env file, or use a provider whose variables the proxy does not set."
)
OUT_OF_SERVICE = (401, 402, 403, 408, 429)  # and from 500 on


def new_tape(player: Player, session: Tape | None) -> Tape:
    """`session` is what a Session in the agent has recorded."""
    replayed, live = _calls(player, session)
    calls = [_without_credentials(call, player.credentials) for call in replayed + live]
    transcript = Transcript()
    for number, call in enumerate(calls):
        call.group = number
        transcript.add(number, call, replayed=number < len(replayed))
    tape = Tape(_trajectory(transcript, calls, player), calls=calls, origins=transcript.origins, is_http=True)
    tape.configuration = {"recorded_by": "proxy", "models": sorted(transcript.models)}
    tape.volatile = list(dict.fromkeys([*(player.source.volatile if player.source else []), *player.plan.volatile]))
    if session:
        _join(tape, session, player.credentials)
    tape.fault = player.fault or tape.fault or _fault(player, calls[len(replayed) :], session)
    tape.divergence = tape.divergence if not player.fault and tape.divergence else tape.fault
    if player.source and player.plan.arm == "certify":
        tape.divergence = tape.divergence or _first_divergence(player, player.source, calls[len(replayed) :])
        tape.certificate = None if tape.divergence else _certificate(player, tape, session)
    tape.fault, tape.divergence = player.credentials.hidden([tape.fault, tape.divergence])
    return tape


def add_step(tape: Tape, step: JsonObject) -> None:
    """One that is no part of the conversation, such as how the run ended."""
    steps = tape.trajectory["events"]
    place = {"trace_id": tape.trajectory["trace_id"], "event_id": f"evt_{len(steps)}", "step_index": len(steps)}
    steps.append(step | place)


def _calls(player: Player, session: Tape | None) -> tuple[list[Call], list[Call]]:
    """The replayed ones in the tape's order, so that their steps keep their numbers, and then the live ones."""
    exchanges = list(player.exchanges)
    served = {id(exchange.recorded): exchange.outcome() for exchange in exchanges if exchange.served}
    moments = dict(enumerate(call.started for call in session.calls)) if session else {}
    for call in player.to_serve:
        if id(call) not in served and (moment := moments.get(player.wrappers.get(id(call), -1))):
            served[id(call)] = replace(call, started=moment, ended=moment)
    live = [exchange.outcome() for exchange in exchanges if not exchange.served]
    if player.edit and player.plan.arm == "treatment":  # the steps are to show what the model saw
        live = [replace(c, request=player.edit.of_request(c)) if c.kind == "model" else c for c in live]
    return [served[id(call)] for call in player.to_serve if id(call) in served], live


def _without_credentials(call: Call, credentials: Credentials) -> Call:
    has_failed = bool(call.status and failure(call) and call.cut_by is None)
    return replace(
        call,
        name=credentials.hidden(call.name),
        request=credentials.hidden_in_request(call.request),
        result=credentials.hidden(call.result, is_error=has_failed),
        raised=credentials.hidden(call.raised, is_error=True),
        chunks=call.chunks and credentials.hidden_in_stream(call.chunks, is_error=has_failed),
        changed=credentials.hidden(call.changed),
    )


def _trajectory(transcript: Transcript, calls: list[Call], player: Player) -> JsonObject:
    trace_id, model = uuid.uuid4().hex, next((name for name, _ in transcript.models.most_common(1)), None)
    facts = {"model": model, "usage": dict(transcript.usage), "directive": player.plan.directive}
    return {
        "trace_id": trace_id,
        "goal": transcript.goal,
        "started_at": written(min(call.started for call in calls)) if calls else None,
        "ended_at": written(max(call.ended for call in calls)) if calls else None,
        "metadata": {name: value for name, value in facts.items() if value},
        "events": [{"trace_id": trace_id} | step for step in transcript.steps],
    }


def _join(tape: Tape, session: Tape, credentials: Credentials) -> None:
    """The conversation holds the Session's calls already, so only its notes become steps."""
    of_calls = {position for call in session.calls for position in (call.position, call.last_position)}
    for position, step in enumerate(session.trajectory["events"]):
        if position not in of_calls:
            add_step(tape, credentials.hidden(step, is_error=bool(step.get("error"))))
    named = {name: session.trajectory.get(name) for name in ("goal", "framework")}
    tape.trajectory |= credentials.hidden({name: value for name, value in named.items() if value})
    calls = [_without_credentials(call, credentials) for call in session.calls]
    for call in calls:  # a divergence is to name a step of this tape
        call.position = max((other.position for other in tape.calls if other.started <= call.ended), default=0)
    configuration, initial = credentials.hidden([session.configuration, session.initial])
    tape.session = Tape({"events": []}, configuration, initial, calls, volatile=session.volatile)
    tape.configuration |= configuration
    tape.volatile = list(dict.fromkeys([*tape.volatile, *session.volatile]))
    tape.fault, tape.divergence = session.fault, session.divergence


def _fault(player: Player, live: list[Call], session: Tape | None) -> str | None:
    """A run in which the model was never asked, or never answered, cannot show that a failure is gone."""
    if not player.exchanges and not session:
        return NO_CALL
    if awaited := player.awaited:
        return divergence(awaited[0], "the run ended before it")
    if player.source and player.source.session and not session:
        return "The tape was recorded with a Session in the agent, and none ran to its end now."
    asked = [call for call in live if call.kind == "model"]
    recorded_status = player.anchor.status if player.anchor else 200
    if asked and all(_is_outage(call) and call.status != recorded_status for call in asked):
        return f"No live call was answered. {failure(asked[-1])}"
    return None


def _is_outage(call: Call) -> bool:
    return call.status is None or call.status in OUT_OF_SERVICE or call.status >= 500


def _first_divergence(player: Player, source: Tape, live: list[Call]) -> str | None:
    """Holds the live calls against the rest of the tape, in whatever order they came."""
    left, compare = list(live), player.comparer
    for recorded in source.calls[len(player.to_serve) :]:
        namesakes = [call for call in left if call.name == recorded.name]
        if not namesakes:
            return divergence(
                recorded, f"the agent called {left[0].name} instead" if left else "the run ended before it"
            )
        asked_alike = (call for call in namesakes if not compare.requests(recorded, call))
        if (first := next(asked_alike, None)) is None:
            return divergence(recorded, f"its request {compare.requests(recorded, namesakes[0])}")
        match = next((call for call in chain([first], asked_alike) if not compare.outcomes(recorded, call)), None)
        if match is None:
            return divergence(recorded, f"its result {compare.outcomes(recorded, first)}")
        left = [call for call in left if call is not match]
    return divergence(left[0], "the tape had ended before it") if left else None


def _certificate(player: Player, tape: Tape, session: Tape | None) -> JsonObject:
    own = (session and session.certificate) or certificate(0, 0, {}, [])
    ignored = sorted({*player.comparer.ignored, *own["configuration"]["volatile_fields"]})
    tools = sum(call.kind == "tool" for call in session.calls) if session and session.certificate else 0
    return certificate(
        len(tape.calls) + tools, own["random_streams"], own["configuration"] | tape.configuration, ignored
    )
