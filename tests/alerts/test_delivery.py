"""Retries, slow receivers, storms and the log."""

import threading
import time
from concurrent import futures
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from standardwebhooks import Webhook

from apps.alerts import composing, destinations, outbox
from apps.alerts.models import Channel, Delivery
from apps.core import limits
from apps.history.models import Event
from apps.ingest.models import Upload
from apps.jobs import runner
from apps.usecases import alerts
from apps.usecases.deliveries import Courier
from tests.support.api import run_all_jobs
from tests.support.hub import eventually
from tests.support.pages import crashes
from tests.support.problems import crash
from tests.support.receivers import Receiver, add_hook, deliver, later, notify
from tests.support.routes import everything

NAMES = [f"{first}{second}" for first in ("Ledger", "Parser", "Socket", "Quota") for second in ("Open", "Read", "Lock")]


def dispatch_ready():
    for ready in alerts.ready_projects():
        alerts.dispatch(*ready)


def log_of(api, channel):
    return api.listed(f"channels/{channel['id']}/deliveries")


def test_a_failed_attempt_is_repeated_with_the_same_id_and_longer_pauses(ours, receiver):
    channel = add_hook(ours, receiver)
    receiver.answers = [500, (429, {"Retry-After": "300"})]
    crashes(ours, "Ledger")
    notify()
    assert [log_of(ours, channel)[0][name] for name in ("status", "result")] == ["queued", "The receiver answered 500."]
    attempts = []
    for seconds in (3, 3, 200, 101, 9000):
        later(seconds=seconds)
        deliver()
        attempts.append(len(receiver.requests))
    assert (attempts, len({request.headers["webhook-id"] for request in receiver.requests})) == ([1, 2, 2, 3, 3], 1)
    assert [log_of(ours, channel)[0][name] for name in ("status", "attempts", "about")] == ["sent", 3, "1 new problem"]


def test_it_gives_up_after_a_day_and_can_be_tried_again_by_hand(ours, receiver):
    channel = add_hook(ours, receiver)
    receiver.answers = [503] * 11
    crashes(ours, "Ledger")
    notify()
    for _ in range(12):
        later(hours=10)
        deliver()
    [failed] = log_of(ours, channel)
    assert (failed["status"], len(receiver.requests), sum(outbox.BACK_OFF) > 24 * 3600) == ("failed", 11, True)
    ours.post(f"deliveries/{failed['id']}/retry")
    deliver()
    assert log_of(ours, channel)[0]["status"] == "sent"
    assert ours.send("POST", f"deliveries/{failed['id']}/retry").status_code == 409


def test_an_attempt_whose_process_died_is_made_again(ours, receiver):
    add_hook(ours, receiver)
    crashes(ours, "Ledger")
    alerts.dispatch(ours.team.pk, ours.project.pk)
    assert outbox.claim([])
    deliver()
    assert receiver.requests == []
    later(seconds=31)
    deliver()
    assert receiver.types == ["problem.new"]


def test_a_fault_in_wording_one_message_stops_no_other(ours, receiver, monkeypatch):
    broken, _ = add_hook(ours, receiver), add_hook(ours, receiver)
    word = composing.message_of
    monkeypatch.setattr(
        composing, "message_of", lambda d, channel: 1 / 0 if channel.uid == broken["id"] else word(d, channel)
    )
    crashes(ours, "Ledger")
    notify()
    assert (len(receiver.requests), log_of(ours, broken)[0]["status"]) == (1, "queued")


def test_410_turns_the_channel_off(ours, receiver):
    channel = add_hook(ours, receiver)
    receiver.answers = [410]
    crashes(ours, "Ledger")
    crashes(ours, "Parser")
    notify()
    assert [each["status"] for each in log_of(ours, channel)] == ["dropped", "failed"]
    assert ours.get(f"channels/{channel['id']}")["on"] is False


def test_a_slow_receiver_delays_no_other_channel(ours, receiver):
    let_go = threading.Event()
    receiver.answers = [lambda handler: let_go.wait(30) and 200]
    with Receiver() as quick:
        add_hook(ours, receiver)
        add_hook(ours, quick)
        crashes(ours, "Ledger")
        crashes(ours, "Parser")
        alerts.dispatch(ours.team.pk, ours.project.pk)
        courier = Courier()
        eventually(lambda: courier.record_finished() or courier.start_due() or len(quick.requests) == 2)
        assert eventually(lambda: len(receiver.requests)) == 1
        let_go.set()
        futures.wait(courier.under_way)


def test_a_receiver_that_answers_byte_by_byte_is_cut_off(ours, receiver, monkeypatch):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        for _ in range(1000):
            handler.wfile.write(b"a")
            time.sleep(0.05)

    monkeypatch.setattr(destinations, "DEADLINE_SECONDS", 0.5)
    receiver.answers = [drip]
    test = ours.post(f"channels/{add_hook(ours, receiver)['id']}/test")
    deliver()
    assert [ours.get(f"deliveries/{test['id']}")[name] for name in ("status", "result")] == [
        "failed",
        destinations.TOO_SLOW,
    ]


def test_an_import_is_held_until_it_is_in_and_gives_one_summary(ours, receiver):
    add_hook(ours, receiver)
    ours.post("uploads", [crash(f"{name}Error: no luck") for name in NAMES for _ in range(2)])
    for _ in range(3):
        runner.run_next()
    later(minutes=10)
    Upload.objects.update(created_at=F("created_at") - timedelta(minutes=10))
    dispatch_ready()
    assert not Delivery.objects.exists()
    run_all_jobs()
    dispatch_ready()
    deliver()
    [message] = receiver.messages
    data = message["data"]
    assert (message["type"], data["heading"]) == ("summary", "12 new problems in acme/runs")
    assert (len(data["items"]), data["left_out"], len(set(data["ids"]))) == (10, 2, 12)


def test_an_import_with_few_problems_gives_one_message_with_their_causes(ours, receiver):
    add_hook(ours, receiver)
    ours.ingest([crash(f"{name}Error: no luck") for name in NAMES[:2] * 10])
    notify()
    [message] = receiver.messages
    assert [bool(item["cause"]) for item in message["data"]["items"]] == [True, True]


@pytest.mark.parametrize(
    ("problems", "seconds", "is_sent"), [(1, 1, False), (1, 4, True), (4, 4, False), (4, 10, True)]
)
def test_events_wait_a_moment_for_others(ours, receiver, problems, seconds, is_sent):
    add_hook(ours, receiver)
    ours.ingest([crash(f"{name}Error: no luck") for name in NAMES[:problems]])
    run_all_jobs()
    Event.objects.update(created_at=timezone.now())
    later(seconds=seconds)
    dispatch_ready()
    assert Delivery.objects.count() == is_sent


def test_steady_traffic_holds_an_event_back_for_half_a_minute_at_most(ours, receiver):
    add_hook(ours, receiver)
    crashes(ours, "Ledger")
    ours.post("uploads", [crash() for _ in range(25)])
    Event.objects.update(created_at=timezone.now() - timedelta(seconds=1))
    Channel.objects.update(created_at=timezone.now() - timedelta(seconds=2))
    Upload.objects.update(created_at=timezone.now())
    counts = []
    for _ in range(2):
        later(seconds=15)
        dispatch_ready()
        counts.append(Delivery.objects.count())
    assert counts == [0, 1]


def test_a_slow_storm_ends_in_one_summary(ours, receiver):
    add_hook(ours, receiver)
    for name in NAMES:
        crashes(ours, name)
        notify()
    assert receiver.types == ["problem.new"] * 10
    later(minutes=10)
    deliver()
    assert (receiver.types[10:], len(receiver.messages[10]["data"]["items"])) == (["summary"], 2)


def test_the_address_and_the_secret_are_in_no_table_no_reply_and_no_log(ours, receiver, member, caplog):
    receiver.url += "/T0123-quince"
    channel = add_hook(ours, receiver)
    receiver.answers = [500]
    ours.post(f"channels/{channel['id']}/test")
    deliver()
    shown = [ours.get("channels"), log_of(ours, channel), member.get(f"/settings/channels/{channel['id']}").text]
    seen = repr([everything(), shown, caplog.text])
    assert (receiver.requests[0].path, "quince" in seen, channel["secret"][6:30] in seen) == (
        "/hook/T0123-quince",
        False,
        False,
    )


def test_a_new_address_keeps_the_secret(ours, receiver):
    channel = add_hook(ours, receiver)
    ours.call("PATCH", f"channels/{channel['id']}", {"url": f"{receiver.url}2"})
    ours.post(f"channels/{channel['id']}/test")
    deliver()
    [request] = receiver.requests
    assert (request.path, Webhook(channel["secret"]).verify(request.body, request.headers)["type"]) == (
        "/hook2",
        "test",
    )


def test_limits(ours, receiver, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHANNELS", 1)
    channel = add_hook(ours, receiver)
    assert ours.send("POST", "channels", {"kind": "webhook", "url": receiver.url}).status_code == 409
    assert [ours.send("POST", f"channels/{channel['id']}/test").status_code for _ in range(21)][-2:] == [202, 429]
    later(days=31)
    outbox.purge()
    assert log_of(ours, channel) == []
