"""Versions of packages. `jsonwebtoken` and `generate-password` are named like secrets, and their versions are none."""

import re

_PART = r"(?:0|[1-9]\d{0,3}|[xX*])"
_STAGE = "(?i:a|b|rc|alpha|beta|dev|post|pre|final|release|snapshot)"
_TAG = rf"(?:[-+.]?{_STAGE}(?:[-.]?\d{{1,8}})?|[-+][a-z\d.-]{{1,40}})?"
_DOTTED = rf"v?{_PART}(?:\.{_PART}){{1,3}}{_TAG}"
_OPERATOR = r"(?:[~^]|~[>=]|[<>]=?|[!=]=) ?"
_ONE = rf"(?:{_OPERATOR}|=)?(?:{_DOTTED}|\d\d?)"
_MORE = rf"(?:(?:, ?| | ?\|\|? ?| - ){_ONE}){{0,6}}"

_RANGE = re.compile(rf"(?={_OPERATOR}){_ONE}{_MORE}|(?:workspace:|catalog:|npm:[\w@/.-]{{1,80}}@)(?:[*^~]|{_ONE})")
_VERSION = re.compile(
    rf"{_ONE}{_MORE}(?:=\w{{1,30}}|\(@?[a-z].*)?"  # with conda's build, or pnpm's peers
    rf"|(?:[a-z][\w.-]{{0,60}}:){{1,2}}{_DOTTED}(?::[a-z]{{4,8}})?"  # the rest of Maven's group:artifact:version
    r"|latest|next|dev-(?:main|master)|(?:github|file|link):[\w./#@-]{1,100}"
)
# A key under a manifest's section, or in the lower case of a package with more to it than the secret's own word.
_PACKAGE = re.compile(
    r"(?i:dependenc|packages|overrides|resolutions|\brequire[s -])"
    r"|(?:^| )(?!pass[a-z]*\Z|pwd?\Z|secret\Z)[a-z\d@/.-]+\Z"
)


def is_range(value: str) -> bool:
    """`^9.0.7`, `>=1.2, <2`: a version under any key."""
    return bool(_RANGE.fullmatch(value))


def is_version(value: str) -> bool:
    """Also `9.0.7`, which under the key `password` is still a password."""
    return bool(_VERSION.fullmatch(value))


def may_name_a_package(key: str) -> bool:
    return bool(_PACKAGE.search(key))
