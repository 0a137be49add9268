import base64
import contextlib
import gzip
import itertools
import json
import secrets
import socket
import stat
import threading
from pathlib import Path

import httpx
import openai
import pytest

from errorhub_client import sources
from errorhub_client.proxy import upstreams
from errorhub_client.replay import ReplayError
from tests.client.proxy.conftest import APIS, DONE, ask, client
from tests.support.model_server import Says, refusal
from tests.support.scripted import Reply, Server
from tests.support.sdk_agent import SYSTEM, TASK

SOON = {"retry-after-ms": "1"}


def told(steps):
    return [(s["agent_name"], s["event_type"], s.get("input"), s.get("output"), s.get("error")) for s in steps]


@pytest.mark.parametrize(("api", "way"), [*itertools.product(APIS, ["", "stream"]), ("responses", "chain")])
def test_the_tape_is_a_run_with_each_thing_once(deck, model, api, way):
    model.compress = True
    assert deck.play(api, way) == DONE
    assert told(deck.steps) == [
        ("system", "agent.step", None, SYSTEM, None),
        ("user", "agent.step", None, TASK, None),
        ("assistant", "tool.call", {"tool": "look_up", "arguments": {"order": 7}}, "Let me look.", None),
        ("look_up", "tool.result", None, '{"id": 7, "total": 30}', None),
        ("assistant", "tool.call", {"tool": "refund", "arguments": {"order": 7}}, None, None),
        ("refund", "tool.result", None, None, "Error: ledger closed"),
        ("assistant", "agent.step", None, DONE, None),
    ]
    run = deck.last.trajectory
    assert (run["goal"], run["metadata"]["model"], deck.last.is_http) == (TASK, "scripted-1", True)
    if (api, way) != ("chat", "stream"):  # which tells its usage only when asked to
        assert run["metadata"]["usage"]["output_tokens"] == 30


def test_what_is_said_twice_is_two_steps_even_when_the_agent_forgets_its_early_turns(deck, model):
    model.script = lambda asked: "Sure?"
    messages = []
    with deck.running() as env:
        for _ in range(4):
            messages = [*messages[-2:], {"role": "user", "content": "yes"}]
            messages.append(client(env).chat.completions.create(model="m", messages=messages).choices[0].message)
    assert [step["output"] for step in deck.steps] == ["yes", "Sure?"] * 4


@pytest.mark.parametrize("in_one_message", [False, True])
def test_a_tape_grows_with_the_conversation_and_not_with_its_square(deck, model, in_one_message):
    model.script = lambda asked: "Go on."

    def size(turns):
        said = []
        with deck.running() as env, httpx.Client(base_url=env["OPENAI_BASE_URL"]) as http:
            for _ in range(turns):
                said.append(secrets.token_hex(1000))
                messages = [{"role": "user", "content": text} for text in (["".join(said)] if in_one_message else said)]
                http.post("/chat/completions", json={"model": "m", "messages": messages})
        assert deck.last.calls[-1].request["messages"] == messages
        return Path(deck.path).stat().st_size

    assert size(40) < 2.1 * size(20)


def test_only_the_owner_reads_a_tape_and_the_hub_is_sent_only_its_steps(deck):
    Path(deck.path).touch(0o644)
    deck.play("chat")
    assert stat.S_IMODE(Path(deck.path).stat().st_mode) == 0o600
    assert json.loads(sources.read(Path(deck.path))) == {"trajectory": deck.last.trajectory}


def test_a_stream_reaches_the_agent_as_it_arrives_and_replays_event_by_event(deck, model):
    has_begun, waited = threading.Event(), []
    model.script = lambda asked: Says("Grüße aus 東京, " * 4, midway=lambda: waited.append(has_begun.wait(30)))

    def chunks(env):
        return [(has_begun.set(), chunk.to_dict())[1] for chunk in ask(client(env), stream=True)]

    with deck.running() as env:
        recorded = chunks(env)
        ask(client(env), "More")
    with deck.running("control", anchor=3) as env:
        assert chunks(env) == recorded
    assert (waited, len(model.asked)) == ([True], 2)


def test_the_sdks_retries_are_one_call_and_are_not_replayed(deck, model):
    replies = iter([refusal(429, "Slow down.", **SOON), refusal(503, "Busy.", **SOON), "Hi.", "Bye.", "Bye."])
    model.script = lambda asked: next(replies)
    with deck.running() as env:
        ask(client(env)), ask(client(env), "More")
    assert [(step["output"], step["metadata"].get("retries")) for step in deck.steps[:2]] == [
        ("Hello", None),
        ("Hi.", 2),
    ]
    with deck.running("certify", anchor=3) as env:
        ask(client(env, max_retries=0)), ask(client(env), "More")
    assert deck.last.certificate["calls_matched"] == 2


def test_a_call_that_failed_stays_on_the_tape_when_the_agent_did_something_else_before_asking_again(deck, model):
    model.script = lambda asked: refusal(503, "Busy.") if len(model.asked) == 1 else "Fine."
    for arm in (None, "certify"):
        with deck.running(arm, anchor=4) as env:
            with pytest.raises(openai.InternalServerError):
                ask(sdk := client(env, max_retries=0))
            ask(sdk, "Fall back"), ask(sdk)
        assert ([call.status for call in deck.last.calls], deck.last.divergence) == ([503, 200, 200], None)


@pytest.mark.parametrize(("status", "raised"), [(400, openai.BadRequestError), (500, openai.InternalServerError)])
def test_an_error_is_a_step_and_is_raised_again(deck, model, status, raised):
    model.script = lambda asked: refusal(status, "Too long.", **SOON) if asked.task == "Hello" else "Fine."
    for arm in (None, "certify"):
        with deck.running(arm, anchor=3) as env:
            with pytest.raises(raised, match="Too long"):
                ask(client(env))
            ask(client(env), "Hi")
        assert deck.steps[1]["error"] == f"The model's API answered {status}: Too long."
    assert (deck.last.certificate["calls_matched"], len(model.asked)) == (2, 5 if status == 500 else 3)


def test_a_stream_that_breaks_off_breaks_off_for_the_agent_and_in_the_replay(deck, model):
    model.script = lambda asked: Says("One two three four five six", midway=lambda: 1 / 0)
    for arm in (None, "control"):
        with deck.running(arm, anchor=4) as env:
            with pytest.raises(openai.APIConnectionError):
                list(ask(client(env), stream=True))
            ask(client(env), "Hi")
        assert [step.get("output") or step["error"] for step in deck.steps[1:3]] == [
            "One two three four",
            "The model's reply broke off.",
        ]


def test_an_agent_that_hangs_up_keeps_what_it_had_read(deck, model):
    model.script = lambda asked: Says("One two three four five six", midway=model.closed.wait)
    with deck.running() as env, ask(client(env), stream=True) as stream:
        read = "".join(chunk.choices[0].delta.content for chunk in itertools.islice(stream, 4))
    assert (deck.steps[1]["output"], deck.last.calls[0].cut_by) == (read, "agent")


def test_a_call_that_the_agent_gave_up_on_is_replaced_by_its_retry(deck, model):
    model.script = lambda asked: Reply({}, after_seconds=600) if len(model.asked) == 1 else "Hi."
    with deck.running() as env:
        with pytest.raises(openai.APITimeoutError):
            ask(client(env, timeout=0.3, max_retries=0))
        ask(client(env))
    assert [(call.status, call.retries) for call in deck.last.calls] == [(200, 1)]


def test_other_routes_are_recorded_and_replayed_but_are_no_steps(deck, model):
    sound = Reply(bytes(range(256)), headers={"Content-Type": "audio/mpeg"})
    answer = model.answer
    model.answer = lambda path, *rest: sound if "/audio/" in path else answer(path, *rest)

    def agent(sdk):
        speech = sdk.audio.speech.create(model="m", voice="alloy", input="Hi").read()
        heard = sdk.audio.transcriptions.with_raw_response.create(model="m", file=("a.mp3", speech)).content
        vector = sdk.embeddings.create(model="m", input="four").data[0].embedding
        return speech, heard, vector, sdk.models.list().data[0].id, ask(sdk).choices[0].message.content

    with deck.running() as env:
        recorded = agent(client(env))
    model.paths.clear()
    with deck.running("certify", anchor=1) as env:
        assert agent(client(env)) == recorded == (sound.body, sound.body, [4, 0.5], "m", "Let me look.")
    assert (model.paths, len(deck.steps), deck.last.certificate["calls_matched"]) == (["/v1/chat/completions"], 2, 5)


def test_a_request_may_be_chunked_and_compressed(deck):
    body = gzip.compress(json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}]}).encode())
    headers = {"Content-Encoding": "gzip", "Content-Type": "application/json"}
    with deck.running() as env:
        url = f"{env['OPENAI_BASE_URL']}/chat/completions"
        assert httpx.post(url, content=iter([body[:9], body[9:]]), headers=headers).status_code == 200
        assert httpx.post(url, content=b"not gzip", headers=headers).status_code == 400
    assert [step["output"] for step in deck.steps] == ["Hi", "Let me look."]


@pytest.mark.parametrize(
    "body", [b"<html>", b"[]", b'{"choices": [1, {"message": 2}], "output": 3, "content": [null]}']
)
@pytest.mark.parametrize("route", ["chat/completions", "responses", "messages"])
def test_a_reply_of_no_known_shape_passes_through_and_loses_no_tape(deck, model, route, body):
    model.script = lambda asked: Reply(body)
    request = {"input" if route == "responses" else "messages": [{"role": "user", "content": "Hi"}]}
    with deck.running() as env:
        assert httpx.post(f"{env['OPENAI_BASE_URL']}/{route}", json=request).content == body
    assert deck.steps[0]["output"] == "Hi"


def test_no_credential_reaches_the_tape(deck, model, monkeypatch):
    names = ["header", "query", "base_query", "password", "environment", "mcp", "field", "issued"]
    own = {name: f"{secrets.token_hex(10)}a1" for name in names}
    unknown_key, short_key = f"sk-proj-1{secrets.token_hex(20)}", "tiny"
    monkeypatch.setenv("SHOP_API_TOKEN", own["environment"])
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1?key={own['base_query']}")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url.replace("//", f"//me:{own['password']}@"))
    answer = model.answer
    model.answer = lambda path, *rest: Reply({"token": own["issued"]}) if "oauth" in path else answer(path, *rest)

    def echo(asked):
        sent = f"{dict(asked.headers)} {model.paths[-1]}, or {model.key[:7]}****{model.key[-4:]}"
        return Says(f"You said {asked.task}") if asked.body.get("stream") else refusal(401, sent)

    model.script = echo
    with deck.running() as env:
        told_key = f"{model.key} {own['environment']} {unknown_key}"
        heard = "".join(chunk.choices[0].delta.content or "" for chunk in ask(client(env), told_key, stream=True))
        sdk = client(env, api_key=short_key, default_headers={"X-Gateway-Token": own["header"]})
        with contextlib.suppress(openai.AuthenticationError):
            ask(sdk, extra_query={"api-key": own["query"]}, extra_body={"api_key": own["field"]})
        servers = [{"type": "url", "url": "https://mcp.example/", "authorization_token": own["mcp"]}]
        request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "mcp_servers": servers}
        httpx.post(f"{env['ANTHROPIC_BASE_URL']}/v1/messages", json=request)
        assert own["issued"] in httpx.post(f"{env['ANTHROPIC_BASE_URL']}/v1/oauth/token").text
    assert (told_key in heard, own["query"] in model.paths[1], own["base_query"] in model.paths[1]) == (True,) * 3
    spelled = "".join(e["data"]["choices"][0]["delta"].get("content", "") for e in deck.last.calls[0].chunks[:-1])
    assert spelled == deck.steps[1]["output"] == "You said [credential] [credential] [credential]"
    basic = base64.b64encode(f"me:{own['password']}".encode()).decode()
    secret = [*own.values(), model.key, f"****{model.key[-4:]}", unknown_key, short_key, basic]
    assert [value for value in secret if value in Path(deck.path).read_text()] == []


def test_a_tape_replays_under_another_key_and_a_plain_word_for_a_key_stays_in_the_conversation(
    deck, model, monkeypatch
):
    monkeypatch.setenv("PROJECT_KEY", "SHOP-2031")
    for arm in (None, "certify"):
        monkeypatch.setenv("SHOP_TOKEN", token := f"a1{secrets.token_hex(8)}")
        with deck.running(arm, anchor=3) as env:
            ask(client(env, api_key="ollama"), f"Tell ollama SHOP-2031 {token}."), ask(client(env), "More")
    assert (deck.steps[0]["output"], deck.last.divergence) == ("Tell ollama SHOP-2031 [credential].", None)


def test_the_proxy_serves_nobody_who_lacks_its_address_and_nobody_after_the_run(deck, model):
    with httpx.Client() as kept_alive:
        with deck.running() as env:
            url = httpx.URL(f"{env['OPENAI_BASE_URL']}/models")
            guesses = ["/v1/models", "/openai_base_url/models", f"/{'0' * 32}/openai_base_url/models"]
            assert [httpx.get(url.copy_with(path=path)).status_code for path in guesses] == [403] * 3
            assert (url.host, model.paths) == ("127.0.0.1", [])
            assert kept_alive.get(url).status_code == 200
        assert kept_alive.get(url).status_code == 403


def test_a_provider_that_cannot_be_reached_is_named(deck, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", url := f"http://127.0.0.1:{unused.getsockname()[1]}")
        with deck.running() as env, pytest.raises(openai.InternalServerError, match=f"cannot reach {url}"):
            ask(client(env, max_retries=0))


def test_a_companys_proxy_carries_the_forwarded_call_and_not_the_agents(deck, model, monkeypatch):
    with Server([Reply({"data": ["through"]})]) as company:
        monkeypatch.setenv("HTTP_PROXY", company.url)
        monkeypatch.setenv("NO_PROXY", "intranet.example")
        with deck.running() as env:
            assert env["NO_PROXY"] == env["no_proxy"] == "intranet.example,127.0.0.1"
            assert httpx.get(f"{env['OPENAI_BASE_URL']}/models", trust_env=False).json() == {"data": ["through"]}
    assert (company.headers[0]["Host"], model.paths) == (model.url.removeprefix("http://"), [])


def test_each_variable_goes_where_it_pointed_and_one_that_is_not_set_follows_its_sibling():
    found = upstreams.find(
        {"OPENAI_API_BASE": "http://a.example/v1/", "ANTHROPIC_API_BASE": "http://b.example/v1/messages"}
    )
    assert upstreams.target(found["OPENAI_BASE_URL"], "/responses", "x=1") == "http://a.example/v1/responses?x=1"
    assert upstreams.target(found["ANTHROPIC_BASE_URL"], "/v1/messages", "") == "http://b.example/v1/messages"
    assert {url.host for url in upstreams.find({}).values()} == {"api.openai.com", "api.anthropic.com"}
    with pytest.raises(ReplayError, match="OPENAI_BASE_URL must be a URL"):
        upstreams.find({"OPENAI_BASE_URL": "localhost:8000"})
