"""Values whose name stands apart from them: a variable's default, a command's output, a field that was filled in."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from apps.redaction.detect.credential_checks import is_code, is_field
from apps.redaction.detect.labels import field_key, label_of
from apps.redaction.normalize.words import fold
from apps.redaction.recognizers.cues import Cues
from apps.redaction.spans import Span


class _Rule(NamedTuple):
    cues: str  # the pattern is tried where one of these, separated by |, starts
    pattern: str  # with the groups `name` and `value`
    accepts: Callable[[str], bool] = lambda value: True


def _is_output(line: str) -> bool:
    """Unlike the next line of a script, the next prompt, or a line that names its own value."""
    return not is_field(line) and "=" not in line.rstrip("=") and not _PROMPT_OR_FILE.fullmatch(line)


_VALUE = r"""(?P<quote>\\{0,7}+["'`])(?P<value>(?:(?!(?P=quote))[^\n\0]){1,400}+)(?P=quote)"""
_NEXT_LINE = r" {0,8}+\r?\n(?P<value>[^\s\0]{1,4096}+)(?=\r?\n|\Z)"
_PROMPT_OR_FILE = re.compile(r"[\w.-]{1,40}@[\w.-]{1,80}:[~/].*[$#]|[\w./-]{1,80}\.[a-z]{2,4}")
_IS = r"""\\{0,7}+["']?(?:: ?|=)"""  # after a key, in a dictionary or a call
_TYPING = r"(?i:fill|type|send_?keys|press_?sequentially|set_?value)"

_RULES = [
    _Rule("echo ", rf'echo (?:-n )?"?\$(?:env:|\{{)?(?P<name>\w{{1,80}}+)\}}?"?{_NEXT_LINE}', _is_output),
    _Rule("printenv ", rf"printenv (?P<name>\w{{1,80}}+){_NEXT_LINE}", _is_output),
    _Rule("cat ", rf"(?<!\w)cat (?:[\w.~/-]{{0,120}}/)?(?P<name>[\w.-]{{1,80}}?)(?:\.txt)?{_NEXT_LINE}", _is_output),
    _Rule("/run/secrets/", rf"(?<=cat )/run/(?P<name>secrets)/[\w.-]{{1,80}}+{_NEXT_LINE}", _is_output),
    _Rule("auth ", rf"auth (?P<name>[a-z-]{{0,20}}token){_NEXT_LINE}", _is_output),  # gh auth token
    _Rule(
        "env",
        r"""(?i:env(?:iron)?)(?:\.\w{3,5}(?=\())?[.\[(]\\*+["']?(?P<name>\w{1,80}+)\\*+["']?[\])]?"""
        rf"\s{{0,20}}+(?:\|\||\?[?:]|or|,\s{{0,20}}+default ?[=:])\s{{0,20}}+{_VALUE}",
    ),
    _Rule(
        "configure set |config set |env:set |setx ",  # aws, npm, netlify, Windows
        r"""[a-z:]{4,9}+(?: set)? (?P<name>[\w./:@-]{1,120}+) ["']?(?P<value>[^\s\0"'-][^\s\0"']{0,400}+)""",
        lambda value: not is_field(value),
    ),
    _Rule("${", r"\$\{(?P<name>\w{1,80}+):[-=](?P<value>[^\s\0{}]{1,200}+)\}"),
    _Rule('variable "', rf'variable "(?P<name>[\w-]{{1,80}}+)" ?\{{[^{{}}\0]{{0,300}}?\bdefault {{0,20}}= ?{_VALUE}'),
    _Rule(
        "form-data; name=",
        r'form-data; name=\\*+"(?P<name>[^\n\0"\\]{1,80}+)\\*+"\r?\n(?:Content-[^\n\0]{1,80}\n){0,3}\r?\n'
        r"(?P<value>[^\r\n\0]{1,4096}+)",
    ),
    _Rule(
        "getby|get_by|locator(|find_element|findelement|cy.get(",
        r"[\w.]{3,30}+\((?P<name>(?:[^\n\0()]|\([^\n\0()]{0,80}+\)){1,120}+)\)"
        rf"\s{{0,20}}+(?:\.(?:first|last|clear)(?:\(\))?)?\.{_TYPING}\({_VALUE}",
    ),
    _Rule(
        "selector|element|field|locator",
        rf"""[a-z]{{5,8}}+{_IS}["'](?P<name>[^\n\0,]{{1,120}}+), ?(?:["']?ref{_IS}\S{{1,20}} )?"""
        rf"""["']?(?:text|value){_IS}{_VALUE}""",
        lambda value: not is_code(value),
    ),
    _Rule("value'", rf"value': {_VALUE}, '(?:name|key)': '(?P<name>[\w.-]{{1,80}}+)'"),
    _Rule("- --", r"""- --(?!no-)(?P<name>[\w-]{1,40}+)\r?\n {0,40}+- ["']?(?P<value>[^\s\0"'-][^\s\0"']{0,400}+)"""),
    _Rule(".fill(|.type(", rf"""\.\w+\((?P<name>["'][^\n\0,]{{1,120}}+), ?{_VALUE}"""),
    _Rule(
        "type|typing |enter|input|fill",
        rf"(?<![A-Za-z])[A-Za-z]{{4,8}}+ (?:in )?{_VALUE} in(?:to)? (?:the )?"
        r"""(?P<name>\\*+["'][^\n\0"']{1,80}+|[\w -]{1,40}? (?:field|input|box))""",
    ),
    _Rule("fill", rf"[Ff]ill(?:ed)? (?:in )?(?:the )?(?P<name>[^\n\0]{{1,60}}?) with {_VALUE}"),
]
_PATTERNS = [re.compile(rule.pattern) for rule in _RULES]
_CUES = Cues(rule.cues for rule in _RULES)


def find(text: str) -> Iterator[Span]:
    for index, start in _CUES.find(fold(text)):
        match = _PATTERNS[index].match(text, start)
        if match and (label := label_of(field_key(match["name"]))) and _RULES[index].accepts(match["value"]):
            yield from label.in_value(text, *match.span("value"))
