"""Two requests change the same rows at once, each on a connection of its own."""

import pytest
from django.db import transaction

from apps.api.base import Endpoint
from apps.history import events
from apps.incidents.models import Diagnosis
from apps.ingest import labels
from apps.usecases import locking, members, reredaction
from apps.web import posts
from tests.support.api import Api
from tests.support.people import join, signed_in
from tests.support.races import Race
from tests.support.routes import everything
from tests.support.runs import run
from tests.support.trials import WORKS


@pytest.fixture
def ours(transactional_db):
    return Api("acme/runs")


@pytest.fixture
def incident(ours):
    return ours.upload(run("a", {"error": "The bluebird valve jammed."}), "?visibility=hub")


@pytest.fixture
def diagnosis(ours, incident):
    return ours.post(f"incidents/{incident}/diagnoses", {"explanation": "The bluebird valve.", "position": 0})["id"]


@pytest.fixture(params=["before its lock", "holding its lock"])
def race(request):
    """Returns the statuses of two requests, of which the first pauses."""

    def interleave(first, second):
        holds_lock = request.param == "holding its lock"
        with Race(pause_after=(locking, "lock_to_add") if holds_lock else (Endpoint, "body")) as both:
            for begin, (api, *sent) in ((both.start, first), (both.then, second)):
                begin(lambda api=api, sent=sent: api.twin().send(*sent).status_code)
        return both.results

    return interleave


def test_a_word_hidden_while_its_diagnosis_is_confirmed_is_not_indexed_again(ours, theirs, incident, diagnosis, race):
    confirm = (ours, "PATCH", f"diagnoses/{diagnosis}", {"state": "confirmed"})
    assert race(confirm, (ours, "POST", f"incidents/{incident}/hide", {"text": "bluebird"})) == [200, 200]
    assert (theirs.found(text="bluebird"), "bluebird" in str(everything())) == ([], False)
    assert Diagnosis.objects.get().state == "confirmed"


def test_a_diagnosis_unshared_while_it_is_corrected_has_no_public_copy(ours, theirs, incident, diagnosis, race):
    correct = (ours, "POST", f"diagnoses/{diagnosis}/correction", {"position": 1})
    assert race(correct, (ours, "PATCH", f"diagnoses/{diagnosis}", {"visibility": "team"})) == [201, 200]
    assert [len(api.listed(f"incidents/{incident}/diagnoses")) for api in (ours, theirs)] == [2, 0]


def test_a_diagnosis_deleted_while_it_is_confirmed_stays_deleted(ours, diagnosis, race):
    path = f"diagnoses/{diagnosis}"
    confirmed, deleted = race((ours, "PATCH", path, {"state": "confirmed"}), (ours, "DELETE", path))
    assert (confirmed in (200, 409), deleted, Diagnosis.objects.count()) == (True, 204, 0)


def test_a_fix_unshared_while_it_is_tested_stays_private_and_gets_its_verdict(ours, incident, race):
    path = f"fixes/{ours.post(f'incidents/{incident}/fixes', {'summary': 'Oil it.'})['id']}"
    assert race((ours, "POST", f"{path}/experiments", WORKS), (ours, "PATCH", path, {"visibility": "team"})) == [
        201,
        200,
    ]
    assert (ours.get(path)["visibility"], ours.get(path)["verdict"]) == ("team", "verified")


def test_nothing_is_added_to_an_incident_that_was_just_unshared(ours, theirs, incident):
    with Race(pause_after=(Endpoint, "body")) as both:
        both.start(lambda: theirs.send("POST", f"incidents/{incident}/notes", {"text": "Late."}).status_code)
        ours.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
    assert (both.results, "Late." in str(everything())) == ([409], False)


def test_a_diagnosis_is_confirmed_while_its_problem_is_merged_away(ours, incident, diagnosis):
    other = ours.upload(run({"error": "quota exhausted"}, goal="Translate."))
    gone, kept = (ours.get(f"incidents/{uid}")["problem"] for uid in (incident, other))
    with Race(pause_after=(events, "record")) as both:
        both.start(lambda: ours.twin().send("PATCH", f"diagnoses/{diagnosis}", {"state": "confirmed"}).status_code)
        both.then(lambda: ours.twin().send("POST", f"problems/{kept}/merge", {"problems": [gone]}).status_code)
    assert both.results == [200, 200]


def test_a_problem_is_not_resolved_with_a_fix_that_was_just_deleted(ours, incident):
    fix = ours.post(f"incidents/{incident}/fixes", {"summary": "Oil it."})["id"]
    path, body = f"problems/{ours.get(f'incidents/{incident}')['problem']}", {"state": "resolved", "fix": fix}
    with Race(pause_after=(Endpoint, "fix")) as both:
        both.start(lambda: ours.twin().send("PATCH", path, body).status_code)
        ours.call("DELETE", f"fixes/{fix}")
    assert (both.results, ours.get(path)["state"]) == ([409], "open")


def test_an_owner_who_was_just_removed_makes_no_invitation(ours):
    join("acme", "ben@example.com", "owner")
    page = signed_in(join("acme", "olga@example.com", "owner"))
    with Race(pause_after=(posts, "form")) as both:
        both.start(lambda: page.post("/settings/members", {"action": "invite", "role": "owner"}).status_code)
        members.remove(ours.actor, "olga@example.com")
    assert (both.results, ours.team.invitations.count()) == ([403], 0)


def test_hiding_text_while_the_project_is_redacted_again_does_not_deadlock(ours):
    incident = ours.upload(run("The heron and the bluejay."))
    ours.post("searches", {"name": "Birds", "query": "heron bluejay"})
    ours.post(f"incidents/{incident}/hide", {"text": "heron", "everywhere": True})
    with Race(pause_after=(labels, "redact_again")) as race:
        race.start(transaction.atomic(lambda: reredaction.redact_outside_incidents(ours.project.pk)))
        race.then(lambda: ours.twin().post(f"incidents/{incident}/hide", {"text": "bluejay"}))
    assert not {"heron", "bluejay"} & set(ours.listed("searches")[0]["query"].split())
