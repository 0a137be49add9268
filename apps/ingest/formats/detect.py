"""From the bytes of an upload to its runs. Formats are told by content, never by a name or a header."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from apps.core import compression, json_text
from apps.core.bodies import BODY
from apps.core.errors import Invalid
from apps.core.types import Json
from apps.ingest.formats import agentdebugx, archives
from apps.ingest.formats.archives import File
from apps.ingest.formats.reading import Reading

JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
EXPECTED = 'an AgentDebugX bundle (with "trajectory") or trajectory (with "events")'


def read_body(body: bytes) -> Reading:
    return read_files([File(PurePosixPath(), body)])


def read_files(files: Sequence[File]) -> Reading:
    """Files that were sent side by side. Each may be compressed, or an archive."""
    reading, budget = Reading(), compression.Budget()
    plain, members = [], 0
    for path, packed in files:
        name = path.name or BODY
        data = compression.inflate(packed, name, budget)
        if archives.is_archive(data):
            unpacked = archives.unpack(data, name, budget)
            archives.check_count(members := members + len(unpacked), "The upload")
            _read_tree(unpacked, reading, budget)
        else:
            plain.append(File(path, data))
    if len(plain) > 1 and any(file.path.name.lower() in agentdebugx.PART_FILES for file in plain):
        _read_tree(plain, reading, budget)
    else:
        for path, data in plain:
            _read_json(data, path.name or BODY, reading)
    return _not_empty(reading)


def read_commit(files: Sequence[File]) -> Reading:
    """Bundle folders whose paths the sender will ask for again."""
    reading = Reading()
    _read_tree(files, reading, compression.Budget(), keep_places=True)
    return _not_empty(reading)


def _not_empty(reading: Reading) -> Reading:
    if not reading.runs:
        raise Invalid(f"The upload holds no run; expected {EXPECTED}, as JSON or as a folder with trajectory.json.")
    return reading


def _read_tree(files: Sequence[File], reading: Reading, budget: compression.Budget, keep_places: bool = False) -> None:
    files = sorted((file for file in files if not archives.is_clutter(file.path)), key=lambda file: file.path)
    roots = {file.path.parent for file in files if file.path.name.lower() == "trajectory.json"}
    folders: dict[PurePosixPath, list[File]] = defaultdict(list)
    loose: list[File] = []
    for file in files:
        root = _bundle_of(file.path, roots)
        (loose if root is None else folders[root]).append(file)
    for folder, members in folders.items():
        agentdebugx.read_folder(folder, members, reading, keep_place=keep_places)
    for path, data in loose:
        if path.name.lower() in agentdebugx.PART_FILES:
            raise Invalid(f"{path} has no trajectory.json beside it.")
        if JSON_SUFFIXES & {suffix.lower() for suffix in path.suffixes}:
            _read_json(compression.inflate(data, str(path), budget), str(path), reading)
        else:
            reading.warn(agentdebugx.STRAY_FILE)


def _bundle_of(path: PurePosixPath, roots: set[PurePosixPath]) -> PurePosixPath | None:
    """The bundle that a file is a part or an artifact of. An artifact may itself be named trajectory.json."""
    for depth, part in enumerate(path.parts[:-1]):
        if part.lower() == agentdebugx.ARTIFACTS and (root := PurePosixPath(*path.parts[:depth])) in roots:
            return root
    return path.parent if path.parent in roots else None


def _read_json(data: bytes, name: str, reading: Reading) -> None:
    for number, (line, document) in enumerate(json_text.documents(data, name)):
        place = f"{name}, line {line}" if number else name
        if isinstance(document, list):
            for index, item in enumerate(document):
                _read_document(item, f"{place}, item {index}", reading)
        else:
            _read_document(document, place, reading)


def _read_document(document: Json, name: str, reading: Reading) -> None:
    if not agentdebugx.recognises(document):
        raise Invalid(f"{name} is JSON, but not {EXPECTED}.")
    agentdebugx.read_document(document, name, reading)
