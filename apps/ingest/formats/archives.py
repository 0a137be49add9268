"""Zip and tar, unpacked in memory. Members' names are only labels, so `..` and links can do no harm."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from apps.core import limits
from apps.core.compression import Budget
from apps.core.errors import TooLarge, Unreadable

# What macOS and Windows add to a folder on their own.
CLUTTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", ".git"}

# What macOS allows, the least of the systems that a bundle may be pulled to.
MAX_PATH_LENGTH = 1024

ZIP_DIRECTORY_ENTRY = b"PK\x01\x02"
ZIP_ENCRYPTED = 0x1
# Python bounds the output of these two only, so another method could inflate without limit.
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)

DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, ValueError)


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


def unpack(data: bytes, name: str, budget: Budget) -> list[File]:
    try:
        return list(_zip_members(data, name, budget) if _is_zip(data) else _tar_members(data, name, budget))
    except (*DAMAGE, NotImplementedError, OverflowError, RecursionError):
        raise Unreadable(
            f"{name} is a {'zip' if _is_zip(data) else 'tar'} archive, but is damaged or cut off."
        ) from None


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
        for member in members:
            path = clean_path(member.filename)
            if member.flag_bits & ZIP_ENCRYPTED:
                raise Unreadable(f"{path} in the zip archive is encrypted; zip it without a password.")
            if member.compress_type not in ZIP_METHODS:
                raise Unreadable(f"{path} in the zip archive is not compressed with deflate, the usual method.")
            with archive.open(member) as stream:
                yield File(path, stream.read(member.file_size + 1))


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
