"""From the paths that a user names to the bodies of uploads. Telling formats apart is left to the hub."""

import io
import json
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from errorhub_client.client import Client
from errorhub_client.errors import HubError, Refused
from errorhub_client.folders import PARTS
from errorhub_client.replay.tape import steps_only
from errorhub_client.shapes import JsonObject, Located

STDIN = Path("-")
# A table in a folder is seldom one of runs, so CSV and Parquet are sent only when they are named.
RUN_SUFFIXES = {".json", ".jsonl", ".ndjson", ".traj", ".eval", ".zip", ".tar", ".tgz"}
BUNDLE_PARTS = {f"{part}.json" for part in PARTS}
CLINE_PARTS = {
    f"{part}.json" for part in ("ui_messages", "task_metadata", "context_history", "history_item", "settings")
}

# Runs that lie in several files: the names that mark such a folder, and those that are sent.
LOGS = [
    ({"trajectory.json"}, {*BUNDLE_PARTS, "artifacts"}),
    ({"base_state.json", "events"}, {"base_state.json", "meta.json", "events", "observations", "tasks.json"}),
    ({"metadata.json", "events"}, {"metadata.json", "events", "event_cache", "init.json", "llm_registry.json"}),
    ({"results.json", "simulations"}, {"results.json", "simulations"}),
    ({"api_conversation_history.json"}, {"api_conversation_history.json", *CLINE_PARTS}),
]


def find(paths: Iterable[Path]) -> list[Path]:
    """Each is one upload: a file, or the folder of one bundle or log. Any other folder stands for its files."""
    found = [source for path in paths for source in (_below(path) if path != STDIN and path.is_dir() else [path])]
    return list(dict.fromkeys(found))


def read(source: Path) -> bytes:
    """The same bytes for the same content, so that a push can tell what it has sent."""
    if source == STDIN:
        return steps_only(sys.stdin.buffer.read())
    if not source.is_dir():
        return steps_only(source.read_bytes())
    parts = [found for part in _parts(source) if not part.is_symlink() for found in (part, *part.rglob("*"))]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(parts):
            if path.is_file() and not path.is_symlink():  # a link could lead to any file of this machine
                member = zipfile.ZipInfo(path.relative_to(source).as_posix())
                archive.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def one_run(hub: Client, source: Path, trace_id: str | None = None) -> JsonObject:
    """The bundle of a file's only run, or of the run with this trace id."""
    conversion = hub.convert(read(source))
    bundles = conversion["bundles"]
    if not bundles:
        raise HubError(" ".join([f"{source} holds no failed run.", *conversion["warnings"]]))
    matching = [bundle for bundle in bundles if trace_id and bundle["trajectory"].get("trace_id") == trace_id]
    if len(matching) == 1 or (len(bundles) == 1 and not (trace_id and bundles[0]["trajectory"].get("trace_id"))):
        return (matching or bundles)[0]
    if trace_id:
        raise HubError(f"{source} has {len(matching) or 'no'} runs with the trace id {trace_id!r}, and one is needed.")
    raise HubError(f"{source} holds {len(bundles)} runs; choose one with --trace-id.")


def with_report(hub: Client, source: Path, report_file: Path) -> JsonObject:
    try:
        report = json.loads(read(report_file))
    except ValueError as error:
        raise HubError(f"{report_file} is not JSON: {error}.") from None
    if not isinstance(report, dict):
        raise HubError(f"{report_file} is not an AgentDebugX report, which is a JSON object.")
    return one_run(hub, source, report.get("trace_id")) | {"report": report}


def locate(hub: Client, bundle: JsonObject) -> Located:
    """With what the file says was expected, unless the hub is too old to take that."""
    try:
        return hub.locate(bundle["trajectory"], expected=bundle.get("expected"))
    except Refused as refusal:
        if refusal.status != 422 or bundle.get("expected") is None:
            raise
        return hub.locate(bundle["trajectory"])


def _parts(folder: Path) -> list[Path]:
    """The files and folders in it that are one upload together. Mostly there are none."""
    entries = {path.name.lower(): path for path in folder.iterdir()}
    return next(([entries[n] for n in names if n in entries] for marks, names in LOGS if marks <= entries.keys()), [])


def _below(folder: Path) -> Iterator[Path]:
    if parts := _parts(folder):
        yield folder
    for path in sorted(folder.iterdir()):
        if path in parts or path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _below(path)
        elif path.is_file() and RUN_SUFFIXES & {suffix.lower() for suffix in path.suffixes}:
            yield path
