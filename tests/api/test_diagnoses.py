import re

import pytest

from tests.support.runs import fake_key, heuristic_report, run


@pytest.fixture
def shared(ours):
    return ours.upload(run({"output": {"password": "tr0ub4dor9x"}}, {"agent_name": "clerk"}), "?visibility=hub")


def add(api, incident, explanation="It guessed.", **fields):
    return api.post(f"incidents/{incident}/diagnoses", {"explanation": explanation, **fields})


def states(api, incident):
    return {d["explanation"]: d["state"] for d in api.listed(f"incidents/{incident}/diagnoses")}


def test_a_diagnosis_takes_its_agent_from_its_step_and_is_stored_once(ours, shared):
    response = ours.send("POST", f"incidents/{shared}/diagnoses", {"explanation": "It guessed.", "position": 1})
    assert (response.status_code, response.json()["agent"], response.json()["state"]) == (201, "clerk", "proposed")
    assert add(ours, shared, position=1) == response.json() == ours.get(f"diagnoses/{response.json()['id']}")


def test_later_text_is_redacted_with_the_incidents_own_placeholders(ours, shared):
    placeholder = ours.listed(f"incidents/{shared}/steps")[0]["output"]["password"]
    diagnosis = add(ours, shared, "It typed tr0ub4dor9x.", evidence=[{"position": 0, "quote": fake_key()}])
    assert diagnosis["explanation"] == f"It typed {placeholder}."
    assert re.fullmatch("<SECRET_[0-9a-f]{6}>", diagnosis["evidence"][0]["quote"])


def test_another_team_cannot_test_a_guess_at_a_hidden_value(ours, theirs, shared):
    placeholder = ours.listed(f"incidents/{shared}/steps")[0]["output"]["password"]
    assert add(theirs, shared, "Was it tr0ub4dor9x?")["explanation"] == "Was it tr0ub4dor9x?"
    assert placeholder not in add(theirs, shared, "password=tr0ub4dor9x")["explanation"]


@pytest.mark.parametrize(
    ("body", "status", "sentence"),
    [
        ({}, 422, "explanation is required"),
        ({"explanation": " "}, 422, "explanation must not be blank"),
        ({"explanation": "x", "position": 2}, 422, "names position 2, but the run's steps are 0 to 1"),
        ({"explanation": "x", "position": True}, 422, "position must be a valid integer"),
        ({"explanation": "x", "evidence": [{"position": 9, "quote": "q"}]}, 422, "names position 9"),
        ({"explanation": "x", "step": 1}, 422, "step is not a known field"),
        ([], 422, "it must be an object"),
        ({"explanation": "x" * 300_000}, 413, "limit of 256 KB"),
    ],
)
def test_a_bad_diagnosis_is_refused(ours, shared, body, status, sentence):
    response = ours.send("POST", f"incidents/{shared}/diagnoses", body)
    assert response.status_code == status
    assert sentence in response.json()["detail"]


def test_at_most_one_diagnosis_is_confirmed(ours, shared):
    add(ours, shared, "First.", state="confirmed")
    second = add(ours, shared, "Second.")
    assert ours.get(f"incidents/{shared}")["diagnosis"]["explanation"] == "First."
    assert ours.call("PATCH", f"diagnoses/{second['id']}", {"state": "confirmed"})["reviewed_at"]
    assert states(ours, shared) == {"First.": "proposed", "Second.": "confirmed"}


def test_a_rejected_diagnosis_leaves_the_incident_undiagnosed(ours, shared):
    ours.call("PATCH", f"diagnoses/{add(ours, shared)['id']}", {"state": "rejected"})
    assert ours.get(f"incidents/{shared}")["diagnosis"] is None


def test_leads_cannot_be_confirmed(ours):
    [leads] = ours.listed(f"incidents/{ours.upload(run(report=heuristic_report()))}/diagnoses")
    assert ours.send("PATCH", f"diagnoses/{leads['id']}", {"state": "confirmed"}).status_code == 409


def test_only_the_incidents_team_confirms(theirs, shared):
    response = theirs.send("POST", f"incidents/{shared}/diagnoses", {"explanation": "Ours.", "state": "confirmed"})
    assert response.status_code == 403
    assert states(theirs, shared) == {}
    assert theirs.send("PATCH", f"diagnoses/{add(theirs, shared)['id']}", {"state": "confirmed"}).status_code == 403


def test_what_a_team_adds_to_anothers_incident_is_private_until_shared(ours, theirs, shared):
    diagnosis = add(theirs, shared, "Their idea.")["id"]
    assert (states(ours, shared), ours.bundle(shared)["report"]) == ({}, None)
    assert ours.send("GET", f"diagnoses/{diagnosis}").status_code == 404

    theirs.call("PATCH", f"diagnoses/{diagnosis}", {"visibility": "hub"})
    ours.call("PATCH", f"diagnoses/{diagnosis}", {"state": "confirmed"})
    assert states(ours, shared) == {"Their idea.": "confirmed"}
    assert ours.send("PATCH", f"diagnoses/{diagnosis}", {"visibility": "team"}).status_code == 403
    assert ours.send("DELETE", f"diagnoses/{diagnosis}").status_code == 403

    assert theirs.call("PATCH", f"diagnoses/{diagnosis}", {"visibility": "team"})["state"] == "proposed"
    assert states(ours, shared) == {}


def test_a_diagnosis_is_never_seen_more_widely_than_its_incident(ours, theirs, shared):
    mine, yours = add(ours, shared, "Mine."), add(theirs, shared, "Yours.")
    assert theirs.get(f"diagnoses/{mine['id']}") == mine
    ours.call("PATCH", f"incidents/{shared}", {"visibility": "team"})
    assert [theirs.send("GET", f"diagnoses/{d['id']}").status_code for d in (mine, yours)] == [404, 404]


def test_its_author_can_delete_a_diagnosis(ours, shared):
    assert ours.send("DELETE", f"diagnoses/{add(ours, shared)['id']}").status_code == 204
    assert states(ours, shared) == {}
