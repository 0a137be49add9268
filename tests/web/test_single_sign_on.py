"""Against a real OpenID Connect provider on loopback."""

import httpx
import pytest
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from apps.teams.models import User
from apps.usecases import members
from tests.support.people import join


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

        def through_the_provider(browser, email, verified=True, then="/"):
            httpx.put(f"{issuer}/users/someone", json={"email": email, "email_verified": verified})
            there = browser.get("/oidc/sso/login/", {"next": then})["Location"]
            back = httpx.post(there, data={"sub": "someone"}).headers["Location"]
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
