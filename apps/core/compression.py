"""Decompression in memory, within a budget."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from typing import BinaryIO

import zstandard

from apps.core import allowance, limits
from apps.core.errors import TooLarge, Unreadable

OPENERS: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase | BinaryIO]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True),
}

# A .tar.gz may be sent with Content-Encoding: gzip on top.
MAX_LAYERS = 2


class Budget:
    """How much one request may still inflate."""

    def __init__(self) -> None:
        self.bytes_left = limits.MAX_INFLATED_MB * limits.MB

    def spend(self, size: int) -> None:
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise TooLarge(f"The upload inflates past the limit of {limits.MAX_INFLATED_MB} MB.")
        allowance.require(limits.MAX_INFLATED_MB * limits.MB - self.bytes_left)


def inflate(data: bytes, name: str, budget: Budget, enough: int | None = None) -> bytes:
    """The format is told by its first bytes, since clients often leave the header out. Other data is unchanged.

    It stops one byte past `enough`.
    """
    size_before, most = len(data), allowance.at_most(min(budget.bytes_left, enough or budget.bytes_left))
    for _ in range(MAX_LAYERS):
        opener = next((opener for magic, opener in OPENERS.items() if data.startswith(magic)), None)
        if opener is None:
            break
        try:
            with opener(io.BytesIO(data)) as stream:
                data = stream.read(most + 1)
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError):
            raise Unreadable(f"{name} is compressed, but is damaged or cut off.") from None
        if len(data) > most:
            break
    if len(data) != size_before or (opener and len(data) > most):
        budget.spend(len(data))
    return data
