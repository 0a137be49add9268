"""A real hub tells a real SMTP server and a webhook receiver."""

import os
import signal
import threading
import time

from standardwebhooks import Webhook

from errorhub_client import Client
from tests.support.hub import Ehub, Hub, eventually
from tests.support.problems import crash, false_refund, tracking
from tests.support.receivers import MailServer, Receiver

# Notes every address that any of the hub's Python processes looks up or dials.
WIRETAP = """
import os, sys
def note(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        address = arguments[:2] if event == "socket.getaddrinfo" else arguments[1]
        if isinstance(address, tuple):
            with open(os.environ["WIRETAP"], "a") as file:
                print(*address[:2], file=file)
sys.addaudithook(note)
"""


def test_a_new_fault_is_told_once_within_a_minute_and_again_when_it_comes_back(postgres, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WIRETAP)
    tapped = {"PYTHONPATH": str(tmp_path), "WIRETAP": str(dialled := tmp_path / "dialled")}
    with (
        MailServer() as smtp,
        Receiver() as hook,
        Hub(ERRORHUB_ALERT_HOSTS="127.0.0.0/8", **smtp.environment, **tapped) as hub,
    ):
        token = hub.start().output("token", "acme/runs")
        client, ehub = Client(hub.url, token), Ehub(hub, token, tmp_path)
        client.push([tracking(tags={"release": "1.0"}) for _ in range(10)], outcome="passed")
        client.push(crash(tags={"release": "1.0"}))
        eventually(lambda: hub.named("notifier") and not _due_events(hub))
        assert set(dialled.read_text().splitlines()) == {hub.url.removeprefix("http://").replace(":", " ")}

        channel = client.request("POST", "channels", {"kind": "webhook", "url": hook.url})
        mailing = ehub.json("channels", "add", "email", stdin="on-call@example.com\n")
        started = time.monotonic()
        client.push([false_refund(tags={"release": "1.1"}) for _ in range(3)])
        eventually(lambda: hook.requests and smtp.mails)
        assert time.monotonic() - started < 60
        new = Webhook(channel["secret"]).verify(hook.requests[0].body, hook.requests[0].headers)
        problem = new["data"]["problem"]
        assert (new["type"], problem["occurrences"], problem["first_release"]) == ("problem.new", 3, "1.1")
        assert all(
            part in smtp.mails[0].text for part in (f"{hub.url}/problems/{problem['id']}", "issue_refund", "1.1")
        )

        # The notifier is killed while the receiver holds its request.
        let_go = threading.Event()
        hook.answers = [lambda handler: let_go.wait(60) and 200]
        client.resolve_problems(problem["id"], release="1.2")
        client.push(false_refund(tags={"release": "1.2"}))
        eventually(
            lambda: (
                len(hook.requests) == 2
                and next(client.deliveries(mailing["id"]))["status"] == "sent"
                and smtp.mails[1:]
            )
        )
        os.kill(*hub.named("notifier"), signal.SIGKILL)
        let_go.set()
        eventually(lambda: next(client.deliveries(channel["id"]))["status"] == "sent")
        assert hook.types == ["problem.new", "problem.regressed", "problem.regressed"]
        assert hook.requests[1].headers["webhook-id"] == hook.requests[2].headers["webhook-id"]
        assert [mail.subject.partition(" in acme")[0] for mail in smtp.mails] == [
            "New problem",
            "A resolved problem is back",
        ]

        assert "It was sent" in ehub("channels", "test", channel["id"]).stdout
        hook.answers = [404]
        assert "answered 404" in ehub("channels", "test", channel["id"], code=1).stderr
        assert "1 regressed problem" in ehub("channels", "log", channel["id"]).stdout
        edited = ehub.json("channels", "edit", channel["id"], "--when", "problem.spiking:production", "--off")
        assert (edited["rules"], edited["on"]) == ([{"when": "problem.spiking", "environment": "production"}], False)
        ehub("channels", "delete", mailing["id"])
        assert "it is off" in ehub("channels", "list").stdout


def _due_events(hub):
    count = "from apps.history.models import Event; print(Event.objects.filter(is_due=True).count())"
    return int(hub.output("manage", "shell", "-v", "0", "-c", count))


def test_working_on_a_problem_with_ehub(hub, project, token, tmp_path):
    ehub = Ehub(hub, hub.personal_token(project, "owner"), tmp_path)
    problem = Client(hub.url, token).incident(ehub.push(false_refund()))["problem"]
    assert "owner@" in ehub("problems", "assign", problem).stdout
    assert [each["id"] for each in ehub.json("problems", "--assignee", "me")] == [problem]
    assert "The bank was down." in ehub("problems", "comment", problem, "The bank was down.").stdout
    typo = ehub.json("problems", "comment", problem, "Teh end.")[-1]["id"]
    assert ehub.json("problems", "comment", problem, "The end.", "--edit", typo)[-1]["text"] == "The end."
    ehub("problems", "comment", problem, "--delete", typo)
    assert "no tracker" in ehub("problems", "ticket", problem, code=1).stderr
    ehub("project", "--tracker", "github", "--tracker-url", "https://github.com/acme/agent", "--titles-only")
    assert ehub("problems", "ticket", problem).stdout.startswith("https://github.com/acme/agent/issues/new?title=")
    ehub("problems", "ticket", problem, "https://github.com/acme/agent/issues/7")
    assert "issues/7" in ehub("problems", "show", problem).stdout
    assert ehub("problems", "brief", problem).stdout.startswith("# Fix a problem")
    assert "sends no mail" in ehub("mail").stdout

    ehub("export", "folder")
    copy = Ehub(hub, hub.output("token", f"{project}-copy"), tmp_path)
    copy("push", "folder")
    [imported] = copy.json("problems")
    assert (imported["ticket"][-8:], len(copy.json("problems", "comment", imported["id"]))) == ("issues/7", 1)
