import stat
import subprocess
import sys
import time

import httpx
import pytest

from errorhub_client import Client, HubError, NotSignedIn, Refused, Unreachable, credentials
from tests.support.scripted import Reply, Server


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


def test_it_retries_a_busy_or_slow_hub_and_waits_as_it_is_told(pauses):
    script = [
        Reply(b"Bad gateway", 502),
        Reply({}, 429, {"Retry-After": "7"}),
        Reply(after_seconds=5),
        Reply({"id": "u"}),
    ]
    with Server(script) as server:
        assert Client(server.url, "t", timeout=0.5).upload(b"{}") == {"id": "u"}
    assert (server.requests, pauses[1]) == ([b"{}"] * 4, 7)


def test_it_gives_up_after_its_retries(pauses):
    with Server([Reply(b"", 503)]) as server, pytest.raises(Unreachable, match="503"):
        Client(server.url, "t", retries=2).status()
    assert len(server.requests) == 3
    assert 0.125 <= pauses[0] <= 0.25 <= pauses[1] <= 0.5


@pytest.mark.parametrize(
    ("reply", "kind", "sentence"),
    [
        (Reply({"code": "invalid", "detail": "k is too large."}, 422), Refused, "k is too large"),
        (Reply({"code": "unauthorized", "detail": "It was revoked."}, 401), NotSignedIn, "revoked"),
        (Reply(b"<html>"), HubError, "does not answer in JSON"),
        (Reply(b"", 308, {"Location": "https://hub.example.com/"}), HubError, "redirects to https://hub.example.com"),
    ],
)
def test_a_lasting_error_is_named_and_not_retried(reply, kind, sentence):
    with Server([reply]) as server, pytest.raises(kind, match=sentence):
        Client(server.url, "t").status()
    assert len(server.requests) == 1


def test_a_query_in_the_path_is_kept(monkeypatch):
    client, asked = Client("http://127.0.0.1:1/hub", "t"), []
    monkeypatch.setattr(httpx.Client, "send", lambda _, request: asked.append(request.url) or httpx.Response(204))
    client.request("GET", "/incidents?project=a", limit=2)
    client.request("GET", "status")
    assert [url.raw_path for url in asked] == [b"/hub/api/v1/incidents?project=a&limit=2", b"/hub/api/v1/status"]


def test_an_id_cannot_change_the_route():
    with Server([Reply({})]) as server, pytest.raises(HubError, match="not an id"):
        Client(server.url, "t").incident("../uploads")
    assert server.requests == []


def test_a_saved_token_is_private_and_goes_only_to_its_own_hub():
    path = credentials.save("https://a.example.com", "secret")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert credentials.resolve() == credentials.resolve("https://a.example.com/") == ("https://a.example.com", "secret")
    with pytest.raises(NotSignedIn, match="ehub login https://b"):
        credentials.resolve("https://b.example.com")


def test_the_command_imports_nothing_heavy():
    program = "import sys, errorhub_client.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "errorhub_client.client" in loaded
    assert not loaded & {"django", "torch", "numpy", "pydantic", "mcp", "agentdebug"}
