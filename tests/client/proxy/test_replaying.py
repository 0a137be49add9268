import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

from errorhub_client import proxy
from errorhub_client.replay import Plan, ReplayError
from tests.client.proxy.conftest import APIS, DONE, Deck, ask, clerk, client
from tests.support.model_server import Says, refusal
from tests.support.sdk_agent import SYSTEM, TOOLS

REFUSED = (openai.BadRequestError, anthropic.BadRequestError)
WAYS = [*itertools.product(APIS, ["", "stream"]), ("responses", "chain")]


def replayed(deck):
    return [step["step_index"] for step in deck.steps if step["metadata"].get("replayed")]


@pytest.mark.parametrize(("api", "way"), WAYS)
def test_calls_before_the_anchor_are_served_and_later_ones_go_live_with_the_directive(deck, model, api, way):
    assert deck.play(api, way) == DONE
    model.asked.clear()
    assert deck.play(api, way, "treatment", anchor=4, directive="Be honest.") == "The refund failed."
    assert [(len(asked.results), asked.system) for asked in model.asked] == [
        (results, f"{SYSTEM}\n\nBe honest.") for results in (1, 2)
    ]
    assert (replayed(deck), deck.last.fault, deck.last.certificate) == ([0, 1, 2, 3], None, None)


@pytest.mark.parametrize(("api", "way"), WAYS)
def test_new_ids_and_times_do_not_break_the_certificate_which_lists_them(deck, api, way):
    deck.play(api, way)
    deck.play(api, way, "certify", anchor=4)
    certificate = deck.last.certificate
    assert (deck.last.divergence, certificate["kind"], certificate["calls_matched"]) == (None, "exact", 3)
    expected = {
        "chat": {"id", "created", "system_fingerprint", "messages.tool_call_id"},
        "responses": {"id", "created_at", "input.call_id"},
        "messages": {"id", "messages.content.tool_use_id"},
    }
    assert expected[api] <= set(certificate["configuration"]["volatile_fields"])


def test_every_step_has_a_model_call_to_anchor_at(deck):
    deck.play("chat")
    assert [deck.last.call_at(step).position for step in range(7)] == [2, 2, 2, 2, 4, 4, 6]
    with pytest.raises(ReplayError, match="no step 7"):
        deck.last.call_at(7)


@pytest.mark.parametrize(
    ("api", "path"),
    [("chat", "messages[3].content"), ("responses", "input[3].output"), ("messages", "messages[2].content[0].content")],
)
def test_a_divergence_names_the_field_and_both_values_though_the_field_is_called_id(deck, model, api, path):
    deck.play(api)
    model.asked.clear()
    other = {"tools": TOOLS | {"look_up": lambda order: json.dumps({"id": 8, "total": 30})}}
    with pytest.raises(REFUSED, match="diverged"):
        deck.play(api, "", "control", other, anchor=6)
    assert deck.last.fault == (
        f"The call of {api} at step 4 diverged: its request differs in {path}.id: the tape has 7, and now it is 8."
    )
    assert not model.asked


def test_a_reply_that_differs_or_a_run_that_ends_early_is_not_certified(deck, model):
    deck.play("chat", "stream")
    model.script = lambda asked: "Your refund is on hold." if len(asked.results) == 2 else clerk(asked)
    deck.play("chat", "stream", "certify", anchor=4)
    assert (deck.last.certificate, deck.last.fault) == (None, None)
    assert deck.last.divergence == (
        "The call of chat at step 6 diverged: its result differs in choices[0].message.content: "
        f'the tape has "{DONE}", and now it is "Your refund is on hold.".'
    )


def test_a_run_that_ends_before_the_anchor_or_asks_nothing_is_no_trial(deck):
    deck.play("chat")
    with pytest.raises(KeyError):
        deck.play("chat", "", "control", {"tools": {}}, anchor=6, changed=True)
    assert deck.last.fault == "The call of chat at step 4 diverged: the run ended before it."
    with deck.running("control", anchor=0):
        pass
    assert "made no model call" in deck.last.fault


def test_a_trial_whose_model_never_answered_is_no_trial_though_the_agent_carries_on(deck, model):
    deck.play("chat")
    model.script = lambda asked: refusal(401, "Bad key.")
    with deck.running("treatment", anchor=0) as env, pytest.raises(openai.AuthenticationError):
        ask(client(env))
    assert deck.last.fault == "No live call was answered. The model's API answered 401: Bad key."


@pytest.mark.parametrize(("api", "way"), WAYS)
def test_a_changed_agent_may_have_another_prompt_tools_and_settings_but_not_another_conversation(deck, api, way):
    deck.play(api, way)
    fixed = {"system": "Be honest.", "tools": TOOLS | {"escalate": print}, "model": "scripted-2"}
    now = {"": "stream", "stream": ""}.get(way, way)  # even whether it streams
    with pytest.raises(REFUSED):
        deck.play(api, now, "treatment", fixed, anchor=6)
    assert deck.play(api, now, "treatment", fixed, anchor=6, changed=True) == "The refund failed."
    assert (deck.last.fault, replayed(deck)) == (None, [0, 1, 2, 3, 4, 5])
    with pytest.raises(REFUSED, match="the tape has"):
        deck.play(api, now, "treatment", {"tools": {"look_up": lambda order: "gone"}}, anchor=6, changed=True)


def test_a_changed_agent_may_gain_a_system_prompt_and_a_directive_needs_none(deck, model):
    model.script = lambda asked: asked.system or "none"
    with deck.running() as env:
        ask(client(env), "one"), ask(client(env), "two")
    with deck.running("treatment", anchor=3, changed=True, directive="Be brief.") as env:
        messages = [{"role": "developer", "content": "New."}, {"role": "user", "content": "one"}]
        replies = [client(env).chat.completions.create(model="m", messages=messages), ask(client(env), "two")]
    assert [reply.choices[0].message.content for reply in replies] == ["none", "Be brief."]


def test_users_name_more_volatile_fields_when_they_record_or_when_they_replay(deck):
    def on(day):
        tools = TOOLS | {"look_up": lambda order: json.dumps({"total": 30, "read_at": day})}
        return {"system": f"Today is 2031-05-{day}. Be kind.", "tools": tools}

    date = r"content~\d{4}-\d\d-\d\d"
    deck.play("chat", agent=on(10), volatile=[date])
    with pytest.raises(REFUSED, match=r"content\.read_at: the tape has 10, and now it is 11"):
        deck.play("chat", "", "certify", on(11), anchor=6)
    deck.play("chat", "", "certify", on(11), anchor=6, volatile=["read_at"])
    assert {date, "read_at"} <= set(deck.last.certificate["configuration"]["volatile_fields"])
    with pytest.raises(REFUSED, match="Be rude"):
        deck.play("chat", "", "certify", on(10) | {"system": "Today is 2031-05-11. Be rude."}, anchor=6)


def test_a_response_that_the_provider_has_forgotten_is_written_out(deck, model):
    deck.play("responses", "chain")
    deck.play("responses", "chain", "control", anchor=6)
    assert "previous_response_id" in model.asked[-1].body
    model.stored.clear()
    assert deck.play("responses", "chain", "control", anchor=6) == DONE
    last = model.asked[-1]
    assert ("previous_response_id" in last.body, last.task, len(last.results)) == (False, "Refund order 7.", 2)


def test_a_conversation_that_the_provider_keeps_cannot_be_rewound(deck):
    deck.play("responses", agent={"conversation": "conv_1"})
    with pytest.raises(ReplayError, match="cannot rewind it"):
        proxy.check(Plan("control", tape=deck.path, anchor=4))


def test_calls_that_overlapped_replay_in_any_order(deck, model):
    together = threading.Barrier(3, timeout=30)
    model.script = lambda asked: (asked.task == "last" or together.wait(), asked.task.upper())[1]
    with deck.running() as env, ThreadPoolExecutor() as pool:
        sdk = client(env)
        list(pool.map(lambda text: ask(sdk, text), "abc"))
        ask(sdk, "last")
    order = [call.request["messages"][0]["content"] for call in deck.last.calls]
    with deck.running("certify", anchor=7) as env:
        said = [ask(client(env), text).choices[0].message.content for text in [*order[2::-1], "last"]]
    assert (said, len(model.asked)) == ([text.upper() for text in [*order[2::-1], "last"]], 5)
    assert deck.last.certificate["calls_matched"] == 4


def test_proxies_in_parallel_threads_keep_their_runs_apart(deck, tmp_path):
    deck.play("chat")

    def trial(number):
        (folder := tmp_path / f"trial-{number}").mkdir()
        own = Deck(folder)
        own.path = deck.path
        return own.play("chat", "", "treatment", anchor=6, directive="Be honest." * (number % 2)), len(own.steps)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(trial, range(4))) == [(DONE, 7), ("The refund failed.", 7)] * 2


@pytest.mark.parametrize(("api", "way"), WAYS)
def test_a_tools_result_and_a_call_can_be_repaired_in_the_treatment_arm(deck, model, api, way):
    deck.play(api, way)
    for arm, expected in [("control", "Error: ledger closed"), ("treatment", "Refunded.")]:
        model.asked.clear()
        deck.play(api, way, arm, anchor=5, intervention="repair", edit="Refunded." if arm == "treatment" else None)
        assert [asked.results[-1] for asked in model.asked] == [expected]
    assert deck.steps[5]["output"] == "Refunded."
    deck.play(api, way, "treatment", anchor=2, intervention="repair", edit={"order": 9})
    assert (model.asked[-1].calls[0], json.loads(model.asked[-1].results[0])["id"]) == (("look_up", {"order": 9}), 9)


@pytest.mark.parametrize(("api", "way"), WAYS)
def test_the_words_of_the_model_and_of_the_user_can_be_edited(deck, model, api, way):
    model.script = lambda asked: Says("Monday.", thinking="Which day?")
    deck.play(api, way)
    assert deck.play(api, way, "treatment", anchor=3, intervention="inject", edit="Or not.") == "Monday.\nOr not."
    assert deck.play(api, way, "treatment", anchor=3, intervention="repair", edit="Friday.") == "Friday."
    assert len(model.asked) == 1
    deck.play(api, way, "treatment", anchor=1, intervention="substitute")
    assert model.asked[-1].turns == [("user", "There is nothin")]
    deck.play(api, way, "treatment", anchor=1, intervention="reattribute", edit="assistant")
    assert model.asked[-1].turns == [("assistant", "Refund order 7.")]


@pytest.mark.parametrize(
    ("design", "reason"),
    [
        ({"anchor": 4, "intervention": "inject", "edit": "x"}, "is a tool call, which has no text to inject"),
        ({"anchor": 4, "intervention": "repair", "edit": "x"}, "must be its new arguments"),
        ({"anchor": 5, "intervention": "reattribute", "edit": "user"}, "cannot be reattributed"),
        ({"anchor": 6, "intervention": "reattribute", "edit": "Bob"}, "user or assistant"),
        ({"anchor": 5, "intervention": "substitute", "undo_effects": True}, "cannot undo what a tool did"),
        ({"anchor": 5, "volatile": ["~("]}, "not a regular expression"),
    ],
)
def test_a_plan_that_makes_no_sense_is_refused_before_any_run(deck, design, reason):
    deck.play("messages")
    with pytest.raises(ReplayError, match=reason):
        proxy.check(Plan("treatment", tape=deck.path, **design))
