"""AgentDebugX bundles and bare trajectories."""

import hashlib
import mimetypes
from collections.abc import Iterable
from pathlib import PurePosixPath

from apps.core import binary, json_text
from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import Attachment, Event, Trajectory
from apps.ingest.bundle import OF_THE_RUN, PARTS, SentRun
from apps.ingest.formats import bundles, loose
from apps.ingest.formats.archives import File
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.reading import Reading

NAME = "AgentDebugX"
PART_FILES = {f"{part}.json": part for part in PARTS}
ARTIFACTS = "artifacts"
REPORT_OF_RERUN = "diagnostic_report"
TAPE = "tape"  # the part of the client's recording that only its replay needs
GENERATED_README = "readme.md"
STEP_KEYS = {"event_id", "event_type", "agent_name", "step_index", "input", "output", "error", "artifacts"}
STRAY_FILE = "A file that is no part of a bundle was left out."


def recognises(document: Json) -> bool:
    """Many tools have `events` or a `trajectory`. A damaged bundle is claimed too, so that its fault is named."""
    if not isinstance(document, dict) or isinstance(document.get("trajectory"), list):
        return False
    if "trajectory" in document or "events" not in document:
        return "trajectory" in document
    if not (isinstance(events := document["events"], list) and events):
        return document.keys() <= {*Trajectory.model_fields, *PARTS}
    return 2 * sum(map(_is_foreign, events)) <= len(events)


def _is_foreign(event: Json) -> bool:
    """Other tools write nulls under the same names."""
    given = loose.without(event).keys() if isinstance(event, dict) else None
    return bool(given and given - Event.model_fields.keys() and not given & STEP_KEYS)


def read(document: Json, name: str, reading: Reading) -> None:
    if "trajectory" not in document:  # a bare trajectory, perhaps with a report beside its events
        beside = {part: document.pop(part) for part in PARTS if part in document}
        beside |= {key: document[key] for key in OF_THE_RUN if key in document}
        document = {"trajectory": document, **beside}
    elif REPORT_OF_RERUN in document and isinstance(document["trajectory"], dict):
        document = {"trajectory": document["trajectory"]}  # its report is about the run before
    _read(document, name, reading)


def read_folder(folder: PurePosixPath, files: Iterable[File], reading: Reading, *, keep_place: bool) -> None:
    """With `keep_place`, the bundle is later served at the folder's path and not under its manifest's id."""
    parts: dict[str, Json] = {}
    attachments = []
    for path, data in files:
        inside = path.relative_to(folder)
        if part := PART_FILES.get(str(inside).lower()):
            if part in parts:
                raise Invalid(f"{path} is in the upload twice; put each bundle in a folder of its own.")
            parts[part] = json_text.parse(data, str(path), reading.warn)
        elif len(inside.parts) > 1 and inside.parts[0].lower() == ARTIFACTS:
            attachments.append(_attachment(PurePosixPath(*inside.parts[1:]), data))
        elif str(inside).lower() != GENERATED_README:
            reading.warn(STRAY_FILE)
    with reading.read_as(NAME):
        run = _read(parts, f"The bundle in {folder}" if folder.parts else "The bundle", reading, attachments)
    if keep_place:
        run.folder, run.bundle.manifest.bundle_id = str(folder.parent), folder.name


def _read(document: JsonObject, name: str, reading: Reading, attachments: Iterable[Attachment] = ()) -> SentRun:
    events = loose.first(document.get("trajectory"), "events")
    steps = [event for event in loose.listed(events) if isinstance(event, dict)]
    has_unknown_fields = any(step.keys() - Event.model_fields.keys() for step in steps)  # only those can lose text
    said = [loose.without(step, "metadata") for step in steps if has_unknown_fields]
    run = bundles.add(document, said, name, reading, attachments)
    reading.warn("A key that is no part of a bundle was left out.", len(document.keys() - {*PARTS, *OF_THE_RUN, TAPE}))
    if document.get("outcome") is not None and run.bundle.outcome is None:
        reading.warn("A bundle's outcome is not passed, failed or unknown, so it was not read.")
    if has_unknown_fields:
        reading.warn("A run's steps have fields outside AgentDebugX's schema; they were kept in each step's metadata.")
    return run


def _attachment(path: PurePosixPath, data: bytes) -> Attachment:
    text, guess = binary.as_text(data), mimetypes.guess_type(path.name)[0]
    if text is not None:  # no hash: it would let a reader test guesses at what was hidden
        return Attachment(path=str(path), media_type=guess or "text/plain", size=len(data), text=text)
    digest = hashlib.sha256(data).hexdigest()
    return Attachment(path=str(path), media_type=guess or binary.media_type(data), size=len(data), sha256=digest)


KEYS = ("manifest", "trajectory", "events", "event_type", "agent_name")
FORMATS = [DocumentFormat(name=NAME, keys=KEYS, recognises=recognises, read=read, is_general=True)]
