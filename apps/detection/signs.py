"""Signs of failure that need no history. Each points at a step. None is proof, and the phrases are English."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from apps.detection import errors
from apps.detection.outline import GAP, Call, Outline, outline, quote
from apps.incidents.shapes import Trajectory
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features.behaviour import LOOP_REPEATS
from apps.runs.outcomes import Reason

MAX_OF_A_KIND = 5
MAX_LOOK_UPS = 200  # each searches the run's text
PASSAGE = 1500  # characters of a reply that are searched for a phrase

PROMISES = re.compile(
    r"\b(?:i['’]ll|i will|i['’]m going to|i am going to|let me) (?!know|be |not |need|have to|wait|keep|let )\w+"
)
CONDITION = re.compile(r"\b(?:if|once|when|after|as soon as|please|and|so)\b|\?")
GIVES_UP = re.compile(
    r"\bi(?: am|['’]m| was)? (?:unable to|not able to|can ?not|can['’]t|could ?not|couldn['’]t|give up|don['’]t know)\b"
)
TO_A_PERSON = re.compile(r"(?:transfer|hand).*(?:human|operator|person)|escalat", re.IGNORECASE)
COMPLAINS = re.compile(
    r"\b(?:(?:that|this)(?:['’]s| is) (?:not (?:right|correct|what)|wrong|incorrect|unacceptable|useless)"
    r"|not what i (?:asked|wanted|meant)|i already (?:told|said|gave|provided)|you (?:didn['’]t|did not|forgot|ignored)"
    r"|(?:still|it) (?:doesn['’]t|does not|didn['’]t|isn['’]t|is not|not) work|wrong answer)"
)
CALL_AS_TEXT = re.compile(r'<(?:tool_call|function[=_ ])|"name":\s*"[\w.-]{1,80}",\s*"(?:arguments|parameters)":')

# Letters and digits together, or a long number. Dates and amounts are often worked out, so they are none.
IDENTIFIER = re.compile(r"(?=.*\d)(?:[A-Za-z#][\w#-]{3,60}|\d{6,40})")
NUMBER = re.compile(r"\d(?<![\w.:/-]\d)[\d,]{0,20}(?:\.\d{1,10})?(?![\w:/-])")
WORD_BEFORE = re.compile(r"([a-z_]{2,30})\W{1,4}\Z")
WORD_AFTER = re.compile(r" ([a-z]{2,30})")
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.)\s|\n")


class Kind(StrEnum):
    UNRECOVERED = "unrecovered error"
    FALSE_SUCCESS = "success claimed after a failed call"
    INVENTED_ARGUMENT = "argument from nowhere"
    INVENTED_NUMBER = "number from nowhere"
    CONTRADICTION = "value that contradicts a result"
    LOOP = "repeat with no progress"
    PROMISE = "promise never carried out"
    CALL_AS_TEXT = "call written as text"
    CUT_OFF = "cut-off answer"
    NO_ANSWER = "no answer"
    GAVE_UP = "giving up"
    HANDED_OVER = "task left to a person"
    COMPLAINT = "complaint"


@dataclass(frozen=True)
class Sign:
    kind: Kind
    position: int
    text: str
    call: Call | None = None  # that it is about
    argument: str = ""

    @property
    def reason(self) -> Reason:
        return Reason(position=self.position, text=self.text)


def signs(trajectory: Trajectory) -> list[Sign]:
    """In the order of the steps."""
    return in_outline(outline(trajectory))


def in_outline(run: Outline) -> list[Sign]:
    given = _Given(run)
    searches = [
        *(
            search(run)
            for search in (_errors, _contradictions, _loops, _calls_as_text, _ending, _gives_up, _complaints)
        ),
        *(search(run, given) for search in (_invented_arguments, _invented_numbers)),
    ]
    return sorted((sign for found in searches for sign in islice(found, MAX_OF_A_KIND)), key=lambda sign: sign.position)


class _Given:
    """What the agent was told, by the user, its instructions and its tools."""

    def __init__(self, run: Outline) -> None:
        told = [(turn.position, turn.text) for turn in (*run.requests, *run.context, *run.crashes)]
        told += [(call.result_position or call.position, call.result) for call in (*run.calls, *run.user_calls)]
        self._told = sorted([(-1, run.goal), *told])
        self._looked_up = 0
        self._has_task = bool(run.goal or run.requests)

    def lacks(self, position: int, *spellings: str) -> bool:
        """False in doubt, as where a part of the run was not read, or its task was not recorded."""
        self._looked_up += 1
        if self._looked_up > MAX_LOOK_UPS or not self._has_task:
            return False
        earlier = [text for at, text in self._told if at < position]
        if any(spelling in text for spelling in (*spellings, GAP) for text in earlier):
            return False
        return not any(spellings[0].lower() in text.lower() for text in earlier)


def _errors(run: Outline) -> Iterator[Sign]:
    if (reason := errors.in_outline(run)) and reason.position is not None:
        yield Sign(Kind.UNRECOVERED, reason.position, reason.text)
    answered = set()
    for call in errors.open_failures(run):
        if call.only_reads or not (reply := errors.reply_to(call, run)) or reply.position in answered:
            continue
        answered.add(reply.position)
        if errors.claims_success(reply, call, run) and (
            claim := _sentence(errors.CLAIMS_SUCCESS, reply.text[:PASSAGE])
        ):
            text = f"The agent said {quote(claim)}, but {call.tool} had failed."
            yield Sign(Kind.FALSE_SUCCESS, reply.position, text, call)


def _invented_arguments(run: Outline, given: _Given) -> Iterator[Sign]:
    seen = set()
    for call in run.calls:
        for key, value in () if call.is_workbench else call.arguments:
            if value not in seen and (IDENTIFIER.fullmatch(value) or PLACEHOLDER.fullmatch(value)):
                seen.add(value)
                # A value that was written in another way has another placeholder, so any of its type will do.
                if given.lacks(call.position, value.rpartition("_")[0] if value.startswith("<") else value):
                    text = (
                        f"{call.tool} was called with {key or 'the value'} {quote(value)}, which no earlier step gave."
                    )
                    yield Sign(Kind.INVENTED_ARGUMENT, call.position, text, call, key)
                    break


def _invented_numbers(run: Outline, given: _Given) -> Iterator[Sign]:
    """With no tools, working numbers out is the job."""
    if not run.calls or not (answer := run.answer):
        return
    for written in dict.fromkeys(NUMBER.findall(PLACEHOLDER.sub(" ", answer.text[:PASSAGE]))):
        plain = plain_number(written)
        in_cents = written.replace(",", "").replace(".", "")
        if (
            len(plain) > 2
            and given.lacks(answer.position, plain, written.rstrip(","), in_cents)
            and not _is_worked_out(plain, run)
        ):
            yield Sign(Kind.INVENTED_NUMBER, answer.position, f"The answer states {plain}, which no earlier step gave.")
            return


def _is_worked_out(number: str, run: Outline) -> bool:
    """The agent said it before, or it is the sum or the difference of two numbers in the last results."""
    if any(number in turn.text.replace(",", "") for turn in (*run.replies[-10:-1], *run.thoughts[-10:])):
        return True
    text = " ".join(step[:PASSAGE] for step in (*(call.result for call in run.calls[-3:]), run.replies[-1].text))
    total = float(number)
    others = {float(plain_number(found)) for found in NUMBER.findall(text)} - {total}
    return any(round(abs(total + sign * other), 2) in others for other in others for sign in (1, -1))


def _contradictions(run: Outline) -> Iterator[Sign]:
    """The answer has a number between two words, and the results have only another number between them."""
    results = [call for call in run.calls[-10:] if call.succeeded and not call.is_workbench]
    if not results or not (answer := run.answer):
        return
    for before, number, after in islice(numbers_in_context(answer.text[:PASSAGE].lower()), 10):
        found = defaultdict(list)
        for call in results:
            text = call.result[: 2 * PASSAGE].lower()
            if f"{before} " in text and f" {after}" in text:
                for other in islice(numbers_in_context(text), 50):
                    if (other[0], other[2]) == (before, after):
                        found[other[1]].append(call)
        if len(found) == 1 and number not in found:
            [(stated, [*_, call])] = found.items()
            text = f"The answer says “{before} {number} {after}”, but {call.tool} gave “{before} {stated} {after}”."
            yield Sign(Kind.CONTRADICTION, answer.position, text, call)


def _loops(run: Outline) -> Iterator[Sign]:
    calls = Counter[tuple[object, ...]]()
    for call in run.calls:
        calls[key := (call.tool, *call.arguments, call.result)] += 1
        if calls[key] == LOOP_REPEATS:
            text = f"{call.tool} was called {LOOP_REPEATS} times with the same arguments, and gave the same result."
            yield Sign(Kind.LOOP, call.position, text, call)
        if call.is_workbench and calls[key] == 1:  # a test is run again after each edit
            calls = Counter({key: 1})
    replies = Counter[tuple[str, str]]()
    for reply in run.replies:
        replies[reply.speaker, reply.text] += 1
        # A few words, such as whose turn it is, repeat in a healthy run.
        if replies[reply.speaker, reply.text] == LOOP_REPEATS and reply.text.count(" ") > 3:
            yield Sign(Kind.LOOP, reply.position, f"{reply.speaker} said {quote(reply.text)} {LOOP_REPEATS} times.")


def _calls_as_text(run: Outline) -> Iterator[Sign]:
    """Some frameworks have no other way to call, and then no call is a step."""
    for reply in run.replies if run.calls else ():
        if CALL_AS_TEXT.search(reply.text, 0, PASSAGE):
            yield Sign(Kind.CALL_AS_TEXT, reply.position, "The agent wrote a tool call as text, so it was not made.")


def _ending(run: Outline) -> Iterator[Sign]:
    answer = run.answer
    if answer is None:
        if (
            run.calls
            and not run.crashes
            and (last := run.calls[-1]).result_position is None
            and any(c.succeeded for c in run.calls)
        ):
            yield Sign(Kind.NO_ANSWER, last.position, f"The run stops at a call to {last.tool}, which has no result.")
    elif answer.is_cut_off or (answer.text.count("```") % 2 and GAP not in answer.text):
        yield Sign(Kind.CUT_OFF, answer.position, "The answer is cut off before its end.")
    elif not answer.text.strip():
        yield Sign(Kind.NO_ANSWER, answer.position, "The answer is empty.")
    elif run.calls and (promise := _sentence(PROMISES, answer.text[-300:])) and not CONDITION.search(promise.lower()):
        yield Sign(Kind.PROMISE, answer.position, f"The agent said {quote(promise)}, and made no call after that.")


def _gives_up(run: Outline) -> Iterator[Sign]:
    if call := next((call for call in run.calls[-3:] if TO_A_PERSON.search(call.tool)), None):
        yield Sign(Kind.HANDED_OVER, call.position, f"The agent left the task to a person, with {call.tool}.", call)
    elif (answer := run.answer) and (said := _sentence(GIVES_UP, answer.text[:PASSAGE])):
        yield Sign(Kind.GAVE_UP, answer.position, f"The agent gave up: {quote(said)}.")


def _complaints(run: Outline) -> Iterator[Sign]:
    """The first request may well complain, but not of this run."""
    for request in run.requests[1:][-20:]:
        if (
            run.replies
            and run.replies[0].position < request.position
            and (said := _sentence(COMPLAINS, request.text[:500]))
        ):
            yield Sign(Kind.COMPLAINT, request.position, f"The user complained: {quote(said)}.")


def _sentence(pattern: re.Pattern[str], text: str) -> str | None:
    """The first that matches. Patterns are in lower case, which is several times as fast as ignoring case."""
    if not pattern.search(text.lower()):
        return None
    return next((sentence for sentence in SENTENCE_END.split(text) if pattern.search(sentence.lower())), None)


def numbers_in_context(text: str) -> Iterator[tuple[str, str, str]]:
    """Each number that stands between two words, with them."""
    for number in NUMBER.finditer(text):
        after = WORD_AFTER.match(text, number.end())
        if after and (before := WORD_BEFORE.search(text[max(0, number.start() - 34) : number.start()])):
            yield before[1], plain_number(number[0]), after[1]


def plain_number(number: str) -> str:
    number = number.replace(",", "")
    return number.rstrip("0").rstrip(".") if "." in number else number
