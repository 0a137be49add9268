"""Bounds a protobuf request before it is parsed. Two bytes make an empty span, which then takes over a hundred."""

import functools
from typing import cast

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError, Message

from apps.core import bodies, limits
from apps.core.errors import TooLarge

FIELDS_OF_AN_OBJECT = 2  # an attribute is two objects in JSON, and four fields here
LEAST_FIELD_BYTES = 2

VARINT, SIZED = 0, 2
FIXED_BYTES = {1: 8, 5: 4}  # by wire type


def require_few(data: bytes, message: type[Message]) -> None:
    most = FIELDS_OF_AN_OBJECT * limits.MAX_JSON_OBJECTS
    if len(data) > LEAST_FIELD_BYTES * most and _has_more_than(most, data, cast(Descriptor, message.DESCRIPTOR)):
        raise TooLarge(f"{bodies.BODY} has more fields than the limit of {most:,}.")


def _has_more_than(most: int, data: bytes, message: Descriptor) -> bool:
    at, end, inner, outer = 0, len(data), _inner_messages(message), list[tuple[int, dict[int, Descriptor]]]()
    for _ in range(most + 1):
        while at >= end:
            if not outer:
                return False
            end, inner = outer.pop()
        tag, at = _varint(data, at)
        if (wire_type := tag & 7) in FIXED_BYTES:
            at += FIXED_BYTES[wire_type]
        elif wire_type == VARINT:
            _, at = _varint(data, at)
        elif wire_type == SIZED:
            size, at = _varint(data, at)
            if held := inner.get(tag >> 3):
                outer.append((end, inner))
                end, inner = at + size, _inner_messages(held)
            else:
                at += size
        else:  # OTLP has no groups
            raise DecodeError
    return True


@functools.cache
def _inner_messages(message: Descriptor) -> dict[int, Descriptor]:
    return {field.number: field.message_type for field in message.fields if field.message_type}


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, at + place + 1
    raise DecodeError
