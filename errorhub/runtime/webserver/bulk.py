"""A large request gets a process of its own. It holds no other request up, and its memory goes back when it ends.

A web process has threads, so it cannot fork. It hands one end of a socket to the bulk server, which forks when a seat
is free. The seats bound the memory of all web processes' large requests together.
"""

import asyncio
import json
import multiprocessing.connection
import os
import signal
import socket
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess

from django.core.handlers.wsgi import WSGIHandler
from django.db import connections

from apps.core import limits, waiting
from apps.core.errors import Busy
from errorhub.runtime.children import name_process
from errorhub.runtime.webserver import wsgi
from errorhub.runtime.webserver.buffers import PAUSE_SECONDS
from errorhub.runtime.webserver.wsgi import Environ, Reply

NICENESS = 10
PATIENCE_SECONDS = 30  # for a seat
LONGEST_HEAD = 2**20


@dataclass
class Lane:
    seats: int
    allowed_bytes: int | None  # of a body, once it is inflated
    running: list[BaseProcess] = field(default_factory=list)
    queued: deque[socket.socket] = field(default_factory=deque)


LANES = [Lane(seats=2, allowed_bytes=16 * limits.MB), Lane(seats=1, allowed_bytes=None)]


async def call(door: socket.socket, lane: int, environ: Environ, body: list[bytes]) -> Reply | None:
    """As `wsgi.call`, from a web process. Raises `ConnectionError` if the other process dies."""
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_unix_connection(sock=ours, limit=LONGEST_HEAD)
    try:
        with theirs:
            socket.send_fds(door, [bytes([lane])], [theirs.fileno()])
        await asyncio.wait_for(reader.readuntil(), PATIENCE_SECONDS)
        for chunk in [json.dumps(environ).encode() + b"\n", *body]:
            writer.write(chunk)
            await writer.drain()
        if (head := json.loads(await reader.readuntil())) is None:
            return None
        status, headers, size = head
        return Reply(status, headers, await reader.readexactly(size))
    except (TimeoutError, BlockingIOError):
        raise Busy(PAUSE_SECONDS) from None
    except asyncio.IncompleteReadError:
        raise ConnectionResetError from None
    finally:
        writer.close()


def main(door: int) -> None:
    name_process("errorhub bulk server")
    os.nice(NICENESS)
    signal.signal(signal.SIGUSR1, lambda *_: waiting.stop_waiting())  # for its children
    django, listening = WSGIHandler(), socket.socket(fileno=door)
    while True:
        ended = [process.sentinel for lane in LANES for process in lane.running]
        if listening in multiprocessing.connection.wait([listening, *ended]):
            [lane], descriptors, *_ = socket.recv_fds(listening, 1, 1)
            LANES[lane].queued += (socket.socket(fileno=descriptor) for descriptor in descriptors)
        for each in LANES:
            _fill_seats(django, each)


def _fill_seats(django: WSGIHandler, lane: Lane) -> None:
    lane.running = [process for process in lane.running if process.is_alive()]
    while lane.queued and len(lane.running) < lane.seats:
        with lane.queued.popleft() as connection:
            lane.running.append(
                multiprocessing.get_context("fork").Process(target=_answer, args=[django, lane, connection])
            )
            lane.running[-1].start()
    if lane.queued:  # one that only waits for its upload's end answers now
        for pid in filter(None, (process.pid for process in lane.running)):
            os.kill(pid, signal.SIGUSR1)


def _answer(django: WSGIHandler, lane: Lane, connection: socket.socket) -> None:
    name_process("errorhub bulk request")
    for others in (queued for each in LANES for queued in each.queued):
        others.close()
    with suppress(ConnectionError), connection.makefile("rb") as incoming:  # its web process may give up, or die
        connection.sendall(b"\n")
        if not (head := incoming.readline()).endswith(b"\n"):
            return
        environ = json.loads(head)
        if len(body := incoming.read(size := int(environ["CONTENT_LENGTH"]))) < size:
            return
        reply = wsgi.call(django, environ, body, lane.allowed_bytes)
        connections.close_all()
        connection.sendall(json.dumps(reply and [reply.status, reply.headers, len(reply.body)]).encode() + b"\n")
        if reply and reply.body:
            connection.sendall(reply.body)
