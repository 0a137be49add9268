"""Between numpy and pgvector's types."""

import hashlib
import math
import zlib
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pgvector import SparseVector

from apps.retrieval.features.words import TERM_SPACE, Kind, term

Terms: TypeAlias = NDArray[np.int32]

BEHAVIOUR_BITS = 128


def sparse(weights: Mapping[int, float]) -> SparseVector:
    return SparseVector(dict(weights), TERM_SPACE)


def dense(vector: NDArray[np.floating]) -> str:
    return f"[{','.join(f'{value:.5g}' for value in vector.tolist())}]"  # as many digits as a halfvec holds


def scaled(weights: Mapping[int, float], factor: float) -> dict[int, float]:
    return {term: weight * factor for term, weight in weights.items()}


def unit(weights: Mapping[int, float]) -> dict[int, float]:
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


def behaviour_vector(features: Mapping[str, float]) -> SparseVector:
    return sparse(unit({term(Kind.BEHAVIOUR, name): weight for name, weight in features.items()}))


def sketch(vector: ArrayLike) -> str:
    """One bit for each dimension. The share of bits that two sketches differ in follows the angle of their vectors."""
    return (np.greater(vector, 0) + np.uint8(ord("0"))).tobytes().decode()


def behaviour_sketch(behaviour: SparseVector) -> str:
    """SimHash: each feature votes on each bit, by its weight."""
    hashes = b"".join(hashlib.shake_128(b"%d" % index).digest(BEHAVIOUR_BITS // 8) for index in behaviour.indices())
    votes = np.unpackbits(np.frombuffer(hashes, np.uint8)).reshape(-1, BEHAVIOUR_BITS) * 2.0 - 1
    return sketch(np.array(behaviour.values()) @ votes)


def cause_sketch(words: SparseVector, concepts: SparseVector) -> SparseVector:
    return sparse(unit(dict.fromkeys(words.indices(), 1)) | unit(dict.fromkeys(concepts.indices(), 1)))


def pack(numbers: Iterable[int]) -> bytes:
    return np.fromiter(numbers, "<i4").tobytes()


def unpack(packed: bytes | memoryview) -> Terms:
    return np.frombuffer(packed, "<i4")


def keys(terms: Terms, audience: int) -> list[int]:
    """Terms as the inverted index holds them. Each audience has its own, so a look-up reads no other team's rows."""
    return list((terms ^ (zlib.crc32(b"%d" % audience) >> 1)).tolist())
