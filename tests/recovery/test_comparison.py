import pytest

from tests.recovery.cases import invoice, recover, tried
from tests.support.trials import USELESS, WORKS, arm


def rows(api, query=""):
    return {row["strategy"]: row for row in api.get(f"strategies{query}")["results"]}


def test_strategies_are_paired_on_the_incidents_where_both_were_tested(ours, member):
    incidents = [ours.upload(invoice(number)) for number in range(4)]
    for incident in incidents[:3]:
        tried(ours, incident, "Read the currency.", WORKS, strategy="diagnosis")
        tried(ours, incident, "Think harder.", USELESS, strategy="reflexion")
    tried(ours, incidents[3], "Think harder.", WORKS, strategy="reflexion")
    # It fails less often with the fix, but from a lower start.
    tried(ours, incidents[0], "Check.", {"control": arm(6, 15), "treatment": arm(0, 15)}, strategy="critic")

    found = rows(ours)
    counts = [(row["verified"], row["tested"]) for row in found.values()]
    assert (list(found), counts[:2], counts[3:]) == (
        ["diagnosis", "reflexion", "critic", "automanual", None],
        [(3, 3), (1, 4)],
        [(0, 0), (0, 0)],
    )
    assert found["reflexion"]["against_diagnosis"] == {"better": 0, "worse": 3, "same": 0, "p_value": 0.25}
    assert found["reflexion"]["treatment_rate"] == pytest.approx((3 + 1 / 15) / 4)
    assert found["diagnosis"]["verified_interval"] == pytest.approx([0.4385, 1], abs=1e-4)
    assert found["critic"]["against_diagnosis"]["worse"] == 1
    assert rows(ours, f"?incident={incidents[3]}")["reflexion"]["against_diagnosis"] is None
    assert "0 better, 3 worse, 0 same" in member.get("/recovery").text


def test_every_real_trial_counts_and_no_other(ours, theirs):
    incident = ours.upload(invoice(), "?visibility=hub")
    fix = tried(ours, incident, "A good try.", WORKS, strategy="critic")
    tried(ours, incident, "A bad try.", USELESS, strategy="critic")
    tried(ours, incident, "Imagined.", WORKS | {"simulated": True}, strategy="critic")
    tried(ours, incident, "No control.", {"treatment": arm(0, 15)}, strategy="critic")
    theirs.post(f"fixes/{fix}/experiments", WORKS)
    tried(theirs, incident, "Theirs.", WORKS, strategy="critic", visibility="hub")
    row = rows(ours)["critic"]
    assert (row["fixes"], row["tested"], row["control_rate"], row["treatment_rate"]) == (4, 1, 26 / 30, 16 / 30)


def test_the_tokens_are_those_spent_on_writing(ours, model):
    usage = recover(ours, ours.upload(invoice()), "critic")["usage"]
    assert [row["tokens"] for row in rows(ours).values()] == [0, 0, usage["prompt_tokens"] + 20, 0, 0]
