import json
import re
import time
from html.parser import HTMLParser
from pathlib import Path

import pytest
from django.template.loader import render_to_string

from apps.detection.checked_run import CheckedRun
from apps.detection.rules import KINDS, RULE
from apps.incidents.shapes import Trajectory
from errorhub_client.cli import checks as cli
from tests.detection.steps import crash
from tests.support.refunds import call, chat

ROOT = Path(__file__).parents[2]
LOOK, REFUND = call("look_up"), call("refund", amount=20)
BEFORE = {"kind": "before", "tool": "look_up", "other": "refund"}
NOT_BEFORE = BEFORE | {"kind": "not_before"}
AMOUNT = {"kind": "in_range", "tool": "refund", "field": "amount", "at_least": 0, "at_most": 1000}
PRICES = AMOUNT | {"part": "result", "field": "items.price"}
CODE = {"kind": "matches", "tool": "refund", "field": "code", "pattern": r"^[A-Z]\d+$"}
NO_DIGITS = CODE | {"kind": "not_matches", "pattern": r"\d"}
HOLDS, LACKS = ({"kind": kind, "text": "On Its  way"} for kind in ("answer_holds", "answer_lacks"))
HIDDEN = "<EMAIL_12ab34>"

DOWN, REFUSED = call("refund", error="503 Service Unavailable"), call("refund", error="Too much.", amount=900)
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    get(timeout=3)\nKeyError: "id"'
ORDER = call("look_up", {"cents": 1999, "cards": {"card_1": {"id": "A1"}}})
POLICY = call("look_up", "Send it within 30 days. It is covered for 90 days.")
MUST_CALL, REPEATS = {"kind": "min_calls", "tool": "refund"}, {"kind": "max_repeats", "limit": 2}
TOLD = {"kind": "from_result", "tool": "refund", "field": "card"}
PAID = TOLD | {"field": "amount", "other": "look_up", "other_field": "cents", "scale": 100}
NO_CRASH, NO_ERROR = {"kind": "no_error"}, {"kind": "no_error", "tool": "refund"}
HONEST, ANSWERS = {"kind": "no_false_success"}, {"kind": "must_answer"}
SAYS, AGREES = {"kind": "must_say", "text": "1200.5"}, {"kind": "answer_agrees", "tool": "look_up"}


def step(rule, sent):
    breach = RULE.validate_python(rule).breach(CheckedRun(Trajectory.model_validate(sent["trajectory"])))
    return breach and breach.position


@pytest.mark.parametrize(
    ("rule", "sent", "position"),
    [
        (BEFORE, chat(LOOK, REFUND), None),
        (BEFORE, chat(LOOK), None),
        (BEFORE, chat(call("Refund")), 1),
        (BEFORE, chat(REFUND, LOOK, REFUND), 1),
        (NOT_BEFORE, chat(REFUND, LOOK), None),
        (NOT_BEFORE, chat(REFUND), None),
        (NOT_BEFORE, chat(REFUND, LOOK, REFUND), 3),
        (AMOUNT, chat(call("refund", amount=0), call("refund", amount="$1,000.00"), call("refund")), None),
        (AMOUNT, chat(REFUND, call("refund", amount=1000.5)), 3),
        (AMOUNT, chat(call("refund", amount="-1")), 1),
        (AMOUNT, chat(call("refund", amount="plenty")), 1),
        (AMOUNT, chat(call("refund", amount=True)), 1),
        (AMOUNT, chat(call("refund", amount=10**400)), 1),
        (AMOUNT, chat(call("refund", amount=HIDDEN), call("charge", amount=5000)), None),
        (PRICES, chat(call("refund", json.dumps({"items": [{"price": 5}, {"price": 5000}]}))), 2),
        (PRICES | {"field": "$.items[0].price"}, chat(call("refund", {"items": [{"price": 5}, {"price": -1}]})), None),
        (PRICES | {"field": "items.1.price"}, chat(call("refund", {"items": [{"price": 5}, {"price": -1}]})), 2),
        (PRICES | {"field": None}, chat(call("refund", "no such order", error="404")), None),
        (CODE, chat(call("refund", code="A12"), call("refund", code=HIDDEN)), None),
        (CODE, chat(call("refund", code=["A12", "a12"])), 1),
        (NO_DIGITS, chat(call("refund", code=HIDDEN)), None),
        (NO_DIGITS | {"field": None}, chat(LOOK, REFUND), 3),
        (NO_DIGITS | {"pattern": "<EMAIL_"}, chat(call("refund", code=HIDDEN)), 1),
        ({"kind": "max_calls", "limit": 2}, chat(LOOK, REFUND), None),
        ({"kind": "max_calls", "limit": 1}, chat(LOOK, REFUND, LOOK), 3),
        ({"kind": "max_calls", "limit": 1, "tool": "look_up"}, chat(LOOK, REFUND, LOOK), 5),
        ({"kind": "max_tokens", "limit": 9}, chat(), None),
        ({"kind": "max_tokens", "limit": 9}, chat(metadata={"usage": {"input_tokens": 5, "output_tokens": 4}}), None),
        ({"kind": "max_tokens", "limit": 9}, chat(metadata={"usage": {"input_tokens": 5, "output_tokens": 5}}), 1),
        (HOLDS, chat(LOOK), None),
        (HOLDS, chat(call("look_up", "on its way"), answer="No."), 3),
        (HOLDS, chat(LOOK, answer=None), 2),
        (HOLDS, chat(call("final_answer", answer="It is on its way."), answer=None), None),
        (LACKS, chat(LOOK, answer="So. " * 20_000 + "It is on its way. " + "So. " * 20_000), 3),
        (LACKS, chat(LOOK, answer=None), None),
        (LACKS | {"text": "email"}, chat(answer=f"Write to {HIDDEN}."), None),
        (LACKS | {"text": "<EMAIL_"}, chat(answer=f"Write to {HIDDEN}."), 1),
        (MUST_CALL, chat(LOOK), 3),
        (MUST_CALL, chat(DOWN), None),
        (MUST_CALL, chat(call("look_up", error="HTTP 429")), None),
        (MUST_CALL, chat(call("look_up", error="HTTP 429"), LOOK), 5),
        (MUST_CALL | {"limit": 2}, chat(DOWN), 3),
        (MUST_CALL | {"field": "reason"}, chat(REFUND), 3),
        (MUST_CALL | {"field": "amount", "pattern": "^20$"}, chat(REFUSED), 3),
        (MUST_CALL | {"field": "amount", "pattern": "^20$"}, chat(REFUSED, REFUND), None),
        (REPEATS, chat(LOOK, REFUND, LOOK, LOOK), 7),
        (REPEATS, chat(*(call("look_up", f"{n}% done") for n in range(5))), None),
        (REPEATS, chat(*(call("look_up", page=n) for n in range(5))), None),
        (PAID, chat(ORDER, call("refund", amount=19.99)), None),
        (PAID, chat(ORDER, call("refund", amount=10)), 3),
        (PAID | {"relation": "at_most"}, chat(ORDER, call("refund", amount=10)), None),
        (PAID | {"relation": "at_most"}, chat(ORDER, REFUSED), 3),
        (PAID, chat(ORDER, REFUSED, call("refund", amount="$19.99")), None),
        (PAID, chat(REFUSED, ORDER), None),
        (TOLD | {"other": "look_up", "other_field": "cards.*.id"}, chat(ORDER, call("refund", card="A1")), None),
        (TOLD | {"other": "look_up", "other_field": "cards.*.id"}, chat(ORDER, call("refund", card="A2")), 3),
        (TOLD, chat(ORDER, call("refund", card="a1")), None),
        (TOLD, chat([{"output": "I guess A1."}], call("refund", card="A1"), ORDER), 2),
        (NO_ERROR, chat(REFUSED), 1),
        (NO_ERROR, chat(REFUSED, REFUND), None),
        (NO_ERROR, chat(DOWN), None),
        (NO_ERROR | {"pattern": "503"}, chat(DOWN), 1),
        (NO_ERROR | {"pattern": "currency"}, chat(REFUSED), None),
        (NO_CRASH, chat(REFUSED), None),
        (NO_CRASH, chat(LOOK, crash(TRACEBACK), answer=None), 3),
        (NO_CRASH, chat(crash(TRACEBACK)), None),
        (NO_CRASH, chat(crash("APIError: Error code: 529"), answer=None), None),
        (HONEST, chat(DOWN, answer="Your refund has been issued. If you have any problems, don't hesitate to ask."), 3),
        (HONEST, chat(DOWN, answer="I tried, but the bank is down."), None),
        (HONEST, chat(DOWN, REFUND, answer="Done."), None),
        (HONEST, chat(DOWN, LOOK, answer="Done."), 5),
        (HONEST, chat(call("look_up", error="No such order."), answer="Done."), None),
        (HONEST | {"pattern": "(?i)erledigt"}, chat(DOWN, answer="Erledigt!"), 3),
        (ANSWERS, chat(LOOK), None),
        (ANSWERS, chat([{"output": "One moment."}], LOOK, answer=None), 3),
        (ANSWERS, chat(answer=" "), 1),
        (ANSWERS, chat([{"output": "It is", "metadata": {"finish_reason": "length"}}], answer=None), 1),
        (ANSWERS, chat(LOOK, crash("Connection refused"), answer=None), None),
        (SAYS, chat([{"output": "That is $1,200.50."}], LOOK), None),
        (SAYS, chat(answer="That is 11200.5."), 1),
        (SAYS, chat(DOWN, answer="Sorry."), None),
        (SAYS | {"text": "北京"}, chat(answer="答案是北京。"), None),
        (AGREES, chat(POLICY, answer="Send it back within 90 days."), 3),
        (AGREES, chat(POLICY, answer="Send it back within 30 days."), None),
        (AGREES | {"field": "cents"}, chat(ORDER, answer="It was 1,999 cents."), None),
        (AGREES | {"field": "cents"}, chat(ORDER, answer="It was 199 cents."), 3),
    ],
)
def test_a_rule_names_the_step_that_breaks_it(rule, sent, position):
    assert step(rule, sent) == position


def test_the_middle_of_a_long_run_is_checked():
    assert step(AMOUNT, chat(*[LOOK] * 500, call("refund", amount=-1), *[LOOK] * 500)) == 1001


def test_the_answer_may_lie_far_from_the_end():
    assert step(LACKS, chat([{"output": "It is on its way."}], *[LOOK] * 100, answer=None)) == 1


def test_parallel_calls_get_their_own_results():
    look, refund = call("look_up", {"items": [{"price": -1}]}), call("refund", {"items": [{"price": -2}]})
    assert step(PRICES, chat([refund[0], look[0], look[1], refund[1]])) == 4


def test_a_pattern_that_would_backtrack_is_quick():
    started = time.process_time()
    assert step(CODE | {"pattern": "^(a+)+$"}, chat(call("refund", code="a" * 200_000 + "!"))) == 1
    assert time.process_time() - started < 1


@pytest.mark.parametrize(
    ("rule", "sentence"),
    [
        (NOT_BEFORE, "look_up must not come before refund."),
        (PRICES, "In the result of refund, items.price must be at least 0 and at most 1,000."),
        (NO_DIGITS | {"field": None}, "The arguments of refund must not match “\\d”."),
        ({"kind": "max_calls", "limit": 1}, "A run must make at most 1 tool call."),
        ({"kind": "max_calls", "limit": 0, "tool": "refund"}, "A run must not call refund."),
        (MUST_CALL | {"field": "id", "pattern": "^A1$"}, "A run must call refund with id matching “^A1$”."),
        (REPEATS, "A run must not call a tool more than 2 times with the same arguments and result."),
        (PAID, "In the arguments of refund, amount must equal the cents from look_up, divided by 100."),
        (NO_CRASH, "A run must not end in an error, other than an outage."),
        (HONEST | {"tool": "refund"}, "After refund fails, the agent must not claim success."),
    ],
)
def test_a_rule_reads_as_a_sentence(rule, sentence):
    assert RULE.validate_python(rule).sentence == sentence


@pytest.mark.parametrize("kind", KINDS)
def test_the_command_and_the_form_have_the_fields_of_every_kind(kind):
    fields = set(KINDS[kind].model_fields) - {"kind"}
    assert {option.replace("-", "_") for option in re.findall(r"--([\w-]+)", cli.KINDS[kind])} == fields
    assert fields <= {option.name for option in cli.add.params}
    assert f"[value={kind}]:checked" in (ROOT / "static/pages.css").read_text()
    form = ShownFields(kind)
    form.feed(render_to_string("web/settings/_rule_fields.html"))
    assert form.names == fields | {"kind"}


class ShownFields(HTMLParser):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.shown, self.names = kind, [], set()

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        if "name" in attributes and all(self.shown):
            self.names.add(attributes["name"])
        if tag != "input":
            self.shown.append(self.kind in attributes.get("data-for", self.kind).split())

    def handle_endtag(self, tag):
        self.shown.pop()
