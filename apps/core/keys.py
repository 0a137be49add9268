"""Everything secret derives from one master key, which is kept outside the database.

Stored digests cannot be made again, since their text is gone. So they keep the hub's first key, and after a rotation
the database holds that, sealed under the new one.
"""

import hashlib
import hmac
import os
import secrets
import zlib
from contextlib import suppress

import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

from apps.core.errors import SetupError

# The first byte of what is sealed says how it was compressed.
ZLIB, ZSTANDARD = b"\x01", b"\x02"
NONCE_BYTES = 12


def derive(*purpose: str | int) -> bytes:
    """A 32-byte key that tells nothing about the keys for other purposes."""
    return _derive([*settings.FORMER_KEYS, settings.SECRET_KEY][0], *purpose)


def _derive(master: str, *purpose: str | int) -> bytes:
    return hmac.digest(master.encode(), "\0".join(map(str, ("errorhub", *purpose))).encode(), "sha256")


def check_value(master: str) -> str:
    """By which a database and its backups know their key."""
    return hmac.new(_derive(master, "digest", "installation"), b"", hashlib.sha256).hexdigest()


def new_master_key() -> str:
    return secrets.token_urlsafe(48)


def keyed_digest(data: bytes, *purpose: str | int) -> str:
    """Equal data has equal digests, but without the master key nobody can test a guess."""
    return hmac.new(derive("digest", *purpose), data, hashlib.sha256).hexdigest()


def seal(data: bytes) -> bytes:
    nonce = os.urandom(NONCE_BYTES)
    cipher = AESGCM(_derive(settings.SECRET_KEY, "seal"))
    return ZSTANDARD + nonce + cipher.encrypt(nonce, zstandard.compress(data, 1), ZSTANDARD)


def unseal(sealed: bytes | memoryview) -> bytes:
    form, nonce, body = sealed[:1], sealed[1 : 1 + NONCE_BYTES], sealed[1 + NONCE_BYTES :]
    for master in (settings.SECRET_KEY, *settings.FORMER_KEYS):  # a process that missed a rotation seals with those
        with suppress(InvalidTag):
            packed = AESGCM(_derive(master, "seal")).decrypt(nonce, body, form)
            return zlib.decompress(packed) if form == ZLIB else zstandard.decompress(packed)
    raise SetupError("Sealed data cannot be opened: it is damaged, or the hub's key has changed.")


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_hex(20)


def secret_digest(secret: str) -> str:
    """Tokens and invitation codes are random enough that a plain hash protects them."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
