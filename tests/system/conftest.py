import os
import secrets
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import BROWSERS, PROVOKED
from tests.support.hub import Ehub, Hub
from tests.support.scripted import Model


@pytest.fixture(scope="session")
def hubs_model():
    with Model() as server:
        yield server


@pytest.fixture(scope="session")
def hub(postgres, hubs_model):
    """One hub for the tests that only use it. `postgres` has downloaded what it needs."""
    llm = {"ERRORHUB_LLM_MODEL": "openai/scripted", "ERRORHUB_LLM_API_BASE": hubs_model.url}
    llm["ERRORHUB_LLM_TITLES"] = "off"  # a title would take a reply from whichever test has the model then
    with Hub(ERRORHUB_TRACE_IDLE_SECONDS="1", ERRORHUB_GRPC_PORT="0", **llm) as hub:
        yield hub.start()


@pytest.fixture
def project():
    return f"t{secrets.token_hex(4)}/runs"


@pytest.fixture
def token(hub, project):
    return hub.output("token", project)


@pytest.fixture
def ehub(hub, token, tmp_path):
    return Ehub(hub, token, tmp_path)


@pytest.fixture
def page(hub):
    """Fails the test on any console error, and on any request that leaves the hub."""
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None and not os.environ.get("CI"):
        pytest.skip("install Chromium or Chrome to run the browser tests")
    problems = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_context(base_url=hub.url).new_page()
        page.on(
            "console", lambda m: m.type == "error" and not any(map(m.text.count, PROVOKED)) and problems.append(m.text)
        )
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith((hub.url, "data:")) or problems.append(request.url))
        yield page
    assert problems == []
