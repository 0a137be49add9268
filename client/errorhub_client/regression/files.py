"""Cases as files in the agent's repository."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from errorhub_client.cases import Case
from errorhub_client.errors import HubError
from errorhub_client.shapes import Json

FORMAT = 1
PREFIX, TAPE_SUFFIX = "case-", ".tape.json"
PLAIN_ID = re.compile("[a-z0-9]{1,64}")  # one case of letters, since some file systems do not tell them apart

REQUIRED = {"id": str, "input": str, "rule": dict}
OPTIONAL: dict[str, tuple[type | tuple[type, ...], Json]] = {
    "title": (str, ""),
    "url": (str, ""),
    "project": (str, ""),
    "on": (bool, True),
    "later_turns": (list, []),
    "anchor": (int, None),
    "rule_sentence": (str, ""),
    "stand_ins": (dict, {}),
    "tolerated_rate": ((int, float), 0.05),
    "cannot_run": (str, None),
    "raw_input": (str, None),
    "raw_later_turns": (list, None),
}


@dataclass
class Pulled:
    added: list[Path] = field(default_factory=list)
    changed: list[Path] = field(default_factory=list)
    unchanged: list[Path] = field(default_factory=list)
    gone: list[Path] = field(default_factory=list)  # the hub no longer has their cases
    foreign: list[Path] = field(default_factory=list)  # cases that a pull of this project did not write
    stray_tapes: list[Path] = field(default_factory=list)


def stem(case_id: str) -> str:
    """The id alone, so that a new title moves neither the file nor its tape."""
    plain = case_id if PLAIN_ID.fullmatch(case_id) else hashlib.sha256(ascii(case_id).encode()).hexdigest()[:16]
    return PREFIX + plain


def read_json(path: Path) -> Json:
    try:
        return json.loads(path.read_bytes())  # from bytes, it takes a BOM and UTF-16
    except OSError as error:
        raise HubError(f"{path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise HubError(f"{path} is not JSON: {error}.") from None


def checked(document: Json, source: object) -> Case:
    """With a default for each key that it may leave out."""
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise HubError(f'{source} is not a case: it has no "format".')
    if document["format"] > FORMAT:
        raise HubError(f"{source} is in a newer format than this client reads. Upgrade errorhub-client.")
    case = document | {key: default for key, (_, default) in OPTIONAL.items() if document.get(key) is None}
    if case["cannot_run"]:  # it may have lost these, and then fails alone
        case |= {"input": case.get("input") or "", "rule": case.get("rule") or {}}
    kinds = REQUIRED | {key: kind for key, (kind, _) in OPTIONAL.items() if case[key] is not None}
    if wrong := next((key for key, kind in kinds.items() if not isinstance(case.get(key), kind)), None):
        raise HubError(f'{source} is not a case: its "{wrong}" is missing or of the wrong type.')
    if case["raw_input"] is None:
        case["raw_input"] = case["input"]
    if case["raw_later_turns"] is None:
        case["raw_later_turns"] = case["later_turns"]
    texts = [*case["later_turns"], *case["raw_later_turns"], *case["stand_ins"].values()]
    if not all(isinstance(text, str) for text in texts):
        raise HubError(f"{source} is not a case: its turns and stand-ins must be text.")
    if not 0 <= case["tolerated_rate"] < 1:
        raise HubError(f'{source} is not a case: its "tolerated_rate" must be at least 0 and below 1.')
    if (case["anchor"] or 0) < 0:
        raise HubError(f'{source} is not a case: its "anchor" is negative.')
    return cast(Case, case)


def read(place: Path) -> dict[Path, Case]:
    """One file, or the cases in a folder. A damaged case is an error, since leaving it out would pass for it."""
    if not place.is_dir():
        return {place: checked(read_json(place), place)}
    found = {path: checked(read_json(path), path) for path in _candidates(place) if _is_meant_as_case(path)}
    first: dict[str, Path] = {}
    for path, case in found.items():
        if first.setdefault(case["id"], path) != path:
            raise HubError(f'{first[case["id"]]} and {path} have the same "id". Delete one, or give it another.')
    return found


def pull(cases: Iterable[Case], project: str, folder: Path, keep_gone: bool = False) -> Pulled:
    """It replaces and removes only files that it could have written itself: named after the case that they hold."""
    wanted = {folder / f"{stem(checked(case, 'What the hub sent')['id'])}.json": _text(case) for case in cases}
    folder.mkdir(parents=True, exist_ok=True)
    present = {path: case for path in _candidates(folder) if (case := _case_or_none(path))}
    ours = {path for path, case in present.items() if path.stem == stem(case["id"])}
    if blocker := next((path for path in wanted if path.exists() and path not in ours), None):
        raise HubError(f"{blocker} is in the way, and is not that case. Nothing was written: move it or delete it.")
    pulled = Pulled()
    for path, text in sorted(wanted.items()):
        if path in ours and read_json(path) == json.loads(text):  # line ends and a formatter's changes stay
            pulled.unchanged.append(path)
        else:
            (pulled.changed if path in ours else pulled.added).append(path)
            _replace(path, text)
    for path in sorted(present.keys() - wanted.keys()):
        is_gone = path in ours and present[path]["project"] == project
        (pulled.gone if is_gone else pulled.foreign).append(path)
        if is_gone and not keep_gone:
            path.unlink()
    tapes = sorted(folder.glob(f"{PREFIX}*{TAPE_SUFFIX}"))
    pulled.stray_tapes = [tape for tape in tapes if not tape.with_suffix("").with_suffix(".json").exists()]
    return pulled


def _candidates(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("*.json"))
    return [path for path in paths if not path.is_dir() and not path.name.endswith(TAPE_SUFFIX) and path.name[0] != "."]


def _is_meant_as_case(path: Path) -> bool:
    """A case may have been renamed, and the folder may hold other JSON, such as stand-ins."""
    if path.name.startswith(PREFIX):
        return True
    document = read_json(path)
    return isinstance(document, dict) and "rule" in document


def _case_or_none(path: Path) -> Case | None:
    try:
        return checked(read_json(path), path)
    except HubError:
        return None


def _text(case: Case) -> str:
    """Without what changes at each test run, such as its latest result."""
    document = cast(dict[str, Json], case)
    kept = {key: document[key] for key in Case.__annotations__ if key in document}
    ordered = {key: json.loads(json.dumps(value, sort_keys=True)) for key, value in kept.items()}
    text = json.dumps(ordered, ensure_ascii=False, indent=2)
    # What would not show in a review is escaped.
    return re.sub("[^\n -~]", lambda found: found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1], text)


def _replace(path: Path, text: str) -> None:
    scratch = path.with_name(f".{uuid.uuid4().hex}")
    try:
        scratch.write_bytes(f"{text}\n".encode())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
