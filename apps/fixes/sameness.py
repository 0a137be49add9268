"""Whether two wordings of a fix are the same change, so that evidence for one is evidence for the other."""

import re

from apps.core.text import common_start
from apps.core.types import Json
from apps.fixes.drafts import FixDraft
from apps.fixes.models import Fix

# In a shorter word one letter makes another word, as in `now` and `not`.
MIN_LETTERS = 4

TOKEN = re.compile(r"[^\W\d_]+|-?\d+(?:[.,]\d+)*|[^\w\s.,;:]")


def is_same_change(one: Fix | FixDraft, other: Fix | FixDraft) -> bool:
    """Where the summary is itself the change, as an instruction is, only its spelling may differ."""
    if _beyond_summary(one) != _beyond_summary(other):
        return False
    return not (one.change is None or is_directive(one)) or is_respelled(one.summary, other.summary)


def is_directive(fix: Fix | FixDraft) -> bool:
    return isinstance(fix.change, dict) and fix.change.get("directive") == fix.summary


def _beyond_summary(fix: Fix | FixDraft) -> Json:
    return fix.change | {"directive": None} if is_directive(fix) else fix.change


def is_respelled(before: str, after: str) -> bool:
    """Case, spaces and stops may change, and one letter in each word. Numbers and operators may not."""
    old, new = TOKEN.findall(before.casefold()), TOKEN.findall(after.casefold())
    return len(old) == len(new) and all(a == b or _is_typo(a, b) for a, b in zip(old, new, strict=True))


def _is_typo(one: str, other: str) -> bool:
    if not (one + other).isalpha():
        return False
    same = common_start(one, other)
    a, b = one[same:], other[same:]
    is_swap = len(a) > 1 and a[1::-1] + a[2:] == b
    return is_swap or (min(len(one), len(other)) >= MIN_LETTERS and (a[1:] in (b, b[1:]) or a == b[1:]))
