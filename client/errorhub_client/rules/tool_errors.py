"""Whether a tool's result is an error. OpenAI's messages have no flag for it, so the result itself must tell."""

import re

from errorhub_client.rules.values import embedded
from errorhub_client.shapes import Json

STARTS_AS_ERROR = re.compile(
    r"(?:Error|ERROR|error)(?::| \w+ing\b| in\b)|Traceback \(most recent|[A-Z]\w{1,60}(?:Error|Exception)[:(]"
    r"|<tool_use_error>|An error occurred|(?:[A-Z][A-Za-z]{1,20} ){1,2}[Ee]rror: (?![-+]?[0-9]*\.?[0-9]+\s*$)"
)
EXIT_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "returnCode", "exit_status")
NO_MESSAGE = "The tool failed, and gave no message."
OPENING = 300  # characters


def is_error(result: Json, flagged: bool | None = None) -> bool:
    """`flagged` is what the format says, if it says anything."""
    if flagged is not None:
        return flagged
    if not isinstance(fields := embedded(result), dict):
        return isinstance(result, str) and bool(STARTS_AS_ERROR.match(result.lstrip()[:OPENING]))
    return (
        any(
            fields.get(key) and str(fields[key]).lower() not in ("false", "0")
            for key in ("error", "isError", "is_error")
        )
        or fields.get("status") == "error"
        or any(fields.get(key) is False for key in ("success", "ok"))
        or any(type(fields.get(key)) is int and fields[key] != 0 for key in EXIT_KEYS)
    )
