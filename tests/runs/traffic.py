from collections import Counter

from apps.runs.models import Run, Tally
from tests.support.runs import run


def send(api, outcome, *steps, trace_id="t1", query="", **fields):
    """The stored run."""
    beside = {key: fields.pop(key) for key in ("tags", "expected", "report") if key in fields}
    body = run(*steps or ["The parcel is on its way."], trace_id=trace_id, **fields) | beside
    upload = api.ingest(body, f"?outcome={outcome}{query}")
    assert upload["status"] == "ready", upload
    return api.get(f"runs/{upload['run_ids'][0]}")


def judge(api, outcome, trace_id="t1", **fields):
    return api.post("outcomes", {"trace_id": trace_id, "outcome": outcome, **fields})["run"]


def totals(api, query=""):
    total = api.get(f"rates{query}")["total"]
    return total["passed"], total["failed"], total["unknown"]


def assert_tallies_match_the_runs():
    counted = Counter()
    for tally in Tally.objects.filter(grain="day"):
        counted.update(
            {(tally.tags_id, outcome): getattr(tally, outcome) for outcome in ("passed", "failed", "unknown")}
        )
    assert counted == Counter(Run.objects.values_list("tags", "outcome"))
