#!/usr/bin/env python3
"""Installs the hub into .venv and runs it. Needs only Python's standard library.

python3 deploy/hub.py serve        start the hub
python3 deploy/hub.py test [...]   run the tests in parallel, with pytest's arguments; --quick runs the everyday subset
python3 deploy/hub.py ...          any other `errorhub` command
"""

import fcntl
import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
CLIENT = ROOT / "client"
PINS = ROOT / "deploy" / "constraints.txt"

OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)

# On Linux, PyPI's torch brings several GB of CUDA libraries, and a wheel cannot ask for another index.
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"

# Each worker has its own Postgres, models and hubs, some GB in all. The tests of a file may share a hub.
PARALLEL = ["--numprocesses", "auto", "--maxprocesses", "4", "--dist", "loadfile"]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)  # stdout belongs to the command: `token` prints only the token


def check_platform() -> None:
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        sys.exit(f"Error Hub needs Python 3.11 to 3.14, and this is {platform.python_version()}.")
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        sys.exit("PyTorch no longer builds for Intel Macs; on Apple silicon, use a Python built for arm64.")


def pip_install(*arguments: str, quiet: bool = False) -> bool:
    command = [str(VENV / "bin/python"), "-m", "pip", "install", "--constraint", PINS.name, *arguments]
    output = subprocess.DEVNULL if quiet else sys.stderr
    return subprocess.run(command, cwd=PINS.parent, stdout=output, stderr=output).returncode == 0


def install_cpu_torch() -> None:
    if pip_install("--no-deps", "--no-index", "torch", quiet=True):  # it is installed, or pip knows a local wheel
        return
    if not pip_install("--no-deps", "--retries", "1", "--index-url", CPU_TORCH_INDEX, "torch"):
        say("PyTorch's CPU build could not be fetched, so the much larger default build will be installed.")


def install(extras: str) -> None:
    """Does nothing, and needs no network, when the last install was of the same requirements."""
    stamp = VENV / f"installed{extras}"
    requirements = (ROOT / "pyproject.toml", CLIENT / "pyproject.toml", PINS)
    wanted = hashlib.sha256(bytes(ROOT) + b"".join(path.read_bytes() for path in requirements)).hexdigest()
    if any(done.read_text() == wanted for done in VENV.glob("installed*") if done.name.startswith(stamp.name)):
        return
    if not (VENV / "bin/pip").exists():
        say(f"Creating {VENV}...")
        if subprocess.run([sys.executable, "-m", "venv", str(VENV)], stdout=sys.stderr).returncode:
            sys.exit("Could not create a virtual environment; on Debian or Ubuntu, install the package python3-venv.")
    say("Installing the hub's Python packages (about 2 GB, once)...")
    if sys.platform == "linux":
        install_cpu_torch()
    if not pip_install("--editable", f"{ROOT}{extras}", "--editable", f"{CLIENT}{extras and '[mcp]'}"):
        sys.exit("Could not install the Python packages; pip's last lines above say why.")
    stamp.write_text(wanted)


def pytest_arguments(given: list[str]) -> list[str]:
    """One file or test needs no workers, and the fault tests need the cores to themselves. A given -n wins."""
    named = [argument for argument in given if ".py" in argument and not argument.startswith("-")]
    alone = len(named) == 1 or any(argument.startswith("tests/faults") for argument in given)
    return given if alone else [*PARALLEL, *given]


def main(arguments: list[str]) -> None:
    check_platform()
    testing = arguments[:1] == ["test"]
    with Path(__file__).open() as lock:  # `serve &` and `token` may both be the first command
        fcntl.flock(lock, fcntl.LOCK_EX)
        install("[dev]" if testing else "")
    if testing:
        os.chdir(ROOT)
    program, *rest = ["pytest", *pytest_arguments(arguments[1:])] if testing else ["errorhub", *arguments]
    os.execv(VENV / "bin" / program, [str(VENV / "bin" / program), *rest])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
