"""Damages JSON a little at a time."""

import copy
import json

ODD_VALUES = [None, True, 0, -1, 1e308, 2**70, "", "x", "0", "[", "{}", "[[1]]", "\0\ud83d", [], [None], [[]], {}]
ODD_VALUES += [{"role": 1}, {"type": "tool_use"}, {"role": "tool", "content": {}}, [{"key": "a", "value": 1}]]


def _mutate(value, path, odd):
    """Follows the path into the value, and into JSON inside strings. At its end the value is replaced or removed."""
    if path and isinstance(value, str) and value.startswith(("[{", '{"')):
        return json.dumps(_mutate(json.loads(value), path, odd))
    if not (path and value and isinstance(value, list | dict)):
        return odd
    key = list(value)[path[0] % len(value)] if isinstance(value, dict) else path[0] % len(value)
    value = copy.copy(value)
    value[key] = _mutate(value[key], path[1:], odd)
    if value[key] == "remove":
        del value[key]
    return value


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        path = [rng.randrange(60) for _ in range(rng.randint(1, 14))]
        content = _mutate(content, path, rng.choice([*ODD_VALUES, "remove", "remove"]))
    return content
