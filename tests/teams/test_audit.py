import pytest

from apps.teams.models import Role
from tests.support.api import Api, run_all_jobs
from tests.support.people import join, signed_in
from tests.support.runs import run


@pytest.fixture
def olga(ours):
    return join("acme", "olga@example.com", Role.OWNER)


def sentences(api, query=""):
    return [f"{e['actor_name']} {e['phrase']} {e['name']}" for e in api.listed(f"audit{query}")]


def test_a_projects_deletion_is_its_owners_doing(ours, olga):
    ours.ingest([run("one"), run("two")])
    owner = signed_in(olga)
    owner.post("/settings/projects/runs", {"action": "delete", "name": "runs"})
    run_all_jobs()
    assert "retention" not in owner.get("/settings/audit").text
    [entry] = Api("acme/other", maker=olga).listed("audit?subject=project")
    assert (entry["actor"], entry["action"], entry["details"]) == (olga.email, "project.deleted", {"incidents": 2})


def test_the_log_shows_names_as_they_are_now_and_none_of_what_is_gone(ours, olga):
    api, owner = Api("acme/runs", maker=olga), signed_in(olga)
    ours.project.tokens.update(name="nightly")
    incident = ours.upload(run(goal="Launch the Bluebird."), "?visibility=hub")
    assert sentences(api, "?subject=incident") == ["token nightly shared the incident Launch the Bluebird."]
    assert f'<a href="/incidents/{incident}">Launch the Bluebird.</a>' in owner.get("/settings/audit").text
    api.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    assert "Bluebird" not in owner.get("/settings/audit").text
    api.call("DELETE", f"incidents/{incident}")
    assert sentences(api, f"?target={incident}&limit=1") == ["olga@example.com deleted the incident None"]
    assert "Launch" not in owner.get("/settings/audit").text


def test_the_log_names_nothing_that_another_team_has_taken_back(ours, theirs, olga):
    incident = theirs.upload(run(goal="Their plan."), "?visibility=hub")
    theirs.post(f"incidents/{incident}/diagnoses", {"explanation": "It guessed."})
    ours.call("PUT", f"incidents/{incident}/category", {"category": "planning.inefficient_plan"})
    api = Api("acme/runs", maker=olga)
    [entry] = api.listed("audit?subject=incident")
    assert (entry["name"], entry["details"]) == ("Their plan.", {"category": "planning.inefficient_plan"})
    assert "category: Inefficient plan" in signed_in(olga).get("/settings/audit").text
    theirs.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
    assert api.listed("audit?subject=incident")[0]["name"] is None


def test_the_log_is_filtered_by_person_token_subject_and_time(ours, olga):
    api, owner = Api("acme/runs", maker=olga), signed_in(olga)
    ours.project.tokens.filter(maker=olga).update(name="laptop")
    api.call("PATCH", "redaction/policy", {"profile": "secrets"})
    ours.upload(run(), "?visibility=hub")
    expected = {
        "": 4,
        "who=OLGA": 2,
        "who=laptop": 1,
        "subject=project": 1,
        "subject=token&who=operator": 1,
        "since=2020-01-01": 4,
        "before=2020-01-01": 0,
    }
    assert {query: len(api.listed(f"audit?{query}")) for query in expected} == expected
    assert {query: len(owner.get(f"/settings/audit?{query}").context["entries"]) for query in expected} == expected
    assert api.send("GET", "audit?subject=tokn").status_code == 422


def test_a_filter_is_plain_text_and_a_null_in_it_is_refused(ours, olga):
    api = Api("acme/runs", maker=olga)
    for path in ("audit?who", "events?target", "incidents?trace_id", "incidents?framework"):
        assert (api.listed(f"{path}=%25'"), api.send("GET", f"{path}=%00").status_code) == ([], 422)
