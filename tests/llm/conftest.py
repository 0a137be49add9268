import os
import socket
from contextlib import ExitStack

import pytest

from apps.llm import provider
from tests.support.scripted import Server


@pytest.fixture
def serve(settings, monkeypatch, ours):
    """Makes a scripted server the hub's model. No other address can be reached, and no real key is in sight."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_AD_TOKEN", "_AUTH_TOKEN", "_BASE_URL")):
            monkeypatch.delenv(name)
    resolve, strays = socket.getaddrinfo, []

    def only_the_server(host, port, *rest, **options):
        if f"http://{host}:{port}" != settings.LLM_API_BASE:
            strays.append((host, port))
            raise OSError("This is not the scripted server.")
        return resolve(host, port, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_the_server)
    with ExitStack() as servers:

        def start(model, script):
            server = servers.enter_context(script if isinstance(script, Server) else Server(script))
            settings.LLM_MODEL, settings.LLM_API_BASE = model, server.url
            return server

        yield start
    provider._habits.cache_clear()
    assert strays == []
