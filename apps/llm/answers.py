"""Finds the JSON object in what a model said."""

import json
import re

from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject

MARK = re.compile(r"\{|</?think>")
TRAILING_COMMA = re.compile(r",(?=\s*\}\s*(?:```|$))")
MAX_FALSE_STARTS = 200
DECLINES = re.compile(
    r"\bI(?: can.?t| cannot| won.t|(?: am|.m) (?:unable|not able) to) (?:help|assist|comply)\b", re.IGNORECASE
)

_decoder = json.JSONDecoder(strict=False)


def objects_in(text: str) -> list[JsonObject]:
    """In order. They may be fenced, or lie among prose. Those in the model's thinking are drafts, and do not count."""
    text, found = TRAILING_COMMA.sub("", text), list[Json]()
    end, false_starts, is_thinking = 0, 0, False
    while mark := MARK.search(text, end):  # it skips each object, which may quote a tag from the run
        end = mark.end()
        if mark[0] == "<think>":
            is_thinking = True
        elif mark[0] == "</think>":  # some servers leave the opening tag out
            found, false_starts, is_thinking = [], 0, False
        elif not is_thinking and false_starts < MAX_FALSE_STARTS:
            try:
                _, end = _decoder.raw_decode(text, mark.start())
            except (ValueError, RecursionError):
                false_starts += 1
            else:
                found.append(embedded(text[mark.start() : end]))
    return [value for value in found if isinstance(value, dict)]


def after_thinking(text: str) -> str:
    """Nothing, if the thinking has not ended."""
    if text.lstrip().startswith("{"):  # an answer, which may quote a tag from the run
        return text
    return text.rpartition("</think>")[2].partition("<think>")[0]


def declines(text: str) -> bool:
    """For a reply with no JSON. Most servers pass a refusal on as ordinary text."""
    return bool(DECLINES.search(after_thinking(text)[:300]))
