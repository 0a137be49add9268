"""The client's wheel works alone. This installs it from the package index into a new environment."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from tests.support.model_server import ModelServer
from tests.support.regression import OBEDIENT, case, clerks_model, write_cases

CLIENT = Path(__file__).parents[2] / "client"
HEAVY = ("django", "torch", "numpy", "scipy", "pydantic", "apps", "errorhub")


def test_it_installs_and_runs_cases_without_django_or_torch(tmp_path):
    venv.create(tmp_path / "venv")
    programs, source = tmp_path / "venv/bin", shutil.copytree(CLIENT, tmp_path / "source")
    inherited = {name: text for name, text in os.environ.items() if not name.startswith(("PYTHON", "PYTEST_"))}
    write_cases(tmp_path / "cases", case(), case("b2", "refund 400"))

    with ModelServer(clerks_model) as model:

        def run(*command, code=0):
            done = subprocess.run(command, cwd=tmp_path, env=inherited | model.env, capture_output=True, text=True)
            assert done.returncode == code, done.stdout + done.stderr
            return done.stdout

        run(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-compile", source, "pytest")
        shutil.rmtree(source)
        present = f"import importlib.util as util; print([name for name in {HEAVY} if util.find_spec(name)])"
        assert run(programs / "python", "-c", present).strip() == "[]"
        assert "1 regressed, 1 passed" in run(
            programs / "ehub", "test", "--cases", "cases", "--agent", OBEDIENT, code=6
        )
        by_entry_point = [programs / "pytest", "cases", "--errorhub-cases", "cases", "--errorhub-agent", OBEDIENT]
        assert "1 failed, 1 passed" in run(*by_entry_point, code=1)
        run(*by_entry_point, "-p", "errorhub_client.pytest_plugin", "--collect-only")
