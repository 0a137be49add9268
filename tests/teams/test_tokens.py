import re
import secrets

import pytest
from django.test import Client

from apps.teams.models import Role, Token, TokenKind
from apps.usecases import members
from apps.usecases.tokens import issue_token
from tests.support.api import Api, run_all_jobs
from tests.support.people import join, signed_in
from tests.support.runs import run


@pytest.fixture
def owner(ours):
    return signed_in(join("acme", "olga@example.com", Role.OWNER))


def made_on_the_page(client, **form):
    secret = re.search(r"ehub_\w+", client.post("/settings/tokens", {"project": "runs", **form}).text)[0]
    return Client(headers={"Authorization": f"Bearer {secret}"})


def statuses(api):
    paths = ["/api/v1/incidents", "/hf/api/datasets/acme/runs/tree/main"]
    posts = [("/api/v1/uploads", run()), ("/otlp/v1/traces", {})]
    return [api.get(path).status_code for path in paths] + [api.post(*p, "application/json").status_code for p in posts]


def test_a_token_follows_its_makers_role_and_stops_for_good_when_they_leave(owner, member):
    api = made_on_the_page(member)
    assert statuses(api) == [200, 200, 202, 200]
    owner.post("/settings/members", {"email": "ana@example.com", "role": "viewer"})
    assert statuses(api) == [200, 200, 403, 403]
    assert "maker is a viewer now" in api.post("/api/v1/uploads").json()["detail"]
    owner.post("/settings/members", {"email": "ana@example.com", "action": "remove"})
    assert statuses(api) == [401] * 4
    join("acme", "ana@example.com")
    assert statuses(api) == [401] * 4


def test_a_token_stops_with_its_makers_account_and_not_with_their_other_teams(ours, theirs):
    ana = join("acme", "ana@example.com")
    api = Api("acme/runs", maker=ana)
    join("globex", ana.email)
    members.remove(theirs.actor, ana.email)
    assert api.get("status")["token"]["maker"] == ana.email
    ana.is_active = False
    ana.save()
    assert api.send("GET", "status").status_code == 401


def test_a_project_token_outlives_the_owner_who_made_it(ours, owner):
    api = made_on_the_page(owner, kind="project")
    join("acme", "ben@example.com", Role.OWNER)
    members.remove(ours.actor, "olga@example.com")
    assert statuses(api) == [200, 200, 202, 200]


def test_removing_a_member_asks_about_tokens_with_no_known_maker(ours, owner, member):
    hers, unknown = made_on_the_page(member, name="nightly"), Api("acme/runs")
    Token.objects.exclude(pk=Token.objects.earliest("pk").pk).update(kind=TokenKind.LEGACY, maker=None)
    assert owner.get("/settings/tokens").text.count(">no known maker<") == 2

    link = re.search(r'href="([^"]+)" aria-label="Remove ana', owner.get("/settings/members").text)[1]
    offered = dict(re.findall(r'name="revoke" value="(\w+)" (checked)?', owner.get(link).text))
    ticked = [uid for uid, checked in offered.items() if checked]
    assert (len(offered), ticked) == (2, [Token.objects.get(name="nightly").uid])
    owner.post("/settings/members", {"email": "ana@example.com", "action": "remove", "revoke": ticked})
    assert (hers.get("/api/v1/status").status_code, unknown.send("GET", "status").status_code) == (401, 200)


def test_a_viewer_can_still_revoke_their_own_token_and_sees_no_button_for_another(ours, member):
    api = made_on_the_page(member)
    members.change_role(ours.actor, "ana@example.com", Role.VIEWER)
    [uid] = re.findall(r'name="revoke" value="(\w+)"', member.get("/settings/tokens").text)
    member.post("/settings/tokens", {"revoke": uid})
    assert api.get("/api/v1/status").status_code == 401


def test_the_api_lists_tokens_to_people_and_a_viewer_revokes_their_own(ours):
    ana, olga = (Api("acme/runs", maker=join("acme", f"{role}@example.com", role)) for role in ("member", "owner"))
    assert [len(api.listed("tokens")) for api in (ours, ana, olga)] == [0, 3, 3]
    members.change_role(ours.actor, "member@example.com", Role.VIEWER)
    ana.call("DELETE", f"tokens/{ana.get('status')['token']['id']}")
    assert ana.send("GET", "status").status_code == 401


def test_a_note_is_its_writers_whether_it_came_by_page_or_by_token(ours, member):
    incident, ana = ours.upload(run()), Api("acme/runs", maker=ours.team.memberships.get().user)
    by_token = ana.post(f"incidents/{incident}/notes", {"text": "By token."})["id"]
    member.post(f"/incidents/{incident}/notes", {"text": "By page."})
    ours.post(f"incidents/{incident}/notes", {"text": "A teammate's."})
    assert member.get(f"/incidents/{incident}").text.count("Delete this note?") == 2
    member.post(f"/notes/{by_token}/delete")
    ana.call("DELETE", f"notes/{ours.listed(f'incidents/{incident}/notes')[-1]['id']}")
    assert [note["text"] for note in ours.listed(f"incidents/{incident}/notes")] == ["A teammate's."]


def test_a_tokens_name_keeps_a_persons_name_and_loses_a_secret_or_a_word_hidden_later(ours):
    secret = f"ghp_{secrets.token_hex(18)}"
    issue_token(ours.actor, ours.project, name=f"Maria Lopez's laptop {secret} for Blue Heron")
    assert re.fullmatch(r"Maria Lopez's laptop <SECRET_\w+> for Blue Heron", Token.objects.latest("pk").name)
    ours.post(f"incidents/{ours.upload(run())}/hide", {"text": "blue heron", "everywhere": True})
    run_all_jobs()
    assert re.fullmatch(r"Maria Lopez's laptop <SECRET_\w+> for <HIDDEN_\w+>", Token.objects.latest("pk").name)
