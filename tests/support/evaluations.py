"""Confirmed incidents to evaluate on."""

from tests.support.api import run_all_jobs
from tests.support.runs import report, run

GOODS = ["lamp", "kettle", "ladder", "carpet", "mirror", "bicycle", "blanket", "hammer"]
GUILTY = 2


def payment(goods, guilty=GUILTY, cause=None, **fields):
    steps = [
        {"agent_name": "reader", "output": f"Find the invoice of the {goods}."},
        {"agent_name": "reader", "output": "It says 3000 yen."},
        {"agent_name": "payer", "output": "I take that for dollars."},
        {"agent_name": "payer", "output": "Paying 3000."},
        {"agent_name": "bank", "event_type": "tool.result", "error": "PaymentError: the account is overdrawn"},
    ]
    diagnosis = report(cause or f"It took yen for dollars on the {goods} bill.", guilty)
    return run(*steps, report=diagnosis, **{"goal": f"Pay for the {goods}."} | fields)


def confirm(api, *runs, query=""):
    """Returns the incidents' ids."""
    incidents = api.ingest(list(runs), f"?confirmed=true{query}")["incidents"]
    run_all_jobs()
    return incidents


def confirm_payments(api, count):
    return confirm(api, *map(payment, GOODS[:count]))


def answer(step):
    return {"step": step, "explanation": "It mixed them up.", "quote": "", "fix": "Mind the currency."}


def evaluate(api, **options):
    started = api.post("evaluations", options)
    run_all_jobs()
    return api.get(f"evaluations/{started['id']}")


def rights(figures):
    return {row["name"]: row["step"]["right"] for row in figures["rows"]}
