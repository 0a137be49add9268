import pytest

from apps.regression import stand_ins
from tests.support.api import Api, run_all_jobs
from tests.support.cases import LOOK_FIRST, add_case, refund, refusal, report
from tests.support.routes import everything
from tests.support.runs import fake_key

REQUEST = "I am Maria Lopez, maria@kestrel.io, phone +1 415 867 5309. My password: tr0ub4dor. Refund my order."


def placeholder(case, kind):
    return next(name for name in case["redacted"] if name.startswith(f"<{kind}_"))


def now(api, case):
    return api.get(f"cases/{case['id']}")


def test_redacted_values_are_listed_and_get_made_up_stand_ins(ours):
    case = add_case(ours, REQUEST)
    assert case["input"].startswith(
        "I am Alex Doe, user1@example.com, phone +1 202 555 0101. My password: not-a-secret"
    )
    assert case["redacted"] == stand_ins.placeholders_in([case["raw_input"]])
    assert len(case["redacted"]) == len(case["stand_ins"]) == 5


def test_a_stand_in_is_never_offered_for_the_very_value_that_was_hidden(ours):
    case = add_case(ours, "I am Alex Doe, user1@example.com. Refund my order.")
    assert case["input"].startswith("I am Sam Roe, user2@example.com.")


def test_all_that_is_offered_may_be_stored(ours):
    case = add_case(ours, REQUEST)
    offered = [text for texts in stand_ins.OFFERED.values() for text in texts]
    assert all(map(stand_ins.is_fictional, offered))
    for texts in stand_ins.OFFERED.values():
        ours.call("PATCH", f"cases/{case['id']}", {"stand_ins": {case["redacted"][0]: texts[-1]}})


def test_made_up_and_harmless_stand_ins_are_taken_and_real_ones_are_not(ours):
    case = add_case(ours, REQUEST)
    path, (name, email, phone, secret) = (
        f"cases/{case['id']}",
        (placeholder(case, kind) for kind in ("PERSON", "EMAIL", "PHONE", "SECRET")),
    )
    before = everything()
    for given, why in [
        ({email: "maria@kestrel.io"}, "was hidden"),
        ({email: "maria.lopez@example.com"}, "was hidden"),
        ({phone: "+14158675309"}, "was hidden"),
        ({name: "LOPEZ"}, "was hidden"),
        ({secret: fake_key()}, "a secret"),
        ({secret: "c0rrecth0rse"}, "real data"),  # only its place shows what it is
        ({email: "ben@heron.io"}, "such as user1@example.com"),
        ({name: "Priya"}, "real data"),
        ({name: email}, "itself a placeholder"),
    ]:
        detail = refusal(ours, "PATCH", path, {"stand_ins": given})
        assert why in detail
        assert given == {name: email} or not any(text in detail for text in given.values())
    assert everything() == before
    given = {name: "Jane", email: "fixture@shop.test", phone: "07700 900123", secret: None}
    edited = ours.call("PATCH", path, {"stand_ins": given})
    assert edited["input"].startswith(f"I am Jane Doe, fixture@shop.test, phone 07700 900123. My password: {secret}")
    assert "no stand-in" in ours.post(f"{path}/preview", {})["warnings"][0]
    ours.call("PATCH", "redaction/policy", {"add_allow": ["Priya"]})
    assert "I am Priya Doe" in ours.call("PATCH", path, {"stand_ins": {name: "Priya"}})["input"]


def test_a_short_value_is_known_by_its_placeholder(ours):
    case = add_case(ours, "Refund my order. pin: 4821")
    given = {"stand_ins": {placeholder(case, "SECRET"): "4821"}}
    assert "was hidden" in refusal(ours, "PATCH", f"cases/{case['id']}", given)


def test_what_is_typed_is_redacted_with_the_incidents_placeholders(ours):
    case = add_case(ours, REQUEST)
    typed = {
        "title": "Lopez again",
        "input": "Mail maria@kestrel.io.",
        "later_turns": [f"Or ben@heron.io, {fake_key()}"],
    }
    edited = ours.call("PATCH", f"cases/{case['id']}", typed)
    assert edited["raw_input"] == f"Mail {placeholder(case, 'EMAIL')}."
    assert edited["later_turns"] == ["Or user2@example.com, not-a-secret-2"]
    assert edited["stand_ins"].keys() == set(edited["redacted"])
    assert not any(text in str(everything()) for text in ("Lopez", "kestrel", "heron", fake_key()))


@pytest.mark.parametrize("how", ["in its incident", "in another", "by a deny term"])
def test_text_that_is_hidden_later_leaves_cases_and_test_runs(ours, how):
    case = add_case(
        ours, "Refund the zebrafish for maria@kestrel.io.", title="No zebrafish", later_turns=["zebrafish!"]
    )
    ours.call("PATCH", f"cases/{case['id']}", {"stand_ins": {case["redacted"][0]: "a.zebrafish@example.com"}})
    quoting = add_case(ours, rule={"kind": "answer_holds", "text": "zebrafish"})
    untouched, neighbour = add_case(ours, REQUEST), Api("acme/other")
    elsewhere = add_case(neighbour, "Refund the zebrafish.")
    report(ours, case, "regressed", release="zebrafish-2", commit="a" * 40)
    if how == "by a deny term":
        ours.call("PATCH", "redaction/policy", {"add_deny": ["zebrafish"]})
    else:
        ours.post(
            f"incidents/{(case if how == 'in its incident' else untouched)['incident']}/hide", {"text": "zebrafish"}
        )
    run_all_jobs()
    events = [event for event in ours.listed("events?subject=case") if elsewhere["id"] not in str(event)]
    assert events
    assert "zebrafish" not in str([ours.listed("cases"), ours.listed("test-runs"), events])
    assert (now(ours, case)["cannot_run"], now(ours, case)["failing_since"]["release"]) == (None, "<HIDDEN>-2")
    assert "for user1@example.com" in now(ours, case)["input"]
    assert (now(ours, untouched), now(neighbour, elsewhere)) == (untouched, elsewhere)

    assert now(ours, quoting)["on"]
    assert "Edit the check" in now(ours, quoting)["cannot_run"]
    assert quoting["id"] in refusal(ours, "GET", "cases/export", None, 409)
    assert ours.call("PATCH", f"cases/{quoting['id']}", {"rule": LOOK_FIRST})["cannot_run"] is None


def test_text_that_was_hidden_in_the_incident_cannot_be_typed_back(ours):
    incident = ours.upload(refund("Refund the zebrafish."))
    case = ours.post("cases", {"incident": incident, "rule": LOOK_FIRST})
    ours.post(f"incidents/{incident}/hide", {"text": "zebrafish"})
    path, [hidden] = f"cases/{case['id']}", now(ours, case)["redacted"]
    assert "was hidden" in refusal(ours, "PATCH", path, {"stand_ins": {hidden: "Zebrafish"}})
    assert "the goldfish" in ours.call("PATCH", path, {"stand_ins": {hidden: "goldfish"}})["input"]
    assert "zebrafish" not in ours.call("PATCH", path, {"input": "A zebrafish."})["input"]
