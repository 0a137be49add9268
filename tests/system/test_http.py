"""What only the real web server shows."""

import socket
from urllib.parse import urlsplit

from apps.core import limits
from tests.support.runs import as_bytes, run


def test_a_chunked_body_is_read(hub, token):
    body = as_bytes(run("sent in chunks"))
    incident = hub.upload(token, iter([body[:10], body[10:]]))
    assert (
        hub.send(token, "POST", "retrieve", iter([b'{"text": ', b'"chunks"}']))[1]["results"][0]["incident"] == incident
    )


def test_a_client_that_sends_too_much_gets_the_refusal_and_not_a_broken_pipe(hub, token):
    body = b" " * (limits.MAX_REQUEST_MB + 6) * limits.MB
    for sent in (body, iter([body])):
        status, reply = hub.send(token, "POST", "uploads", sent)
        assert (status, reply["detail"]) == (413, "The request is larger than the limit of 64 MB.")
    assert hub.send("wrong", "POST", "uploads", body)[0] == 401


def test_a_declared_size_past_the_limit_is_refused_before_the_body_comes(hub, token):
    head = f"POST /api/v1/uploads HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(hub.url).port), timeout=60) as connection:
        connection.sendall(f"{head}Content-Length: {10**10}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
