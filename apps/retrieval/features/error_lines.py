"""Finds the error lines in a step, and reduces each to signatures that survive other ids, paths and numbers."""

import re

from apps.redaction.placeholders import PLACEHOLDER

MAX_LINE_LENGTH = 300

# Where an error's message starts. What comes before it on the line is a time, a log level or a module path.
# One that follows a quotation mark is source code that would print an error.
ERROR_STARTS = re.compile(
    r"(?<![\w'\"])(?:"
    r"[A-Z]\w{0,60}?(?:Error|Exception|Exceeded|Timeout)(?=: \S|:? ?$)"
    r"|(?:[Ee]rror|[Ff]atal|panic)(?:\[\w{1,12}\]| code| \w{0,4}\d{1,6})?: \S"
    r"|(?:ERROR|FATAL|CRITICAL)\b"
    r"|[45]\d\d (?:Client |Server |Internal |Bad |Not Found|Forbidden|Unauthorized|Too Many|Service Un|Gateway Timeout)"
    r"|(?:command not found|No such file or directory|Permission denied|Connection refused|Segmentation fault)"
    r")",
    re.MULTILINE,
)
# Most text holds none of these, and a plain search for them is far cheaper than the pattern.
HINTS = (
    *("rror", "ception", "Exceeded", "Timeout", "atal", "panic", "ERROR", "FATAL", "CRITICAL", "No such", "denied"),
    *("ot found", "Not Found", "refused", "n fault", "Bad ", "Forbidden", "Unauthorized", "Too Many", "Service Un"),
)

STACK_FRAME = re.compile(r"\s|Traceback \(|During handling|The above exception")
QUOTED = re.compile(r"(?<!\w)(?:'[^']*'|\"[^\"]*\"|`[^`]*`)")
CHUNK = re.compile(r"[^\s'\"`,;()\[\]{}=]+")
VARIES = re.compile(r"[\d/\\@]|\w\.\w")

# How much of a match each signature is: as written, with what varies masked, and with quotations masked too.
SIGNATURE_SHARES = (0.15, 0.35, 0.5)


def in_text(text: str) -> list[str]:
    lines, end = [], 0
    for match in ERROR_STARTS.finditer(text) if any(hint in text for hint in HINTS) else ():
        if match.start() >= end or match[0].endswith(("Error", "Exception")):  # "ERROR worker: KeyError: 'id'"
            line = text[match.start() : match.start() + MAX_LINE_LENGTH].partition("\n")[0]
            lines.append(line.strip())
            end = match.start() + len(line)
    return list(dict.fromkeys(lines))


def in_error(text: str) -> list[str]:
    """For text that is known to be an error, where every line but the stack frames counts."""
    lines = (line[:MAX_LINE_LENGTH].strip() for line in text.strip().splitlines() if not STACK_FRAME.match(line))
    return list(dict.fromkeys(filter(None, [*lines, *in_text(text)])))


def signatures(line: str) -> tuple[str, str, str]:
    written = " ".join(PLACEHOLDER.sub("0", line).casefold().replace('"', "'").split()).rstrip(".")
    masked = CHUNK.sub(lambda chunk: "#" if VARIES.search(chunk[0]) else chunk[0], written)
    return f"={written}", f"#{masked}", f"~{QUOTED.sub('#', masked)}"
