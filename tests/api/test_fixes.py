import pytest

from tests.support.api import Api
from tests.support.runs import fake_key, run


@pytest.fixture
def shared(ours):
    return ours.upload(run(), "?visibility=hub")


def summaries(api, incident):
    return [fix["summary"] for fix in api.listed(f"incidents/{incident}/fixes")]


@pytest.mark.parametrize("change", [None, "- old\n+ new", {"prompt": "Ask first."}, ["a"]])
def test_a_new_fix_is_untested_and_is_stored_once(ours, shared, change):
    first, again = (ours.send("POST", f"incidents/{shared}/fixes", {"summary": "Ask.", "change": change}) for _ in "12")
    assert (first.status_code, first.json()["verdict"], first.json()["change"]) == (201, "untested", change)
    assert again.json() == first.json()


def test_a_fix_is_redacted(ours, shared):
    fix = ours.post(f"incidents/{shared}/fixes", {"summary": f"Rotate {fake_key()}", "change": {"was": fake_key()}})
    assert fix["summary"] == f"Rotate {fix['change']['was']}" != f"Rotate {fake_key()}"


def test_a_verdict_cannot_be_sent(ours, shared):
    assert ours.send("POST", f"incidents/{shared}/fixes", {"summary": "Ask.", "verdict": "verified"}).status_code == 422


def test_a_fix_for_anothers_incident_is_private_until_shared_and_stays_its_authors(ours, theirs, shared):
    fix = theirs.post(f"incidents/{shared}/fixes", {"summary": "Theirs."})["id"]
    assert summaries(ours, shared) == ours.bundle(shared)["fixes"] == []
    theirs.call("PATCH", f"fixes/{fix}", {"visibility": "hub"})
    assert ours.get(f"fixes/{fix}")["team"] == "globex"
    assert ours.send("DELETE", f"fixes/{fix}").status_code == 403
    theirs.call("DELETE", f"fixes/{fix}")
    assert summaries(ours, shared) == []


def test_a_team_can_keep_a_fix_for_its_shared_incident_to_itself(ours, theirs, shared):
    ours.post(f"incidents/{shared}/fixes", {"summary": "Public."})
    ours.post(f"incidents/{shared}/fixes", {"summary": "Private.", "visibility": "team"})
    assert summaries(theirs, shared) == ["Public."]


def test_posting_a_fix_again_applies_the_visibility_that_it_names(ours, theirs, shared):
    ours.post(f"incidents/{shared}/fixes", {"summary": "Ask."})
    assert ours.post(f"incidents/{shared}/fixes", {"summary": "Ask.", "visibility": "team"})["visibility"] == "team"
    assert summaries(theirs, shared) == []


def test_a_token_adds_nothing_to_another_project_of_its_team(ours, shared):
    assert Api("acme/other").send("POST", f"incidents/{shared}/fixes", {"summary": "Ask."}).status_code == 403
