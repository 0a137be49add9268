"""Logs that a tool spreads over the files of a folder, none of which can be read without the others."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from apps.core import json_text, limits
from apps.core.errors import Refusal, TooLarge
from apps.core.types import Json
from apps.ingest.formats import loose
from apps.ingest.formats.archives import File
from apps.ingest.formats.readers import inspect_log, openhands, tau2_bench
from apps.ingest.formats.reading import Reading, Record

# A log that is still being written, or whose run was killed, has only the second.
INSPECT_HEADERS = ("header.json", "_journal/start.json")
INSPECT_COPIES = ("summaries.json", "reductions.json", "_journal/summaries", "_journal/config_updates")

# As the SDK stores an event, as a download names it, as version 0 stores it, and as the app's server does.
EVENT_FILE = re.compile(r"(?:event[-_]([0-9]{1,9})[-_].+|([0-9]{1,9})|[0-9a-f-]{32,36})\.json")
OPENHANDS_STATES = ("base_state.json", "meta.json", "metadata.json")
OPENHANDS_COPIES = ("event_cache", "observations", "init.json", "llm_registry.json", "TASKS.json")

CLINE_HISTORY = "api_conversation_history.json"
CLINE_COPIES = ("ui_messages.json", "task_metadata.json", "context_history.json", "history_item.json", "settings.json")

FILES_TRIED = 3


class Tree:
    """The files that no reader has taken yet. Of two with one path the later counts, as it does for Inspect."""

    def __init__(self, files: Iterable[File]) -> None:
        self.folders: dict[PurePosixPath, dict[str, File]] = defaultdict(dict)
        self.taken: set[PurePosixPath] = set()
        for file in files:
            self.folders[file.path.parent][file.path.name] = file

    def find(self, folder: PurePosixPath, *names: str) -> list[File]:
        """Each name is of a file, or of a folder whose files are meant."""
        paths = [folder / name for name in names]
        found = [[self.folders.get(p.parent, {}).get(p.name), *self.folders.get(p, {}).values()] for p in paths]
        return [file for files in found for file in files if file and file.path not in self.taken]

    def take(self, files: list[File]) -> list[File]:
        self.taken.update(file.path for file in files)
        return files


def read(files: Sequence[File], name: str, reading: Reading) -> list[File]:
    """Returns the files that are no part of such a log. `name` is what holds them all."""
    tree = Tree(files)
    for folder in sorted({*tree.folders, *(folder.parent for folder in tree.folders)}):
        for read_folder in (_read_inspect, _read_tau2_bench, _read_openhands, _pass_over_cline_copies):
            with reading.record():
                read_folder(tree, folder, str(folder) if folder.parts else name, reading)
    return [file for file in files if file.path not in tree.taken]


def _read_inspect(tree: Tree, folder: PurePosixPath, name: str, reading: Reading) -> None:
    headers = tree.find(folder, *INSPECT_HEADERS)
    if (log := _first_that(inspect_log.is_log, headers)) and not log.get("samples"):
        tree.take(headers + tree.find(folder, *INSPECT_COPIES))
        samples = tree.take(tree.find(folder, "samples"))
        with reading.read_as(inspect_log.NAME):
            inspect_log.read_samples(log, _records(samples, reading), name, reading)


def _read_tau2_bench(tree: Tree, folder: PurePosixPath, name: str, reading: Reading) -> None:
    index, simulations = tree.find(folder, "results.json"), tree.find(folder, "simulations")
    results = _first_that(tau2_bench.is_results, index) if simulations else None
    if results and not results.get("simulations"):
        tree.take(index + simulations)
        with reading.read_as(tau2_bench.NAME):
            tau2_bench.read_simulations(results, _records(simulations, reading), reading)


def _read_openhands(tree: Tree, folder: PurePosixPath, name: str, reading: Reading) -> None:
    names = [*filter(EVENT_FILE.fullmatch, tree.folders.get(folder, {}))]
    files = tree.find(folder, *names)
    if not _first_that(lambda value: isinstance(value, dict) and openhands.is_event(value), files):
        return
    root = folder.parent if folder.name == "events" else folder
    states = tree.take(tree.find(root, *OPENHANDS_STATES))
    tree.take(files + tree.find(root, *OPENHANDS_COPIES))
    tree.take([file for file in tree.folders[folder].values() if file.path.name.startswith(".eventlog")])
    if sum(data.count(b"{") + data.count(b"[") for _, data in files) > limits.MAX_JSON_OBJECTS:
        raise TooLarge(f"{name} has more objects and lists than the limit of {limits.MAX_JSON_OBJECTS:,}.")
    events = sorted(_records(files, reading), key=_position)
    about = {key: value for _, state in _records(states, reading) for key, value in loose.mapping(state).items()}
    with reading.read_as(openhands.NAME):
        openhands.read_run(events, about, name, reading)


def _pass_over_cline_copies(tree: Tree, folder: PurePosixPath, name: str, reading: Reading) -> None:
    """A task's folder tells of one run twice."""
    if tree.find(folder, CLINE_HISTORY):
        tree.take(tree.find(folder, *CLINE_COPIES))


def _position(event: Record) -> tuple[int, str]:
    numbered = EVENT_FILE.fullmatch(PurePosixPath(event.place).name)
    return int((numbered and (numbered[1] or numbered[2])) or 0), loose.label(event.value, "timestamp") or ""


def _first_that(test: Callable[[Json], bool], files: list[File]) -> Json:
    """A damaged file is passed over here, and reported when it is read."""
    return next(filter(test, (value for _, value in _records(files[:FILES_TRIED], Reading()))), None)


def _records(files: list[File], reading: Reading) -> Iterator[Record]:
    """One at a time, since a log's samples together can be far more objects than one file may hold."""
    for path, data in files:
        try:
            value = json_text.parse(data, str(path), reading.warn)
        except Refusal as refusal:
            reading.refuse(refusal)
        else:
            yield Record(str(path), value)
