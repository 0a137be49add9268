"""What a run came to, in a form that two runs of one task share if they agree: its changes, or else its answer."""

import re
from dataclasses import dataclass

from apps.detection.outline import Call, Outline, Turn, quote
from apps.detection.signs import NUMBER, plain_number
from apps.redaction.placeholders import PLACEHOLDER

LAST_TURNS = 6
ENDING = 1500  # characters of each
# More words than this are prose, which differs between runs that do the same.
VALUE_WORDS = 3

FINAL = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,40}\}){1,80})\}|final.answer[*\"]{0,2}:[\s*\"]{0,6}([^\n]{1,200})")
# These count only with one number: an answer may also be "correct".
ANNOUNCED = re.compile(
    r"(?:answer|result)[\s*\"]{0,3}(?:is\b|:)[\s*:\"]{0,6}([^\n]{1,200})|\*\*(\$?\d[^*\n]{0,40})\*\*(?!:)"
)
SENTENCE_END = re.compile(r"[.!]\s")
CODE = re.compile(r"```(?:python|py|sh|bash)\n[^`]*```")
MARKUP = re.compile(r"\\(?:text|mathrm|boxed)|\\[$%,!()\[\]]|[{}*$]")


@dataclass(frozen=True)
class Result:
    whole: str
    parts: frozenset[str]  # for results that agree in part
    position: int
    phrase: str  # follows "This run"


def result_of(run: Outline) -> Result | None:
    """None where it cannot be compared, as with edits to code or an answer in prose."""
    if made := changes(run):
        parts = frozenset(f"{call.tool}{_values(call)}" for call in made)
        tools = ", ".join(list(dict.fromkeys(call.tool for call in made))[:3])
        return Result(str(sorted(parts)), parts, made[0].position, f"made its changes with {tools}")
    has_tools = any(not call.is_workbench for call in run.calls)
    if not (has_tools and len(run.requests) > 1) and (answer := answer_of(run)):
        return answer
    if has_tools:
        return Result("", frozenset([""]), (run.answer or run.calls[-1]).position, "changed nothing")
    return None


def changes(run: Outline) -> list[Call]:
    """A call with nothing but prose, such as a note or a hand-over, is none."""
    return [
        call
        for call in run.calls
        if call.succeeded and not call.only_reads and not call.is_workbench and (_values(call) or not call.arguments)
    ]


def announced_answers(run: Outline) -> list[tuple[Turn, str]]:
    """The last of each turn. In a discussion, any speaker may have been stored as the user."""
    speakers = [*run.replies[-LAST_TURNS:], *([] if run.calls else run.requests[1:][-LAST_TURNS:])]
    endings = [(turn, _ending(turn)) for turn in sorted(speakers, key=lambda turn: turn.position)]
    for pattern in (FINAL, ANNOUNCED):
        found = []
        for turn, text in endings:
            answers = (_value("".join(groups), may_be_words=pattern is FINAL) for groups in pattern.findall(text))
            found += [(turn, answer) for answer in answers if answer][-1:]
        if found:
            return found
    return []


def _value(stated: str, may_be_words: bool) -> str | None:
    said = SENTENCE_END.split(MARKUP.sub(" ", stated.replace("{,}", "").replace("\\,", "")))[0].rpartition("=")[2]
    if len(numbers := _numbers(said)) == 1:
        return numbers[0]
    return " ".join(said.split()).strip(".") if may_be_words and len(said.split()) <= 2 * VALUE_WORDS else None


def _values(call: Call) -> list[tuple[str, str]]:
    """Placeholders differ from run to run."""
    short = ((key, value) for key, value in call.arguments if value.count(" ") < VALUE_WORDS)
    return sorted((key, PLACEHOLDER.sub("", value).lower().removesuffix(".0")) for key, value in short)


def answer_of(run: Outline) -> Result | None:
    """The last one announced, or else the last number worked out, or else a short last reply."""
    given = set(_numbers(run.task))
    stated = [
        (turn, number)
        for turn in run.replies[-LAST_TURNS:]
        for number in _numbers(_ending(turn))
        if number not in given
    ]
    found = announced_answers(run)
    if not found and not any(call.is_workbench for call in run.calls):
        short = (turn for turn in run.replies[-1:] if 0 < len(turn.text.split()) <= VALUE_WORDS)
        found = _conclusion(stated) or [(turn, _ending(turn).strip(" .")) for turn in short]
    if not found:
        return None
    turn, answer = found[-1]
    parts = frozenset([answer, *(number for _, number in stated[-10:])])
    return Result(answer, parts, turn.position, f"answered {quote(answer, 40)}")


def _conclusion(stated: list[tuple[Turn, str]]) -> list[tuple[Turn, str]]:
    """The numbers of the last turn that has any, in the order in which they first came up."""
    order = {number: rank for rank, number in enumerate(dict.fromkeys(number for _, number in stated))}
    return sorted((said for said in stated if said[0] is stated[-1][0]), key=lambda said: order[said[1]])


def _ending(turn: Turn) -> str:
    return PLACEHOLDER.sub(" ", CODE.sub(" ", turn.text[-ENDING:])).lower()


def _numbers(text: str) -> list[str]:
    return [plain_number(number) for number in NUMBER.findall(text)]
