import pytest

from apps.core.errors import Conflict
from apps.ingest.models import OpenTrace, Upload
from apps.teams import projects
from apps.teams.models import Role
from apps.usecases.projects import create_project, delete_project
from apps.usecases.teams import ensure_project
from apps.usecases.tokens import issue_token
from tests.support import exports
from tests.support.api import Api, run_all_jobs
from tests.support.people import join, signed_in
from tests.support.routes import everything
from tests.support.runs import run


@pytest.fixture
def olga(ours):
    return join("acme", "olga@example.com", Role.OWNER)


@pytest.mark.parametrize(
    ("name", "term", "expected"),
    [
        ("blue-heron-bot", "Blue Heron", "hidden-bot"),
        ("blueheronbot", "BLUE\u00a0HERON", "hiddenbot"),
        ("blue_heron", "Blue\\nHeron", "hidden"),
        ("cafe-noir", "Café", "hidden-noir"),
        ("obrien-bot", "O'Brien", "hidden-bot"),
        ("runs", "run", "runs"),
        ("runs", "цапля", "runs"),
        ("support-bot", "张三 bot", "support-bot"),
        ("cafe-bot", "Cafe\u0301", "hidden-bot"),
        ("blue-bot", "Blue Heron", "blue-bot"),
    ],
)
def test_a_term_is_found_in_a_name_as_a_name_spells_it(name, term, expected):
    assert projects.without_term(name, term) == expected


@pytest.mark.parametrize("everywhere", [False, True])
def test_hiding_a_word_takes_it_out_of_the_projects_name(db, theirs, everywhere):
    ours = Api("acme/blue-heron-bot")
    Api("acme/hidden-bot")
    incident = ours.upload(run("Launch Blue Heron."), "?visibility=hub")
    ours.call("PATCH", "redaction/policy", {"allow": ["launch"]})
    hidden = ours.post(f"incidents/{incident}/hide", {"text": "Blue Heron", "everywhere": everywhere})
    assert hidden["renamed_to"] == theirs.get(f"incidents/{incident}")["project"] == "acme/hidden-bot-2"
    assert "heron" not in str(everything()).lower()


def test_a_former_name_works_for_its_own_team_alone_until_another_project_takes_it(ours, theirs, olga):
    incident = ours.upload(run("The valve jammed."), "?visibility=hub")
    assert Api("acme/runs", maker=olga).call("PATCH", "project", {"name": "Valves"})["name"] == "valves"

    def by_name(api, name):
        listed = [row["id"] for row in api.listed(f"incidents?project={name}")]
        assert api.found(text="valve jammed", filters={"project": name}) == listed
        return listed, api.send("GET", f"/hf/api/datasets/{name}/tree/main").status_code

    assert by_name(ours, "acme/runs") == by_name(theirs, "acme/valves") == ([incident], 200)
    assert by_name(theirs, "acme/runs") == ([], 404)
    assert signed_in(olga).get("/settings/projects/runs")["Location"] == "/settings/projects/valves"
    assert ensure_project("acme/runs") == ours.project
    create_project(ours.actor, "runs")
    assert by_name(ours, "acme/runs") == ([], 200)


def test_a_new_name_must_be_free_and_hold_no_deny_term(ours, olga):
    api = Api("acme/runs", maker=olga)
    Api("acme/taken")
    api.call("PATCH", "redaction/policy", {"deny": ["Blue Heron"]})
    names = ["taken", "blue-heron", "no spaces", "free"]
    assert [api.send("PATCH", "project", {"name": name}).status_code for name in names] == [409, 422, 422, 200]
    assert api.call("PATCH", "project", {"name": "runs"})["name"] == "runs"


def test_a_project_that_is_being_deleted_takes_nothing_new(ours, olga):
    incident = ours.upload(run())
    ours.post("/otlp/v1/traces", exports.otlp(exports.otlp_spans(exports.gen_ai())))
    delete_project(ours.actor, ours.project)
    owner = signed_in(olga)
    refused = owner.post("/uploads/new?project=runs", run("Late."), "application/json")
    assert (refused.status_code, "is being deleted" in refused.text, Upload.objects.count()) == (409, True, 0)
    for path, form in (("visibility", {"visibility": "hub"}), ("notes", {"text": "Late."})):
        assert owner.post(f"/incidents/{incident}/{path}", form).status_code == 409
    with pytest.raises(Conflict, match="being deleted"):
        issue_token(ours.actor, ours.project)
    assert "acme/runs is being deleted" in owner.get("/settings/projects").text
    assert owner.post("/settings/projects", {"name": "runs"}).status_code == 409
    run_all_jobs()
    assert (ours.team.projects.count(), OpenTrace.objects.count()) == (0, 0)
