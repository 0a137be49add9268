from pathlib import Path

import pytest

from apps.core.environment import Environment
from apps.core.errors import SetupError
from apps.core.limits import Limits


def test_values_are_trimmed_and_a_blank_one_is_unset(monkeypatch):
    for name, value in {"WORKERS": " 3 ", "WEB_THREADS": " ", "LOG_LEVEL": "error", "RECOGNIZERS": "~/r.yaml"}.items():
        monkeypatch.setenv(f"ERRORHUB_{name}", value)
    read = Environment.read()
    assert (read.WORKERS, read.WEB_THREADS, read.LOG_LEVEL) == (3, 8, "ERROR")
    assert Path.home().resolve() / "r.yaml" == read.RECOGNIZERS


@pytest.mark.parametrize(
    ("variables", "name", "value", "wanted"),
    [
        (Limits, "MAX_STEPS", "many", "a whole number above zero"),
        (Limits, "HELD_DAYS", "1.5", "a whole number above zero"),
        (Environment, "PROXIES", "0", "a whole number above zero"),
        (Environment, "LOG_LEVEL", "DEBUG", "INFO, WARNING or ERROR"),
        (Environment, "LOG_FORMAT", "xml", "text or json"),
    ],
)
def test_a_bad_value_gets_one_sentence(monkeypatch, variables, name, value, wanted):
    monkeypatch.setenv(f"ERRORHUB_{name}", value)
    with pytest.raises(SetupError) as error:
        variables.read()
    assert str(error.value) == f"ERRORHUB_{name} must be {wanted}, not '{value}'."
