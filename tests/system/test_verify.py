"""The whole loop, with the example agent."""

import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from errorhub_client import Client
from tests.support import exports
from tests.support.hub import BIN, Ehub, eventually

ROOT = Path(__file__).parents[2]
EXAMPLE = [sys.executable, str(ROOT / "examples/refund_agent.py")]
CHECKS = ["--recurred-if", "type~tool.call", "--recurred-if", 'input~"amount": 1999', "--passed-if", "output~balances"]
TRUE_FIX = ("Read the manual before the first refund.", {"read_manual": True})


@pytest.fixture
def client(hub, token):
    return Client(hub.url, token)


@pytest.fixture
def incident(ehub):
    subprocess.run([*EXAMPLE, ehub.folder / "tape.json"], check=True)
    [sent] = ehub.json("push", "tape.json", "--visibility", "hub")
    assert sent["warnings"] == []
    yield sent["incidents"][0]
    Client(ehub.environment["ERRORHUB_URL"], ehub.environment["ERRORHUB_TOKEN"]).request(
        "DELETE", f"incidents/{sent['incidents'][0]}"
    )


def test_fail_push_diagnose_replay_verify_and_another_team_finds_the_fix(ehub, hub, hubs_model, client, incident):
    leads = ehub.json("diagnose", "tape.json", "--method", "memory")
    assert (leads["incident"], leads["symptoms"][0]["quote"][:11]) == (None, "LedgerError")
    cause = {
        "explanation": "It took a total in cents for dollars.",
        "quote": "dollars, I assume",
        "fix": "Check units.",
    }
    hubs_model.script = lambda prompt: cause | {"step": 3, "half": "first"}
    printed = ehub("diagnose", "tape.json").stdout
    assert all(words in printed for words in ("Cause (clerk, step 3, proposed)", *cause.values(), "Similar incidents"))
    assert re.search(r"The model (and the locator both blame|blames) step 3", printed)
    client.review(client.incident(incident)["diagnosis"]["id"], "confirmed")
    placebo, real = client.add_fix(incident, "Be polite.", {"tone": "warm"}), client.add_fix(incident, *TRUE_FIX)

    replay = ["--agent", shlex.join(EXAMPLE), "--tape", "tape.json", "--seed", "1", "--yes", *CHECKS]
    assert ehub.json("verify", placebo["id"], *replay, code=3)["verdict"] in ("inconclusive", "ineffective")
    done = ehub("verify", real["id"], *replay)
    assert "The replay is certified" in done.stderr
    assert "Verdict: verified" in done.stdout
    assert "and 0 of 15 with the fix." in done.stdout
    assert client.incident(incident)["diagnosis"]["intervention_verified"]

    strangers = Ehub(hub, hub.output("token", "strangers/runs"), ehub.folder)
    lessons = strangers("search", "--context", stdin="LedgerError: refunds differ from the order by 42 cents").stdout
    assert f'"fix": {{"text": "{TRUE_FIX[0]}", "verdict": "verified"' in lessons


def test_it_asks_first_and_never_runs_what_the_hub_holds(ehub, client, incident):
    fix = ehub("fix", incident, "$(touch pwned); `touch pwned`", "--change", '{"run": "touch pwned"}').stdout.strip()
    command = [
        "verify",
        fix,
        "--agent",
        """sh -c 'cat "$ERRORHUB_FIX" >> seen'""",
        "--recurred",
        "false",
        "--trials",
        "1",
    ]
    assert "add --yes" in ehub(*command, code=1).stderr
    assert not (ehub.folder / "seen").exists()
    ehub(*command, "--yes", code=3)
    assert "touch pwned" in (ehub.folder / "seen").read_text()
    assert not (ehub.folder / "pwned").exists()


def test_a_crash_or_a_time_out_is_reported_and_is_no_outcome(ehub, client, incident):
    fix = client.add_fix(incident, *TRUE_FIX)["id"]
    options = ["--recurred", "true", "--trials", "2", "--timeout", "0.5", "--yes"]
    done = ehub("verify", fix, "--agent", "sh -c '[ $ERRORHUB_ARM = control ] || sleep 60'", *options, code=3)
    assert "2 treatment trials crashed: It ran longer than 0.5 seconds." in done.stderr
    assert "2 of 2 unchanged reruns and 0 of 0 with the fix; 0 crashed without the fix and 2 with it" in done.stdout
    assert "nothing was recorded" in ehub("verify", fix, "--agent", "false", *options, code=1).stderr


def test_a_trace_that_its_file_marks_as_passed_is_an_outcome_and_a_seed_counts_once(ehub, client, incident):
    ehub.write("control.json", exports.tau_bench(reward=0.0))
    ehub.write("treatment.json", {"success": True, "messages": exports.openai()[:2]})
    agent = ["--agent", """sh -c 'cp $ERRORHUB_ARM.json "$ERRORHUB_TRACE"'""", "--recurred-if", "error~no such order"]
    verify = ["verify", client.add_fix(incident, *TRUE_FIX)["id"], *agent, "--seed", "1", "--yes", "--trials"]
    ehub(*verify, "1", "--control-only")
    assert "3 of 3 unchanged reruns and 0 of 2 with the fix;" in ehub(*verify, "2", code=3).stdout
    assert "This seed has been counted" in ehub(*verify, "3", code=1).stderr


def test_the_tape_of_another_run_is_refused(ehub, client):
    subprocess.run([*EXAMPLE, ehub.folder / "tape.json"], check=True)
    fix = client.add_fix(ehub.push(exports.openai()), *TRUE_FIX)["id"]
    replay = ["--agent", "true", "--tape", "tape.json", "--anchor", "3", "--yes", *CHECKS]
    assert "the tape is not the incident's run" in ehub("verify", fix, *replay, code=1).stderr


def test_agentdebugxs_runner_is_judged_by_its_traces_and_not_by_succeeded(ehub, client, incident):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ehub.environment["ERRORHUB_RUNNER_TOKEN"] = "runner-token"
    serve = ["runner", "serve", "tests.support.runner:rerun", "--name", "shop", "--framework", "example"]
    serve += ["--host", "127.0.0.1", "--port", str(port), "--token-env", "ERRORHUB_RUNNER_TOKEN"]
    environment = ehub.environment | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen([BIN / "agentdebug", *serve], env=environment, cwd=ehub.folder) as runner:
        try:
            eventually(lambda: runner.poll() is not None or socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            options = ["--runner", f"http://127.0.0.1:{port}", "--seed", "1", "--yes", *CHECKS]
            assert ehub.json("verify", client.add_fix(incident, *TRUE_FIX)["id"], *options)["verdict"] == "verified"
            crashing = ehub("verify", client.add_fix(incident, "Wait.", "crash")["id"], *options, code=3)
            assert "the sandbox is down" in crashing.stderr
            assert (
                "from_event"
                in ehub("verify", client.add_fix(incident, "x")["id"], *options, "--anchor", "3", code=1).stderr
            )
        finally:
            runner.terminate()
