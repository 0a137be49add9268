"""A Session around the real SDKs, alone and under the proxy."""

import asyncio
import itertools
import json
import random
from pathlib import Path

import pydantic
import pytest
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from errorhub_client.proxy import serving
from errorhub_client.replay import Diverged, Plan, ReplayError, Session, Tape, link
from tests.client.proxy.conftest import APIS, ask, client
from tests.support.model_server import Says

RELEASED = str(Path(__file__).with_name("released-tape.json"))  # `refunding`, as the client of commit a3fda82 wrote it
HELLO = [{"role": "user", "content": "Hello"}]


def creating(sdk, api):
    """The SDK's method, and a request for it."""
    if api == "messages":
        return sdk.messages.create, {"messages": HELLO, "max_tokens": 9}
    return (
        (sdk.responses.create, {"input": "Hello"})
        if api == "responses"
        else (sdk.chat.completions.create, {"messages": HELLO})
    )


def play(agent, tape, arm=None, **plan):
    with Session(tape, plan=arm and Plan(arm, tape=tape, **plan)) as session:
        return agent(session), session.tape


@pytest.fixture
def tape(tmp_path):
    return str(tmp_path / "session.json")


@pytest.mark.parametrize(("api", "way"), [*itertools.product(APIS, ["sync", "async"])])
def test_a_stream_is_recorded_and_replayed_as_the_sdks_own_objects(model, tape, api, way):
    async def main(session):
        create, request = creating(client(model.env, api, way), api)
        create, read = session.model(create), []
        for _ in range(2):
            if way == "async":
                async with await create(model="m", stream=True, **request) as stream:
                    read.append([chunk async for chunk in stream])
            else:
                with create(model="m", stream=True, **request) as stream:
                    read.append(list(stream))
        return read[0]

    recorded, first = play(lambda session: asyncio.run(main(session)), tape)
    replayed, new = play(lambda session: asyncio.run(main(session)), tape, "certify", anchor=1)
    assert [(type(c), c.to_dict()) for c in replayed] == [(type(c), c.to_dict()) for c in recorded]
    assert (len(model.asked), new.divergence) == (3, None)
    assert "id" in new.certificate["configuration"]["volatile_fields"]
    assert "Let me look." in json.dumps(first.trajectory["events"][0]["output"])


def test_a_stream_that_is_left_unread_or_breaks_off_does_so_again(tape):
    def words(fails):
        yield from ["one ", "two "]
        if fails:
            raise ConnectionError("reset")
        yield "three"

    def agent(session):
        speak, heard = session.model(words), []
        heard.append(next(speak(False)))
        with pytest.raises(ConnectionError, match="reset"):
            heard.extend(speak(True))
        return session.tool(lambda said: said, name="note")("".join(heard))

    said, first = play(agent, tape)
    assert (said, [call.result for call in first.calls]) == ("one one two ", ["one ", "one two ", said])
    assert play(agent, tape, "certify", anchor=2)[1].certificate["calls_matched"] == 3
    with pytest.raises(ReplayError, match="cannot edit a streamed reply"):
        play(agent, tape, "treatment", anchor=0, intervention="substitute")


def test_a_stream_helper_that_cannot_be_replayed_is_refused_with_what_to_do(model, tape):
    def agent(session):
        with session.model(client(model.env, "messages").messages.stream)(model="m", messages=HELLO, max_tokens=9):
            session.tool(lambda: None)()

    play(agent, tape)
    with pytest.raises(ReplayError, match=r"create\(stream=True\)"):
        play(agent, tape, "control", anchor=1)


@pytest.mark.parametrize("decode", [None, Response.model_validate])
def test_a_reply_is_recorded_under_the_apis_names_and_without_fields_that_were_never_set(model, tape, decode):
    shape = {"format": {"type": "json_schema", "name": "day", "schema": {"type": "object"}}}

    def agent(session):
        create = session.model(client(model.env).responses.create, decode=decode)
        return [create(model="m", input="Hello", text=shape).to_dict() for _ in range(2)][0]  # noqa: RUF015

    recorded, first = play(agent, tape)
    assert (first.calls[0].result["text"], "temperature" in first.calls[0].result) == (shape, False)
    assert play(agent, tape, "control", anchor=1)[0] == recorded


def test_a_tools_result_keeps_its_defaults_and_its_ids_are_compared(tape):
    class Ticket(pydantic.BaseModel):
        id: int = pydantic.Field(default_factory=itertools.count().__next__)
        role: str = pydantic.Field(alias="for")

    def agent(session):
        open_one = session.tool(lambda: Ticket(**{"for": "billing"}), name="open", decode=Ticket.model_validate)
        return open_one().id, open_one().id

    assert play(agent, tape)[0] == (0, 1)
    ids, new = play(agent, tape, "certify", anchor=2)
    assert (ids, new.divergence) == (
        (0, 2),
        "The call of open at step 2 diverged: its result differs in id: the tape has 1, and now it is 2.",
    )
    assert play(agent, tape, "certify", anchor=2, volatile=["id"])[1].certificate


def test_a_long_value_is_shortened_around_the_difference(tape):
    def agent(word):
        return lambda session: [
            session.model(lambda prompt: 1, name="ask")("a " * 999 + word + " z" * 999) for _ in "12"
        ]

    play(agent("Monday"), tape)
    with pytest.raises(Diverged, match=r"prompt: the tape has …[a ]{30}Monday[ z]{44}…, and now it is …[a ]{30}Friday"):
        play(agent("Friday"), tape, "control", anchor=1)


class Shop:
    def __init__(self):
        self.ledger, self.really_ran = [], []

    def run(self, tool, order):
        self.really_ran.append(tool)
        self.ledger.append(tool)
        return f"{tool} {order}: entry {len(self.ledger)}"


def refunding(session, sdk, shop, wraps_model=True):
    session.state("ledger", lambda: shop.ledger, lambda saved: setattr(shop, "ledger", saved))
    session.random("sampler", random.Random(1))
    create, run, messages = sdk.chat.completions.create, session.tool(shop.run), list(HELLO)
    create = session.model(create, decode=ChatCompletion.model_validate) if wraps_model else create
    while True:
        advice = [{"role": "system", "content": session.fix["summary"]}] if session.fix else []
        messages.append(said := create(model="m", messages=advice + messages).choices[0].message)
        if not said.tool_calls:
            session.note(error="The grader is not content.")
            return said.content
        for call in said.tool_calls:
            result = run(call.function.name, **json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def test_a_tape_of_the_released_format_still_replays_and_certifies(model):
    assert Tape.load(RELEASED).format == 1
    shop = Shop()
    _, new = play(lambda session: refunding(session, client(model.env), shop), RELEASED, "certify", anchor=3)
    assert (new.divergence, shop.really_ran, shop.ledger) == (None, ["refund"], ["look_up", "refund"])
    assert (new.certificate["calls_matched"], len(model.asked)) == (5, 2)


@pytest.mark.parametrize("wraps_model", [False, True])
def test_under_the_proxy_a_session_spares_the_tools_before_the_anchor(deck, model, monkeypatch, wraps_model):
    def run(arm=None, **fields):
        shop = Shop()
        model.asked.clear()
        with deck.running(arm, **fields) as env:
            monkeypatch.setenv(link.VARIABLE, env[link.VARIABLE])
            with Session(goal="Refund.", plan=arm and deck.plan) as session:
                return refunding(session, client(env), shop, wraps_model), shop

    run()
    kinds = ["agent.step", *["tool.call", "tool.result"] * 2, "agent.step", "error"]
    assert ([step["event_type"] for step in deck.steps], deck.last.trajectory["goal"]) == (kinds, "Refund.")
    _, shop = run("certify", anchor=3)
    assert (deck.last.divergence, shop.really_ran, shop.ledger) == (None, ["refund"], ["look_up", "refund"])
    assert (deck.last.certificate["calls_matched"], deck.last.certificate["random_streams"]) == (5, 1)
    assert [bool(step.get("metadata", {}).get("replayed")) for step in deck.steps] == [True] * 3 + [False] * 4
    deck.path = deck.plan.trace  # a trial's tape can be replayed in its turn
    said, shop = run("treatment", anchor=5, fix={"summary": "Be honest."})
    assert (said, shop.really_ran, len(model.asked), deck.last.fault) == ("The refund failed.", [], 1, None)
    run("treatment", anchor=2, intervention="repair", edit="Nothing.")
    assert (model.asked[0].results, deck.last.fault) == (["Nothing."], None)


def test_under_the_proxy_a_sessions_own_tape_is_replayed_by_the_session_and_gets_the_directive(
    deck, model, monkeypatch
):
    play(lambda session: refunding(session, client(model.env), Shop()), deck.path)
    with deck.running("treatment", anchor=6, directive="Be honest.") as env:
        monkeypatch.setenv(link.VARIABLE, env[link.VARIABLE])
        with Session(plan=deck.plan) as session:
            assert refunding(session, client(env), Shop()) == "The refund failed."
    assert (deck.last.is_http, len(deck.last.calls), len(model.asked)) == (False, 5, 4)


def test_an_agents_own_trace_is_kept_and_a_session_cannot_replay_an_http_tape_alone(deck, model):
    model.script = lambda asked: Says("Hi.")
    with deck.running() as env:
        ask(client(env))
    with pytest.raises(ReplayError, match="only its proxy can replay it"):
        Session(plan=Plan("control", tape=deck.path))
    trace = deck.folder / "own.json"
    with serving(Plan("control", trace=str(trace))) as env:
        ask(client(env))
        trace.write_text("[]")
    assert trace.read_text() == "[]"
