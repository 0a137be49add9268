"""tau2-bench results: simulations, with the tasks that they tried and the rewards that they earned."""

from collections.abc import Iterable, Iterator

from apps.core.errors import Invalid
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, messages, tokens
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.readers import tau_bench
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

NAME = "tau2-bench"
GOOD_ENDS = (None, "user_stop", "agent_stop")


def is_results(document: Json) -> bool:
    has_runs = isinstance(document, dict) and document.keys() & {"simulations", "simulation_index"}
    return bool(has_runs and (first(document.get("info"), "agent_info") or _holds_simulation(document)))


def is_simulation(document: Json) -> bool:
    return isinstance(document, dict) and document.keys() >= {"task_id", "termination_reason", "reward_info"}


def recognises(document: Json) -> bool:
    return is_results(document) or is_simulation(document)


def read(document: JsonObject, name: str, reading: Reading) -> None:
    if is_simulation(document):
        read_simulations({}, [Record(name, document)], reading)
    elif simulations := listed(document.get("simulations")):
        read_simulations(document, (Record(f"{name}: simulations[{n}]", s) for n, s in enumerate(simulations)), reading)
    else:
        raise Invalid(f"{name} holds no simulation. If a folder of them lies beside it, zip the two together.")


def read_simulations(results: JsonObject, simulations: Iterable[Record], reading: Reading) -> None:
    tasks = {label(task, "id"): mapping(task) for task in listed(results.get("tasks"))}
    info = mapping(results.get("info"))
    for place, simulation in simulations:
        with reading.record():
            if not isinstance(simulation, dict):
                raise Invalid(f"{place} is not a simulation, which is an object.")
            task = tasks.get(label(simulation, "task_id"), {})
            policy = label(simulation, "policy") or label(info.get("environment_info"), "policy") or ""
            reading.budget.spend(len(policy) + len(as_text(task)))  # the file has them once, and each run gets a copy
            _read_simulation(simulation, task, info, policy, place, reading)


def _holds_simulation(results: JsonObject) -> bool:
    return any(map(is_simulation, listed(results.get("simulations"))))


def _read_simulation(
    run: JsonObject, task: JsonObject, info: JsonObject, policy: str, name: str, reading: Reading
) -> None:
    transcript, rewards = Transcript(), mapping(run.get("reward_info"))
    if policy:
        transcript.add(Act(Kind.SAY, "system", policy))
    turns = listed(run.get("messages")) or _turns_in(listed(run.get("ticks")))
    for turn in turns:
        for message in listed(first(turn, "tool_messages") or turn):
            _add(transcript, message if isinstance(message, dict) else {"content": message})
    if (end := label(run, "termination_reason")) not in GOOD_ENDS:
        cause = label(run.get("info"), "error")
        transcript.step("system", EventType.ERROR, error=f"{end}: {cause}" if cause else end)
    transcript.spend(cost=run.get("agent_cost"))
    reward, environment = loose.amount(rewards.get("reward")), info.get("environment_info")
    actions = [first(check, "action") for check in listed(rewards.get("action_checks"))]
    about: JsonObject = {"domain": label(environment, "domain_name"), "user_model": label(info.get("user_info"), "llm")}
    about |= {"user_scenario": task.get("user_scenario"), "reward_info": loose.without(rewards)}
    transcript.finish(
        name,
        reading,
        source=turns,
        passed=None if reward is None else reward >= tau_bench.FULL_REWARD,
        goal=transcript.first_request or label(task, "ticket"),  # an agent that works alone is given a ticket
        trace_id=label(run, "id"),
        task_id=label(run, "task_id"),
        framework=NAME,
        model=label(info.get("agent_info"), "llm"),
        tags=loose.without({"release": label(info, "git_commit"), "domain": about["domain"]}),
        expected=_expected(mapping(task.get("evaluation_criteria"))) or loose.without({"actions": actions}),
        scores=loose.without({"reward": reward} | mapping(rewards.get("reward_breakdown"))),
        started_at=loose.moment(run.get("start_time")),
        ended_at=loose.moment(run.get("end_time")),
        metadata=loose.without(about | {key: run.get(key) for key in ("trial", "termination_reason")}),
    )


def _expected(criteria: JsonObject) -> JsonObject:
    """Where the database is judged, an empty list of actions says that nothing is to change."""
    changes_nothing = criteria.get("actions") == [] and "DB" in listed(criteria.get("reward_basis", ["DB"]))
    return loose.without(criteria) | ({"actions": []} if changes_nothing else {})


def _add(transcript: Transcript, message: JsonObject) -> None:
    when = loose.moment(message.get("timestamp"))
    if message.get("role") == "tool":
        failed = loose.flag(message.get("error")) or None
        transcript.add(
            acts.result(message.get("content"), call_id=label(message, "id"), flagged=failed), timestamp=when
        )
        return
    raw = message.get("raw_data")
    reply = first(next(iter(listed(first(raw, "choices"))), raw), "message")
    thought = first(reply, "reasoning_content") if message.get("role") == "assistant" else None
    for act in messages.acts_of(message | {"reasoning_content": thought}):
        transcript.add(act, timestamp=when)
    if message.get("role") == "assistant":  # the user is a model too, but is not what is measured
        transcript.spend(*tokens.counts(message.get("usage"))[:2])


def _turns_in(ticks: list[Json]) -> list[JsonObject]:
    """A voice run is cut into fractions of a second. What one side says is joined until anything else happens."""
    turns: list[JsonObject] = []
    for piece in (piece for tick in ticks for piece in _pieces(mapping(tick))):
        if turns and "words" in piece and "words" in turns[-1] and turns[-1]["role"] == piece["role"]:
            turns[-1]["words"] += piece["words"]
        else:
            turns.append(piece)
    return [turn | {"content": "".join(turn.pop("words"))} if "words" in turn else turn for turn in turns]


def _pieces(tick: JsonObject) -> Iterator[JsonObject]:
    for side, role in (("agent", "assistant"), ("user", "user")):
        spoken = {"role": role, "timestamp": tick.get("timestamp")}
        if words := first(tick.get(f"{side}_chunk"), "content"):
            yield spoken | {"words": [as_text(words)]}
        if calls := tick.get(f"{side}_tool_calls"):
            yield spoken | {"tool_calls": calls}
        if results := tick.get(f"{side}_tool_results"):
            yield {"tool_messages": results}


KEYS = ("simulations", "tasks", "reward_info", "termination_reason")
FORMATS = [DocumentFormat(name=NAME, keys=KEYS, recognises=recognises, read=read)]
