"""What programs say about a thing that shares its name with a person: `Max turns (10) exceeded`, `Grant denied`."""

import re

from apps.redaction.names.lexicon import Trait, traits

_LONGEST = 100  # characters

# A sentence about a person goes on to an object: `Grant denied the claim`, `Max turns 30 in May`.
_END = r"(?= ?(?:[^\w ]|\Z)| (?:with|without|after|while) )"
_WAS = r"(?: (?:is|was|were|has been|have been))?"

_LIMIT = re.compile(
    rf"M(?:ax|in)(?P<what>(?: [A-Za-z]{{2,20}}+){{1,3}}?)"
    rf"(?:(?P<count> ?\(\d+\)| ?= ?\d+| of \d+)|(?<=turns|tries|steps|ounds|calls): ?\d+{_END}|"
    rf"{_WAS} (?i:exceeded|reached|hit|exhausted|not met)(?:{_END}|(?= (?:for|from|in|on) )))"
)
_BROKEN = re.compile(rf"{_WAS} (?i:exceeded|reached|hit|exhausted)")

# Only things that software handles, and only what befalls a thing: `Sue failed` and `Bill declined` are about people.
_STATUS = re.compile(
    r"(?:Bill|Chip|Grant|Job|Kit|Lane|Mark|Page|Pin|Ray|Will)(?: (?:is|was|has|has been|already))? "
    rf"(?i:not (?:found|set|supported|allowed)|does not exist|denied|expired|failed|required|revoked|timed out){_END}"
)
_OPENING = re.compile(r"(?:\A|[^\w ]|\b(?:ERROR|WARN|WARNING|INFO)) *\Z")


def opens_a_status(text: str, start: int, end: int, before: str) -> bool:
    """Whether the tagger's guess lies within the opening of one."""
    if before.endswith(("Max ", "Min ")):  # the guess is the `Turns` of `Max Turns`
        start -= len("Max ")
    if limit := _LIMIT.match(text, start, start + _LONGEST):
        is_broken = not limit["count"] or bool(_BROKEN.match(text, limit.end()))
        return end <= limit.end() and all(_can_be_limited(word, is_broken) for word in limit["what"].split())
    status = _STATUS.match(text, start, start + _LONGEST)
    return bool(status and end <= status.end() and _OPENING.search(before))


def _can_be_limited(word: str, is_broken: bool) -> bool:
    """Not the rest of `Max Kettle (45)`, `Max Turner reached` or `Max finally reached`."""
    known_as = traits(word)
    if word.islower():
        return not (known_as & Trait.FUNCTION_WORD or word.endswith(("ly", "ed")))
    return is_broken and bool(known_as & Trait.ORDINARY) and not known_as & (Trait.GIVEN_NAME | Trait.SURNAME)
