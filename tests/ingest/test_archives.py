"""Which members of an archive reach the readers, and zips that Python cannot inflate by itself."""

import struct
import tracemalloc
import zipfile
import zlib

import pytest
import zstandard

from apps.core import limits
from apps.core.errors import TooLarge, Unreadable
from apps.ingest.formats.archives import ZIP_DIRECTORY_ENTRY, ZIP_ZSTANDARD
from apps.ingest.formats.detect import read_body
from apps.ingest.formats.readers.agentdebugx import STRAY_FILE
from tests.support.runs import as_bytes, tarred, trajectory, zipped
from tests.support.samples import sample, unnamed

RUN, LOG = as_bytes(trajectory()), sample("inspect/log.eval")


def zstandard_zip(*frames, size=None, crc=None):
    content = b"".join(frames)
    data = bytearray(zipped({"run.json": b"".join(map(zstandard.compress, frames))}, zipfile.ZIP_STORED))
    entry = data.rindex(ZIP_DIRECTORY_ENTRY)
    struct.pack_into("<H", data, entry + 10, ZIP_ZSTANDARD)
    struct.pack_into("<I", data, entry + 16, crc or zlib.crc32(content))
    struct.pack_into("<I", data, entry + 24, size or len(content))
    return bytes(data)


def test_a_member_may_be_several_frames_of_zstandard():
    assert unnamed(read_body(zstandard_zip(RUN[:20], RUN[20:]))) == read_body(RUN).runs


def test_a_member_with_the_wrong_checksum_is_damaged():
    with pytest.raises(Unreadable, match="damaged"):
        read_body(zstandard_zip(RUN, crc=1))


def test_a_member_inflates_no_further_than_the_size_that_it_declares():
    data = zstandard_zip(b" " * 32 * limits.MB, size=100)
    tracemalloc.start()
    with pytest.raises(Unreadable, match="damaged"):
        read_body(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * limits.MB


def test_members_that_overlap_are_damage():
    data = bytearray(zipped({"a.json": RUN, "b.json": RUN}))
    struct.pack_into("<I", data, data.index(ZIP_DIRECTORY_ENTRY) + 20, len(data))
    with pytest.raises(Unreadable, match="damaged"):
        read_body(bytes(data))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_of_logs_gives_the_runs_of_each(pack):
    reading = read_body(pack({"logs/a.eval": LOG, "logs/b.eval": LOG, "logs/cut.eval": LOG[:-30]}))
    assert (reading.formats, reading.warnings) == ({"Inspect": 2}, [])
    assert reading.left_out == ["Left out: logs/cut.eval is a zip archive, but is damaged or cut off."]


def test_archives_are_unpacked_two_deep_and_no_further():
    reading = read_body(zipped({"run.json": RUN, "a.eval": zipped({"b.eval": LOG})}))
    assert (len(reading.runs), reading.warnings) == (1, [STRAY_FILE])


@pytest.mark.parametrize(("limit", "value"), [("MAX_INFLATED_MB", 1), ("MAX_ARCHIVE_MEMBERS", 5)])
def test_inner_archives_share_the_uploads_limits(monkeypatch, limit, value):
    inner = zipped({"a.txt": b" " * 600_000, "b.txt": b""})
    monkeypatch.setattr(limits, limit, value)
    assert read_body(zipped({"run.json": RUN, "a.eval": inner})).runs
    with pytest.raises(TooLarge, match=f"limit of {value}"):
        read_body(zipped({"run.json": RUN, "a.eval": inner, "b.eval": inner}))


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("costs.csv", b"task,cost\na,1\n"),
        ("ids.csv", b"1\n" * 2000),
        ("empty.csv", b""),
    ],
)
def test_a_table_of_something_else_is_only_a_stray_file(name, table):
    reading = read_body(zipped({"run.json": RUN, name: table}))
    assert (len(reading.runs), reading.left_out, reading.warnings) == (1, [], [STRAY_FILE])


@pytest.mark.parametrize("suffix", ["traj", "eval", "csv", "parquet"])
def test_these_members_are_handed_to_the_readers(suffix):
    assert unnamed(read_body(zipped({f"run.{suffix}": RUN}))) == read_body(RUN).runs
