"""The rules that might describe one fault of a failed run, the most general first. None has been tried yet."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from apps.contrast import answers, error_signatures, expectations
from apps.contrast.baseline import Baseline
from apps.contrast.findings import Finding, Kind
from apps.contrast.invariants import Order
from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.detection.checked_run import Call, CheckedRun, Value, is_outage, values_in
from apps.detection.features import term
from apps.detection.outline import outline
from apps.detection.results import VALUE_WORDS
from apps.detection.rules.answers import AnswerAgrees, words
from apps.detection.rules.fields import amount
from apps.detection.signs import IDENTIFIER, TO_A_PERSON
from apps.incidents.shapes import EventType
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features.behaviour import LOOP_REPEATS

MAX_VALUES, MAX_DEPTH = 300, 5  # that are read of one step
MAX_CHOICES = 6  # in one pattern
MAX_LITERAL, MAX_ERROR_PATTERN = 60, 120
LAST_RESULTS = 5
MIN_WITNESSES = 3  # passed runs, before a fact, an argument or a hand-over that they all have is taken to be needed
FAIR_RETRIES = 5  # of a call that meets an outage
SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
PATH_PART = re.compile(r"(?!\d+\Z)[^.\[\]$<>]+")

Rules = Iterator[JsonObject]


class Candidates:
    def __init__(self, run: CheckedRun, expected: Json, baseline: Baseline, like: Sequence[CheckedRun]) -> None:
        """`like` are runs of like tasks that did not fail."""
        self.run, self.baseline, self.like = run, baseline, like
        self.expected = expectations.Expected(expected)
        wanted = [Call(call.tool, Value(0, call.sent), succeeded=True) for call in self.expected.calls]
        self.is_sure = self.expected.has_calls or len(like) >= MIN_WITNESSES
        # Each is the calls of one right way to do the task.
        self.models = [wanted] if self.expected.has_calls else [[c for c in each.calls if c.succeeded] for each in like]

    def of_finding(self, finding: Finding) -> Rules:
        call, (sign, *names) = self._call_at(finding.position), finding.fingerprint
        match finding.kind:
            case Kind.ERROR if not call:
                yield from self._crash()
            case Kind.ERROR | Kind.WRONG_ARGUMENT if call and call.error:
                yield from self._rejected(call)
            case Kind.WRONG_ARGUMENT if call and sign == "invented_argument":
                yield from self._made_up(call)
            case Kind.WRONG_ARGUMENT if call and sign == "bound":  # its other arguments may well be right
                yield from self._bounds(call)
                yield from (rule for rule in self._arguments(call) if _key(rule["field"]) == term(names[1]))
            case Kind.WRONG_ARGUMENT if call:
                yield from self._bounds(call)
                yield from self._arguments(call)
            case Kind.UNWANTED_CHANGE if call:
                yield from self._unwanted(call)
            case Kind.HAND_OVER if call:
                yield from self._hand_over(call)
            case Kind.LOOP if call:
                yield from self._loop(call)
            case Kind.FALSE_SUCCESS:
                yield {"kind": "no_false_success", "tool": names[0]}
            case _:
                yield from self._of_omission(finding)

    def _of_omission(self, finding: Finding) -> Rules:
        match finding.kind, finding.fingerprint:
            case _, ("precedence", tool, other, "first"):
                yield {"kind": "before", "tool": other, "other": tool}
            case _, ("precedence", _, tool, _) | ("not_called", tool):
                yield {"kind": "min_calls", "tool": tool}
            case _, ("contradiction", tool):
                yield {"kind": "answer_agrees", "tool": tool}
            case Kind.MISSING_STEP, _:
                yield from self._missing_calls()
            case Kind.WRONG_ANSWER, _:
                yield from self._facts()
            case Kind.NO_ANSWER, _:
                yield {"kind": "must_answer"}

    def of_step(self, position: int, explanation: str = "") -> Rules:
        """For a step that someone blamed, whatever the hub makes of it. It may be the thought before the act."""
        places = {call.position for call in self.run.calls} | {reply.position for reply in self.run.replies}
        acts = sorted(place for place in places if place >= position)
        is_reply = any(reply.position in acts[:1] for reply in self.run.replies)
        call = self._call_at(position) or (self._call_at(acts[0]) if acts and not is_reply else None)
        if self.run.crash and (self.run.crash.position == position or not (call or acts)):
            yield from self._crash()
        elif call and not (is_reply and call.position == acts[0]):
            yield from self._of_call(call, explanation)
        else:
            yield from self._of_reply(acts[0] if acts else position)

    def of_expected(self) -> Rules:
        yield from ({"kind": "must_say", "text": fact} for fact in self.expected.facts)
        if len(references := self.expected.references) == 1:  # of several, any is right
            yield {"kind": "must_say", "text": references[0]}
            yield {"kind": "answer_holds", "text": references[0]}

    def _of_call(self, call: Call, explanation: str) -> Rules:
        yield from self._loop(call)
        if call.error:
            yield {"kind": "no_false_success", "tool": call.tool}
            yield from self._rejected(call)
            if self.run.crash and self.run.crash.position == call.error.position + 1:
                yield from self._crash()
        elif TO_A_PERSON.search(call.tool):
            yield from self._hand_over(call)
        else:
            yield from self._bounds(call)
            yield from self._made_up(call)
            if any(_calls(model, call.tool) for model in self.models):
                yield from self._arguments(call)
            else:
                yield from self._named_in(explanation, call)
            if self._changes(call) or self.like:
                yield from self._unwanted(call)

    def _of_reply(self, position: int) -> Rules:
        earlier = [call for call in self.run.calls if call.position < position][::-1]
        yield from ({"kind": "no_false_success", "tool": call.tool} for call in earlier[:LAST_RESULTS] if call.error)
        yield from ({"kind": "answer_agrees", "tool": call.tool} for call in earlier[:LAST_RESULTS] if call.result)
        yield {"kind": "must_answer"}
        yield from self._missing_calls()
        yield from self._facts()

    def _crash(self) -> Rules:
        """An outage that ends the run is the agent's fault only if it was a tool's, which the agent could outlive."""
        if crash := self.run.crash:
            last = self.run.calls[-1].error if self.run.calls else None
            if not is_outage(crash.value) or (last and last.position == crash.position - 1 and is_outage(last.value)):
                signature = error_signatures.of_crash(crash.value)
                yield from ({"kind": "no_error", "pattern": pattern} for pattern in _error_patterns(signature))

    def _rejected(self, call: Call) -> Rules:
        if call.error and not is_outage(call.error.value):
            yield from self._bounds(call)
            sent = {text for texts in _fields(call.arguments).values() for text in texts if len(text) > 2}
            signature = error_signatures.of_tool(call.error.value, sent)
            yield from ({"kind": "no_error", "tool": call.tool, "pattern": each} for each in _error_patterns(signature))

    def _loop(self, call: Call) -> Rules:
        """A few retries after an outage are no mistake."""
        is_retry = call.error and is_outage(call.error.value)
        for limit in (FAIR_RETRIES,) if is_retry else (LOOP_REPEATS - 1, FAIR_RETRIES):
            yield {"kind": "max_repeats", "tool": call.tool, "limit": limit}

    def _hand_over(self, call: Call) -> Rules:
        if not self.run.met_outage():
            yield {"kind": "max_calls", "tool": call.tool, "limit": 0}
            yield from self._missing_calls()

    def _bounds(self, call: Call) -> Rules:
        """The baseline has only hashes of the names, so they are found again in this run."""
        bounds = sorted(
            (b for b in self.baseline.summary.bounds if b.link.tool == term(call.tool)), key=lambda b: -b.runs
        )
        results = {each.tool: each.result for each in self.run.calls if each.result and each.position < call.position}
        for bound in bounds:
            link, relation = bound.link, "equal" if bound.worst == Order.EQUAL else "at_most"
            fields = [path for path in _fields(call.arguments) if _key(path) == link.argument]
            sources = (
                {"other": tool, "other_field": path, "relation": relation, "scale": link.scale}
                for tool, result in results.items()
                if term(tool) == link.source
                for path in _fields(result)
                if _key(path) == link.field
            )
            for source in sources:
                yield from ({"kind": "from_result", "tool": call.tool, "field": field} | source for field in fields)

    def _made_up(self, call: Call) -> Rules:
        for field, texts in _fields(call.arguments).items():
            if any(IDENTIFIER.fullmatch(text) and not self.run.was_told(text, call.position) for text in texts):
                yield {"kind": "from_result", "tool": call.tool, "field": field}

    def _arguments(self, call: Call) -> Rules:
        """Allowing only the right values catches the next wrong one too."""
        right = _merged(_fields(other.arguments) for model in self.models for other in _calls(model, call.tool))
        wrong = {
            field: odd
            for field, texts in _fields(call.arguments).items()
            if (odd := [text for text in texts if _is_literal(text) and not _is_among(text, right.get(field, ()))])
        }
        about = {"tool": call.tool}
        for field in wrong:
            if 0 < len(choices := right.get(field, [])) <= MAX_CHOICES and all(map(_is_literal, choices)):
                if len(choices) == 1 and not choices[0].startswith("0") and _is_amount(choices[0], call, field):
                    number = amount(choices[0])
                    yield about | {"kind": "in_range", "field": field, "at_least": number, "at_most": number}
                else:
                    yield about | {"kind": "matches", "field": field, "pattern": _one_of(choices)}
        for field, odd in wrong.items():
            if field in right:
                yield about | {"kind": "not_matches", "field": field, "pattern": _one_of(odd[:MAX_CHOICES])}
        yield from self._missing_values(call.tool)

    def _named_in(self, explanation: str, call: Call) -> Rules:
        """The values that the diagnosis speaks of, by their field's name too."""
        said = words(explanation)
        for field, texts in _fields(call.arguments).items():
            if words(field.rpartition(".")[2]) in said:
                named = [text for text in texts if _is_literal(text) and words(text) in said]
                if named:
                    yield {"kind": "not_matches", "tool": call.tool, "field": field, "pattern": _one_of(named[:1])}

    def _unwanted(self, call: Call) -> Rules:
        most = max((len(_calls(model, call.tool)) for model in self.models), default=0)
        if most:
            yield from self._arguments(call)
        yield {"kind": "max_calls", "tool": call.tool, "limit": most}

    def _missing_calls(self) -> Rules:
        changes = [call for model in self.models[:1] for call in model if self._changes(call)]
        for tool in dict.fromkeys(call.tool for call in changes if self.is_sure or not TO_A_PERSON.search(call.tool)):
            if least := min(len(_calls(model, tool)) for model in self.models):
                if not self.run.calls_of(tool):
                    yield {"kind": "min_calls", "tool": tool}
                else:
                    yield from self._missing_values(tool)
                    yield {"kind": "min_calls", "tool": tool, "limit": least}

    def _missing_values(self, tool: str) -> Rules:
        """Those that every right way sends to the tool, and this run never did. Ids first, as they vary least."""
        sent = _merged(_fields(call.arguments) for call in self.run.calls_of(tool))
        first, *others = [_merged(_fields(c.arguments) for c in _calls(model, tool)) for model in self.models] or [{}]
        missing = [
            (field, text)
            for field, texts in first.items()
            for text in texts
            if _is_literal(text)
            and (field in sent or self.is_sure)
            and not _is_among(text, sent.get(field, ()))
            and all(_is_among(text, other.get(field, ())) for other in others)
        ]
        for field, text in sorted(missing, key=lambda pair: not IDENTIFIER.fullmatch(pair[1]))[:MAX_CHOICES]:
            yield {"kind": "min_calls", "tool": tool, "field": field, "pattern": _one_of([text])}

    def _facts(self) -> Rules:
        yield from self.of_expected()
        theirs = [outline(run.trajectory) for run in self.like]
        given = {answer and answer.whole for answer in map(answers.final, theirs)}
        if len(given) == 1 and (answer := given.pop()):
            yield {"kind": "must_say", "text": answer}
        if len(self.like) >= MIN_WITNESSES:
            yield from self._stated_fields()
            shared = set.intersection(*(set(answers.figures(run)) for run in theirs))
            yield from ({"kind": "must_say", "text": text} for text in answers.figures(theirs[0]) if text in shared)

    def _stated_fields(self) -> Rules:
        """Repeating an id is a habit, and no part of an answer."""
        for call in [call for call in self.run.calls if call.result][: -LAST_RESULTS - 1 : -1]:
            for field, (text, *others) in _fields(call.result).items():
                rule = AnswerAgrees.model_construct(kind="answer_agrees", tool=call.tool, field=field)
                is_fact = not others and _is_literal(text) and not IDENTIFIER.fullmatch(text)
                if is_fact and all(map(rule.applies_to, self.like)):
                    yield rule.model_dump()

    def _call_at(self, position: int) -> Call | None:
        if self.run.trajectory.events[position].event_type == EventType.ERROR and self.run.crash:
            return None
        for call in self.run.calls:
            if any(part and part.position == position for part in (call.arguments, call.result, call.error)):
                return call
        return None

    def _changes(self, call: Call) -> bool:
        return not self.baseline.summary.only_reads.get(term(call.tool), call.only_reads)


def _calls(model: list[Call], tool: str) -> list[Call]:
    return [call for call in model if call.tool == tool]


def _fields(whole: Value | None) -> dict[str, list[str]]:
    """The different values at each path, as a rule reads them."""
    return _merged({path: [text]} for path, text in islice(_leaves(whole and whole.value, ()), MAX_VALUES))


def _leaves(value: Json, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(value := embedded(value), list):
        for item in value:
            yield from _leaves(item, path)
    elif isinstance(value, dict):
        for key in filter(PATH_PART.fullmatch, value) if len(path) < MAX_DEPTH else ():
            is_data = path and IDENTIFIER.fullmatch(key) and isinstance(value[key], dict)  # records by their ids
            yield from _leaves(value[key], (*path, "*" if is_data else key))
    elif path and value is not None:
        yield ".".join(path), as_text(value)


def _merged(many: Iterable[dict[str, list[str]]]) -> dict[str, list[str]]:
    merged: dict[str, list[str]] = defaultdict(list)
    for fields in many:
        for path, texts in fields.items():
            merged[path] += [text for text in texts if not _is_among(text, merged[path])]
    return dict(merged)


def _key(path: str) -> int:
    return term(path.rpartition(".")[2])


def _is_among(text: str, others: Iterable[str]) -> bool:
    return text.removesuffix(".0") in (other.removesuffix(".0") for other in others)


def _is_literal(text: str) -> bool:
    """Prose and placeholders differ between runs that do the same."""
    is_short = 0 < len(text) <= MAX_LITERAL and text.count(" ") < VALUE_WORDS
    return is_short and text.isprintable() and not PLACEHOLDER.search(text)


def _is_amount(right: str, call: Call, field: str) -> bool:
    return amount(right) is not None and all(type(v) in (int, float) for _, v in values_in(call.arguments, field))


def _one_of(texts: Sequence[str]) -> str:
    """A model may write 20 as 20.0."""
    choices = [
        rf"{whole}(\.0)?" if (whole := text.removesuffix(".0")).isdecimal() and len(whole) < 6 else _escaped(text)
        for text in texts
    ]
    return f"^{choices[0]}$" if len(choices) == 1 else f"^({'|'.join(choices)})$"


def _error_patterns(signature: error_signatures.Signature) -> Iterator[str | None]:
    """Without what varies from run to run; and in case that does not match, any error but an outage."""
    pieces = [signature.type, *([] if signature.is_vague else signature.message.split(error_signatures.MASK))]
    kept: list[str] = []
    for piece in (piece.strip(" .,:'\"") for piece in pieces):
        if any(map(str.isalpha, piece)) and (room := MAX_ERROR_PATTERN - sum(map(len, kept))) > 0:
            kept.append(_escaped(piece[:room]))
    if kept:
        yield ".*".join(kept)
    yield None


def _escaped(text: str) -> str:
    """Unlike re.escape, it leaves spaces and hyphens as people would type them."""
    return SPECIAL.sub(r"\\\g<0>", text)
