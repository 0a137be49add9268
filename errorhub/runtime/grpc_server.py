"""The server for OTLP over gRPC. It is imported after the fork, which gRPC's threads would not survive."""

import signal

from django.conf import settings

from apps.gateways.otlp import grpc
from errorhub.runtime.children import STOP_SECONDS


def main(address: str) -> None:
    server = grpc.server(settings.WEB_THREADS)
    server.add_insecure_port(address)
    signal.signal(signal.SIGTERM, lambda *_: server.stop(grace=STOP_SECONDS // 2))
    server.start()
    server.wait_for_termination()
