import secrets

import pytest

from tests.support.hub import Hub


@pytest.fixture(scope="package")
def hub(postgres):
    """One hub for the tests that only use it. `postgres` has downloaded what it needs."""
    with Hub() as hub:
        yield hub.start()


@pytest.fixture
def project():
    return f"t{secrets.token_hex(4)}/runs"


@pytest.fixture
def token(hub, project):
    return hub.output("token", project)
