"""`ehub verify` with an agent that knows nothing of the hub."""

import json
import shlex
import shutil

import pytest

from errorhub_client import Client
from tests.support import tellers
from tests.support.model_server import ModelServer, Says
from tests.support.tellers import AGENT, CURE, GUILTY_STEP, PROMPT, RECURRED

REPLAY = ["--agent", AGENT, "--tape", "tape.json", "--anchor", str(GUILTY_STEP), "--yes", "--jobs", "2", *RECURRED]


@pytest.fixture
def client(hub, token):
    return Client(hub.url, token)


@pytest.fixture
def model(ehub):
    with ModelServer(tellers.model) as server:
        ehub.environment |= server.env
        yield server


@pytest.fixture
def commit(ehub):
    return tellers.install(ehub.folder)


@pytest.fixture
def incident(ehub, model, commit):
    ehub("record", "tape.json", "--", *tellers.COMMAND)
    return ehub.json("push", "tape.json")[0]["incidents"][0]


def test_a_fix_in_the_code_is_verified_and_loses_that_when_it_is_reverted(ehub, client, incident, commit):
    fix, prompt = client.add_fix(incident, "Say where the currency comes from.")["id"], ehub.folder / "prompt.txt"
    verify = ["verify", fix, *REPLAY, "--trials", "8", "--seed", "1"]
    assert "both arms would run the same agent" in ehub(*verify, code=1).stderr

    prompt.write_text(f"{PROMPT} {CURE}.")
    assert "add --control-commit" in ehub(*verify, "--deliver", "directive", code=1).stderr
    done = ehub(*verify, "--control-commit", "HEAD", "--release", "2.0", "--keep-traces", "1")
    assert "8 of 8 unchanged reruns and 0 of 8 with the fix" in done.stdout
    assert all(words in done.stderr for words in ("is certified", "tools will run for real", commit[:12]))
    assert "the same" not in done.stderr
    kept = client.request("GET", "branches", fix=fix)["results"]
    assert sorted((trace["arm"], trace["failure_recurred"]) for trace in kept) == [
        ("control", True),
        ("treatment", False),
    ]

    prompt.write_text(PROMPT)
    done = ehub(*verify, "--control-commit", "HEAD", code=3)
    assert all(words in done.stderr for words in ("No tracked file differs", "they were the same agent"))
    assert commit[:7] in done.stdout
    assert client.fix(fix)["assessment"]["lost_since"]["commit"] == commit
    ran_on = {(e["release"], e["commit"]) for e in client.request("GET", f"fixes/{fix}/experiments")["results"]}
    assert ran_on == {("2.0", f"{commit}-dirty"), (None, commit)}


def test_the_control_agent_certifies_and_a_fix_that_rewrites_the_past_is_named(ehub, client, incident):
    (ehub.folder / "before").mkdir()
    shutil.copy(ehub.folder / "teller.py", ehub.folder / "before")
    (ehub.folder / "teller.py").write_text((ehub.folder / "teller.py").read_text().replace("total:", "due:"))
    before = shlex.join([*tellers.COMMAND[:-1], "before/teller.py"])
    verify = ["verify", client.add_fix(incident, "Say what is due.")["id"], "--agent", AGENT, "--control-agent", before]
    options = ["--tape", "tape.json", "--anchor", "6", "--trials", "1", "--yes", "--recurred", "true"]
    said = ehub(*verify, *options, code=3).stderr
    assert all(words in said for words in ("is certified", "1 treatment trial crashed", "due:", "an earlier --anchor"))
    assert "crashed" not in ehub(*verify, *options, "--volatile", "content~total|due", code=3).stderr


def test_a_directive_goes_to_the_live_calls_of_one_arm(ehub, client, incident, model):
    fix, model.asked = client.add_fix(incident, "A summary.", {"directive": CURE})["id"], []
    assert ehub.json("verify", fix, *REPLAY, "--trials", "6")["verdict"] == "verified"
    assert all(asked.results for asked in model.asked)  # the first call came from the tape
    assert sorted(asked.system for asked in model.asked) == [PROMPT] * 14 + [f"{PROMPT}\n\n{CURE}"] * 12


def test_a_case_gives_the_input_and_the_check_and_the_proxy_gives_the_trace(ehub, client, incident, model):
    rule = {"kind": "matches", "tool": "pay", "field": "currency", "pattern": "^yen$"}
    ehub.write("case.json", {"format": 1, "id": "c", "input": "Pay invoice 8.", "rule": rule})
    fix, model.asked = client.add_fix(incident, CURE)["id"], []
    options = ["--case", "case.json", "--deliver", "directive", "--trials", "6", "--jobs", "2", "--yes"]
    assert ehub.json("verify", fix, "--agent", f"{AGENT} {{input}}", *options)["verdict"] == "verified"
    assert {asked.task for asked in model.asked} == {"Pay invoice 8."}
    assert "no model call through the proxy" in ehub("verify", fix, "--agent", "true", *options, code=1).stderr


def test_a_model_that_never_repeats_itself_gets_a_distributional_certificate(ehub, client, incident, model):
    def wordy(asked):
        said = tellers.model(asked)
        return Says(f"Thought {len(model.asked)}.", said.calls) if isinstance(said, Says) else said

    model.script = wordy
    verify = ["verify", fix := client.add_fix(incident, "A summary.", {"directive": CURE})["id"], *REPLAY]
    assert "--certify recurred" in ehub(*verify, code=1).stderr
    verify += ["--trials", "6", "--certify", "recurred", "--margin", "0.5", "--certify-trials"]
    calls = len(model.asked)
    assert "Give --certify-trials 5 or more" in ehub(*verify, "4", code=1).stderr
    assert len(model.asked) == calls
    assert ehub.json(*verify, "5")["assessment"]["replay_certified"]
    [experiment] = client.request("GET", f"fixes/{fix}/experiments")["results"]
    wanted = {"kind": "distributional", "metric": "failure recurred", "margin": 0.5, "difference": 0}
    assert experiment["certificate"].items() >= wanted.items(), json.dumps(experiment)
