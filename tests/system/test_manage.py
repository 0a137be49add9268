"""`manage.py`, and commands that are run before the first start."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.hub import Hub

MANAGE = Path(__file__).parents[2] / "manage.py"


def manage(hub, *arguments, python=(sys.executable,)):
    return subprocess.run([*python, MANAGE, *arguments], env=hub.environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    "line", ["--version", "token --help", "manage", "manage --help", "manage --version", "manage help shell"]
)
def test_asking_for_help_needs_no_key_and_creates_nothing(line):
    with Hub() as hub:
        assert hub.output(*line.split())
        assert not hub.data_dir.exists()


def test_a_value_that_looks_like_a_request_for_help_is_none(postgres):
    with Hub() as hub:
        assert hub.output("token", "acme/runs", "--name", "--help").startswith("ehub_")


def test_manage_py_works_on_the_embedded_database_from_the_first_start(postgres):
    count = "from apps.core.models import Installation; print('rows:', Installation.objects.count())"
    with Hub() as hub:
        assert "No changes detected" in manage(hub, "makemigrations", "--dry-run").stdout
        assert "rows: 1" in manage(hub, "shell", "-c", count).stdout
        assert "no issues" in manage(hub, "check").stdout
        assert not (hub.data_dir / "postgres/data/postmaster.pid").exists()


def test_manage_py_outside_the_virtualenv_says_what_to_run():
    with Hub() as hub:
        done = manage(hub, "check", python=(sys.executable, "-I", "-S"))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "python3 deploy/hub.py manage" in done.stderr
