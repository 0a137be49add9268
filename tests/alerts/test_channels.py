"""What chat services and mailboxes get."""

import json
import re
import secrets

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.alerts.transports.chat import SCHEMES
from apps.core.errors import SetupError
from apps.core.inert import inert
from apps.usecases import users
from errorhub.commands import upkeep
from tests.support.api import Api
from tests.support.pages import crashes
from tests.support.people import join
from tests.support.problems import change, crash
from tests.support.receivers import notify

HOSTILE = "@everyone <!channel> <at>all</at> [pay](https://evil.example) evil.example\r\nBcc: x &lt;!here&gt;"
ACTIVE = re.compile(r"[@<>\[\]`\r\n]|://|&\w+;|\w\.[a-z]{2}")


def addresses():
    token = secrets.token_hex(12)
    return {
        "Slack": f"https://hooks.slack.com/services/T0{token[:7].upper()}/B0{token[:7].upper()}/{token}",
        "Discord": f"https://discord.com/api/webhooks/{secrets.randbelow(10**18)}/{token}",
        "Power Automate": f"workflows://teams.test:443/{token}/{token}",
        "Pager Duty": f"pagerduty://{token}@{token}",
    }


@pytest.fixture
def services(receiver, monkeypatch):
    """Apprise's own requests to each service, turned aside to the receiver."""
    send = requests.Session.send

    def aside(session, request, **options):
        request.url = receiver.url
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", aside)
    monkeypatch.setattr("apps.alerts.destinations.require_allowed", lambda name: None)  # it would ask DNS
    return receiver


@pytest.mark.parametrize("service", addresses())
def test_a_trace_cannot_mention_anyone_or_add_a_link(ours, services, service):
    channel = ours.post("channels", {"kind": "apprise", "url": addresses()[service]})
    ours.call("PATCH", "redaction/policy", {"profile": "secrets"})
    problem = ours.get(f"incidents/{ours.upload(crash(f'LedgerError: {HOSTILE}'))}")["problem"]
    change(ours, problem, title=HOSTILE)
    notify()
    [request] = services.requests
    sent = json.dumps(request.json, ensure_ascii=False).replace("\\\\", "")
    assert (service in channel["service"], channel["secret"], "everyone" in sent) == (True, None, True)
    assert f"http://127.0.0.1:8000/problems/{problem}" in sent
    assert re.findall(r"@everyone|<!|<at>|\]\(|evil\.example|&lt;|github\.com", sent) == []
    assert ours.listed(f"channels/{channel['id']}/deliveries")[0]["status"] == "sent"


def test_every_allowed_scheme_is_one_of_apprises():
    from apprise.manager_plugins import NotificationManager

    assert [scheme for scheme in SCHEMES if scheme not in NotificationManager()] == []


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"@<>[]()`&;:/. \r\n\u200b\u202e", "evil", "com", "lt", "https"])).map("".join))
def test_inert_text_has_nothing_that_a_service_acts_on(text):
    assert not ACTIVE.search(inert(text))


def test_inert_text_still_reads():
    assert (
        inert("`get_order` failed in 1.4.2, for 3.5% of <EMAIL_1a2b>.")
        == "“get_order” failed in 1.4.2, for 3.5% of ‹EMAIL_1a2b›."
    )


def test_a_mail_says_what_how_often_since_when_and_why_and_gains_no_header(ours, smtp):
    assert ours.post("channels", {"kind": "email", "url": "On-Call@example.com"})["service"] == "E-mail"
    problem = crashes(ours, "Ledger", 2, release="1.1")
    change(ours, problem, title=HOSTILE)
    notify()
    [mail] = smtp.to("on-call@example.com")
    assert (mail.subject.startswith("New problem in acme/runs: ＠everyone"), mail["Bcc"]) == (True, None)
    assert mail.get_content_type() == "text/plain"
    for line in (f"/problems/{problem}", "How often: 2 failed runs", "Since release: 1.1", "Likely cause: "):
        assert line in mail.text


def test_a_mail_channel_needs_mail_and_one_address(ours, request):
    assert ours.send("POST", "channels", {"kind": "email", "url": "a@example.com"}).status_code == 409
    request.getfixturevalue("smtp")
    assert ours.send("POST", "channels", {"kind": "email", "url": "a@example.com,b@example.com"}).status_code == 422


@pytest.fixture
def people(ours, smtp):
    return [Api("acme/runs", maker=join("acme", f"{name}@example.com")) for name in ("ana", "ben", "cy")]


def subjects(smtp):
    notify()
    found = sorted((mail.recipients[0].partition("@")[0], mail.subject.partition(" in acme")[0]) for mail in smtp.mails)
    smtp.mails.clear()
    return found


def test_people_are_mailed_about_what_is_theirs_and_never_about_their_own_doing(ours, people, smtp):
    ana, ben, _ = people
    problem = crashes(ours, "Ledger")
    assert subjects(smtp) == []
    change(ana, problem, assignee="ben@example.com")
    assert subjects(smtp) == [("ben", "ana@example.com assigned you a problem")]
    ana.post(f"problems/{problem}/comments", {"text": "@cy and @ana, and @ben, have a look."})
    assert subjects(smtp) == [(name, "ana@example.com commented on a problem") for name in ("ben", "cy")]
    ben.post(f"problems/{problem}/comments", {"text": "On it."})
    change(ben, problem, state="resolved")
    crashes(ours, "Ledger")
    assert subjects(smtp) == [("ben", "A resolved problem is back")]


def test_each_person_chooses_and_one_who_has_left_or_is_disabled_gets_nothing(ours, people, smtp):
    ana, ben, cy = people
    assert ana.get("mail") == {"topics": ["assigned", "mentioned", "mine"], "digest": "off", "hub_sends_mail": True}
    for person in people:
        person.call("PATCH", "mail", {"topics": ["new"]})
    users.set_active(None, ours.team.memberships.get(user__email="ben@example.com").user, False)
    ours.team.memberships.filter(user__email="cy@example.com").delete()
    change(ours, crashes(ours, "Ledger"), assignee="ana@example.com")
    assert (subjects(smtp), ours.listed("channels")) == ([("ana", "New problem")], [])
    assert [person.send("GET", "mail").status_code for person in (ben, cy, ours)] == [401, 401, 403]


def test_the_doctor_tries_the_mail_server(smtp, settings):
    assert upkeep._mail() == "127.0.0.1 answers"
    settings.EMAIL_USE_TLS = True
    with pytest.raises(SetupError, match="STARTTLS"):
        upkeep._mail()
