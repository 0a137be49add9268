"""AgentDebugX bundles and bare trajectories."""

import hashlib
import mimetypes
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

from apps.core import binary, json_text, limits
from apps.core.errors import Invalid, TooLarge
from apps.core.types import Json
from apps.core.validation import validated
from apps.incidents import privacy
from apps.incidents.shapes import Attachment, Event
from apps.ingest import reports
from apps.ingest.bundle import PARTS, Bundle, Run
from apps.ingest.formats.archives import File, clean_path
from apps.ingest.formats.reading import Reading

PART_FILES = {f"{part}.json": part for part in PARTS}
ARTIFACTS = "artifacts"
REPORT_OF_RERUN = "diagnostic_report"
TAPE = "tape"  # the part of the client's recording that only its replay needs
GENERATED_README = "readme.md"
STRAY_FILE = "A file that is no part of a bundle was left out."


def recognises(document: Json) -> bool:
    return isinstance(document, dict) and ("trajectory" in document or "events" in document)


def read(document: Json, name: str, reading: Reading) -> None:
    if "trajectory" not in document:  # a bare trajectory, perhaps with a report beside its events
        beside = {part: document.pop(part) for part in PARTS if part in document}
        document = {"trajectory": document, **beside}
    elif REPORT_OF_RERUN in document and isinstance(document["trajectory"], dict):
        document = {"trajectory": document["trajectory"]}  # its report is about the run before
    _read(document, name, reading)


read_document = read  # its name in the first release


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
    run = _read(parts, f"The bundle in {folder}" if folder.parts else "The bundle", reading, attachments)
    if keep_place:
        run.folder, run.bundle.manifest.bundle_id = str(folder.parent), folder.name


def _read(document: Json, name: str, reading: Reading, attachments: Iterable[Attachment] = ()) -> Run:
    bundle = validated(Bundle, document, name)
    _check_layers(bundle, name)
    if bundle.report and reports.says_nothing(bundle.report):
        raise Invalid(f"{name}: report has no summary, root cause, finding or suggestion.")
    by_path = {str(clean_path(a.path)): a for a in [*bundle.manifest.artifacts, *attachments]}
    bundle.manifest.artifacts = [a.model_copy(update={"path": path}) for path, a in by_path.items()]

    stubs = privacy.stub_binary([bundle]) + sum(a.text is None for a in bundle.manifest.artifacts)
    reading.warn("Binary content cannot be redacted, so only its type, size and hash were kept.", stubs)
    reading.warn("A key that is no part of a bundle was left out.", len(document.keys() - {*PARTS, TAPE}))
    if any(event.keys() - Event.model_fields.keys() for event in document["trajectory"]["events"]):
        reading.warn("A run's steps have fields outside AgentDebugX's schema; they were kept in each step's metadata.")
    for warning in reports.absorb_report(bundle):
        reading.warn(warning)
    if len(bundle.diagnoses) + len(bundle.fixes) > limits.MAX_LAYERS:
        raise TooLarge(f"{name} has more diagnoses, fixes and suggestions than the limit of {limits.MAX_LAYERS:,}.")
    run = Run(bundle=bundle)
    reading.add(run)
    return run


def _check_layers(bundle: Bundle, name: str) -> None:
    for number, diagnosis in enumerate(bundle.diagnoses):
        diagnosis.check_positions(len(bundle.trajectory.events), f"{name}: diagnoses[{number}]")
    named = {None, *(diagnosis.id for diagnosis in bundle.diagnoses)}
    for number, fix in enumerate(bundle.fixes):
        if fix.diagnosis not in named:
            raise Invalid(f"{name}: fixes[{number}].diagnosis is not the id of one of the bundle's diagnoses.")
        if max(Counter(e.replicator for e in fix.experiments).values(), default=0) > limits.MAX_EXPERIMENTS:
            limit = f"the limit of {limits.MAX_EXPERIMENTS:,}"
            raise TooLarge(f"{name}: fixes[{number}] has more experiments of one team than {limit}.")
        for index, experiment in enumerate(fix.experiments):
            experiment.check(len(bundle.trajectory.events), f"{name}: fixes[{number}].experiments[{index}]")


def _attachment(path: PurePosixPath, data: bytes) -> Attachment:
    text, guess = binary.as_text(data), mimetypes.guess_type(path.name)[0]
    if text is not None:  # no hash: it would let a reader test guesses at what was hidden
        return Attachment(path=str(path), media_type=guess or "text/plain", size=len(data), text=text)
    digest = hashlib.sha256(data).hexdigest()
    return Attachment(path=str(path), media_type=guess or binary.media_type(data), size=len(data), sha256=digest)
