"""The guard on addresses. Names resolve through a stub, and nothing is dialled but this test's own receivers."""

import socket
import sys

import pytest
import requests

from apps.alerts import destinations
from tests.support.receivers import Receiver, deliver


@pytest.fixture
def names(monkeypatch):
    """A name's address, as the stub resolver gives it."""
    known, resolve = {}, socket.getaddrinfo

    def stub(host, port, *arguments, **options):
        if host.replace(".", "").isdigit() or ":" in host:
            return resolve(host, port, *arguments, **options)
        sys.audit("socket.getaddrinfo", host, port, 0, 0, 0)  # as the real one does
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (known[host], port or 0))]

    monkeypatch.setattr(socket, "getaddrinfo", stub)
    return known


def add(api, kind, url):
    return api.send("POST", "channels", {"kind": kind, "url": url})


def try_out(api, reply):
    delivery = api.post(f"channels/{reply.json()['id']}/test")
    deliver()
    return api.get(f"deliveries/{delivery['id']}")


PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.7 100.64.0.1 224.0.0.1 ::1 :: fe80::1%eth0
    fd00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"""


def test_only_public_addresses_are_allowed_by_default():
    assert [address for address in PRIVATE.split() if destinations.is_allowed("host", address)] == []
    assert all(destinations.is_allowed("host", address) for address in ("8.8.8.8", "2001:4860::1", "64:ff9b::808:808"))


def test_the_operator_lists_hosts_and_networks_and_can_allow_nothing_else(settings):
    settings.ALERT_HOSTS, settings.ALERT_PUBLIC = ["chat.internal", "10.1.0.0/16", "example.com"], False
    asked = [
        ("Chat.Internal.", "192.168.0.1"),
        ("a", "10.1.2.3"),
        ("a", "::ffff:10.1.2.3"),
        ("a", "10.2.0.1"),
        ("a", "8.8.8.8"),
    ]
    assert [destinations.is_allowed(*pair) for pair in asked] == [True, True, True, False, False]
    assert [destinations.may_mail(address) for address in ("a@example.com", "a@example.org")] == [True, False]


@pytest.mark.parametrize("host", ["127.0.0.1", "2130706433", "[::1]", "inside.test", "public.test@127.0.0.1"])
@pytest.mark.parametrize(("kind", "scheme"), [("webhook", "http"), ("apprise", "json")])
def test_a_private_address_is_refused_when_the_channel_is_made(ours, names, kind, scheme, host):
    names["inside.test"] = "127.0.0.1"
    assert add(ours, kind, f"{scheme}://{host}/hook").status_code == 422


@pytest.mark.parametrize(("kind", "scheme"), [("webhook", "http"), ("apprise", "json")])
def test_the_address_is_checked_again_as_it_is_dialled(ours, names, settings, kind, scheme):
    with Receiver() as receiver:
        channel = add(ours, kind, f"{scheme}://hooks.test:{receiver.server_port}/hook")
        names["hooks.test"] = "127.0.0.1"
        assert (try_out(ours, channel)["result"], receiver.requests) == (destinations.REFUSAL, [])
        settings.ALERT_HOSTS = ["hooks.test"]
        assert (try_out(ours, channel)["status"], len(receiver.requests)) == ("sent", 1)


@pytest.mark.parametrize(("kind", "scheme"), [("webhook", "http"), ("apprise", "json")])
def test_a_redirect_reaches_nothing(ours, names, settings, kind, scheme):
    names["hooks.test"], settings.ALERT_HOSTS = "127.0.0.1", ["hooks.test"]
    with Receiver() as allowed, Receiver() as private:
        allowed.answers = [(307, {"Location": private.url})]
        result = try_out(ours, add(ours, kind, f"{scheme}://hooks.test:{allowed.server_port}/hook"))
    assert (result["status"], len(allowed.requests), private.requests) == ("failed", 1, [])


def test_the_guard_would_stop_a_library_that_followed_a_redirect(names, settings):
    names["hooks.test"], settings.ALERT_HOSTS = "127.0.0.1", ["hooks.test"]
    with Receiver() as allowed, Receiver() as private:
        allowed.answers = [(307, {"Location": private.url})]
        with destinations.guarded(), pytest.raises(requests.ConnectionError):
            requests.post(f"http://hooks.test:{allowed.server_port}/hook")
    assert (len(allowed.requests), private.requests) == (1, [])


@pytest.mark.parametrize(
    "url",
    [
        *(f"{scheme}://" for scheme in ("syslog", "dbus", "gnome", "macosx", "windows", "glib")),
        "mailto://user:word@example.com",
        "mqtt://example.com/topic",
        "discord://123456789012/abcdefghijklmnop?template=README.md",
        "json://hooks.test/hook?redirect=yes",
        "json://hooks.test/hook?Optional=yes",
        "slack://",
        "not-a-url",
    ],
)
def test_apprise_addresses_that_are_refused(ours, names, url):
    assert add(ours, "apprise", url).status_code == 422


@pytest.mark.parametrize(
    "url", ["file:///hook", "ftp://hooks.test/", "hooks.test", "http://", "http://a b", "http://[", "http://a..b/"]
)
def test_webhook_addresses_that_are_refused(ours, url):
    assert add(ours, "webhook", url).status_code == 422
