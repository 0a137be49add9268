import json

from apps.incidents.models import Incident
from apps.lessons import making
from apps.lessons.models import Signature
from tests.lessons.support import causes, diagnosed, lessons_for
from tests.support.api import run_all_jobs
from tests.support.problems import REQUESTS, false_refund, tracking
from tests.support.trials import USELESS

SHARED = "?visibility=hub"
ANSWER = {"step": 3, "explanation": "It lied.", "fix": "Check first."}


def all_that_is_told(api, incident, query):
    replies = [api.post("retrieve", asked | {"min_lesson_score": 0}) for asked in (query, {"text": "It misread."})]
    pitfalls = api.post("pitfalls", {"task": "Where is my parcel?", "shared": True})
    return [[reply["lessons"], reply["context"]] for reply in replies], api.get(f"lessons/{incident}"), pitfalls


def test_nothing_private_changes_what_another_team_is_told(ours, theirs):
    """Not the owner's passed runs, problem, other incidents, private layers or marks."""
    shared = diagnosed(ours, tracking("cancel_order"), "It misread.", query=SHARED, position=3)
    query = {"trajectory": tracking("cancel_order")["trajectory"]}
    before = all_that_is_told(theirs, shared, query)
    assert (before[1]["seen"], before[1]["problem"], before[1]["sign"]) == (1, None, None)

    ours.ingest([tracking() for _ in range(6)], "?outcome=passed")
    private = diagnosed(ours, tracking("cancel_order"), "Zebra one.", "Zebra two.")
    run_all_jobs()
    seen = ours.get(f"incidents/{private}")
    ours.post(f"fixes/{seen['fixes'][0]['id']}/experiments", USELESS)
    ours.post(f"incidents/{shared}/fixes", {"summary": "Zebra three.", "visibility": "team"})
    ours.call("PATCH", f"problems/{seen['problem']}", {"title": "Zebra four"})
    ours.call("PUT", f"problems/{seen['problem']}/diagnosis", {"diagnosis": seen["diagnosis"]["id"]})
    ours.call("PUT", f"lessons/{shared}/mark", {"helpful": False})
    own = ours.get(f"lessons/{shared}")
    assert (own["seen"], own["sign"], len(own["do_not_try"])) == (2, "Calls `cancel_order` when it should not", 1)

    assert all_that_is_told(theirs, shared, query) == before
    assert theirs.send("GET", f"lessons/{private}").status_code == 404


def test_a_foreign_lesson_counts_only_what_is_shared_and_goes_when_that_is_taken_back(ours, theirs):
    shared = [diagnosed(ours, false_refund(request), "It lied.", query=SHARED) for request in REQUESTS[:2]]
    diagnosed(ours, false_refund(REQUESTS[2]), "Zebra.")
    query = {"trajectory": false_refund(REQUESTS[3])["trajectory"]}
    [lesson] = lessons_for(theirs, **query)
    assert (lesson["seen"], lesson["sign"]) == (2, "Says it succeeded after `issue_refund` failed")
    assert "zebra" not in json.dumps(lesson).lower()
    for incident in shared:
        ours.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
    assert (lessons_for(theirs, **query), Signature.objects.count()) == ([], 0)


def test_a_lesson_of_a_shared_incident_is_private_once_it_tells_of_the_problem_or_of_passed_runs(ours):
    def is_private(uid):
        [lesson] = making.from_incidents(ours.team, [Incident.objects.get(uid=uid).pk])
        return lesson.is_private

    counted = diagnosed(ours, false_refund(), "It lied.", query=SHARED)
    compared = diagnosed(ours, tracking("cancel_order"), "It misread.", query=SHARED)
    assert (is_private(counted), is_private(compared)) == (False, False)
    ours.upload(false_refund())
    ours.ingest([tracking() for _ in range(6)], "?outcome=passed")
    run_all_jobs()
    assert (is_private(counted), is_private(compared)) == (True, True)


def test_a_team_that_diagnoses_a_shared_incident_is_shown_none_of_the_owners_private_lessons(ours, theirs, model):
    model.script = [ANSWER]
    diagnosed(ours, false_refund(REQUESTS[1]), "Zebra one.", "Zebra two.")
    diagnosed(theirs, false_refund(REQUESTS[2]), "Their own view.")
    asked = theirs.post(f"incidents/{ours.upload(false_refund(), SHARED)}/diagnoses", {"method": "all_at_once"})
    run_all_jobs()
    prompt = model.requests[0]
    assert ("Their own view." in prompt, '"same_fault": 0.9' in prompt, "Zebra" in prompt) == (True, True, False)
    assert ours.send("GET", f"diagnoses/{asked['id']}").status_code == 404


def test_hidden_text_leaves_the_lesson_at_once(ours, theirs):
    incident = diagnosed(ours, false_refund(currency="Zorkmid"), "Zorkmid is no currency.", query=SHARED, position=1)
    assert "Zorkmid" in theirs.get(f"lessons/{incident}")["step"]["quote"]
    ours.post(f"incidents/{incident}/hide", {"text": "Zorkmid"})
    lessons = lessons_for(theirs, trajectory=false_refund()["trajectory"])
    assert (len(causes(lessons)), "Zorkmid" in json.dumps(lessons)) == (1, False)
