"""Public IP addresses. Private ones identify nobody, and say a good deal about a failure."""

import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from apps.redaction.recognizers.cues import before
from apps.redaction.spans import Entity, Span

_V4 = re.compile(r"[0-9](?<![A-Za-z0-9.].)[0-9]{0,2}(?:\.[0-9]{1,3}){3}(?![A-Za-z0-9]|\.[0-9])")
_V6 = re.compile(r":(?<=[0-9A-Fa-f]:)(?:[0-9A-Fa-f]{0,4}:){1,6}[0-9A-Fa-f]{0,4}(?![\w:])")
_FIRST_GROUP = re.compile(r"(?<![^\W_])[0-9A-Fa-f]{1,4}\Z")
# Listed here because `is_private` keeps the addresses it is asked about in a cache.
_NOBODYS = [
    ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.168.0.0/16", "224.0.0.0/3", "fc00::/7", "fe80::/10", "ff00::/8"),
        *("1.1.1.1", "8.8.4.4", "8.8.8.8", "9.9.9.9"),  # public resolvers
    )
]
_VERSION = re.compile(r"(?i)(?:version|\bver|\bv|build|release|section|[=<>~]=|[a-z]/)\W{0,3}\Z")
_ADDRESS = re.compile(
    r"(?i)(?<![a-z])(?:ip(?:v4)?|addr(?:ess)?|host|client|server|ping|ssh|connect\w*)(?![a-z])|//\Z|@\Z"
)
_VERSION_PART = 30  # versions such as 12.1.3.1 rarely count higher in their first and second places


def find(text: str) -> Iterator[Span]:
    for match in _V4.finditer(text):
        if _is_public(match[0]) and not _is_version(match[0], before(text, match.start(), 30)):
            yield Span(*match.span(), Entity.IP)
    for match in _V6.finditer(text):
        if first := _FIRST_GROUP.search(before(text, match.start(), 5)):
            address = first[0] + match[0]
            groups = [group for group in address.split(":") if group]
            is_long = len(groups) > 2 or (len(groups) == 2 and len(groups[0]) == 4 and address[0] == "2")  # not a[1::2]
            if is_long and max(map(len, groups)) == 4 and _is_public(address):
                yield Span(match.end() - len(address), match.end(), Entity.IP)


def _is_public(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return False
    return not any(address in network for network in _NOBODYS)


def _is_version(text: str, left: str) -> bool:
    if _ADDRESS.search(left):
        return False
    major, minor, *_ = map(int, text.split("."))
    return bool(_VERSION.search(left)) or max(major, minor) <= _VERSION_PART or text.endswith(".0.0")
