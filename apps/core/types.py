"""Names for parsed JSON. They are `Any` underneath: a recursive alias costs a cast at every use."""

from typing import Any, TypeAlias

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
