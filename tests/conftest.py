import gc
from pathlib import Path

import pytest
from django.conf import settings
from django.test import Client

from apps.core import model_files
from apps.llm import provider
from apps.retrieval.inference import backends
from errorhub.runtime.postgres import EmbeddedPostgres
from tests.support.api import Api
from tests.support.database import end_other_connections
from tests.support.people import join
from tests.support.receivers import MailServer, Receiver
from tests.support.scripted import Model

TESTS = Path(__file__).parent
QUICK = {"api", "core", "gateways", "ingest", "jobs", "runs", "teams", "usecases"}


def pytest_configure():
    gc.set_threshold(100_000)  # as the hub's processes do; the models' objects make each full collection slow


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help=f"Only the folders {', '.join(sorted(QUICK))}.")
    parser.addoption("--long", action="store_true", help="The long form of tests/faults.")


def pytest_ignore_collect(collection_path, config):
    is_left_out = config.getoption("quick") and collection_path.parent == TESTS and collection_path.name not in QUICK
    return is_left_out or None  # False would overrule the other rules


@pytest.fixture(scope="session", autouse=True)
def models():
    model_files.fetch(settings.EMBEDDING_MODEL)
    backends.export(settings.EMBEDDING_MODEL)
    model_files.fetch(settings.NAME_TRANSFORMER)


@pytest.fixture(scope="session")
def postgres():
    embedded = EmbeddedPostgres(settings.DATA_DIR, settings.DOWNLOADS_DIR)
    with embedded.in_use():
        yield embedded


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres):
    """pytest-django asks for this before it creates the test database, which is when Postgres must be up."""


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    yield
    with django_db_blocker.unblock():
        end_other_connections()  # those of side queries would keep the database from being dropped


@pytest.fixture
def ours(db):
    return Api("acme/runs")


@pytest.fixture
def theirs(db):
    return Api("globex/runs")


@pytest.fixture
def member(ours):
    """A browser session of a member of the team `acme`."""
    client = Client()
    client.force_login(join("acme", "ana@example.com"))
    return client


@pytest.fixture
def model(settings):
    """The hub's LLM: set its `script`, and read the prompts in its `requests`."""
    with Model() as server:
        settings.LLM_MODEL, settings.LLM_API_BASE = "openai/scripted", server.url
        yield server
    provider._habits.cache_clear()  # a later server may get the same port


@pytest.fixture
def receiver(settings):
    settings.ALERT_HOSTS = ["127.0.0.1"]
    with Receiver() as server:
        yield server


@pytest.fixture
def smtp(settings):
    with MailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT, settings.DEFAULT_FROM_EMAIL = (
            "127.0.0.1",
            server.port,
            "hub@example.com",
        )
        yield server
