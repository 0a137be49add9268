"""`ehub verify-step`, on an incident that came by OTLP."""

import json

import httpx
import pytest

from errorhub_client import Client
from tests.support import exports
from tests.support.hub import eventually
from tests.support.model_server import ModelServer, Says, refusal

CURE, RECURRED = "Look the order up first.", ["--recurred-if", "input~refund"]
CUSTOMER = "ana.lima@" + "mailbox.org"


def clerk(asked):
    return Says(calls=[("look_up" if CURE in asked.system else "refund", {"order": 7})])


@pytest.fixture
def model(ehub):
    with ModelServer(clerk) as server:
        ehub.environment |= server.env
        yield server


@pytest.fixture
def client(hub, token):
    return Client(hub.url, token)


@pytest.fixture
def fix(client, hub, token):
    first, *rest = exports.gen_ai()
    first |= {"gen_ai.request.model": "small", "gen_ai.tool.definitions": '[{"name": "refund"}, {"name": "look_up"}]'}
    spans = json.dumps(exports.otlp(exports.otlp_spans([first, *rest]))).replace("order 7.", f"order 7 for {CUSTOMER}")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    httpx.post(f"{hub.url}/otlp/v1/traces", content=spans, headers=headers, trust_env=False).raise_for_status()
    eventually(lambda: client.request("GET", "incidents")["results"])
    [incident] = client.request("GET", "incidents")["results"]
    return client.add_fix(incident["id"], "Check before paying.", {"directive": CURE})["id"]


@pytest.mark.parametrize(("api", "spoken"), [("openai", "chat"), ("anthropic", "messages")])
def test_the_recorded_prompt_is_sent_with_and_without_the_change(ehub, client, fix, model, api, spoken):
    done = ehub("verify-step", fix, "--step", "2", "--api", api, "--trials", "6", "--yes", *RECURRED)
    assert "6 of 6 unchanged reruns and 0 of 6 with the fix" in " ".join(done.stdout.split())
    assert all("the step and not the task" in " ".join(said.split()) for said in (done.stdout, done.stderr))
    assert sorted(asked.system for asked in model.asked) == [exports.PROMPT] * 6 + [f"{exports.PROMPT}\n\n{CURE}"] * 6
    assert {(asked.api, asked.body["model"], *asked.tools) for asked in model.asked} == {
        (spoken, "small", "refund", "look_up")
    }
    [experiment] = client.request("GET", f"fixes/{fix}/experiments")["results"]
    assert (experiment["step_only"], experiment["anchor"]) == (True, 2)

    ehub("verify-step", fix, "--step", "4", "--api", api, "--control-only", "--trials", "1", "-y", "--recurred", "true")
    assert (model.asked[-1].calls, model.asked[-1].results) == ([("refund", {"order": 7})], [exports.ERROR])


def test_a_case_gives_the_check_and_files_give_the_prompt_and_its_values(ehub, client, fix, model):
    rule = {"kind": "before", "tool": "look_up", "other": "refund"}
    case = client.request("POST", "cases", {"incident": client.fix(fix)["incident"], "rule": rule})
    printed = ehub("verify-step", fix, "--step", "2", "--print-prompt").stdout
    assert CUSTOMER not in printed
    ehub.write("changed.json", b"\xef\xbb\xbf" + printed.replace(exports.PROMPT, CURE).encode())
    ehub.write("values.json", {case["redacted"][0]: CUSTOMER})
    given = ["--case", case["id"], "--changed-prompt", "changed.json", "--stand-ins", "values.json"]
    assert ehub.json("verify-step", fix, "--step", "2", "--trials", "6", "--yes", *given)["verdict"] == "verified"
    assert {asked.task for asked in model.asked} == {f"Refund order 7 for {CUSTOMER}"}


def test_what_would_prove_nothing_is_refused_and_a_failed_call_is_no_pass(ehub, client, fix, model):
    verify = ["verify-step", fix, "--step", "2", "--trials", "2", "--yes"]
    ehub.write("same.txt", exports.PROMPT.encode() + b"\r\n")
    ehub.write("odd.json", {"messages": ["Hello."]})
    assert "same as the recorded one" in ehub(*verify, *RECURRED, "--system", "same.txt", code=1).stderr
    assert "must hold `messages`" in ehub(*verify, *RECURRED, "--prompt", "odd.json", code=1).stderr
    assert "does not find the failure" in ehub(*verify, "--recurred-if", "output~clerk", code=1).stderr
    assert model.asked == []
    model.script = lambda asked: refusal(400, "There is no such model.")
    said = ehub(*verify, *RECURRED, code=1).stderr
    assert ("There is no such model." in said, "nothing was recorded" in said) == (True, True)
    assert client.fix(fix)["verdict"] == "untested"
