"""A person in two teams, with a tab open for each."""

import re

import pytest

from apps.usecases import members
from tests.support.people import join
from tests.support.runs import as_bytes, report, run

SCRIPT = {"X-Requested-With": "XMLHttpRequest", "X-Team": "acme"}


@pytest.fixture
def switched(client, ours, theirs):
    """An owner of acme who has switched to globex."""
    join("acme", "olga@example.com", "owner")
    client.force_login(join("globex", "olga@example.com", "owner"))
    client.post("/teams/globex/switch")
    return client


def test_a_form_acts_for_the_team_that_its_page_was_opened_for(switched, ours, theirs):
    switched.post("/settings/members", {"action": "invite", "acting_for": "acme"})
    assert (ours.team.invitations.count(), theirs.team.invitations.count()) == (1, 0)


def test_a_dropped_file_goes_to_the_team_that_its_page_was_opened_for(switched, ours, theirs):
    switched.post("/uploads/new?project=runs", as_bytes(run()), "application/octet-stream", headers=SCRIPT)
    assert (ours.team.uploads.count(), theirs.team.uploads.count()) == (1, 0)


def test_polling_does_not_switch_teams(switched):
    assert switched.get("/uploads/list", headers=SCRIPT).context["team"].slug == "acme"
    assert switched.get("/").context["team"].slug == "globex"


def test_a_page_of_a_team_that_one_has_left_acts_for_no_other(switched, ours, theirs):
    join("acme", "ben@example.com", "owner")
    members.remove(ours.actor, "olga@example.com")
    assert switched.post("/settings/members", {"action": "invite", "acting_for": "acme"}).status_code == 403
    assert not theirs.team.invitations.exists()


def test_a_link_into_ones_other_team_opens_and_says_so(switched, ours):
    problem = ours.get(f"incidents/{ours.upload(run())}")["problem"]
    assert "you have switched" in switched.get(f"/problems/{problem}").text
    assert switched.get("/").context["team"].slug == "acme"


def test_every_form_names_its_team(switched, ours):
    incident = ours.get(f"incidents/{ours.upload(run(report=report(suggestions=['Ask.'])))}")
    paths = [f"/incidents/{incident['id']}{rest}" for rest in ("", "/share")]
    paths += ["/", "/uploads", "/taxonomy", "/problems", f"/problems/{incident['problem']}"]
    changing = '<form[^>]*(?:method="post"|id="upload").*?</form>'
    for path in [*paths, *(f"/settings/{page}" for page in ("members", "projects", "projects/runs", "tokens"))]:
        forms = re.findall(changing, switched.get(path).text.partition("<main")[2], re.DOTALL)
        assert {'name="acting_for" value="acme"' in form for form in forms} == {True}, path


def test_a_script_is_told_of_a_sign_out_and_is_not_sent_the_sign_in_page(db, client):
    reply = client.get("/uploads/list", headers=SCRIPT)
    assert (reply.status_code, "signed out" in reply.text) == (401, True)
