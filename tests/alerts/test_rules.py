"""Which events reach a channel, and what the message says."""

import secrets

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from apps.alerts.models import Delivery
from apps.alerts.triggers import Topic, Trigger
from apps.history.models import Event
from apps.redaction import redactor
from apps.redaction.errors import RedactionFailed
from apps.usecases import alerts
from errorhub_client import alerts as client
from tests.support.api import Api
from tests.support.pages import crashes, send_runs
from tests.support.problems import change, crash, false_refund, problem_of, tracking
from tests.support.receivers import Receiver, add_hook, deliver, notify
from tests.support.routes import LENIENT
from tests.support.trials import FIXED, REVERTED, WORKS


def test_a_new_channel_hears_of_a_new_problem_once_and_of_its_return(ours, receiver):
    crashes(ours, "Earlier")
    channel = add_hook(ours, receiver)
    send_runs(ours, "passed", 8, release="1.0")
    problem = crashes(ours, "Ledger", 2, release="1.1")
    notify()
    crashes(ours, "Ledger", release="1.1")
    notify()
    [request] = receiver.requests
    message = Webhook(channel["secret"]).verify(request.body, request.headers)
    data = message["data"]
    assert (message["type"], data["id"], data["project"]) == ("problem.new", request.headers["webhook-id"], "acme/runs")
    assert ("LedgerError" in data["title"], "LedgerError" in data["cause"]) == (True, True)
    assert data["url"] == f"http://127.0.0.1:8000/problems/{problem}"
    assert [data["problem"][name] for name in ("id", "occurrences", "first_release")] == [problem, 2, "1.1"]
    with pytest.raises(WebhookVerificationError):
        Webhook(channel["secret"]).verify(request.body.replace(b"Ledger", b"Lodger"), request.headers)

    for release in ("1.2", "1.3"):
        change(ours, problem, state="resolved", release=release)
        crashes(ours, "Ledger", release="1.1")
        notify()
        crashes(ours, "Ledger", 2, release=release)
        notify()
    assert receiver.types == ["problem.new", "problem.regressed", "problem.regressed"]
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 3


def test_a_channel_hears_only_of_its_own_project(ours, theirs, receiver):
    add_hook(ours, receiver)
    crashes(Api("acme/other"), "Other")
    theirs.upload(crash(), "?visibility=hub")
    notify()
    assert (receiver.requests, Event.objects.filter(is_due=True, action="problem.opened").count()) == ([], 0)


def test_a_rule_for_an_environment_fires_when_the_problem_first_shows_there(ours, receiver):
    add_hook(ours, receiver, "problem.new:production", "problem.regressed:production")
    with Receiver() as everywhere:
        add_hook(ours, everywhere)

        def heard_after(environment, release):
            problem = crashes(ours, "Ledger", 2, environment=environment, release=release)
            notify()
            return problem, len(receiver.requests), len(everywhere.requests)

        problem, *heard = heard_after("staging", "1.0")
        assert heard == [0, 1]
        assert [heard_after("production", "1.0")[1:] for _ in range(2)] == [(1, 1), (1, 1)]
        change(ours, problem, state="resolved", release="1.1")
        assert heard_after("staging", "1.1")[1:] == (1, 2)
        assert heard_after("production", "1.0")[1:] == (1, 2)  # the fix has not reached it
        assert [heard_after("production", release)[1:] for release in ("1.1", "1.2")] == [(2, 2), (2, 2)]
    assert [(m["type"], m["data"]["environment"]) for m in receiver.messages] == [
        ("problem.new", "production"),
        ("problem.regressed", "production"),
    ]
    spread = next(entry for entry in ours.listed(f"problems/{problem}/timeline") if entry["action"] == "problem.spread")
    assert "LedgerError" in spread["name"]


def test_a_problem_that_comes_in_two_environments_at_once_is_told_once(ours, receiver):
    add_hook(ours, receiver, "problem.new:production", "problem.new:staging")
    for environment in ("staging", "production"):
        crashes(ours, "Ledger", environment=environment)
    notify()
    assert receiver.types == ["problem.new"]


def test_what_is_no_longer_true_or_was_a_persons_doing_is_not_told(ours, receiver):
    add_hook(ours, receiver)
    change(ours, crashes(ours, "Handled"), state="ignored")
    ours.call("DELETE", f"incidents/{ours.upload(crash())}")
    problem = crashes(ours, "Ledger", 2)
    notify()
    ours.post(f"problems/{problem}/split", {"incidents": [ours.get(f"problems/{problem}")["incident"]]})
    notify()
    assert [message["data"]["problem"]["id"] for message in receiver.messages] == [problem]


def test_runs_that_the_hub_regroups_are_not_told_of_twice(ours, receiver):
    add_hook(ours, receiver)
    ours.ingest([tracking("cancel_order") for _ in range(3)])
    notify()
    before = ours.listed("problems")[0]["title"]
    ours.ingest([tracking() for _ in range(12)], "?outcome=passed")
    notify()
    assert (receiver.types, ours.listed("problems")[0]["title"] != before) == (["problem.new"], True)


def test_a_failed_test_a_lost_verdict_and_a_held_upload(ours, receiver, monkeypatch):
    add_hook(ours, receiver, "case.regressed", "fix.verdict_lost", "upload.held")
    incident = ours.upload(crash())
    case = ours.post("cases", {"incident": incident, "input": "Add up.", "rule": LENIENT, "force": True})["id"]
    ours.post(
        "test-runs", {"release": "2.0", "results": [{"case": case, "status": "regressed", "trials": 4, "recurred": 4}]}
    )
    fix = ours.post(f"incidents/{incident}/fixes", {"summary": "Default the total."})["id"]
    for trials in (FIXED, FIXED, REVERTED):
        ours.post(f"fixes/{fix}/experiments", trials)

    def fail(*arguments, **options):
        raise RedactionFailed("It broke.")

    with monkeypatch.context() as patch:
        patch.setattr(redactor, "redact", fail)
        upload = ours.ingest([crash(), crash()])["id"]
    notify()
    told = {message["type"]: message["data"] for message in receiver.messages}
    assert (len(receiver.messages), told["case.regressed"]["case"], told["fix.verdict_lost"]["title"]) == (
        3,
        case,
        "Default the total.",
    )
    assert (told["upload.held"]["upload"], told["upload.held"]["held_runs"]) == (upload, 2)


def shared_fix(theirs, visibility="hub"):
    incident = theirs.upload(false_refund(), f"?visibility={visibility}")
    fix = theirs.post(f"incidents/{incident}/fixes", {"summary": "Read the refund's result first."})
    theirs.post(f"fixes/{fix['id']}/experiments", WORKS)
    return incident, fix["id"]


def test_a_message_has_a_verified_fix_only_while_the_team_may_see_it(ours, theirs, receiver):
    add_hook(ours, receiver)
    incident, fix = shared_fix(theirs)
    receiver.answers = [500]
    ours.upload(false_refund())
    notify()
    theirs.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
    ours.post(f"deliveries/{Delivery.objects.get().uid}/retry")
    deliver()
    first, second = (message["data"] for message in receiver.messages)
    assert (first["fix"]["id"], first["fix"]["team"], second["fix"], first["id"]) == (fix, "globex", None, second["id"])


def test_a_problem_says_when_another_team_shares_a_verified_fix_for_its_like(ours, theirs, receiver, member):
    add_hook(ours, receiver, "problem.fix_shared")
    problem, other = problem_of(ours, false_refund()), crashes(ours, "Ledger")
    incident, fix = shared_fix(theirs, "team")
    theirs.post(f"incidents/{theirs.upload(false_refund(), '?visibility=hub')}/fixes", {"summary": "Not tested."})
    assert ours.get(f"problems/{problem}/details")["shared_fixes"] == []

    theirs.call("PATCH", f"incidents/{incident}", {"visibility": "hub"})
    for _ in range(2):
        alerts.queue_fix_matching()
        notify()
    assert [each["id"] for each in ours.get(f"problems/{problem}/details")["shared_fixes"]] == [fix]
    assert ours.get(f"problems/{other}/details")["shared_fixes"] == []
    assert [(m["data"]["problem"]["id"], m["data"]["fix"]["id"]) for m in receiver.messages] == [(problem, fix)]
    assert "verified by globex" in member.get(f"/problems/{problem}").text

    theirs.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
    assert "result first" not in member.get(f"/problems/{problem}").text


def test_a_message_holds_no_secret_and_no_text_that_was_hidden_while_it_waited(ours, receiver):
    add_hook(ours, receiver)
    secret = f"ghp_{secrets.token_hex(18)}"
    incident = ours.upload(crash(f"HeronError: {secret} refused for pat@example.com, by bluejay {{}}"))
    ours.post(f"incidents/{incident}/hide", {"text": "bluejay"})
    notify()
    body = receiver.requests[0].body.decode()
    assert ("HeronError" in body, [text for text in (secret, "pat@", "bluejay") if text in body]) == (True, [])


def test_a_project_can_choose_titles_and_links_alone(ours, receiver):
    add_hook(ours, receiver)
    ours.team.projects.update(titles_only=True)
    problem = crashes(ours, "Ledger", release="1.1")
    notify()
    data = receiver.messages[0]["data"]
    assert (set(data), data["problem"]) == (
        {"id", "type", "project", "heading", "title", "url", "problem"},
        {"id": problem},
    )


def test_the_client_knows_every_trigger_and_topic():
    assert (set(client.TRIGGERS), set(client.TOPICS)) == (set(Trigger.values), set(Topic.values))
