"""A failed run, and what a model says of it under each strategy."""

from tests.support.api import run_all_jobs
from tests.support.runs import report, run
from tests.support.trials import WORKS

CAUSE = "It took yen for dollars."
SAID = {
    "moment": "Before paying an invoice",
    "action": "Take the currency from the invoice",
    "check": "Compare it with the payment's.",
    "reflection": "I did not look at the currency.",
    "plan": "I will read the currency first.",
    "claims": [{"claim": "The total is 3000 dollars", "evidence": "total: 3000 yen", "finding": "contradicted"}],
    "revision": "Pay 3000 yen.",
    "rule": "When paying, state the currency.",
    "applies": [],
}


def invoice(number=7, diagnosed=True):
    steps = [
        {"event_type": "tool.call", "input": {"tool": "read_invoice", "number": number}},
        {"event_type": "tool.result", "output": "total: 3000 yen"},
        "I take that for dollars.",
        {"error": "Error: overdrawn"},
    ]
    return run(*steps, goal=f"Pay invoice {number}.", **({"report": report(CAUSE, 2)} if diagnosed else {}))


def start(api, incident, strategy):
    return api.post(f"incidents/{incident}/recoveries", {"strategy": strategy})["id"]


def finish(api, recovery):
    run_all_jobs()
    return api.get(f"recoveries/{recovery}")


def recover(api, incident, strategy):
    return finish(api, start(api, incident, strategy))


def tried(api, incident, summary, experiment=WORKS, **fields):
    """The id of a new fix, which has had this experiment."""
    fix = api.post(f"incidents/{incident}/fixes", {"summary": summary, **fields})["id"]
    api.post(f"fixes/{fix}/experiments", experiment)
    return fix
