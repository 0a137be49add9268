"""A run's final answer, and whether a step gives it. A wrong answer is mostly carried along unchanged."""

import re
from collections.abc import Sequence

from apps.detection.signs import plain_number
from apps.redaction.placeholders import PLACEHOLDER

CLOSING = 300  # characters at the end of a step, where it concludes
LAST_STEPS = 3

STATED = re.compile(
    r"\\boxed\{((?:[^{}]|\{[^{}]{0,60}\}){1,60})\}|<answer>\s{0,3}([^<]{1,60})</answer>|#### ?(-?\d[\d,.]{0,20})$"
    r"|\bfinish\[([^\]\n]{1,60})\]"
    r"|(?:answer|solution_found)[\"*]{0,2}(?: is:?|:| =)[\s*]{0,4}(?!\\boxed)([^\n]{1,60}?)(?:\.?$|\. )",
    re.IGNORECASE | re.MULTILINE,
)
NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]{0,20}(?:\.\d{1,10})?(?!\w)")
NOT_AN_ANSWER = re.compile(r"(?:in)?correct|right|wrong|not |indeed|verified|as follows", re.IGNORECASE)


def stated_in(text: str) -> str | None:
    """The last thing that it calls the answer."""
    for match in reversed(list(STATED.finditer(text))):
        said = next(filter(None, match.groups())).strip(" *$`\"'().:{}")
        if said and not NOT_AN_ANSWER.match(said):
            numbers = _numbers(said)
            return numbers[0] if len(numbers) == 1 else said
    return None


def stated_last(texts: Sequence[str]) -> str | None:
    """What the agents, whose steps these are, give as their answer."""
    return next(filter(None, (stated_in(text[-CLOSING:]) for text in reversed(texts[-LAST_STEPS:]))), None)


def given_in(texts: Sequence[str], answer: str, task: str) -> list[bool]:
    """A digit, a letter or one of the task's own words is found anywhere, so it counts only as a step's conclusion."""
    is_telling = len(answer) > 1 and not _holds(task, answer)
    return [(is_telling and _holds(text, answer)) or _conclusion(text).lower() == answer.lower() for text in texts]


def _conclusion(text: str) -> str:
    return stated_in(text) or "".join(_numbers(text[-CLOSING:])[-1:])


def _holds(text: str, answer: str) -> bool:
    if NUMBER.fullmatch(answer):
        return answer in text.replace(",", "") and answer in _numbers(text)
    return answer.lower() in text.lower()


def _numbers(text: str) -> list[str]:
    return [plain_number(number) for number in NUMBER.findall(PLACEHOLDER.sub(" ", text))]
