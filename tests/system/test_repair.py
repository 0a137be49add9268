"""`ehub repair` against a real hub. Only the hub's model and the agent's are scripted."""

import itertools

import pytest

from errorhub_client import Client
from tests.support import tellers
from tests.support.model_server import ModelServer
from tests.support.tellers import AGENT, CURE, GUILTY_STEP, RECURRED

REPAIR = ["--agent", AGENT, "--jobs", "2", "--yes", *RECURRED]
CAUSE = "It took yen for dollars."
SAID = {"moment": "Before paying", "check": "Compare it with the payment's."}
DIAGNOSED = SAID | {"step": GUILTY_STEP, "half": "first", "explanation": CAUSE, "fix": "Mind the currency."}
IGNORED = "Being told to go slowly did not make it read the currency."


def advisor(learns):
    """It finds the cure only in a prompt that holds its own diagnosis of a rerun."""
    numbers = itertools.count(1)

    def script(prompt):
        if "why it failed again" in prompt:
            return {"cause": IGNORED, "step": GUILTY_STEP, "followed": False}
        is_told = learns and IGNORED in prompt
        return DIAGNOSED | {"action": CURE if is_told else f"Go slowly, as in $(touch pwned) {next(numbers)}"}

    return script


@pytest.fixture
def client(hub, token):
    return Client(hub.url, token)


@pytest.fixture
def model(ehub):
    with ModelServer(tellers.model) as server:
        ehub.environment |= server.env
        tellers.install(ehub.folder)
        ehub("record", "tape.json", "--", *tellers.COMMAND)
        server.asked = []
        yield server


def test_the_second_proposal_learns_from_the_rerun_and_is_verified(ehub, client, hubs_model, model):
    hubs_model.script = advisor(learns=True)
    refused = ehub("repair", "tape.json", "--agent", AGENT, *RECURRED, code=1).stderr
    assert all(words in refused for words in ("3 rounds", "1,000,000 tokens", "for real", "add --yes"))
    assert (list(client.incidents()), model.asked) == ([], [])

    done = ehub("repair", "tape.json", *REPAIR, "--trials", "4")
    assert all(words in done.stderr for words in (CAUSE, "Go slowly", IGNORED, CURE, "more trials in each arm"))
    assert ("Round 3" in done.stderr, (ehub.folder / "pwned").exists()) == (False, False)
    [incident] = client.incidents()
    poor, good = (fix for fix in incident["fixes"] if fix["strategy"])
    assert [(fix["assessment"]["e_needed"], fix["verdict"]) for fix in (poor, good)] == [
        (40, "inconclusive"),
        (120, "verified"),
    ]
    assert (poor["assessment"]["treatment"]["trials"], good["assessment"]["replay_certified"]) == (4, True)
    assert (len(list(client.runs())), len(client.request("GET", "problems")["results"])) == (1, 1)
    assert f"ehub verify {good['id']} --control-commit HEAD" in done.stdout


def test_when_every_proposal_fails_it_stops_at_its_rounds(ehub, client, hubs_model, model):
    hubs_model.script = advisor(learns=False)
    incident = ehub.json("push", "tape.json")[0]["incidents"][0]
    done = ehub.json("repair", incident, *REPAIR, "--trials", "2", "--rounds", "2", code=3)
    assert (done["verified"], len(done["attempts"]), len(model.asked)) == (None, 2, 2 * 4 * 3)
    assert done["tokens"]["hub"] == client.status()["llm"]["tokens_used"]
    assert (done["tokens"]["agent"] > 10 * len(model.asked), done["tokens"]["uncounted_runs"]) == (True, 0)

    hubs_model.script, model.asked = lambda prompt: DIAGNOSED | {"action": "Wait", "cause": "?!a", "followed": True}, []
    done = ehub("repair", incident, *REPAIR, "--trials", "1", "--rounds", "2", code=3)
    assert ("That has been tried" in done.stderr, len(model.asked)) == (True, 2 * 3)
    assert "No fix is verified" in done.stdout


def test_nothing_starts_once_the_tokens_are_spent(ehub, client, hubs_model, model):
    hubs_model.script = advisor(learns=True)
    done = ehub.json("repair", "tape.json", *REPAIR, "--max-tokens", "1", code=3)
    assert (done["attempts"], model.asked, "bound of 1 token" in done["stopped"]) == ([], [], True)

    done = ehub.json("repair", done["incident"], *REPAIR, "--max-tokens", "3000", "--trials", "50", code=3)
    [attempt] = done["attempts"]
    spent = done["tokens"]["hub"] + done["tokens"]["agent"]
    assert 0 < attempt["assessment"]["control"]["trials"] < 10
    assert 3000 <= spent < 3000 + 2 * 400  # two runs were under way


def test_a_failure_that_does_not_come_back_ends_it(ehub, hubs_model, model):
    hubs_model.script = advisor(learns=True)
    options = ["--agent", AGENT, "--recurred", "false", "--trials", "5", "--jobs", "2", "--yes"]
    done = ehub("repair", "tape.json", *options, code=3)
    assert ("did not come back" in done.stdout, "Round 2" in done.stderr) == (True, False)
