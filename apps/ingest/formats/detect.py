"""From the bytes of an upload to its runs. Formats are told by content, never by a name or a header."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from apps.core import compression, json_text
from apps.core.bodies import BODY
from apps.core.errors import Invalid
from apps.ingest.formats import archives, records, registry
from apps.ingest.formats.archives import File
from apps.ingest.formats.readers import agentdebugx
from apps.ingest.formats.reading import Reading

JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
RUN_FILE, REPORT_FILE = "trajectory.json", "report.json"


def read_body(body: bytes, *, keep_passed: bool = False) -> Reading:
    return read_files([File(PurePosixPath(), body)], keep_passed=keep_passed)


def read_files(files: Sequence[File], *, keep_passed: bool = False) -> Reading:
    """Files that were sent side by side. Each may be compressed, or an archive."""
    reading, budget = Reading(keep_passed=keep_passed), compression.Budget()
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
            with reading.record():
                records.read_file(data, path.name or BODY, reading)
    return _not_empty(reading)


def read_commit(files: Sequence[File]) -> Reading:
    """Bundle folders whose paths the sender will ask for again. A commit is stored whole or not at all."""
    reading = Reading()
    _read_tree(files, reading, compression.Budget(), keep_places=True)
    if reading.refusals:
        raise reading.refusals[0]
    return _not_empty(reading)


def _not_empty(reading: Reading) -> Reading:
    if reading.runs or reading.skipped:
        return reading
    if reading.refusals:
        raise reading.refusals[0]
    raise Invalid(f"The upload holds no run; it has no file in a format that the hub reads. {registry.SEE_DOCS}")


def _read_tree(files: Sequence[File], reading: Reading, budget: compression.Budget, keep_places: bool = False) -> None:
    files = sorted((file for file in files if not archives.is_clutter(file.path)), key=lambda file: file.path)
    roots = {file.path.parent for file in files if file.path.name.lower() == RUN_FILE}
    folders: dict[PurePosixPath, list[File]] = defaultdict(list)
    loose: list[File] = []
    for file in files:
        root = _bundle_of(file.path, roots)
        (loose if root is None else folders[root]).append(file)
    for folder, members in folders.items():
        with reading.record():
            _read_folder(folder, members, reading, keep_places)
    for path, data in loose:
        if not JSON_SUFFIXES & {suffix.lower() for suffix in path.suffixes}:
            reading.warn(agentdebugx.STRAY_FILE)
            continue
        data = compression.inflate(data, str(path), budget)
        with reading.record():
            if path.name.lower() in agentdebugx.PART_FILES:
                raise Invalid(f"{path} has no trajectory.json beside it.")
            records.read_file(data, str(path), reading)


def _read_folder(folder: PurePosixPath, files: list[File], reading: Reading, keep_place: bool) -> None:
    """Other tools name their files trajectory.json too."""
    path, data = next(file for file in files if (file.path.parent, file.path.name.lower()) == (folder, RUN_FILE))
    trajectory = json_text.parse(data, str(path), lambda _: None)  # its reader warns
    if agentdebugx.recognises(trajectory) or any(file.path.name.lower() == REPORT_FILE for file in files):
        agentdebugx.read_folder(folder, files, reading, keep_place=keep_place)
    else:
        records.read_file(data, str(path), reading)
        reading.warn(agentdebugx.STRAY_FILE, len(files) - 1)


def _bundle_of(path: PurePosixPath, roots: set[PurePosixPath]) -> PurePosixPath | None:
    """The bundle that a file is a part or an artifact of. An artifact may itself be named trajectory.json."""
    for depth, part in enumerate(path.parts[:-1]):
        if part.lower() == agentdebugx.ARTIFACTS and (root := PurePosixPath(*path.parts[:depth])) in roots:
            return root
    return path.parent if path.parent in roots else None
