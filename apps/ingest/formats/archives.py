"""Zip and tar, unpacked in memory. Members' names are only labels, so `..` and links can do no harm."""

import copy
import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

import zstandard

from apps.core import limits
from apps.core.compression import Budget
from apps.core.errors import TooLarge, Unreadable

# What macOS and Windows add to a folder on their own.
CLUTTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", ".git"}

# What macOS allows, the least of the systems that a bundle may be pulled to.
MAX_PATH_LENGTH = 1024

ZIP_DIRECTORY_ENTRY = b"PK\x01\x02"
ZIP_ENCRYPTED = 0x1
ZIP_ZSTANDARD = 93  # what Inspect writes
# Python does not bound the output of bzip2 and LZMA in a zip, so they could inflate without limit.
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, ZIP_ZSTANDARD)

DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, zstandard.ZstdError, EOFError, OSError, ValueError)


class File(NamedTuple):
    path: PurePosixPath
    data: bytes


def clean_path(name: str) -> PurePosixPath:
    """Windows tools write backslashes, and tar leaves undecodable bytes in names."""
    if len(name) > MAX_PATH_LENGTH:
        raise TooLarge(f"A file's path is longer than the limit of {MAX_PATH_LENGTH:,} characters.")
    name = name.encode(errors="replace").decode().replace("\0", "").replace("\\", "/")
    return PurePosixPath(*(part for part in name.split("/") if part not in ("", ".", "..")))


def is_clutter(path: PurePosixPath) -> bool:
    return path.name.startswith("._") or any(part.lower() in CLUTTER for part in path.parts)


def is_archive(data: bytes) -> bool:
    return _is_zip(data) or data[257:263] in (b"ustar\0", b"ustar ")


class Unpacker:
    """All the archives of one upload share its limits."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._members = 0

    def unpack(self, data: bytes, name: str) -> list[File]:
        kind, members = ("zip", _zip_members) if _is_zip(data) else ("tar", _tar_members)
        files = []
        try:
            for file in members(data, name, self.budget):
                self._members += 1
                check_count(self._members, "The upload")
                files.append(file)
        except (*DAMAGE, NotImplementedError, OverflowError, RecursionError):
            raise Unreadable(f"{name} is a {kind} archive, but is damaged or cut off.") from None
        return files


def check_count(members: int, name: str) -> None:
    if members > limits.MAX_ARCHIVE_MEMBERS:
        raise TooLarge(f"{name} has more files than the limit of {limits.MAX_ARCHIVE_MEMBERS:,}.")


def _is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _zip_members(data: bytes, name: str, budget: Budget) -> Iterator[File]:
    check_count(data.count(ZIP_DIRECTORY_ENTRY), name)  # before Python builds an object for each
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [m for m in archive.infolist() if not m.filename.endswith(("/", "\\"))]
        budget.spend(sum(member.file_size for member in members))
        if sum(member.compress_size for member in members) > len(data):  # they overlap, and would be read many times
            raise zipfile.BadZipFile
        for member in members:
            path = clean_path(member.filename)
            if member.flag_bits & ZIP_ENCRYPTED:
                raise Unreadable(f"{path} in the zip archive is encrypted; zip it without a password.")
            if member.compress_type not in ZIP_METHODS:
                raise Unreadable(f"{path} in the zip archive is not compressed with deflate, the usual method.")
            if member.compress_type == ZIP_ZSTANDARD:
                yield File(path, _zstandard_member(archive, member))
            else:
                with archive.open(member) as stream:
                    yield File(path, stream.read(member.file_size + 1))


def _zstandard_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """zipfile learns this method in Python 3.14. Until then it hands over the member's bytes as if they were stored."""
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC  # it is of the inflated bytes
    with archive.open(packed) as stream:
        data = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True).read(member.file_size + 1)
    if len(data) != member.file_size or zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile
    return data


def _tar_members(data: bytes, name: str, budget: Budget) -> Iterator[File]:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for count, member in enumerate(archive, 1):
            check_count(count, name)
            if member.isfile() and (stream := archive.extractfile(member)):
                if member.issparse():  # any other lies within bytes that were counted already
                    budget.spend(member.size)
                yield File(clean_path(member.name), stream.read())
        # Python takes a cut between members, or a bad header, for the end of the archive.
        if data[archive.offset : archive.offset + tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
            raise EOFError
