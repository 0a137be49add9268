import json
import time

import pytest

from apps.detection.checked_run import CheckedRun
from apps.detection.rules import KINDS, RULE
from apps.incidents.shapes import Trajectory
from errorhub_client.cli import checks as cli
from tests.support.refunds import call, chat

LOOK, REFUND = call("look_up"), call("refund", amount=20)
BEFORE = {"kind": "before", "tool": "look_up", "other": "refund"}
NOT_BEFORE = BEFORE | {"kind": "not_before"}
AMOUNT = {"kind": "in_range", "tool": "refund", "field": "amount", "at_least": 0, "at_most": 1000}
PRICES = AMOUNT | {"part": "result", "field": "items.price"}
CODE = {"kind": "matches", "tool": "refund", "field": "code", "pattern": r"^[A-Z]\d+$"}
NO_DIGITS = CODE | {"kind": "not_matches", "pattern": r"\d"}
HOLDS, LACKS = ({"kind": kind, "text": "On Its  way"} for kind in ("answer_holds", "answer_lacks"))
HIDDEN = "<EMAIL_12ab34>"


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
    ],
)
def test_a_rule_reads_as_a_sentence(rule, sentence):
    assert RULE.validate_python(rule).sentence == sentence


def test_the_client_knows_every_kind():
    assert list(cli.KINDS) == list(KINDS)
