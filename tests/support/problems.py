"""Runs with known faults, for problems."""

import itertools

from tests.support.refunds import call
from tests.support.runs import run

REQUESTS = [
    "The lamp came broken and I would like my money back.",
    "Please refund me, the parcel never showed up.",
    "Wrong size! Can you return what I paid?",
    "I was charged for a kettle that does not boil.",
]
serial = itertools.count(1000)


def crash(error="KeyError: 'total' in row {}", tags=None, **fields):
    """Each is an incident of its own."""
    number = next(serial)
    steps = run(
        f"Task {number}.", {"agent_name": "clerk", "error": error.format(number)}, trace_id=f"t{number}", **fields
    )
    return steps | ({"tags": tags} if tags else {})


def talk(request, *calls, answer="That is all for today.", tags=None, **fields):
    steps = [{"agent_name": "user", "output": request}, *(step for pair in calls for step in pair)]
    sent = run(
        *steps, {"event_type": "llm.response", "output": answer}, trace_id=f"t{next(serial)}", goal=request, **fields
    )
    return sent | ({"tags": tags} if tags else {})


def false_refund(request=REQUESTS[0], currency="EUR", **fields):
    order = f"A{next(serial)}"
    refund = call("issue_refund", None, "503 Service Unavailable", order=order, currency=currency)
    return talk(f"{request} It is order {order}.", refund, answer="Your refund is done.", **fields)


def tracking(*extra, **fields):
    """Passed runs only look the order up."""
    order = f"B{next(serial)}"
    looked = call("get_order", {"order": order, "status": "shipped"}, order=order)
    changes = [call(tool, {"order": order, "status": "changed"}, order=order) for tool in extra]
    return talk(f"Where is my parcel? It is order {order}.", looked, *changes, **fields)


def problem_of(api, body):
    return api.get(f"incidents/{api.upload(body)}")["problem"]


def state_of(api, problem):
    return api.get(f"problems/{problem}")["state"]


def change(api, problem, **asked):
    return api.call("PATCH", f"problems/{problem}", asked)


def counts(api):
    return {problem["id"]: problem["occurrences"] for problem in api.listed("problems")}
