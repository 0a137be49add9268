"""Rules that every passed run keeps, whatever its task. They speak where no task is like another."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from apps.detection.features import term
from apps.detection.outline import Call
from apps.redaction.placeholders import PLACEHOLDER

MIN_RUNS = 8
MAX_CALLS = 40  # of one run
MAX_COMPARISONS = 3000
MAX_LINKS = 100_000  # of all runs
MAX_FIELDS = 200
MAX_FIELD_VALUES = 50
# An amount is often given in cents, and asked for in whole units.
SCALES = (1, 100)
# A limit that runs seldom reach is chance, as an amount is below a postcode.
REACHED = 0.3

Value = float | str
Field = tuple[str, str]  # a tool, and a key of its result


class Order(IntEnum):
    EQUAL = 0
    BELOW = 1
    OTHER = 2


class Link(NamedTuple):
    """An argument, and a field of an earlier result."""

    tool: int
    argument: int
    source: int
    field: int
    scale: int


class Bound(NamedTuple):
    link: Link
    worst: Order  # EQUAL for "always equals", and BELOW for "never exceeds"
    runs: int


class Precedence(NamedTuple):
    tool: int
    other: int
    is_before: bool  # the other always comes before the tool, or else always after it
    runs: int


class Comparison(NamedTuple):
    link: Link
    order: Order
    call: Call
    argument: str
    value: Value
    field: Field
    given: list[Value]


class Invariants:
    """Counts the passed runs that keep and break each rule."""

    def __init__(self) -> None:
        self._orders: dict[Link, Counter[Order]] = defaultdict(Counter)
        self._callers = Counter[int]()
        self._neighbours = Counter[tuple[int, int, bool]]()

    def add(self, calls: list[Call]) -> None:
        """The successful calls of one passed run."""
        worst: dict[Link, Order] = {}
        for found in comparisons(calls):
            worst[found.link] = max(found.order, worst.get(found.link, Order.EQUAL))
        for link, order in worst.items():
            if link in self._orders or len(self._orders) < MAX_LINKS:
                self._orders[link][order] += 1
        tools = [term(call.tool) for call in calls]
        if len(set(tools)) > MAX_CALLS:
            return
        self._callers.update(set(tools))
        for tool in set(tools):
            first = tools.index(tool)
            self._neighbours.update((tool, other, True) for other in set(tools[:first]))
            self._neighbours.update((tool, other, False) for other in set(tools[first:]) - {tool})

    def bounds(self) -> list[Bound]:
        return [
            Bound(link, max(orders), runs)
            for link, orders in self._orders.items()
            if (runs := orders.total()) >= MIN_RUNS
            and Order.OTHER not in orders
            and orders[Order.EQUAL] >= REACHED * runs
        ]

    def precedences(self) -> list[Precedence]:
        kept = (Precedence(*pair, runs) for pair, runs in self._neighbours.items())
        return [rule for rule in kept if rule.runs == self._callers[rule.tool] >= MIN_RUNS]


def comparisons(calls: list[Call]) -> Iterator[Comparison]:
    """Each single argument of a call that may change something, against each field of its type that came before."""
    return islice(_comparisons(calls), MAX_COMPARISONS)


def _comparisons(calls: list[Call]) -> Iterator[Comparison]:
    given: dict[Field, list[Value]] = {}
    for call in calls[:MAX_CALLS]:
        if not call.only_reads:
            keys = Counter(key for key, _ in call.arguments)
            for key, text in call.arguments:
                if keys[key] == 1 and (value := _value(text)) is not None:
                    yield from _compare(call, key, value, given)
        for key, text in call.fields:
            if key and (value := _value(text)) is not None and ((call.tool, key) in given or len(given) < MAX_FIELDS):
                values = given.setdefault((call.tool, key), [])
                if len(values) <= MAX_FIELD_VALUES and value not in values:
                    values.append(value)


def _compare(call: Call, key: str, value: Value, given: dict[Field, list[Value]]) -> Iterator[Comparison]:
    tool, argument = term(call.tool), term(key)
    for field, values in given.items():
        if type(values[0]) is not type(value) or len(values) > MAX_FIELD_VALUES:
            continue
        for scale in SCALES if isinstance(value, float) else SCALES[:1]:
            link = Link(tool, argument, term(field[0]), term(field[1]), scale)
            yield Comparison(link, _order(value, scale, values), call, key, value, field, values[:])


def _order(value: Value, scale: int, values: list[Value]) -> Order:
    if isinstance(value, str):
        return Order.EQUAL if value in values else Order.OTHER
    scaled = round(value * scale, 4)
    if scaled in values:
        return Order.EQUAL
    return Order.BELOW if any(isinstance(limit, float) and scaled < limit for limit in values) else Order.OTHER


def _value(text: str) -> Value | None:
    """None for prose, and for a placeholder, which depends on how the value was written."""
    if len(text) > 60 or " " in text or PLACEHOLDER.search(text):
        return None
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return text
