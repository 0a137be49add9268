"""Everything secret derives from one master key, which is kept outside the database."""

import hashlib
import hmac
import os
import secrets
import zlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

from apps.core.errors import SetupError

SEAL_FORMAT = b"\x01"
NONCE_BYTES = 12


def derive(*purpose: str | int) -> bytes:
    """A 32-byte key that tells nothing about the keys for other purposes."""
    return hmac.digest(settings.SECRET_KEY.encode(), "\0".join(map(str, ("errorhub", *purpose))).encode(), "sha256")


def keyed_digest(data: bytes, *purpose: str | int) -> str:
    """Equal data has equal digests, but without the master key nobody can test a guess."""
    return hmac.new(derive("digest", *purpose), data, hashlib.sha256).hexdigest()


def seal(data: bytes) -> bytes:
    nonce = os.urandom(NONCE_BYTES)
    return SEAL_FORMAT + nonce + AESGCM(derive("seal")).encrypt(nonce, zlib.compress(data, 1), SEAL_FORMAT)


def unseal(sealed: bytes | memoryview) -> bytes:
    form, nonce, body = sealed[:1], sealed[1 : 1 + NONCE_BYTES], sealed[1 + NONCE_BYTES :]
    try:
        return zlib.decompress(AESGCM(derive("seal")).decrypt(nonce, body, form))
    except InvalidTag:
        raise SetupError("Sealed data cannot be opened: it is damaged, or the hub's key has changed.") from None


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_hex(20)


def secret_digest(secret: str) -> str:
    """Tokens and invitation codes are random enough that a plain hash protects them."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
