"""A webhook receiver and an SMTP server on loopback, and sending what is due in the test's own process."""

import email
import email.policy
import json
import socket
import threading
from concurrent import futures
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller
from django.db.models import F

from apps.alerts.models import Channel, Delivery
from apps.history.models import Event
from apps.usecases import alerts
from apps.usecases.deliveries import Courier
from tests.support.api import run_all_jobs


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """`answers` are used up in turn, and then it answers 200. Each is a status, one with headers, or a function."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.answers = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/hook"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """The hub hangs up on a slow answer."""

    @property
    def messages(self):
        return [request.json for request in self.requests]

    @property
    def types(self):
        return [message["type"] for message in self.messages]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answers.pop(0) if self.server.answers else 200
        self.server.requests.append(Request(self.path, dict(self.headers), body))
        answer = answer(self) if callable(answer) else answer
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"ok")

    do_GET = do_POST

    def log_message(self, *_):
        pass


class MailServer:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.mails, self.controller = [], Controller(self, "127.0.0.1", self.port, server_hostname="localhost")
        self.environment = {
            "ERRORHUB_SMTP_URL": f"smtp://127.0.0.1:{self.port}",
            "ERRORHUB_MAIL_FROM": "hub@example.com",
        }

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *_):
        self.controller.stop()

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.recipients, mail.text = envelope.rcpt_tos, mail.get_content().replace("\r\n", "\n")
        mail.subject = mail["Subject"].strip()
        self.mails.append(mail)
        return "250 OK"

    def to(self, address):
        return [mail for mail in self.mails if mail.recipients == [address]]


def deliver():
    """Every attempt that is due."""
    courier = Courier()
    while courier.start_due() or courier.under_way:
        futures.wait(courier.under_way)
        courier.record_finished()


def later(**span):
    """As if this long had passed for events and messages."""
    shift = timedelta(**span)
    Event.objects.filter(is_due=True).update(created_at=F("created_at") - shift)
    Channel.objects.update(created_at=F("created_at") - shift)
    Delivery.objects.update(due_at=F("due_at") - shift, created_at=F("created_at") - shift)


def notify():
    """What the notifier does once the project has been quiet for a while."""
    run_all_jobs()
    for project in alerts.watched_projects():
        alerts.watch_rates(project)
    for team, project in Event.objects.filter(is_due=True).values_list("team", "project").distinct():
        alerts.dispatch(team, project)
    deliver()


def add_hook(api, receiver, *rules, **fields):
    """Each rule is an event, or one with its environment after a colon."""
    listed = [dict(zip(("when", "environment"), rule.split(":"), strict=False)) for rule in rules]
    return api.post(
        "channels", {"kind": "webhook", "url": receiver.url, **({"rules": listed} if rules else {}), **fields}
    )
