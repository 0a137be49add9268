import pytest

from tests.support.pages import press, said
from tests.support.problems import crash
from tests.support.runs import run

CAUSE = {"explanation": "It guessed.", "position": 0, "evidence": [{"quote": "a guess"}]}


@pytest.fixture
def incident(ours):
    return ours.upload(run("a guess", "b", "c") | {"diagnoses": [CAUSE]})


def blame(member, incident, position, explanation, **more):
    sent = {"position": position, "explanation": explanation} | more
    return member.post(f"/incidents/{incident}/blame", sent, follow=True)


def offered(member, incident, position):
    return member.get(f"/incidents/{incident}/blame?position={position}").context.get("explanation")


def diagnoses(api, incident):
    return [(d["position"], d["explanation"], d["state"]) for d in api.listed(f"incidents/{incident}/diagnoses")]


def test_it_offers_the_words_of_that_step_and_never_those_of_another(member, ours, incident):
    assert (offered(member, incident, 0), offered(member, incident, 2)) == ("It guessed.", None)
    blame(member, incident, 2, "")
    assert diagnoses(ours, incident) == [(2, "", "confirmed"), (0, "It guessed.", "proposed")]
    assert blame(member, incident, 3, "x").status_code == 422


def test_it_offers_the_hubs_own_reason(member, ours):
    incident = ours.upload(crash("KeyError: 'q3'"))
    cause = ours.get(f"incidents/{incident}/suspects")["cause"]
    assert offered(member, incident, cause["position"]) == cause["text"]


def test_undo_restores_each_diagnosis_unless_someone_has_decided_since(member, ours, incident):
    press(member, blame(member, incident, 0, "It guessed."), "Undo")
    assert diagnoses(ours, incident) == [(0, "It guessed.", "proposed")]
    first = blame(member, incident, 0, "It guessed.")
    second = blame(member, incident, 1, "It did not check.")
    assert "cannot be undone" in said(press(member, first, "Undo"))
    press(member, second, "Undo")
    assert diagnoses(ours, incident) == [(0, "It guessed.", "confirmed")]
    assert ours.get(f"incidents/{incident}")["diagnosis"]["evidence"][0]["quote"] == "a guess"


def test_words_that_were_private_can_stay_so(member, ours, theirs):
    incident = ours.upload(run("a", "b") | {"diagnoses": []}, "?visibility=hub")
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "Only for us.", "position": 1, "visibility": "team"})
    assert 'name="visibility" value="team" checked' in member.get(f"/incidents/{incident}/blame?position=1").text
    blame(member, incident, 1, "Only for us, really.", visibility="team")
    assert diagnoses(theirs, incident) == []
