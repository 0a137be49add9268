"""The ASGI application. A request takes a thread only once all of it is here, so a slow client holds up nobody."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from uvicorn._types import ASGIReceiveCallable, ASGISendCallable, HTTPScope

from apps.core import bodies, limits
from apps.core.errors import Refusal, TimedOut, Unreadable
from errorhub.runtime.webserver import buffers, bulk, senders, wsgi
from errorhub.runtime.webserver.wsgi import Environ, Reply

# No more than this is read before the hub knows who is sending.
UNASKED_BYTES = 16 * 1024

REPLY_CHUNK = 256 * 1024

DIED = Reply(
    503,
    [("Content-Type", "application/json"), ("Retry-After", "10")],
    json.dumps({"code": "unavailable", "detail": "The process that had this request stopped; try again."}).encode(),
)


class Body:
    """As it comes. Each byte buys its sender time, so a slow link will do, and a trickle will not."""

    def __init__(self, receive: ASGIReceiveCallable) -> None:
        self._receive, self.is_over = receive, False
        self._deadline = asyncio.get_running_loop().time() + limits.REQUEST_SECONDS

    async def next_chunk(self) -> bytes:
        try:
            async with asyncio.timeout_at(self._deadline):
                message = await self._receive()
        except TimeoutError:
            self.is_over = True
            raise TimedOut(
                f"The request body came more slowly than {limits.MIN_BODY_KB_PER_SECOND} KB a second."
            ) from None
        self.is_over = not message.get("more_body")
        if message["type"] != "http.request":
            raise Unreadable("The request body broke off before its end.")
        self._deadline += len(message["body"]) / 1024 / limits.MIN_BODY_KB_PER_SECOND
        self._deadline = min(self._deadline, asyncio.get_running_loop().time() + limits.REQUEST_SECONDS)
        return message["body"]

    async def discard(self) -> None:
        """Most clients send all of it before they read the reply, and would see only a broken pipe."""
        left = buffers.LARGEST_IN_ALL * limits.MAX_REQUEST_MB * limits.MB
        with suppress(Refusal):
            while not self.is_over and left > 0:
                left -= len(await self.next_chunk())


class Front:
    def __init__(self, door: socket.socket) -> None:
        self._django, self._buffers = WSGIHandler(), buffers.Buffers()
        self._threads = ThreadPoolExecutor(settings.WEB_THREADS, "request")
        self._door = door
        door.setblocking(False)

    async def __call__(self, scope: HTTPScope, receive: ASGIReceiveCallable, send: ASGISendCallable) -> None:
        environ, body = wsgi.environ_of(scope), Body(receive)
        try:
            reply = await self._answer(environ, body)
        except Refusal as refusal:  # the route words it for its own kind of client, once it asks for the body
            reply = await self._in_a_thread(wsgi.call, self._django, environ | {bodies.REFUSAL: refusal}, b"", None)
        except ConnectionError:
            reply = DIED
        headers = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in reply.headers]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        for start in range(0, len(reply.body), REPLY_CHUNK):
            await send(
                {"type": "http.response.body", "body": reply.body[start : start + REPLY_CHUNK], "more_body": True}
            )
        await body.discard()
        await send({"type": "http.response.body", "body": b""})

    async def _answer(self, environ: Environ, body: Body) -> Reply:
        declared, chunks, size = int(environ.get("CONTENT_LENGTH", 0)), list[bytes](), 0
        sender, held = "", 0
        try:
            while True:
                if max(declared, size) > UNASKED_BYTES:
                    sender = sender or await self._in_a_thread(senders.of, environ)
                    buffers.require_size(sender, max(declared, size))
                if size > UNASKED_BYTES:
                    self._buffers.take(sender, size - held)
                    held = size
                if body.is_over:
                    return await self._dispatch(environ | {"CONTENT_LENGTH": str(size)}, chunks, size)
                chunks.append(await body.next_chunk())
                size += len(chunks[-1])
        finally:
            self._buffers.give_back(sender, held)
            chunks.clear()  # a refusal's traceback would keep them

    async def _dispatch(self, environ: Environ, chunks: list[bytes], size: int) -> Reply:
        """To the least that it fits in. A compressed body may turn out to need more."""
        reply: Reply | None = None
        if size <= limits.LARGE_BODY_BYTES:
            reply = await self._in_a_thread(wsgi.call, self._django, environ, b"".join(chunks), limits.LARGE_BODY_BYTES)
        for number, lane in enumerate(bulk.LANES):
            if reply is None and size <= (lane.allowed_bytes or size):
                reply = await bulk.call(self._door, number, environ, chunks)
        assert reply
        return reply

    async def _in_a_thread(self, function: Any, *arguments: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)
