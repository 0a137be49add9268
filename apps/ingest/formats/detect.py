"""From the bytes of an upload to its runs. Formats are told by content, never by a name or a header."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from apps.core import compression, json_text, limits
from apps.core.bodies import BODY
from apps.core.errors import Invalid, Unreadable
from apps.ingest.formats import archives, folders, records, registry
from apps.ingest.formats.archives import File
from apps.ingest.formats.readers import agentdebugx
from apps.ingest.formats.reading import Reading, WholeUploadTooLarge
from apps.ingest.formats.tables import PARQUET_MARK

# In an archive, names tell which files are worth opening.
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson", ".traj"}
TABLE_SUFFIXES = {".csv", ".parquet"}
INSPECT_SUFFIX = ".eval"
RUN_FILE, REPORT_FILE = "trajectory.json", "report.json"
UPLOAD = "The upload"


def read_body(body: bytes, *, keep_passed: bool = False) -> Reading:
    return read_files([File(PurePosixPath(), body)], keep_passed=keep_passed)


def read_files(files: Sequence[File], *, keep_passed: bool = False) -> Reading:
    """Files that were sent side by side. Each may be compressed, or an archive."""
    reading, plain = Reading(keep_passed=keep_passed), []
    unpacker = archives.Unpacker(reading.budget)
    for path, packed in files:
        name = path.name or BODY
        data = compression.inflate(packed, name, unpacker.budget)
        if archives.is_archive(data):
            _read_tree(unpacker.unpack(data, name), name, reading, unpacker)
        else:
            plain.append(File(path, data))
    if len(plain) > 1 and any(file.path.name.lower() in agentdebugx.PART_FILES for file in plain):
        _read_tree(plain, UPLOAD, reading, unpacker)
    else:
        for path, data in folders.read(plain, UPLOAD, reading) if len(plain) > 1 else plain:
            with reading.in_file(path):
                records.read_file(data, path.name or BODY, reading)
    return _not_empty(reading)


def read_commit(files: Sequence[File]) -> Reading:
    """Bundle folders whose paths the sender will ask for again. A commit is stored whole or not at all."""
    reading = Reading(keep_passed=True)
    _read_tree(files, UPLOAD, reading, archives.Unpacker(reading.budget), keep_places=True)
    if reading.refusals:
        raise reading.refusals[0]
    return _not_empty(reading)


def _not_empty(reading: Reading) -> Reading:
    if reading.runs or reading.skipped:
        return reading
    if reading.refusals:
        raise reading.refusals[0]
    raise Invalid(f"The upload holds no run; it has no file in a format that the hub reads. {registry.SEE_DOCS}")


def _read_tree(
    files: Sequence[File], name: str, reading: Reading, unpacker: archives.Unpacker, keep_places: bool = False
) -> None:
    files = sorted((file for file in files if not archives.is_clutter(file.path)), key=lambda file: file.path)
    roots = {file.path.parent for file in files if file.path.name.lower() == RUN_FILE}
    bundles: dict[PurePosixPath, list[File]] = defaultdict(list)
    loose: list[File] = []
    for file in files:
        root = _bundle_of(file.path, roots)
        (loose if root is None else bundles[root]).append(file)
    for folder, members in bundles.items():
        with reading.in_file(folder):
            _read_folder(folder, members, reading, keep_places)
    for path, data in folders.read(loose, name, reading):
        suffixes = {suffix.lower() for suffix in path.suffixes}
        if not suffixes & {*JSON_SUFFIXES, *TABLE_SUFFIXES, INSPECT_SUFFIX}:
            reading.warn(agentdebugx.STRAY_FILE)
            continue
        data = compression.inflate(data, str(path), unpacker.budget)
        if INSPECT_SUFFIX in suffixes and archives.is_archive(data):
            _read_inner_archive(File(path, data), reading, unpacker)
        elif suffixes & TABLE_SUFFIXES and not suffixes & JSON_SUFFIXES:
            _read_table(File(path, data), reading)
        else:
            with reading.in_file(path):
                if path.name.lower() in agentdebugx.PART_FILES:
                    raise Invalid(f"{path} has no trajectory.json beside it.")
                records.read_file(data, str(path), reading)


def _read_inner_archive(file: File, reading: Reading, unpacker: archives.Unpacker) -> None:
    """An Inspect log, which is a zip itself. Nothing deeper is unpacked."""
    try:
        members = [File(file.path / path, data) for path, data in unpacker.unpack(file.data, str(file.path))]
    except Unreadable as refusal:
        reading.refuse(refusal)
    else:
        reading.warn(agentdebugx.STRAY_FILE, len(folders.read(members, str(file.path), reading)))


def _read_table(file: File, reading: Reading) -> None:
    """Most tables that lie beside runs are of something else, and that is no fault."""
    runs, refusals = reading.formats.total(), len(reading.refusals)
    try:
        with reading.in_file(file.path):
            records.read_file(file.data, str(file.path), reading)
    except WholeUploadTooLarge:  # each of its rows may have been refused
        if reading.formats.total() > runs or len(reading.refusals) < limits.MAX_BAD_RECORDS:
            raise
    is_damaged = file.data.startswith(PARQUET_MARK) and any(
        isinstance(r, Unreadable) for r in reading.refusals[refusals:]
    )
    if reading.formats.total() == runs and not is_damaged:
        del reading.refusals[refusals:]
        reading.warn(agentdebugx.STRAY_FILE)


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
