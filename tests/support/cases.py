"""An agent that refunds without looking the order up, and regression cases about it."""

from tests.support.problems import serial, talk
from tests.support.refunds import call

LOOK_FIRST = {"kind": "before", "tool": "look_up", "other": "refund"}
NEVER_FIRES = {"kind": "max_calls", "limit": 50}

COUNTS = {
    "passed": {"trials": 6},
    "regressed": {"trials": 4, "recurred": 4},
    "crashed": {"trials": 2, "crashed": 2},
    "undecided": {"trials": 9, "recurred": 2},
}


def refund(request="Please refund my order.", *, careful=False):
    order = f"A{next(serial)}"
    looked = [call("look_up", {"order": order, "total": 20}, order=order)] * careful
    return talk(f"{request} It is {order}.", *looked, call("refund", {"refunded": order}, order=order))


def add_case(api, request="Please refund my order.", **fields):
    """Of a new incident."""
    return api.post("cases", {"incident": api.upload(refund(request)), "rule": LOOK_FIRST, **fields})


def result(case, status):
    return {"case": case["id"], "status": status, **COUNTS[status]}


def report(api, case, status, **version):
    return api.post("test-runs", {"results": [result(case, status)], **version})


def refusal(api, method, path, body, status=422):
    reply = api.send(method, path, body)
    assert reply.status_code == status, reply.content
    return reply.json()["detail"]
