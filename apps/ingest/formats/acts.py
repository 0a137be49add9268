"""What happens in a conversation, whichever format told of it."""

from dataclasses import dataclass, field
from enum import Enum, auto

from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, tool_errors


class Kind(Enum):
    SAY = auto()
    THINK = auto()
    CALL = auto()
    RESULT = auto()


@dataclass
class Act:
    kind: Kind
    role: str  # system, user, assistant or tool, or a speaker's name where the format has only that
    content: Json = None  # the text, a call's arguments, or a result
    name: str | None = None  # of the speaker
    tool: str | None = None
    call_id: str | None = None
    failed: bool = False  # a result is an error, or a model's reply is its provider's error
    preface: str | None = None  # what the speaker said along with a call
    metadata: JsonObject = field(default_factory=dict)


def with_error(output: Json, error: Json) -> Json:
    """A step has one outcome, and a tool may give both."""
    if not error or error == output or as_text(error) in str(output):
        return output
    return error if output in loose.EMPTY else {"error": error, "output": output}


def result(content: Json, *, tool: str | None = None, call_id: str | None = None, flagged: bool | None = None) -> Act:
    """`flagged` is whether the format calls it an error, if it says either."""
    return Act(Kind.RESULT, "tool", content, tool=tool, call_id=call_id, failed=tool_errors.is_error(content, flagged))
