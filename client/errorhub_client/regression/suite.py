"""The cases of one run, each with what it needs on this machine: its stand-ins and its tape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from errorhub_client import rules
from errorhub_client.cases import Case
from errorhub_client.client import Client
from errorhub_client.connection import as_id
from errorhub_client.errors import HubError
from errorhub_client.regression import files, posting
from errorhub_client.replay import Tape
from errorhub_client.rules.values import PLACEHOLDER
from errorhub_client.shapes import JsonObject


class NoCases(HubError):
    exit_code = 3


@dataclass(frozen=True)
class Suite:
    cases: list[Case]
    off: list[Case] = field(default_factory=list)
    tapes: dict[str, Path] = field(default_factory=dict)  # by a case's id


@dataclass(frozen=True)
class Task:
    """A case that is ready to run."""

    turns: list[str]  # the input, and what the user said later
    rule: JsonObject
    tape: Path | None = None
    anchor: int | None = None
    is_proxied: bool = True  # if not, the agent's Session replays the tape, tools and all


def _from_hub(hub: Client, names: Sequence[str], project: str | None, tapes: Path | None) -> Suite:
    cases = [files.checked(case, "What the hub sent") for case in hub.cases(project)]
    return _chosen({Path(files.stem(case["id"])): case for case in cases}, names, tapes, "The project")


def _from_files(place: Path, names: Sequence[str], tapes: Path | None) -> Suite:
    if not place.exists():
        raise HubError(f"There is no {place}. `ehub cases pull {place}` makes it.")
    return _chosen(files.read(place), names, tapes or (place if place.is_dir() else place.parent), str(place))


def load(place: Path | None, names: Sequence[str], project: str | None, tapes: Path | None, posts: bool) -> Suite:
    """From `place`, or else from the hub. What would keep the results from being posted is refused before any trial."""
    if tapes and not tapes.is_dir():
        raise HubError(f"There is no folder {tapes} of tapes.")
    if place and not posts:
        return _from_files(place, names, tapes)
    with Client() as hub:
        if posts:
            posting.check_rights(hub, project)
        return _from_files(place, names, tapes) if place else _from_hub(hub, names, project, tapes)


def _chosen(found: Mapping[Path, Case], names: Sequence[str], folder: Path | None, source: str) -> Suite:
    """A case that is named runs even if it is off."""
    by_id = {case["id"]: case for case in found.values()}
    ids = list(dict.fromkeys(name if name in by_id else as_id(name) for name in names))
    if missing := [name for name in ids if name not in by_id]:
        raise NoCases(f"{source} has no case {', '.join(missing)}.")
    cases = [by_id[name] for name in ids] or [case for case in by_id.values() if case["on"]]
    if not cases:
        raise NoCases(f"{source} has no cases{' that are on' if by_id else ''}, so nothing was tested.")
    beside = {case["id"]: folder / (path.stem + files.TAPE_SUFFIX) for path, case in found.items() if folder}
    off = [] if ids else [case for case in by_id.values() if not case["on"]]
    return Suite(cases, off, {name: tape for name, tape in beside.items() if tape.exists() or tape.is_symlink()})


def read_stand_ins(path: Path | None) -> dict[str, str]:
    found = files.read_json(path) if path else {}
    if not isinstance(found, dict) or not all(isinstance(text, str) for text in found.values()):
        raise HubError(f'{path} must map placeholders to text, as in {{"<EMAIL_f150b1>": "ana@example.com"}}.')
    if wrong := next((name for name in found if not PLACEHOLDER.fullmatch(name)), None):
        raise HubError(f"In {path}, {wrong[:80]!r} is not a placeholder such as <EMAIL_f150b1>.")
    return found


def rule_of(case: Case) -> JsonObject:
    if case["cannot_run"]:
        raise HubError(case["cannot_run"])
    rules.validate(case["rule"])
    return case["rule"]


def prepare(case: Case, stand_ins: Mapping[str, str], tape: Path | None) -> Task:
    """Raises a HubError that says why the case cannot run."""
    rule, values = rule_of(case), case["stand_ins"] | dict(stand_ins)
    raw, served = [case["raw_input"], *case["raw_later_turns"]], [case["input"], *case["later_turns"]]
    if served != [filled_in(turn, case["stand_ins"]) for turn in raw]:  # its file was edited
        raw = served
    task = Task([filled_in(turn, values) for turn in raw], rule)
    if tape:
        task = _on_tape(task, raw, tape, case["anchor"])
    if left := dict.fromkeys(name for turn in task.turns for name in PLACEHOLDER.findall(turn) if name not in values):
        advice = "Give each one on the case's page, or in a file of stand-ins."
        raise HubError(f"Its input has no stand-in for {', '.join(left)}. {advice}")
    return task


def _on_tape(task: Task, raw_turns: Sequence[str], path: Path, anchor: int | None) -> Task:
    tape = Tape.load(path)
    if anchor is None:
        raise HubError(f"It has no anchor to replay {path} to. Give it one, or remove the tape.")
    tape.call_at(anchor)
    run = rules.read_run(tape.trajectory)
    if (breach := rules.broken(task.rule, run)) and not rules.broken(task.rule, run, anchor):
        raise HubError(
            f"On {path} the failure is at step {breach.position}, before the anchor {anchor}. Move the anchor."
        )
    # The replay needs the real values where the case has placeholders, and the tape has them.
    said = [*(step.output for step in run.steps if step.agent_name == "user"), run.goal]
    turns = [
        next((text for text in said if isinstance(text, str) and _is_redacted_as(text, raw)), filled)
        for raw, filled in zip(raw_turns, task.turns, strict=True)
    ]
    return Task(turns, task.rule, path.resolve(), anchor, tape.is_http)


def filled_in(text: str, values: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: values.get(found[0], found[0]), text)


def _is_redacted_as(said: str, redacted: str) -> bool:
    """Whether it is that text, with something in place of each placeholder. The hub also tidies spaces."""
    said = " ".join(said.split())
    first, *rest = PLACEHOLDER.split(" ".join(redacted.split()))
    if not rest:
        return said == first
    if not (said.startswith(first) and said.endswith(rest[-1])):
        return False
    end = len(first)
    for part in rest:
        if (start := said.find(part, end + 1)) < 0:
            return False
        end = start + len(part)
    return True
