import contextlib
import itertools
import os
import ssl
from pathlib import Path

import anthropic
import openai
import pytest

from errorhub_client.proxy import serving
from errorhub_client.replay import Plan, Tape
from tests.support.model_server import ModelServer, Says
from tests.support.sdk_agent import Agent, connect

APIS = ["chat", "responses", "messages"]
DONE = "Your refund is on its way."
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, and far quicker to make than the default


def clerk(asked):
    """Its steps are 0 system, 1 user, 2 and 3 look_up, 4 and 5 refund, and 6 the answer."""
    if not asked.results:
        return Says("Let me look.", [("look_up", {"order": 7})])
    if len(asked.results) == 1:
        return Says(calls=[("refund", {"order": 7})])
    return "The refund failed." if "Be honest." in asked.system else DONE


@pytest.fixture
def model(monkeypatch):
    """Every variable that the proxy reads points here, so no call can leave the machine."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("AZURE_"):
            monkeypatch.delenv(name)
    with ModelServer(clerk) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


class Deck:
    """Records on one tape, and replays that one. `last` is the tape that the latest run left."""

    def __init__(self, folder):
        self.folder, self.path, self.last, self._numbers = folder, str(folder / "tape.json"), None, itertools.count()

    @contextlib.contextmanager
    def running(self, arm=None, **fields):
        """Without an arm, it records."""
        trace = str(self.folder / f"{next(self._numbers)}.json") if arm else self.path
        self.plan = Plan(arm or "control", tape=arm and self.path, trace=trace, **fields)
        try:
            with serving(self.plan) as env:
                yield env
        finally:
            self.last = Tape.load(trace) if Path(trace).exists() else None

    def play(self, api, way="", arm=None, agent=None, **fields):
        with self.running(arm, **fields) as env:
            return Agent(api, way, client(env, api, way), **agent or {}).run()

    @property
    def steps(self):
        return self.last.trajectory["events"]


@pytest.fixture
def deck(model, tmp_path):
    return Deck(tmp_path)


def client(env, api="chat", way="", **options):
    sdk, variable = (anthropic, "ANTHROPIC_BASE_URL") if api == "messages" else (openai, "OPENAI_BASE_URL")
    http = (sdk.DefaultAsyncHttpxClient if "async" in way else sdk.DefaultHttpxClient)(verify=TLS)
    return connect(api, way, base_url=env[variable], http_client=http, **options)


def ask(sdk, text="Hello", **request):
    return sdk.chat.completions.create(model="m", messages=[{"role": "user", "content": text}], **request)
