"""`ehub record`, with unmodified agents in processes of their own."""

import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from errorhub_client.replay import Tape
from tests.client.proxy.conftest import APIS, DONE
from tests.support import sdk_agent

EHUB = [sys.executable, "-c", "from errorhub_client.cli.main import ehub; ehub()"]
WAYS = ["sync", "async", "sync+stream", "async+stream"]
ASKING = """
import json, os, sys, urllib.request
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": input()}]}).encode()
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})).read()
print("asked", flush=True)
"""
FRAMEWORKS = '''
import asyncio
from agents import Agent, Runner, function_tool
from langchain.agents import create_agent

def look_up(order: int):
    """Finds an order."""
    return "30 euros"

def refund(order: int):
    """Pays it back."""
    return "Error: ledger closed"

async def streamed():
    agent = Agent("clerk", instructions="Serve.", model="m", tools=[function_tool(look_up), function_tool(refund)])
    run = Runner.run_streamed(agent, "Refund order 7.")
    async for _ in run.stream_events():
        pass
    return run.final_output

print(asyncio.run(streamed()))
graph = create_agent("openai:m", [look_up, refund], system_prompt="Serve well.")
print(graph.invoke({"messages": [("user", "Refund my order 7.")]})["messages"][-1].content)
'''


def record(deck, *command, **options):
    return subprocess.run([*EHUB, "record", deck.path, "--", *command], capture_output=True, text=True, **options)


def replay(deck, command, anchor):
    with deck.running("certify", anchor=anchor) as env:
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=True)


def test_the_real_sdks_record_and_replay_in_every_way(deck, model):
    command = [sys.executable, sdk_agent.__file__, ",".join(APIS), *WAYS]
    done = record(deck, *command)
    assert (done.returncode, done.stdout) == (0, f"{DONE}\n" * 12), done.stderr
    assert "holds 36 model calls in 73 steps" in done.stderr
    assert model.key not in Path(deck.path).read_text()
    assert replay(deck, command, anchor=72).stdout == done.stdout
    assert (deck.last.certificate["calls_matched"], len(model.asked)) == (36, 37)


def test_frameworks_record_and_replay(deck, model):
    command = [sys.executable, "-c", FRAMEWORKS]
    done = record(deck, *command)
    assert (done.returncode, done.stdout) == (0, f"{DONE}\n" * 2), done.stderr
    speakers = [step["agent_name"] for step in Tape.load(deck.path).trajectory["events"]]
    assert speakers == ["system", "user", "assistant", "look_up", "assistant", "refund", "assistant"] * 2
    assert replay(deck, command, anchor=11).stdout == done.stdout
    assert (deck.last.divergence, [asked.api for asked in model.asked]) == (None, ["responses"] * 3 + ["chat"] * 5)


def test_the_agent_keeps_its_input_and_its_exit_code(deck):
    done = record(deck, sys.executable, "-c", f"{ASKING}sys.exit(7)", input="Typed.\n")
    steps = Tape.load(deck.path).trajectory["events"]
    assert (done.returncode, steps[0]["output"]) == (7, "Typed.")
    assert (steps[-1]["error"], Tape.load(deck.path).call_at(2).position) == ("The agent ended with exit code 7.", 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_its_tape(deck, number):
    command = [*EHUB, "record", deck.path, "--", sys.executable, "-c", f"{ASKING}input()"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits ignoring it
    with subprocess.Popen(command, **pipes, bufsize=0, start_new_session=True, preexec_fn=heeding) as process:
        process.stdin.write(b"Typed.\n")
        assert process.stdout.readline() == b"asked\n"
        process.send_signal(number)
        assert process.wait(60) == 128 + number
    assert len(Tape.load(deck.path).calls) == 1


def test_an_agent_that_made_no_call_is_explained_and_the_old_tape_stays(deck):
    Path(deck.path).write_text("old")
    done = record(deck, sys.executable, "-c", "pass")
    assert (done.returncode, Path(deck.path).read_text()) == (1, "old")
    assert "made no model call" in done.stderr


def test_nothing_runs_when_the_tape_could_not_be_written_or_there_is_no_program(deck):
    assert "There is no program 'no-such-agent'" in record(deck, "no-such-agent").stderr
    deck.path = f"{deck.folder}/missing/tape.json"
    done = record(deck, sys.executable, "-c", "print('ran')")
    assert (done.returncode, done.stdout, "cannot be written" in done.stderr) == (1, "", True)
