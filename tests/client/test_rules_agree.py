"""The client shares no code with the hub, and must judge every run as the hub does."""

import json
import random
from collections import Counter

import pytest
from pydantic import ValidationError

from apps.detection import checked_run, errors, outline, signs
from apps.detection.checked_run import CheckedRun
from apps.detection.rules import KINDS, RULE, fields
from apps.detection.rules import answers as hub_answers
from apps.incidents.shapes import EventType, Trajectory
from apps.redaction.spans import Entity
from apps.retrieval.features import behaviour
from errorhub_client import rules
from errorhub_client.rules import answers, documents, kinds, runs, values

TOOLS = ["refund", "Refund", "get_order", "notify", "final_answer"]
SCALARS = [20, 20.0, 2000, 0.2, -1, "$1,200.50", "20", "A1", " a1 ", "first", "", True, None, "<EMAIL_12ab34>", "ß"]
TEXTS = [
    *("Done.", "It has been issued. If you have problems, ask.", "Sorry, it failed.", "TERMINATE", " ", "It is A1."),
    *("Return it within 30 days.", "Return it within 90 days, or pay 20 now.", "That is 1200.5, or 2,000.", "答案是20"),
    *("Write to <EMAIL_12ab34>", "first " * 30, "line\nfirst\n", '{"answer": "Done, 20."}', '{"state": 1}', "[1, NaN]"),
]
ERRORS = ["HTTP 503", "timed out", "Too much: 20", "KeyError: 'a'", 'x\n  File "a", line 1\n    f(timeout=1)\nBoom', ""]
FIELDS = {
    "tool": TOOLS[:4],
    "other": TOOLS[:4],
    "part": ["arguments", "result"],
    "field": ["a", "a", "b", "a.b", "$.a[0]", "*", "a.*"],
    "other_field": ["a", "b", "*"],
    "pattern": ["^20$", r"\d", "(?i)a1", "first$", r"^\pL+$", "[[:upper:]]", "503", "Boom|Too", "Done", r"\w\b"],
    "text": ["20", "1,200.50", "done", "a1", "Within 30", "email", "SS"],
    "limit": [0, 1, 1, 2, 30],
    "at_least": [0, 20],
    "at_most": [20, 1500.5],
    "relation": ["equal", "at_most"],
    "scale": [1, 100],
}
BAD_VALUES = ["", " ", "a..b", "(", r"(a)\1", "(?=a)", r"\pL{900}", "x" * 501, "?!", -1, 1.5, 9000, [], {}]


def value(rng, depth=2):
    shape = rng.random()
    if not depth or shape < 0.15 + 0.5 * (depth < 2):
        return rng.choice(SCALARS)
    if shape > 0.9:
        return [value(rng, depth - 1) for _ in range(rng.randrange(3))]
    fields = {key: value(rng, depth - 1) for key in "ab" if rng.random() < 0.8}
    return json.dumps(fields) if rng.random() < 0.2 else fields


def call(rng, number):
    tool, sent = rng.choice(TOOLS), value(rng)
    asked = rng.choice(
        [
            {"input": {"tool": tool, "arguments": sent}},
            {"input": {"tool": tool, "arguments": sent}, "output": "One moment."},
            {"input": {"function": {"name": tool, "arguments": json.dumps(sent)}}},
            {"input": {"name": tool, "input": sent}, "agent_name": rng.choice(["agent", "User"])},
            {"input": sent, "agent_name": tool},
            {"input": {"args": sent}, "metadata": {"tool_name": tool}},
        ]
    )
    outcome = rng.choice([{"output": value(rng)}, {"output": rng.choice(TEXTS)}, {"error": rng.choice(ERRORS)}])
    link = rng.choice([{"agent_name": tool}, {"agent_name": tool}, {"parent_event_id": f"call_{number}"}, {}])
    result = {"event_type": rng.choice(["tool.result"] * 9 + ["error"])} | link | outcome
    asked |= {"event_type": "tool.call", "event_id": f"call_{number}"}
    return rng.choice([[asked, result]] * 6 + [[asked, result] * 3, [asked], [result], [asked | outcome]])


def other_step(rng, _):
    said = {
        "agent_name": rng.choice(["agent"] * 5 + ["user", "System"]),
        "event_type": rng.choice(["llm.response"] * 20 + list(EventType)),
        "input": rng.choice([None, None, value(rng)]),
        "output": rng.choice([*TEXTS, value(rng), {"content": "Done."}]),
        "metadata": {"finish_reason": rng.choice(["stop"] * 5 + ["length"])},
    }
    return [rng.choice([said] * 6 + [{"event_type": "error", "error": rng.choice(ERRORS)}])]


def random_run(rng):
    events = [step for number in range(rng.randint(1, 8)) for step in rng.choice([call, other_step])(rng, number)]
    if rng.random() < 0.2:
        rng.shuffle(events)
    events.insert(0, {"event_type": "plan", "output": "Begin."})
    usage = {key: rng.choice([1, 25.5, -1, "7"]) for key in rng.sample(["input_tokens", "completion_tokens", "x"], 2)}
    return {"goal": rng.choice([None, "Refund A1."]), "events": events, "metadata": {"usage": usage}}


def random_rule(rng, kind):
    given = {name: field for name, field in KINDS[kind].model_fields.items() if name != "kind"}
    chosen = [name for name, field in given.items() if field.is_required() or rng.random() < 0.6]
    return {"kind": kind} | {name: rng.choice(FIELDS[name]) for name in chosen}


def in_the_hub(rule):
    try:
        return RULE.validate_python(rule)
    except ValidationError:
        return None


@pytest.fixture(scope="module")
def both_readings():
    rng = random.Random(0)
    return [(CheckedRun(Trajectory(**run)), rules.read_run(run)) for run in (random_run(rng) for _ in range(1500))]


@pytest.mark.parametrize("kind", KINDS)
def test_the_client_judges_random_runs_as_the_hub_does(kind, both_readings):
    rng, seen = random.Random(kind), Counter()
    for ours, theirs in both_readings * 2:
        if rule := in_the_hub(written := random_rule(rng, kind)):
            sent, after = rng.choice([written, rule.model_dump(mode="json")]), rng.randint(0, ours.last_position)
            for first in (0, after):
                breach = rules.broken(sent, theirs, first)
                expected = next((each for each in rule.breaches(ours) if each.position >= first), None)
                assert (breach and breach[:2]) == expected, (sent, ours.trajectory)
            forbids = kind == "max_calls" and not rule.limit  # the hub would warn that the name may be misspelt
            assert rules.applies(sent, theirs) == (rule.applies_to(ours) or forbids), (sent, ours.trajectory)
            seen[rule.applies_to(ours), bool(rule.breach(ours))] += 1
    assert min(seen[True, True], seen[True, False]) >= 5


@pytest.mark.parametrize("kind", KINDS)
def test_the_client_refuses_the_rules_that_the_hub_refuses(kind):
    rng = random.Random(kind)
    assert set(kinds.fields_of(kind)) == set(KINDS[kind].model_fields) - {"kind"}
    for _ in range(300):
        rule = random_rule(rng, kind)
        if rng.random() < 0.7:
            rule[rng.choice([*KINDS[kind].model_fields, "extra"])] = rng.choice(BAD_VALUES)
        if in_the_hub(rule):
            rules.validate(rule)
        else:
            with pytest.raises(rules.BadRule):
                rules.validate(rule)


def test_the_client_has_no_other_kinds():
    assert list(kinds.KINDS) == list(KINDS)


def test_both_know_the_same_words():
    """Random runs hold only a few of them."""
    pairs = [
        *((answers.CLAIMS_SUCCESS, errors.CLAIMS_SUCCESS), (answers.ADMITS, errors.ADMITS)),
        *((answers.COURTESY, errors.COURTESY), (answers.WORD, hub_answers.WORD), (answers.NUMBER, signs.NUMBER)),
        *((runs.OUTAGE, checked_run.OUTAGE), (runs.READING_VERBS, behaviour.READING_VERB)),
        *((values.AMOUNT, fields.AMOUNT), (answers.OUT_OF_TOKENS, outline.OUT_OF_TOKENS)),
        *((runs.ANSWERING_TOOLS, outline.ANSWERING_TOOLS), (runs.ANSWER_KEYS, outline.ANSWER_KEYS)),
        *((documents.EVENT_TYPES, set(EventType)), (values.HIDDEN.split("|"), list(Entity))),
    ]
    assert [pair for pair in pairs if pair[0] != pair[1]] == []
