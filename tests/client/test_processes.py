"""Running the user's commands: their input, their environment, and their end."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from errorhub_client.errors import HubError
from errorhub_client.replay import Plan
from errorhub_client.trials import versions
from errorhub_client.trials.processes import OUTPUT, Command, Crashed
from tests.support.hub import eventually, is_running

ECHO = """
import argparse, json, os, sys
parser = argparse.ArgumentParser()
parser.add_argument("task", nargs="?")
print(json.dumps({"argument": parser.parse_args().task, "stdin": sys.stdin.buffer.read().decode(), **os.environ}))
"""


def seen_by_the_agent(folder, given, arguments=""):
    Command(f"{shlex.join([sys.executable, '-Sc', ECHO])} {arguments}", 60, given).run(Plan("control"), folder, (0,))
    return json.loads((folder / OUTPUT).read_text())


@pytest.mark.parametrize("given", ["Refund 'A 1'; $(touch x) {input}\r\n€", ""])
def test_an_input_arrives_as_it_is_in_three_ways(tmp_path, given):
    seen = seen_by_the_agent(tmp_path, given, "{input}")
    assert [seen["argument"], seen["stdin"], seen["ERRORHUB_INPUT"]] == [given] * 3


@pytest.mark.parametrize(("arguments", "arrives"), [("{input}", " --help"), ("-- {input}", "--help")])
def test_an_input_never_becomes_an_option(tmp_path, arguments, arrives):
    seen = seen_by_the_agent(tmp_path, "--help", arguments)
    assert (seen["argument"], seen["stdin"]) == (arrives, "--help")


@pytest.mark.parametrize("given", ["é" * 500_000, "a\0b"], ids=["huge", "nul"])
def test_an_input_that_no_argument_can_hold_comes_whole_on_standard_input(tmp_path, monkeypatch, given):
    monkeypatch.setenv("ERRORHUB_INPUT", "of another task")
    seen = seen_by_the_agent(tmp_path, given)
    assert (seen["stdin"], seen.get("ERRORHUB_INPUT")) == (given, None)
    with pytest.raises(Crashed, match="read standard input"):
        seen_by_the_agent(tmp_path, given, "{input}")


def test_a_conversation_comes_as_a_file(tmp_path):
    Command("""sh -c 'cat "$ERRORHUB_TURNS"'""", 60, "Hello.", ("Yes.",)).run(Plan("control"), tmp_path, (0,))
    assert json.loads((tmp_path / OUTPUT).read_text()) == ["Hello.", "Yes."]


def test_an_input_is_never_pasted_into_a_script():
    with pytest.raises(HubError, match="must be a whole argument"):
        Command("sh -c 'agent {input}'", 60, "; rm -r .")


@pytest.mark.parametrize(("before", "kept"), [("", ""), ("service.version=2,", "service.version=2,")])
def test_a_trial_says_in_its_telemetry_that_it_is_one(tmp_path, monkeypatch, before, kept):
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", before)
    assert seen_by_the_agent(tmp_path, None)["OTEL_RESOURCE_ATTRIBUTES"] == f"{kept}errorhub.trial=control"


def test_a_program_that_cannot_start_is_a_crash(tmp_path):
    (program := tmp_path / "agent").write_text("no shebang")
    program.chmod(0o700)
    with pytest.raises(Crashed, match="could not be started"):
        Command(str(program), 60).run(Plan("control"), tmp_path, (0,))


POOL = """
import pathlib, tempfile
from errorhub_client.replay import Plan
from errorhub_client.trials.parallel import pool
from errorhub_client.trials.processes import Command
command = Command("sh -c 'sleep 600 & echo $! >> pids; wait'", 600)
with pool(2) as threads:
    list(threads.map(lambda _: command.run(Plan("control"), pathlib.Path(tempfile.mkdtemp(dir=".")), (0,)), range(9)))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_every_running_agent_and_starts_no_more(tmp_path, number):
    (pids := tmp_path / "pids").touch()
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{POOL}"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: len(pids.read_text().split()) == 2)
        process.send_signal(number)
    assert len(pids.read_text().split()) == 2
    eventually(lambda: not any(map(is_running, pids.read_text().split())))


def test_the_commit_is_gits_and_is_marked_when_the_code_differs_from_it(tmp_path, monkeypatch):
    for name in [*versions.CI_VARIABLES, *(name for name in os.environ if name.startswith("GIT_"))]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.chdir(tmp_path)
    assert versions.current_commit() is None
    monkeypatch.setenv("CI_COMMIT_SHA", "abc123")
    assert versions.current_commit() == "abc123"

    (tmp_path / "agent.py").write_text("1")
    for step in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a"):
        subprocess.run(["git", *step.split()], check=True)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    (tmp_path / "tape.json").write_text("{}")
    assert versions.current_commit() == head
    (tmp_path / "agent.py").write_text("2")
    assert versions.current_commit() == f"{head}-dirty"
