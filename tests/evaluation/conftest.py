import pytest


@pytest.fixture(autouse=True)
def no_titles(settings):
    """So that every prompt is an evaluation's."""
    settings.LLM_TITLES = False
