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
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
CLIENT = ROOT / "client"
LOG = VENV / "install.log"
PYTHON = str(VENV / "bin/python")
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


def step(title: str, *attempts: list[str]) -> bool:
    """Runs each command until one succeeds. It shows one line, and keeps what they print in the log."""
    started, live = time.monotonic(), sys.stderr.isatty()
    print(f"{title}...", end="" if live else "\n", file=sys.stderr, flush=True)
    for command in attempts:
        with LOG.open("a") as log, subprocess.Popen(command, cwd=PINS.parent, stdout=log, stderr=log) as running:
            while running.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    running.wait(0.5)
                if live:
                    latest = "".join(LOG.read_text(errors="replace").splitlines()[-1:]).strip()
                    line = f"{title}... {time.monotonic() - started:.0f} s  {latest}"
                    print(
                        f"\r\033[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True
                    )
        if not running.returncode:
            break
    if live:
        say(f"\r\033[K{title}... {time.monotonic() - started:.0f} s")
    return not running.returncode


def pip(*arguments: str) -> list[str]:
    return [PYTHON, "-m", "pip", "install", "--constraint", PINS.name, *arguments]


def uv(*arguments: str) -> list[str]:
    """Several times as fast as pip. It reads none of pip's settings, so it is told of a private index."""
    setting = subprocess.run([PYTHON, "-m", "pip", "config", "get", "global.index-url"], capture_output=True, text=True)
    if index := os.environ.get("PIP_INDEX_URL") or setting.stdout.strip():
        os.environ.setdefault("UV_DEFAULT_INDEX", index)  # it may hold a password, and `ps` shows arguments
    options = ["--python", PYTHON, "--constraint", PINS.name, "--no-cache", "--system-certs"]
    return [str(VENV / "bin/uv"), "pip", "install", *options, *arguments]


def install(extras: str, compiled: bool) -> None:
    """Does nothing, and needs no network, when the last install was of the same requirements."""
    stamp = VENV / f"installed{extras}"
    requirements = (ROOT / "pyproject.toml", CLIENT / "pyproject.toml", PINS)
    wanted = hashlib.sha256(bytes(ROOT) + b"".join(path.read_bytes() for path in requirements)).hexdigest()
    if any(done.read_text() == wanted for done in VENV.glob("installed*") if done.name.startswith(stamp.name)):
        return
    say(f"Installing the hub's Python packages into {VENV} (about 2 GB, once).")
    if (
        not (VENV / "bin/pip").exists()
        and subprocess.run([sys.executable, "-m", "venv", VENV], stdout=sys.stderr).returncode
    ):
        sys.exit("Could not create a virtual environment; on Debian or Ubuntu, install the package python3-venv.")
    LOG.write_text("")
    has_uv = step("[1/3] The installer", pip("uv"))
    if sys.platform == "linux" and not shutil.which("nvidia-smi"):
        torch = pip("--no-deps", "--no-compile", "torch")  # it is installed, or pip knows a local wheel, or else:
        if not step("[2/3] PyTorch", [*torch, "--no-index"], [*torch, "--retries=1", f"--index-url={CPU_TORCH_INDEX}"]):
            say("PyTorch's CPU build could not be fetched, so the much larger default build will be installed.")
    packages = ["--editable", f"{ROOT}{extras}", "--editable", f"{CLIENT}{extras and '[mcp]'}"]
    quickly = [uv(*packages, *["--compile-bytecode"] * compiled)] if has_uv else []
    if not step("[3/3] The other packages", *quickly, pip(*packages)):
        say("\n".join(LOG.read_text(errors="replace").splitlines()[-15:]))
        sys.exit(f"Could not install the Python packages; the lines above say why, and {LOG} has the rest.")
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
        # Python compiles what it imports, unless another account will run it, as after `--version` for a service.
        install("[dev]" if testing else "", compiled=arguments == ["--version"])
    if testing:
        os.chdir(ROOT)
    program, *rest = ["pytest", *pytest_arguments(arguments[1:])] if testing else ["errorhub", *arguments]
    os.execv(VENV / "bin" / program, [str(VENV / "bin" / program), *rest])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
