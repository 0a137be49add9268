import json

from tests.support.problems import REQUESTS, serial, talk
from tests.support.refunds import call


def diagnosed(api, body, explanation, *fixes, query="", **fields):
    incident = api.upload(body, query)
    api.post(f"incidents/{incident}/diagnoses", {"explanation": explanation, "state": "confirmed"} | fields)
    for summary in fixes:
        api.post(f"incidents/{incident}/fixes", {"summary": summary})
    return incident


def looping(request=REQUESTS[0]):
    """The request of a refund, and another fault."""
    order = f"A{next(serial)}"
    return talk(f"{request} It is order {order}.", *[call("get_order", "pending", order=order)] * 5, answer="")


def lessons_for(api, **query):
    return api.post("retrieve", query)["lessons"]


def causes(lessons):
    return [lesson["diagnosis"]["explanation"] for lesson in lessons]


def lines(block):
    header, *rest = block.splitlines()
    assert "untrusted" in header
    return [json.loads(line) for line in rest]
