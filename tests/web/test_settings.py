import html
import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client
from django.utils import timezone

from apps.incidents import policies
from apps.incidents.models import Incident, Occurrence
from apps.teams.models import Project, Token
from apps.usecases.retention import delete_team, queue_expired
from tests.support.api import run_all_jobs
from tests.support.people import join
from tests.support.runs import report, run


@pytest.fixture
def owner(ours, client):
    client.force_login(join("acme", "olga@example.com", "owner"))
    return client


def test_an_owner_invites_changes_and_removes_and_a_member_cannot(owner, member, ours):
    assert member.post("/settings/members", {"action": "invite", "role": "owner"}).status_code == 403
    link = re.search(r"http://testserver(/join/\w+)", owner.post("/settings/members", {"action": "invite"}).text)[1]
    assert Client().get(link).status_code == 200
    owner.post("/settings/members", {"action": "withdraw", "invitation": ours.team.invitations.get().pk})
    assert Client().get(link).status_code == 404
    owner.post("/settings/members", {"email": "ana@example.com", "action": "remove"})
    assert member.get("/").status_code == 403
    assert all(action in owner.get("/settings/audit").text for action in ("member.invited", "member.removed"))


def test_a_token_is_shown_once_records_its_use_and_expires(owner):
    secret = re.search(r"ehub_\w+", owner.post("/settings/tokens", {"project": "runs", "days": 30, "name": "ci"}).text)[
        0
    ]
    assert secret not in owner.get("/settings/tokens").text
    api = Client(headers={"Authorization": f"Bearer {secret}"})
    assert (api.get("/api/v1/status").status_code, bool(Token.objects.get(name="ci").last_used_at)) == (200, True)
    Token.objects.update(expires_at=timezone.now())
    assert "expired" in api.get("/api/v1/status").json()["detail"]


def test_deny_terms_add_up_unless_removed_and_are_never_shown(owner):
    for terms, expected in [
        ({"deny": "bluebird"}, 1),
        ({"deny": "redwing\r\n"}, 2),
        ({"action": "remove_all_terms", "denied": 2}, 0),
    ]:
        page = owner.post(
            "/settings/projects/runs", {"action": "redaction", "profile": "standard", **terms}, follow=True
        )
        assert (len(policies.policy_of(Project.objects.get()).deny), "bluebird" in page.text) == (expected, False)


def test_retention_deletes_what_has_not_occurred_for_that_long(owner, ours):
    _, recurring = ours.ingest([run("old"), run("recurring")])["incidents"]
    for rows in (Incident.objects, Occurrence.objects):
        rows.update(created_at=F("created_at") - timedelta(31))
    ours.upload(run("recurring", trace_id="again"))
    owner.post("/settings/projects/runs", {"visibility": "team", "retention_days": 30})
    queue_expired()
    run_all_jobs()
    assert [incident["id"] for incident in ours.listed("incidents")] == [recurring]


def test_deleting_a_project_takes_its_name_and_leaves_nothing_in_other_teams_models(owner, ours, theirs):
    ours.ingest([run(f"step {n}", "b", report=report()) for n in range(3)], "?visibility=hub&confirmed=true")
    run_all_jobs()
    query = {"trajectory": run()["trajectory"]}
    assert theirs.post("locate", query)["learned_from"] == 3
    assert owner.post("/settings/projects/runs", {"action": "delete", "name": "run"}).status_code == 422
    owner.post("/settings/projects/runs", {"action": "delete", "name": "runs"})
    assert ours.send("GET", "status").status_code == 401
    run_all_jobs()
    assert (ours.team.projects.count(), theirs.post("locate", query)["learned_from"]) == (0, 0)


def test_deleting_a_team_also_deletes_what_it_added_elsewhere(ours, theirs):
    incident = theirs.upload(run(), "?visibility=hub")
    ours.upload(run(report=report()), "?confirmed=true")
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "Ours.", "visibility": "hub"})
    delete_team(ours.actor)
    assert (Incident.objects.count(), theirs.listed(f"incidents/{incident}/diagnoses")) == (1, [])


def test_redacting_again_uses_the_terms_typed_beside_the_button(owner, ours):
    incident = ours.upload(run("the bluebird build"))
    owner.post("/settings/projects/runs", {"action": "again", "profile": "standard", "deny": "bluebird"})
    run_all_jobs()
    assert "bluebird" not in str(ours.bundle(incident))


@pytest.mark.parametrize("form", [{}, {"action": "remvoe", "role": "member"}])
def test_an_incomplete_form_changes_nobodys_role(owner, form):
    ben = join("acme", "ben@example.com", "viewer")
    assert owner.post("/settings/members", {"email": ben.email} | form).status_code == 422
    assert ben.memberships.get().role == "viewer"


def test_a_member_of_a_new_team_can_make_its_first_token(db, client):
    client.force_login(join("acme", "ana@example.com"))
    assert "<option>runs" in client.get("/settings/tokens").text
    assert "ehub_" in client.post("/settings/tokens", {"project": "runs"}).text


def test_a_project_is_made_once_and_the_log_says_so(owner):
    assert [owner.post("/settings/projects", {"name": name}).status_code for name in ("bot", "Bot")] == [302, 409]
    owner.post("/settings/projects/bot", {"visibility": "team"})
    log = owner.get("/settings/audit").text
    assert (log.count("project.created"), "project.visibility" in log) == (1, False)


def test_an_old_tab_changes_only_what_its_user_changed(owner, ours):
    def shown(path, heading):
        form = next(form for form in owner.get(path).text.split("<form") if heading in form)
        was = {name: html.unescape(value) for name, value in re.findall(r'name="was_(\w+)" value="([^"]*)"', form)}
        return was | {f"was_{name}": value for name, value in was.items()}

    path, ben = "/settings/projects/runs", join("acme", "ben@example.com", "owner")
    owner.post(path, {"visibility": "hub"})
    ours.call("PATCH", "redaction/policy", {"profile": "secrets", "allow": ["kept", "dropped", "risky"]})
    settings, rules, role = shown(path, "seen by"), shown(path, "Never hide"), shown("/settings/members", ben.email)
    owner.post(path, {"visibility": "team"})
    ours.call("PATCH", "redaction/policy", {"profile": "standard", "remove_allow": ["risky"], "add_allow": ["new"]})
    owner.post("/settings/members", {"email": ben.email, "role": "viewer"})

    owner.post(path, settings | {"retention_days": "30"})
    owner.post(path, rules | {"action": "redaction", "allow": "kept\r\nrisky\r\nmine"})
    owner.post("/settings/members", role | {"email": ben.email})
    assert ours.get("project").items() >= {"name": "runs", "visibility": "team", "retention_days": 30}.items()
    assert ours.get("redaction/policy") == {"profile": "standard", "allow": ["kept", "new", "mine"], "deny_count": 0}
    assert ben.memberships.get().role == "viewer"


def test_an_old_tab_cannot_remove_deny_terms_that_it_did_not_count(owner, ours):
    ours.call("PATCH", "redaction/policy", {"deny": ["bluebird", "redwing"]})
    assert owner.post("/settings/projects/runs", {"action": "remove_all_terms", "denied": 1}).status_code == 409
    assert ours.get("redaction/policy")["deny_count"] == 2


def test_how_runs_are_kept_and_judged_and_an_old_tab_undoes_nothing(owner, ours):
    def save(page, **typed):
        form = next(form for form in page.text.split("<form") if f'name="{next(iter(typed))}"' in form)
        fields = {name: html.unescape(value) for name, value in re.findall(r'name="(\w+)"[^>]* value="(.*?)"', form)}
        return owner.post("/settings/projects/runs", fields | typed, follow=True)

    old_tab = owner.get("/settings/projects/runs")
    save(old_tab, run_days=30, keep_runs="false")
    page = save(old_tab, name_2="reward", at_least_2="0")
    assert "changed nothing" in save(page, threshold="").text
    page = save(old_tab, threshold="57")
    project = ours.get("project")
    assert (project["run_days"], project["keep_runs"], project["file_above"]) == (30, False, 0.57)
    assert project["score_rules"] == [{"name": "reward", "at_least": 0, "at_most": None}]
    assert "Rule 2: it must have at_least or at_most" in save(page, name_2="toxicity").text
    assert "“Threshold” must be greater than 0" in save(page, threshold="0").text
    save(page, name_1="", at_least_1="", threshold="")
    assert (ours.get("project")["score_rules"], ours.get("project")["file_above"]) == ([], None)
