"""The keys that a value stands under, which often say what it is."""

from typing import NamedTuple

MAX_KEY = 80  # characters; it is the last words of a key that say what its value is


class Path(NamedTuple):
    keys: tuple[str, ...] = ()  # two are enough: `customer`, `name`
    columns: tuple[str, ...] = ()  # for a table's rows, the key of each cell
    every: str = ""  # for an object, the key that all of its values are read under
    program: str = ""  # for a list of arguments, the command that stands beside it
    secret: str = ""  # for a word of a command, the part that is a password


NO_PATH = Path()


def under(key: str) -> Path:
    return Path((key[-MAX_KEY:],))
