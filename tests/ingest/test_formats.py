import bz2
import gzip
import hashlib
import lzma
import tarfile
import zipfile

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.core import json_text, limits
from apps.core.errors import Invalid, Refusal, TooLarge, Unreadable
from apps.ingest.formats.detect import read_body
from tests.support.runs import as_bytes, png, report, run, tarred, trajectory, zipped
from tests.support.samples import unnamed

FOLDER = {"b/trajectory.json": trajectory("one"), "b/report.json": report(), "b/README.md": b"# Bundle"}
MAC_CLUTTER = {"__MACOSX/b/._trajectory.json": b"\0\5\x16\7", "b/.DS_Store": b"\0\0\0\1Bud1", "b/._report.json": b"\0"}
BUNDLE = as_bytes(run("one", report=report()))

SAME_BUNDLE = {
    "json": BUNDLE,
    "gzip": gzip.compress(BUNDLE),
    "bzip2": bz2.compress(BUNDLE),
    "zstandard": zstandard.compress(BUNDLE),
    "xz": lzma.compress(BUNDLE),
    "a list of one": b"[" + BUNDLE + b"]",
    "a trajectory with its report inside": as_bytes(trajectory("one", report=report())),
    "zip": zipped(FOLDER),
    "zip, stored": zipped(FOLDER, zipfile.ZIP_STORED),
    "zip of the files themselves": zipped({name[2:]: content for name, content in FOLDER.items()}),
    "zip of a JSON bundle": zipped({"failure.json": BUNDLE}),
    "zip from macOS": zipped(FOLDER | MAC_CLUTTER),
    "zip from Windows": zipped({n.replace("/", "\\").upper(): c for n, c in FOLDER.items()} | {"B\\Thumbs.db": b"\0"}),
    "zip of UTF-16 files": zipped({n: as_bytes(c).decode().encode("utf-16") for n, c in FOLDER.items()}),
    "zip with hostile names": zipped({f"/../../{name}": content for name, content in FOLDER.items()}),
    "tar": tarred(FOLDER),
    "tar from macOS": tarred({f"./{name}": content for name, content in (FOLDER | MAC_CLUTTER).items()}, "gz"),
    "tar.xz": tarred(FOLDER, "xz"),
    "tar.gz, gzipped in transit": gzip.compress(tarred(FOLDER, "gz")),
}


def outputs(reading):
    return [run.bundle.trajectory.events[0].output for run in reading.runs]


@pytest.mark.parametrize("form", SAME_BUNDLE)
def test_a_bundle_reads_the_same_however_it_was_packed(form):
    reading = read_body(SAME_BUNDLE[form])
    assert unnamed(reading) == read_body(BUNDLE).runs
    assert reading.runs[0].bundle.diagnoses[0].explanation == "It guessed the currency."
    assert reading.warnings == []


def test_a_folder_of_bundles_gives_a_run_for_each():
    files = {f"export/bundles/{name}/trajectory.json": trajectory(name) for name in ("b", "a", "c")}
    reading = read_body(zipped(files | {"export/notes.txt": b"hello"}))
    assert outputs(reading) == ["a", "b", "c"]
    assert reading.warnings == ["A file that is no part of a bundle was left out."]


def test_a_store_file_gives_a_run_for_each_line():
    assert outputs(read_body(b"\n".join(as_bytes(trajectory(name)) for name in "ab"))) == ["a", "b"]


def test_text_artifacts_are_kept_and_binary_ones_become_stubs():
    artifacts = {
        "b/artifacts/logs/run.log": b"started",
        "b/artifacts/s.png": png(),
        "b/artifacts/trajectory.json": b"{}",
    }
    reading = read_body(zipped(FOLDER | artifacts))
    [run] = reading.runs
    assert [(a.path, a.text, a.sha256) for a in run.bundle.manifest.artifacts] == [
        ("logs/run.log", "started", None),
        ("s.png", None, hashlib.sha256(png()).hexdigest()),
        ("trajectory.json", "{}", None),
    ]
    assert "Binary content" in reading.warnings[0]


def test_a_link_in_a_tar_is_not_followed():
    link = tarfile.TarInfo("b/artifacts/passwd")
    link.type, link.linkname = tarfile.SYMTYPE, "/etc/passwd"
    assert read_body(tarred(FOLDER | {link.name: link})).runs[0].bundle.manifest.artifacts == []


def test_nulls_numbers_and_objects_in_odd_places_are_understood():
    sent = trajectory({"agent_name": None, "metadata": None, "error": {"code": 7}, "duration_ms": "NaN"}, task_id=39)
    read = read_body(as_bytes(sent)).runs[0].bundle.trajectory
    [event] = read.events
    assert (read.task_id, event.agent_name, event.error, event.duration_ms) == ("39", "agent", '{"code": 7}', None)


def test_unknown_fields_are_kept_and_reported():
    reading = read_body(as_bytes(trajectory({"output": "hi", "content": "hello", "metadata": {"a": 1}})))
    assert reading.runs[0].bundle.trajectory.events[0].metadata == {"a": 1, "unknown_fields": {"content": "hello"}}
    assert "outside AgentDebugX's schema" in reading.warnings[0]


def encrypted_zip():
    data = bytearray(zipped({"b/trajectory.json": trajectory()}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


REFUSED = {
    "not a trace": (b'{"name": "left-pad"}', Invalid, "is JSON, but not in a format that the hub reads"),
    "an empty list": (b"[]", Invalid, "holds no run"),
    "events of the wrong type": (b'{"trajectory": {"events": 7}}', Invalid, "trajectory.events must be a list"),
    "no steps": (b'{"events": []}', Invalid, "trajectory.events must have at least 1 item"),
    "an unknown event type": (as_bytes(run("a", {"event_type": "call"})), Invalid, "events[1].event_type must be 'run"),
    "a bad time": (as_bytes(run({"timestamp": "noon"})), Invalid, "events[0].timestamp must be a valid datetime"),
    "a time out of range": (as_bytes(run(started_at="0001-01-01T00:00:00+05:00")), Invalid, "between the years"),
    "a huge step index": (as_bytes(run({"step_index": 2**70})), Invalid, "step_index must be less than"),
    "only bad lines": (b'\n{"events": 1}\n{"events": 2}', Invalid, "The request body, line 2:"),
    "a position past the end": (
        as_bytes(run() | {"diagnoses": [{"explanation": "x", "position": 1}]}),
        Invalid,
        "diagnoses[0] names position 1",
    ),
    "a bad file in a zip": (zipped(FOLDER | {"b/report.json": b"{"}), Unreadable, "b/report.json is not valid JSON"),
    "a report alone": (zipped({"b/report.json": report()}), Invalid, "b/report.json has no trajectory.json beside it"),
    "an empty zip": (zipped({}), Invalid, "holds no run"),
    "a cut zip": (zipped(FOLDER)[:-30], Unreadable, "zip archive, but is damaged or cut off"),
    "a cut gzip": (gzip.compress(BUNDLE)[:-12], Unreadable, "damaged or cut off"),
    "a tar cut inside a file": (tarred(FOLDER)[:1600], Unreadable, "tar archive, but is damaged or cut off"),
    "a tar cut between files": (tarred({"trajectory.json": trajectory()})[:1024], Unreadable, "damaged or cut off"),
    "an encrypted zip": (encrypted_zip(), Unreadable, "b/trajectory.json in the zip archive is encrypted"),
    "a zip that could inflate unchecked": (
        zipped(FOLDER, zipfile.ZIP_BZIP2),
        Unreadable,
        "not compressed with deflate",
    ),
    "a report that says nothing": (as_bytes(run(report={"cause": "x"})), Invalid, "report has no summary"),
    "a fix for no diagnosis": (as_bytes(run() | {"fixes": [{"summary": "x", "diagnosis": "d"}]}), Invalid, "fixes[0]"),
    "many bad findings": (as_bytes(run(report=report(findings=[1] * 9))), Invalid, "findings[0] must be an object."),
    "an image": (png(), Unreadable, "seems to be an image"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_input_is_refused_with_its_cause_and_place(case):
    body, kind, sentence = REFUSED[case]
    with pytest.raises(kind) as refusal:
        read_body(body)
    assert sentence in refusal.value.detail


PADDED = BUNDLE + b" " * 2 * limits.MB


@pytest.mark.parametrize(
    ("limit", "value", "body"),
    [
        ("MAX_INFLATED_MB", 1, gzip.compress(PADDED)),
        ("MAX_INFLATED_MB", 1, zipped({"a.json": PADDED})),
        ("MAX_INFLATED_MB", 1, tarred({"a.json": PADDED}, "bz2")),
        ("MAX_INFLATED_MB", 3, zipped({f"{name}.json.gz": gzip.compress(PADDED) for name in "ab"})),
        ("MAX_ARCHIVE_MEMBERS", 2, zipped(FOLDER)),
        ("MAX_ARCHIVE_MEMBERS", 2, tarred(FOLDER)),
        ("MAX_ARCHIVE_MEMBERS", 2, BUNDLE * 3),
        ("MAX_STEPS", 2, as_bytes(run("a", "b", "c"))),
        ("MAX_STEPS", 2, as_bytes(run(report=report(suggestions=["a"] * 3)))),
        ("MAX_JSON_OBJECTS", 3, BUNDLE),
        ("MAX_LAYERS", 2, as_bytes(run(report=report(suggestions=["a", "b"])))),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_input_past_a_limit_is_refused_with_that_limit(monkeypatch, limit, value, body):
    assert read_body(body).runs
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(TooLarge, match=f"limit of {value}"):
        read_body(body)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(list(SAME_BUNDLE.values())), st.lists(st.tuples(st.integers(0), st.integers(0, 255)), max_size=4)
)
def test_damaged_bytes_give_a_run_or_a_refusal(body, changes):
    damaged = bytearray(body)
    for offset, byte in changes:
        damaged[offset % len(body)] = byte
    try:
        outcome = read_body(bytes(damaged)).runs
    except Refusal as refusal:
        outcome = refusal.detail
    assert outcome


@pytest.mark.parametrize("pack", [lambda data: data, lambda data: zipped({"b/trajectory.json": data})])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_upload_is_warned_once_of_an_encoding_that_is_not_unicode(pack, encoding):
    reading = read_body(pack('{"goal": "Payer 5 €", "events": [{"output": "déjà"}]}'.encode(encoding)))
    assert reading.runs[0].bundle.trajectory.goal == "Payer 5 €"
    assert reading.warnings == ([json_text.NOT_UNICODE] if encoding == "cp1252" else [])
