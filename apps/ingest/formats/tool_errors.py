"""Whether a tool's result is an error: by its format's flag, an exit code, its fields, or how it starts or ends."""

import re

from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose

STARTS_AS_ERROR = re.compile(
    r"\s*(?:(?:Error|ERROR|error)(?::| \w+ing\b| in\b)|Traceback \(most recent|[A-Z]\w{1,60}(?:Error|Exception)[:(]"
    r"|<tool_use_error>|An error occurred|(?:[A-Z][A-Za-z]{1,20} ){1,2}[Ee]rror: (?![-+]?[0-9]*\.?[0-9]+\s*$))"
)

EXIT_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "returnCode", "exit_status")
OUTPUT_KEYS = ("stderr", "stdout", "output", "result", "content")

# A shell tool states the code on a line of its own, among the first or the last. In source code it has neighbours.
EXIT_LINE = re.compile(
    r"(?:<returncode>|[\[(]?(?:(?:The )?(?:command|process|script) (?:exited|finished|failed|completed) with )?"
    r"(?:non-zero )?(?:exit ?|return ?|(?<=with ))(?:code|status):? )(-?[0-9]{1,10})"
    r"(?:</returncode>|\.?[\])]?| \([a-z ]{1,40}\))",
    re.IGNORECASE,
)
EXIT_LINES_FIRST, EXIT_LINES_LAST = 4, 2

ENDING = 4000  # characters, enough for a traceback's last frame and its message
# Each is the last frame of a runtime's traceback and what follows it, to the end of the text.
ENDS_IN_TRACEBACK = re.compile(
    "(?m)^(?:{})\\Z".format(
        "|".join(
            [
                # Python. A message may go on in indented lines. Other lines after it mean that the program went on.
                r' {0,2}File "[^"\n]{1,500}", line [0-9].*\n(?: .*\n){0,12}'
                r"[A-Za-z_][\w.]{0,200}(?:: .*(?:\n[ \t].*){0,20})?",
                # JavaScript, Java and .NET
                r"[ \t]+at \S.{0,500}(?::[0-9]+\)|[a-z]:[0-9]+:[0-9]+|:line [0-9]+|\(Native Method\))"
                r"(?: \{(?:\n .*){0,20}\n\})?(?:\n\t\.\.\. [0-9]+ more)?(?:\n+Node\.js v[0-9.]+)?",
                # Go, Rust and Ruby
                r"\t\S{1,500}\.go:[0-9]+(?: \+0x[0-9a-f]+)?(?:\nexit status [0-9]+)?",
                r"note: run with `RUST_BACKTRACE=.*",
                r"\tfrom \S{1,500}:[0-9]+:in .*",
            ]
        )
    )
)
# Tools wrap their output in tags or a fence.
CLOSING_MARKUP = re.compile(r"(?:\s*(?:</[\w-]{1,40}>|```)){1,3}\Z")


def is_error(result: Json, flagged: bool | None = None) -> bool:
    """`flagged` is what the format says, if it says anything. A pipe can hide a crash, so a traceback wins."""
    fields = embedded(result)
    fields = fields if isinstance(fields, dict) else {}
    texts = [text for text in (*map(fields.get, OUTPUT_KEYS), None if fields else result) if isinstance(text, str)]
    if flagged or any(map(_ends_in_traceback, texts)):
        return True
    if flagged is False:
        return False
    if fields:
        return _says_error(fields)
    if not isinstance(result, str):
        return False
    exited_badly = _exit_in_text(result)
    return bool(STARTS_AS_ERROR.match(result)) if exited_badly is None else exited_badly


def exit_failed(code: Json) -> bool | None:
    """None where there is no exit code."""
    spelled = loose.label({"code": code}, "code") or ""
    return int(spelled) != 0 if re.fullmatch(r"-?[0-9]{1,10}", spelled) else None


def _says_error(fields: JsonObject) -> bool:
    """Of statuses only `error` counts: `failed` is as often the state of the payment that was asked about."""
    error = loose.first(fields, "error")
    return bool(
        loose.flag(loose.first(fields, "isError", "is_error"))
        or (error and loose.flag(error) is not False)
        or fields.get("status") == "error"
        or loose.first(fields, "success", "ok") is False
        or exit_failed(loose.first(fields, *EXIT_KEYS) or loose.first(fields.get("metadata"), *EXIT_KEYS))
    )


def _exit_in_text(text: str) -> bool | None:
    first, last = text[:ENDING].lstrip().splitlines(), text[-ENDING:].rstrip().splitlines()
    lines = (*first[:EXIT_LINES_FIRST], *reversed(last[-EXIT_LINES_LAST:]))
    return next((exit_failed(found[1]) for line in lines if (found := EXIT_LINE.fullmatch(line))), None)


def _ends_in_traceback(text: str) -> bool:
    ending = CLOSING_MARKUP.sub("", text[-ENDING:].replace("\r\n", "\n").rstrip())
    return bool(ENDS_IN_TRACEBACK.search(ending))
