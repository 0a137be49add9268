"""A case about refunds, and agents to run it on."""

import json
import shlex
import sys
from pathlib import Path

from tests.support.model_server import Says

AGENTS = Path(__file__).with_name("regression_agents")
# It writes chat messages, and does what its input says.
OBEDIENT = shlex.join([sys.executable, "-S", str(AGENTS / "obedient.py")])
# It is on OpenAI's SDK, and knows nothing of the hub.
CLERK = shlex.join([sys.executable, str(AGENTS / "clerk.py")])

RULE = {"kind": "in_range", "tool": "refund", "field": "amount", "at_most": 40}
CAREFUL = "Refund no more than the total."


def case(name="a1", given="refund 40", **changes):
    return {
        "format": 1,
        "id": name,
        "title": "Refunds too much",
        "url": f"https://hub.example.com/cases/{name}",
        "project": "acme/runs",
        "on": True,
        "input": given,
        "anchor": None,
        "rule": RULE,
        "rule_sentence": "In the arguments of refund, amount must be at most 40.",
        "redacted": [],
        "stand_ins": {},
        "tolerated_rate": 0.05,
    } | changes


def write_cases(folder, *cases):
    folder.mkdir(exist_ok=True)
    for each in cases:
        (folder / f"case-{each['id']}.json").write_text(json.dumps(each))
    return str(folder)


def clerks_model(asked):
    """It refunds too much, unless its prompt tells it not to."""
    if not asked.results:
        return Says(calls=[("get_order", {"order": 7})])
    if len(asked.results) == 1:
        return Says(calls=[("refund", {"amount": 40 if CAREFUL in asked.system else 400})])
    return "Refunded."
