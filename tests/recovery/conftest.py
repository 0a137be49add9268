import pytest

from tests.recovery.cases import SAID


@pytest.fixture
def model(model, settings):
    model.script, settings.LLM_TITLES = [SAID], False
    return model
