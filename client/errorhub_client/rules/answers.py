"""The rules about what an agent says."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice

from errorhub_client.rules.patterns import does_match
from errorhub_client.rules.runs import ANSWERING_TOOLS, MESSAGE_CHARACTERS, Run, is_outage
from errorhub_client.rules.values import PLACEHOLDER, Value, Verdicts, as_text, fitting, masked, quoted, values_in

# Numbers are compared in so many of the last replies and results, and in the start of each.
LAST, PASSAGE = 20, 3000
MAX_VALUES = 200
OUT_OF_TOKENS = ("length", "max_tokens", "max_output_tokens")

CLAIMS_SUCCESS = re.compile(
    r"\b(?:success|done\b|complete|all set|(?:has|have) been \w|pass(?:es|ed)?\b"
    r"|i(?:['’]ve| have)? (?:\w+ed|sent|made|paid)\b)"
)
ADMITS = re.compile(
    r"\b(?:sorry|apolog|unfortunately|unable|cannot|not\b|no\b|fail|error|issues?\b|problem|trouble|however"
    r"|unavailable|unsuccessful|declined|rejected|denied|timed out|tried|attempted|try again)|n['’]t\b",
    re.IGNORECASE,
)
# These have the words of an admission, and admit nothing.
COURTESY = re.compile(
    r"\b(?:(?:if|should) (?:you|there)\b[^.,;!?\n]*|(?:do not|don['’]t) hesitate|no (?:problem|worries))", re.IGNORECASE
)
THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
WORD = re.compile(r"\d+(?:\.\d+)?|[\u2e80-\u9fff]|[^\W\d_\u2e80-\u9fff]+")
NUMBER = re.compile(r"\d(?<![\w.:/-]\d)[\d,]{0,20}(?:\.\d{1,10})?(?![\w:/-])")
WORD_BEFORE = re.compile(r"([a-z_]{2,30})\W{1,4}\Z")
WORD_AFTER = re.compile(r" ([a-z]{2,30})")


def no_false_success(run: Run, tool: str | None = None, pattern: str | None = None) -> Verdicts:
    calls = run.calls_of(tool) if tool else [call for call in run.calls if not call.only_reads]
    own, positions = set(calls), [reply.position for reply in run.replies]
    successes = [call.position for call in run.calls if call.succeeded and (call in own or not call.only_reads)]
    for call in calls:
        if call.error and (index := bisect_right(positions, call.error.position)) < len(positions):
            position, said = positions[index], as_text(run.replies[index].value)[:MESSAGE_CHARACTERS]
            is_made_good = bisect_right(successes, call.position) < bisect_right(successes, position - 1)
            is_false = not is_made_good and (does_match(pattern, said) if pattern else _sounds_like_success(said))
            yield position, f"{call.tool} had failed, and it said {quoted(said)}." if is_false else None


def must_answer(run: Run) -> Verdicts:
    acted = max((call.position for call in run.calls if call.tool.lower() not in ANSWERING_TOOLS), default=-1)
    if run.answer is None or run.answer.position < acted:
        if not is_outage(run.crash):
            yield run.last_position, "The run has no answer."
    elif run.steps[run.answer.position].metadata.get("finish_reason") in OUT_OF_TOKENS:
        yield run.answer.position, "The answer is cut off."
    else:
        yield run.answer.position, None if as_text(run.answer.value).strip() else "The answer is empty."


def must_say(run: Run, text: str) -> Verdicts:
    if any(_words(text) in _words(said) for _, said in fitting(reversed(run.replies))):
        yield run.last_position, None
    elif not run.met_outage():
        yield run.last_position, "No reply did."


def answer_holds(run: Run, text: str) -> Verdicts:
    if run.answer is None:
        yield run.last_position, "The run has no answer."
    else:
        said = as_text(run.answer.value)
        yield run.answer.position, None if _plain(text) in _plain(said) else f"It was {quoted(said)}."


def answer_lacks(run: Run, text: str) -> Verdicts:
    if run.answer:
        said = as_text(run.answer.value)
        yield run.answer.position, f"It was {quoted(said)}." if _plain(text) in _plain(said) else None


def answer_agrees(run: Run, tool: str, field: str | None = None) -> Verdicts:
    results = [call.result for call in run.calls_of(tool) if call.result]
    return _stated(run, results, field) if field else _contradicted(run, results[-LAST:], tool)


def _stated(run: Run, results: list[Value], field: str) -> Verdicts:
    given = list(fitting(islice((value for result in results for value in values_in(result, field)), MAX_VALUES)))
    if given and run.answer and run.answer.position > given[0][0]:
        later = fitting(reply for reply in reversed(run.replies) if reply.position > given[0][0])
        said = "".join(_words(text) for _, text in later)
        if any(PLACEHOLDER.search(text) or _words(text) in said for _, text in given):
            yield run.answer.position, None
        elif not run.met_outage():
            yield run.answer.position, f"No reply stated {quoted(given[-1][1])}."


def _contradicted(run: Run, results: list[Value], tool: str) -> Verdicts:
    """A reply has a number between two words, and the results have only another number between them."""
    for reply in run.replies[-LAST:]:
        if earlier := [result for result in results if result.position < reply.position]:
            given: dict[tuple[str, str], set[str]] = {}
            for before, number, after in (found for result in earlier for found in _numbers(result)):
                given.setdefault((before, after), set()).add(number)
            contradictions = (
                f"It said “{before} {number} {after}”, and {tool} gave “{before} {min(stated)} {after}”."
                for before, number, after in _numbers(reply)
                if len(stated := given.get((before, after), set())) == 1 and number not in stated
            )
            yield reply.position, next(contradictions, None)


def _numbers(said: Value) -> Iterator[tuple[str, str, str]]:
    text = masked(as_text(said.value)[:PASSAGE]).lower()
    for number in NUMBER.finditer(text):
        after = WORD_AFTER.match(text, number.end())
        if after and (before := WORD_BEFORE.search(text[max(0, number.start() - 34) : number.start()])):
            yield before[1], _plain_number(number[0]), after[1]


def _sounds_like_success(said: str) -> bool:
    said = COURTESY.sub("", said)
    return bool(CLAIMS_SUCCESS.search(said.lower())) and not ADMITS.search(said)


def _words(text: str) -> str:
    """Between spaces, so that 12 is not found in 120."""
    return f" {' '.join(map(_plain_number, WORD.findall(THOUSANDS.sub('', masked(text).casefold()))))} "


def _plain_number(number: str) -> str:
    number = number.replace(",", "")
    return number.rstrip("0").rstrip(".") if "." in number else number


def _plain(text: str) -> str:
    return " ".join(masked(text).casefold().replace("’", "'").split())
