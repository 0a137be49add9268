import pytest
from django.test import Client

from apps.teams.models import Token
from apps.usecases.tokens import revoke_token
from tests.support.api import Api
from tests.support.runs import run


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic YTpi", "Bearer é\udcff"])
def test_a_missing_or_wrong_token_gets_401(db, header):
    response = Client().get("/api/v1/incidents", headers={"Authorization": header})
    assert (response.status_code, response.json()["code"]) == (401, "unauthorized")
    assert response["WWW-Authenticate"] == "Bearer"


def test_a_browser_session_is_no_token(member):
    assert member.get("/api/v1/incidents").status_code == 401


def test_only_a_hash_of_a_token_is_stored(ours):
    assert ours.token[5:] not in str(Token.objects.values().get())


def test_a_revoked_token_stops_working(ours):
    assert ours.get("status")["project"] == "acme/runs"
    revoke_token(ours.actor, Token.objects.get())
    assert ours.send("GET", "status").status_code == 401


def test_a_read_only_token_reads_and_searches_but_changes_nothing(ours):
    incident, reader = ours.upload(run("the ledger stalled")), Api("acme/runs", read_only=True)
    assert reader.found(text="ledger stalled") == [incident]
    for method, path in [
        ("POST", "uploads"),
        ("DELETE", f"incidents/{incident}"),
        ("POST", f"incidents/{incident}/fixes"),
    ]:
        response = reader.send(method, path, {"summary": "x"})
        assert (response.status_code, response.json()["detail"]) == (403, "This token is read-only.")


def test_a_token_reads_all_of_its_teams_projects_but_changes_only_its_own(ours):
    incident, sibling = ours.upload(run()), Api("acme/other")
    assert sibling.get(f"incidents/{incident}")["project"] == "acme/runs"
    response = sibling.send("DELETE", f"incidents/{incident}")
    assert (response.status_code, response.json()["detail"]) == (403, "This token writes only to acme/other.")


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "incidents/", 404),
        ("POST", "incidents/%00", 404),
        ("PUT", "incidents", 405),
        ("OPTIONS", "uploads", 405),
    ],
)
def test_errors_outside_any_endpoint_have_the_same_form(ours, method, path, status):
    response = ours.send(method, path)
    assert (response.status_code, sorted(response.json())) == (status, ["code", "detail"])


def test_an_unknown_host_name_is_told_which_setting_allows_it(ours):
    assert "ERRORHUB_URL" in ours.send("GET", "status", headers={"Host": "hub.example.com"}).json()["detail"]
