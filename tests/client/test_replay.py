import asyncio
import functools
import random
import subprocess
from dataclasses import dataclass

import numpy as np
import pydantic
import pytest

from errorhub_client.replay import Diverged, Plan, ReplayError, Session, Tape
from errorhub_client.replay.edits import edited


@pytest.fixture
def tape(tmp_path):
    return str(tmp_path / "tape.json")


def play(agent, tape, arm=None, **plan):
    """Without an arm, it records."""
    with Session(tape, plan=arm and Plan(arm, tape=tape, **plan)) as session:
        return agent(session), session.tape


class Game:
    """Rolls a die three times. Its snapshot holds the seed, and the stream's position only if it is `careful`."""

    def __init__(self, careful=True):
        self.careful, self.rng, self.rolls, self.really_rolled = careful, random.Random(5), [], 0

    def roll(self, turn):
        self.really_rolled += 1
        self.rolls.append(self.rng.randint(1, 1000))
        return "rolled"

    def restore(self, saved):
        self.rolls, self.rng = saved["rolls"], random.Random(saved["seed"])
        for _ in self.rolls if self.careful else []:
            self.rng.randint(1, 1000)

    def __call__(self, session):
        session.state("game", lambda: {"rolls": self.rolls, "seed": 5}, self.restore)
        session.random("die", lambda: self.rng, restore=False)
        roll = session.tool(self.roll)
        for turn in range(3):
            roll(turn)
        return len(self.rolls) == 3


def test_a_faithful_replay_repeats_no_effect_before_the_anchor_and_is_certified(tape):
    play(original := Game(), tape)
    _, new = play(again := Game(), tape, "certify", anchor=4)
    assert (again.really_rolled, again.rolls) == (1, original.rolls)
    assert (new.certificate["calls_matched"], new.certificate["random_streams"], new.divergence) == (3, 1, None)


def test_resetting_the_seed_but_not_the_position_is_refused_though_the_grade_matches(tape):
    grade, _ = play(Game(), tape)
    replayed_grade, new = play(Game(careful=False), tape, "certify", anchor=4)
    assert (grade, replayed_grade, new.certificate) == (True, True, None)
    assert (
        new.divergence
        == "The call of roll at step 0 diverged: the random stream 'die' is at another position after it."
    )


def test_trials_share_the_past_and_draw_their_own_future(tape):
    play(original := Game(), tape)
    games = [Game() for _ in range(4)]
    for game, seed in zip(games, [1, 2, 3, 1], strict=True):
        play(game, tape, "control", anchor=4, seed=seed)
    assert all(game.rolls[:2] == original.rolls[:2] for game in games)
    assert (len({game.rolls[2] for game in games}), games[0].rolls) == (3, games[3].rolls)


@pytest.mark.parametrize("make", [random.Random, np.random.default_rng])
def test_draws_between_calls_repeat_though_the_calls_that_also_draw_are_not_made(tape, make):
    def agent(session, seed):
        rng = make(seed)
        session.random("shared", rng)
        ask = session.model(lambda noise: rng.random(), name="ask")
        return [ask(rng.random()) for _ in range(3)]

    answers, _ = play(lambda session: agent(session, 1), tape)
    replayed, new = play(lambda session: agent(session, 99), tape, "certify", anchor=2)
    assert (replayed, new.divergence) == (answers, None)


def chat(session, question="Which day?"):
    reply = session.model(lambda prompt, fix: {"role": "assistant", "content": f"{prompt} {fix}"}, name="reply")
    return [reply(prompt, session.fix) for prompt in (question, "And then?")]


def test_the_fix_applies_from_the_anchor_on(tape):
    play(chat, tape)
    replies, new = play(chat, tape, "treatment", anchor=1, fix={"summary": "Monday"})
    assert [reply["content"] for reply in replies] == ["Which day? None", "And then? {'summary': 'Monday'}"]
    assert [event.get("metadata") for event in new.trajectory["events"]] == [{"replayed": True}, None]


def test_another_request_before_the_anchor_is_named_even_if_the_agent_swallows_the_error(tape):
    def stubborn(session):
        with pytest.raises(Diverged):
            chat(session, "Which week?")

    play(chat, tape)
    with pytest.raises(Diverged, match="reply at step 0 diverged: its request differs in prompt"):
        play(stubborn, tape, "control", anchor=1)


def test_a_result_that_differs_or_a_run_that_ends_early_is_not_certified(tape):
    def agent(*answers):
        return lambda session: [session.model(lambda a=answer: a, name="ask")() for answer in answers]

    play(agent(1, 2), tape)
    assert "step 1 diverged: its result differs" in play(agent(1, 3), tape, "certify", anchor=1)[1].divergence
    assert "the run ended before it" in play(agent(1), tape, "certify", anchor=1)[1].divergence
    assert "the tape had ended" in play(agent(1, 2, 3), tape, "certify", anchor=1)[1].divergence


@pytest.mark.parametrize(
    ("intervention", "edit", "expected"),
    [
        ("repair", {"content": "Monday."}, {"content": "Monday."}),
        ("reattribute", "user", {"role": "user", "content": "Which day? None"}),
        ("substitute", None, {"role": "assistant", "content": "There is nothin"}),
        ("inject", "Be sure.", {"role": "assistant", "content": "Which day? None\nBe sure."}),
    ],
)
def test_an_edit_of_the_history_changes_the_treatment_arm_only(tape, intervention, edit, expected):
    original, _ = play(chat, tape)
    design = {"anchor": 0, "intervention": intervention, "edit": edit}
    assert play(chat, tape, "treatment", **design)[0] == [expected, original[1]]
    assert play(chat, tape, "control", **design)[0] == original


def test_an_edit_finds_the_text_behind_thoughts_and_settings():
    def response(text):
        message = {"role": "assistant", "content": [{"type": "output_text", "text": text}]}
        return {"text": {"format": {"type": "text"}}, "output": [{"type": "reasoning", "summary": []}, message]}

    assert edited(response("Monday."), "inject", "Be sure.") == response("Monday.\nBe sure.")


def test_an_edit_needs_something_to_edit():
    with pytest.raises(ReplayError, match="no message with a role"):
        edited("plain text", "reattribute", "user")


def test_the_edited_steps_effects_are_undone_only_when_asked(tape):
    play(Game(), tape)
    for undo, rolls in [(False, 3), (True, 2)]:
        play(game := Game(), tape, "treatment", anchor=2, intervention="repair", edit="passed", undo_effects=undo)
        assert (len(game.rolls), game.really_rolled) == (rolls, 1)


def test_calls_that_overlap_replay_in_any_order_and_nested_calls_are_not_recorded(tape):
    fetched = []

    def agent(pages):
        async def main(session):
            clean = session.tool(str.strip)

            @session.tool
            async def fetch(page):
                await asyncio.sleep(0.01 / page)
                fetched.append(page)
                return clean(f" page {page} ")

            return sorted(await asyncio.gather(*map(fetch, pages))), await fetch(3)

        return lambda session: asyncio.run(main(session))

    recorded, first = play(agent([1, 2]), tape)
    replayed, new = play(agent([2, 1]), tape, "certify", anchor=4)
    assert (replayed, new.divergence, len(first.calls), fetched) == (recorded, None, 3, [2, 1, 3, 3])
    with pytest.raises(ReplayError, match="ran alongside other calls; anchor at the first, step 0"):
        play(agent([1, 2]), tape, "control", anchor=2)


@dataclass
class Order:
    total: int


class OutOfStock(LookupError):
    def __init__(self, item, count):
        super().__init__(f"{count} of {item}")


def test_errors_and_objects_come_back_as_they_were(tape):
    def reserve():
        raise OutOfStock("pens", 3)

    def agent(session, **decode):
        with pytest.raises(OutOfStock, match="3 of pens"):
            session.tool(reserve)()
        order = session.tool(lambda: Order(7), name="order", **decode)()
        return session.model(lambda total: total, name="ask")(order.total)

    play(agent, tape)
    assert play(lambda s: agent(s, decode=lambda saved: Order(**saved)), tape, "certify", anchor=4)[1].certificate
    with pytest.raises(ReplayError, match="wrap it with decode="):
        play(agent, tape, "control", anchor=4)


class Refusal(Exception):
    def __init__(self, order):
        self.order = order

    def __str__(self):
        return f"not for {self.order.total}"


@pytest.mark.parametrize(
    ("error", "field"),
    [
        (subprocess.CalledProcessError(2, ["make"], b"no rule"), "returncode"),
        (FileNotFoundError(2, "No such file or directory", "notes.txt"), "filename"),
        (Refusal(Order(7)), "__cause__"),
    ],
)
def test_a_replayed_error_says_what_it_said(tape, error, field):
    def fail():
        raise error

    def agent(session):
        with pytest.raises(type(error)) as caught:
            session.tool(fail)()
        return session.model(lambda *said: None, name="ask")(str(caught.value), getattr(caught.value, field, None))

    play(agent, tape)
    assert play(agent, tape, "certify", anchor=2)[1].certificate


def test_arguments_that_are_not_json_are_recorded_and_match_again(tape):
    class Answer(pydantic.BaseModel):
        day: str

    contexts = [object(), object()]

    def agent(session):
        ask = session.model(lambda **options: "Monday", name="ask")
        return ask(prompt="Which day?", format=Answer, context=contexts.pop(), grid={(0, 1): 2}, tags={"b", "a"})

    first = play(agent, tape)[1].calls[0].request
    assert (first["prompt"], first["tags"], first["format"].endswith(".Answer")) == ("Which day?", ["a", "b"], True)
    assert play(agent, tape, "certify", anchor=0)[1].certificate


def test_a_call_that_undoes_what_the_agent_did_undoes_it_in_the_replay_too(tape):
    def agent(session):
        outbox = []
        session.state("outbox", lambda: outbox, lambda saved: outbox.__setitem__(slice(None), saved))
        flush = session.tool(lambda: [outbox.pop() for _ in outbox[:]], name="flush")
        return [outbox.append(mail) or flush() for mail in "abc"]

    play(agent, tape)
    assert play(agent, tape, "control", anchor=4)[0] == [["a"], ["b"], ["c"]]


def test_any_async_callable_is_awaited_and_a_hidden_coroutine_is_refused():
    class Model:
        async def __call__(self, prompt):
            return prompt.upper()

    session = Session()
    for model in (Model(), functools.partial(Model())):
        assert asyncio.run(session.model(model)("hi")) == session.tape.calls[-1].result == "HI"
    with pytest.raises(ReplayError, match="wrap an `async def`"):
        session.model(lambda: Model()("hi"))()


def test_a_run_that_raises_still_leaves_its_tape(tape):
    with pytest.raises(ZeroDivisionError):
        play(lambda session: 1 / 0, tape)
    assert Tape.load(tape).trajectory["events"][-1]["error"] == "ZeroDivisionError: division by zero"
