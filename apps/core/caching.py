"""A cache for what is made again and again, such as a project's model. A plain one would fill with old versions."""

import functools
from collections.abc import Callable, Hashable
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Version = TypeVar("Version", bound=Hashable)
Value = TypeVar("Value")


def latest_only(keys: int) -> Callable[[Callable[[Key, Version], Value]], Callable[[Key, Version], Value]]:
    """Keeps the last version that was asked for, of each of the last so many keys."""

    def decorate(load: Callable[[Key, Version], Value]) -> Callable[[Key, Version], Value]:
        @functools.lru_cache(keys)
        def slot(key: Key) -> Callable[[Version], Value]:
            return functools.lru_cache(1)(functools.partial(load, key))

        return lambda key, version: slot(key)(version)

    return decorate
