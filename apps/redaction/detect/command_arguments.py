"""Which of a command's words holds a password. The words may come from a shell line or from a list."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from apps.redaction.detect.credential_checks import is_stand_in, looks_random

Extent = tuple[int, int]

_PORT = re.compile(r"(?:[\d.]{7,15}:)?\d{2,5}:\d{2,5}(?:/tcp|/udp)?|3306|27017")
_FILLER = re.compile(r".?|api_token|x-oauth-basic")  # what an API asks for as the password when the key is the user
_USER_AND_GROUP = re.compile(r"\d{1,5}:\d{1,5}")
_OPTION = re.compile(r"--|-[A-Za-z]$")
_QUOTES = "\\\"'"


def _password(value: str) -> Extent | None:
    return None if _PORT.fullmatch(value) else (0, len(value))


def _login(value: str) -> Extent | None:
    user, _, password = value.partition(":")
    if _FILLER.fullmatch(password):
        return (0, len(user)) if looks_random(user) else None
    return None if _USER_AND_GROUP.fullmatch(value) else (len(user) + 1, len(value))


class _Program(NamedTuple):
    names: str
    option: re.Pattern[str] | None
    secret_in: Callable[[str], Extent | None] = _password
    takes_next_word: bool = True  # `mysql -p orders` asks for the password, and opens `orders`


_PROGRAMS = [
    _Program("curl", re.compile(r"-[sSLkfvi]{0,6}[uU]|--(?:proxy-)?user(?:=|$)"), _login),
    _Program("https?", re.compile("-a|--auth(?:=|$)"), _login),
    _Program(
        "mysql(?:dump|admin|import|check|show|sh|pump|binlog|slap|_upgrade|[0-9]{1,2})?|mariadb(?:-[a-z]{4,8})?",
        re.compile("-p"),
        takes_next_word=False,
    ),
    _Program(
        "sshpass|mongo(?:sh|dump|restore|export|import|stat|top|files)?|(?:docker|podman|az|oc) login",
        re.compile("-p=?"),
    ),
    _Program("redis-cli", re.compile("-a")),
    _Program("sqlcmd|bcp|zip|unzip", re.compile("-P")),
    _Program("ldap[a-z]{3,8}", re.compile("-w")),
    _Program("ssh|scp|sftp|rsync|find|ls|mkdir|cp|ps", None),  # their `-p` is their own, as after `docker exec mysql`
]
CUES = "curl|http|mysql|mariadb|sshpass|mongo|docker|podman|az|oc|redis-cli|sqlcmd|bcp|zip|unzip|ldap"
PROGRAM = re.compile("(?:" + "|".join(f"({program.names})" for program in _PROGRAMS) + r")(?:\.exe)?")
# `/usr/bin/mysql` is a program, and `/var/lib/mysql` a folder.
PROGRAM_FOLDER = re.compile(r"(?:bin|^\.|tools\d{0,2}|opt/[\w./-]{0,60})[/\\]\Z")
# After these, `mysql` is the name of a container, a host or a folder.
NAMES_A_THING = re.compile(
    r"--?(?:i?name|user|group|path|network|link|host|hostname|namespace|service|container|image)|-[hun]|cd|find|ssh"
    r"|logs|pod|svc|sts|statefulset|deployment"
)


def secrets_in(words: Sequence[str]) -> Iterator[tuple[int, Extent]]:
    """The index of each word that holds a secret, and where in the word it is."""
    program = None
    for index, word in enumerate(words):
        if not word.startswith("-"):
            program = _program_at(words, index) or program
        elif program and (place := _value_of_option(program, words, index)):
            holder, offset = place
            value = words[holder][offset:]
            if extent := program.secret_in(value):
                secret = value[slice(*extent)]
                start = offset + extent[0] + len(secret) - len(secret.lstrip(_QUOTES))
                if not is_stand_in(secret := secret.strip(_QUOTES)):
                    yield holder, (start, start + len(secret))


def _program_at(words: Sequence[str], index: int) -> _Program | None:
    word, previous = words[index], words[index - 1] if index else ""
    name = f"{previous} login" if word == "login" else word.rpartition("/")[2]
    match = PROGRAM.fullmatch(name)
    if not match or not match.lastindex or NAMES_A_THING.fullmatch(previous):
        return None
    is_folder = "/" in word and not PROGRAM_FOLDER.search(word.removesuffix(name))
    return None if is_folder else _PROGRAMS[match.lastindex - 1]


def _value_of_option(program: _Program, words: Sequence[str], index: int) -> tuple[int, int] | None:
    """The word that holds the option's value, and where the value starts in it."""
    option = program.option and program.option.match(words[index])
    if not option:
        return None
    if option.end() < len(words[index]):
        return index, option.end()
    has_value = program.takes_next_word and index + 1 < len(words) and not _OPTION.match(words[index + 1])
    return (index + 1, 0) if has_value else None
