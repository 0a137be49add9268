"""Each kind of rule is a function, whose keyword arguments are the rule's fields."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping

from errorhub_client.errors import HubError
from errorhub_client.rules import answers, calls, patterns
from errorhub_client.rules.runs import Run
from errorhub_client.rules.values import HIDDEN, Verdicts
from errorhub_client.shapes import Json, JsonObject

KINDS: dict[str, Callable[..., Verdicts]] = {
    function.__name__: function
    for function in (
        *(calls.before, calls.not_before, calls.min_calls, calls.max_calls, calls.max_repeats, calls.max_tokens),
        *(calls.matches, calls.not_matches, calls.in_range, calls.from_result, calls.no_error),
        *(answers.no_false_success, answers.must_answer, answers.must_say),
        *(answers.answer_holds, answers.answer_lacks, answers.answer_agrees),
    )
}
CHOICES = {"part": ("arguments", "result"), "relation": ("equal", "at_most")}
NUMBERS = ("limit", "at_least", "at_most", "scale")
MAX_LENGTH = 500
NAMES_A_PLACEHOLDER = re.compile(rf"<(?:{HIDDEN})_")


class BadRule(HubError):
    """The rule cannot be run, so it says nothing about any run."""


@functools.cache
def fields_of(kind: str) -> dict[str, inspect.Parameter]:
    _, *fields = inspect.signature(KINDS[kind]).parameters.items()
    return dict(fields)


def compiled(rule: Mapping[str, Json]) -> Callable[[Run], Verdicts]:
    kind = rule.get("kind") if isinstance(rule, Mapping) else None
    if not isinstance(kind, str):
        raise BadRule("A rule must be an object with a `kind`.")
    if kind not in KINDS:
        raise BadRule(f"This client knows no rule of the kind {kind!r}. If the hub does, upgrade the client.")
    known, fields = fields_of(kind), {}
    if unknown := [name for name in rule if name != "kind" and name not in known]:
        raise BadRule(f"This client knows no {unknown[0]!r} in a `{kind}` rule. If the hub does, upgrade the client.")
    for name, parameter in known.items():
        try:
            if rule.get(name) is None and parameter.default is parameter.empty:
                raise ValueError("is missing")
            fields[name] = parameter.default if rule.get(name) is None else _read(name, rule[name])
        except ValueError as error:
            raise BadRule(f"The `{name}` of a `{kind}` rule {error}.") from None
    if fault := _fault(kind, fields):
        raise BadRule(f"A `{kind}` rule {fault}.")
    return functools.partial(KINDS[kind], **fields)


def asks_for_something(rule: Mapping[str, Json]) -> bool:
    """Such a rule is broken by what a run lacks, and any other by what it does."""
    kind = rule["kind"]
    return kind in ("min_calls", "must_answer", "must_say", "answer_holds") or (
        kind == "answer_agrees" and bool(rule.get("field"))
    )


def _read(name: str, value: Json) -> Json:
    if name in NUMBERS:
        if type(value) not in (int, float) or not -math.inf < value < math.inf:
            raise ValueError("must be a number")
        if name == "limit" and (value < 0 or value % 1):
            raise ValueError("must be a whole number, from 0 up")
        return value
    if name in CHOICES and value not in CHOICES[name]:
        raise ValueError(f"must be {' or '.join(CHOICES[name])}")
    if not isinstance(value, str) or not 0 < len(value := value if name == "pattern" else value.strip()) <= MAX_LENGTH:
        raise ValueError(f"must be text of 1 to {MAX_LENGTH} characters")
    if NAMES_A_PLACEHOLDER.search(value):
        raise ValueError("names a placeholder, which only the hub's redacted runs have")
    if name == "pattern":
        patterns.compiled(value)
    elif name.endswith("field"):  # JSONPath's spelling is taken too
        value = re.sub(r"\[(\d+)\]", r".\1", re.sub(r"^\$\.|\[\*?\]", "", value)).removeprefix(".")
        if "" in value.split("."):
            raise ValueError("must be names with dots between them, such as items.price")
    return value


def _fault(kind: str, fields: JsonObject) -> str | None:
    """Of a rule that every run would keep, or that none could."""
    match kind, fields:
        case "before" | "not_before", {"tool": tool, "other": other} if tool.casefold() == other.casefold():
            return "must name two different tools"
        case "min_calls" | "max_repeats", {"limit": 0}:
            return "must have a limit of at least 1"
        case "in_range", {"at_least": least, "at_most": most} if least > most or (least, most) == (-math.inf, math.inf):
            return "must have `at_least`, `at_most` or both, in that order of size"
        case "from_result", {"other": other, "other_field": field} if bool(other) != bool(field):
            return "must name both the other tool and its field, or neither"
        case "from_result", {"scale": scale} if scale <= 0:
            return "must have a scale above 0"
        case "from_result", {"other": None, "relation": relation, "scale": scale} if (relation, scale) != ("equal", 1):
            return "must name the other tool and its field, to have a relation or a scale"
        case "must_say", {"text": text} if not answers.WORD.search(text):
            return "must have a word or a number in its text"
    return None
