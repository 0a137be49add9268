"""OTLP over gRPC. Exporters try again after UNAVAILABLE, and drop their spans after most other codes."""

import functools
import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
from django.db import InterfaceError, OperationalError, close_old_connections
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from apps.core import disk, limits
from apps.core.errors import Busy, DiskFull, Forbidden, Refusal, TooLarge, TooMany
from apps.core.middleware import log_access
from apps.gateways.otlp import signals
from apps.gateways.otlp.signals import Signal

CODES: dict[int, grpc.StatusCode] = {
    signals.Unauthenticated.status: grpc.StatusCode.UNAUTHENTICATED,
    Forbidden.status: grpc.StatusCode.PERMISSION_DENIED,
    TooLarge.status: grpc.StatusCode.RESOURCE_EXHAUSTED,
    DiskFull.status: grpc.StatusCode.UNAVAILABLE,
    TooMany.status: grpc.StatusCode.UNAVAILABLE,
}

# Larger messages are read one at a time, which bounds the memory that reading them takes.
_large_seat = threading.Lock()
PATIENCE_SECONDS = 5

logger = logging.getLogger(__name__)


def server(threads: int) -> grpc.Server:
    """Not started yet, and on no port."""
    options = {"grpc.max_receive_message_length": limits.MAX_REQUEST_MB * limits.MB, "grpc.so_reuseport": 0}
    # A stream of one message is the same on the wire, and lets the token be checked before the message is read.
    services = [
        grpc.method_handlers_generic_handler(
            signal.service, {"Export": grpc.stream_unary_rpc_method_handler(functools.partial(_export, signal))}
        )
        for signal in (signals.TRACES, signals.LOGS)
    ]
    return grpc.server(ThreadPoolExecutor(threads), services, options=list(options.items()))


def _export(signal: Signal, messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
    start, authorization = time.monotonic(), dict(context.invocation_metadata()).get("authorization", "")
    reply, status = b"", 200
    try:
        with ExitStack() as held:
            reply = signals.export(signal, authorization, lambda: _admitted(messages, held), True).SerializeToString()
    except Refusal as refusal:
        status = refusal.status
        _refuse(context, CODES.get(status, grpc.StatusCode.INVALID_ARGUMENT), refusal)
    except (OperationalError, InterfaceError) as error:
        status = 503
        _refuse(context, grpc.StatusCode.UNAVAILABLE, Refusal(disk.refusal_for(error).detail))
    except grpc.RpcError:  # the sender has gone, or gRPC has told it that its message is too large
        status = 400
    except Exception:  # gRPC would log and send its message, which can quote the request
        logger.exception("A request failed.")
        status = 500
        _refuse(context, grpc.StatusCode.INTERNAL, Refusal("The hub failed; its log says where."))
    finally:
        close_old_connections()
    log_access("gRPC", f"/{signal.service}/Export", status, start)
    return reply


def _admitted(messages: Iterator[bytes], held: ExitStack) -> bytes:
    if len(message := next(messages, b"")) > limits.LARGE_BODY_BYTES:
        if not _large_seat.acquire(timeout=PATIENCE_SECONDS):
            raise Busy(PATIENCE_SECONDS)
        held.callback(_large_seat.release)
    return message


def _refuse(context: grpc.ServicerContext, code: grpc.StatusCode, refusal: Refusal) -> None:
    context.set_code(code)
    context.set_details(refusal.detail)
    if seconds := refusal.headers.get("Retry-After"):
        retry = RetryInfo(retry_delay={"seconds": int(seconds)})
        status = Status(code=code.value[0], message=refusal.detail)
        status.details.add().Pack(retry)
        # The specification names the first, and Python's exporter reads the second.
        trailers = {"grpc-status-details-bin": status, "google.rpc.retryinfo-bin": retry}
        context.set_trailing_metadata([(name, message.SerializeToString()) for name, message in trailers.items()])
