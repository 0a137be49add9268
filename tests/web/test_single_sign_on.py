"""Against a real OpenID Connect provider on loopback."""

import html
import json
import os
import re
import subprocess
import sys

import httpx
import pytest
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from apps.teams.models import Membership, User
from apps.usecases import administration, members, users
from tests.support.api import Api
from tests.support.people import administrator, join, signed_in


@pytest.fixture
def sign_in(db, settings, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    monkeypatch.setenv("NO_PROXY", "*")
    with run_server_in_thread() as server:
        settings.OIDC_ISSUER = issuer = f"http://127.0.0.1:{server.server_port}"
        app = {
            "provider_id": "sso",
            "name": "SSO",
            "client_id": "hub",
            "secret": "s",
            "settings": {"server_url": issuer},
        }
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"OAUTH_PKCE_ENABLED": True, "APPS": [app]}}

        def through_the_provider(browser, email, verified=True, then="/", sub="someone", start=None, **claims):
            claims |= {"email": email, "email_verified": verified}
            httpx.put(
                f"{issuer}/users/{sub}", json={name: value for name, value in claims.items() if value is not None}
            )
            there = browser.get(start or f"/oidc/sso/login/?next={then}")["Location"]
            back = httpx.post(there, data={"sub": sub}).headers["Location"]
            return browser.get(back.removeprefix("http://testserver"), follow=True)

        yield through_the_provider


def test_a_member_signs_in_by_their_verified_address(sign_in, client):
    user = join("acme", "ana@example.com")
    assert "Sign in with" in client.get("/sign-in").text
    assert sign_in(Client(), "ana@example.com", verified=False).status_code == 403
    assert sign_in(client, "ana@example.com").context["user"] == user


def test_a_stranger_needs_an_invitation(sign_in, client, ours):
    assert "Ask a team&#x27;s owner" in sign_in(client, "ben@example.com").text
    assert not User.objects.exists()
    link = f"/join/{members.invite(ours.actor, 'viewer')}"
    client.get(link)
    assert "Join as ben@example.com" in sign_in(client, "ben@example.com", then=link).text
    client.post(link)
    assert ours.team.memberships.get().role == "viewer"


def test_without_a_provider_its_routes_are_not_found(db, client):
    assert [client.get(f"/oidc/sso/login/{rest}").status_code for rest in ("", "callback/")] == [404, 404]


def test_a_person_without_a_password_is_not_asked_to_change_it(sign_in, client):
    join("acme", "ana@example.com")
    assert "Change password" not in sign_in(client, "Ana@Example.com").text
    assert "no password here" in client.get("/password").text
    assert client.get("/oidc/sso/login/?process=connect").status_code == 400


def test_a_provider_that_does_not_answer_is_named_as_the_cause(sign_in, client, settings):
    [app] = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"]
    app["settings"]["server_url"] += "/elsewhere"
    reply = client.get("/oidc/sso/login/")
    assert (reply.status_code, "provider does not answer" in reply.text) == (502, True)


def test_entra_vouches_for_an_address_with_its_own_claim(sign_in, client):
    user = join("acme", "ana@example.com")
    for doubt in ({}, {"xms_edov": False}):
        refused = sign_in(Client(), "ana@example.com", None, **doubt)
        assert (refused.status_code, "connect single sign-on" in refused.text) == (403, True)
    assert sign_in(client, "ana@example.com", None, xms_edov=True).context["user"] == user


def test_a_person_whose_address_is_not_vouched_for_connects_from_their_own_menu(sign_in):
    ana = join("acme", "ana@example.com")
    browser = signed_in(ana)
    link = html.unescape(re.search(r'href="([^"]*)">Connect', browser.get("/").text)[1])
    assert signed_in(join("acme", "ben@example.com")).get(link).status_code == 400
    assert "signs you in too" in sign_in(browser, "ana@example.com", None, start=link).text
    assert sign_in(Client(), "renamed@example.com", None).context["user"] == ana
    assert sign_in(Client(), "ana@example.com", None, sub="another").status_code == 403


def test_an_invited_person_needs_no_verified_address_and_cannot_lie_in_wait_for_its_owner(sign_in, client, ours):
    link = f"/join/{members.invite(ours.actor, 'viewer')}"
    client.get(link)
    assert "Join as ben@example.com" in sign_in(client, None, None, link, preferred_username="Ben@example.com").text
    assert "Another identity" in sign_in(Client(), "ben@example.com", sub="the-real-ben").text


def test_a_disabled_person_is_told_so(sign_in):
    users.set_active(None, join("acme", "ana@example.com"), False)
    assert "is disabled" in sign_in(Client(), "ana@example.com").text


def test_groups_decide_teams_and_roles_at_each_sign_in(sign_in, ours, theirs):
    administration.map_group(ours.actor, "agents", "member")
    administration.map_group(ours.actor, "leads", "owner")
    administration.map_group(theirs.actor, "agents", "viewer")

    def roles_with(**claims):
        sign_in(Client(), "ana@example.com", **claims)
        return dict(Membership.objects.values_list("team__slug", "role"))

    assert (roles_with(groups=["sales"]), User.objects.count()) == ({}, 0)
    assert roles_with(groups=["leads", "agents"]) == {"acme": "owner", "globex": "viewer"}
    assert roles_with(groups="agents") == {"acme": "member", "globex": "viewer"}
    token = Api("acme/runs", maker=User.objects.get())
    members.change_role(theirs.actor, "ana@example.com", "member")
    assert roles_with(_claim_names={"groups": "src1"}) == {"acme": "member", "globex": "member"}
    assert roles_with() == {"globex": "member"}
    roles_with(groups=["agents"])
    assert token.send("GET", "status").status_code == 401
    logged = ours.team.audit_events.filter(actor="single sign-on").order_by("pk").values_list("action", flat=True)
    assert list(logged) == ["member.added", "member.changed", "token.revoked", "member.removed", "member.added"]


def test_the_administrator_maps_groups_in_the_browser(sign_in, ours):
    browser = signed_in(administrator())
    assert (
        "<code>agents</code>"
        in browser.post("/admin/teams/acme", {"action": "group", "group": "agents", "role": "member"}, follow=True).text
    )
    browser.post("/admin/teams/acme", {"action": "group", "group": "agents"})
    assert not ours.team.group_mappings.exists()


def test_an_issuer_with_a_trailing_slash_is_found(sign_in, settings):
    environment = os.environ | {"ERRORHUB_OIDC_ISSUER": f"{settings.OIDC_ISSUER}/", "ERRORHUB_OIDC_CLIENT_ID": "hub"}
    show = "import json; from errorhub import settings; print(json.dumps(settings.SOCIALACCOUNT_PROVIDERS))"
    settings.SOCIALACCOUNT_PROVIDERS = json.loads(
        subprocess.check_output([sys.executable, "-c", show], env=environment)
    )
    settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][0]["secret"] = "s"
    user = join("acme", "ana@example.com")
    assert sign_in(Client(), "ana@example.com").context["user"] == user
