"""Reading and writing the three APIs, without a proxy."""

import copy
import random

import pytest

from errorhub_client.proxy import bodies
from errorhub_client.proxy.transcript import Transcript
from errorhub_client.replay.apis import APIS
from errorhub_client.replay.tape import Call
from tests.support.model_server import WRITERS, Says

SAID = Says("Two orders, then.", [("look_up", {"order": 7}), ("look_up", {"order": 8, "note": "é\n"})], "Which one?")
REQUEST = {"model": "m", "stream_options": {"include_usage": True}}


def fields(events):
    return [event for event in events if isinstance(event, dict)]


@pytest.mark.parametrize("name", APIS)
def test_a_stream_amounts_to_the_reply_that_was_not_streamed(name):
    api, (reply, events) = APIS[name], WRITERS[name](SAID, REQUEST, 50)
    assert api.assembled(fields(events)) == api.assembled(fields(api.streamed(reply, REQUEST))) == reply
    assert ([act.kind for act in api.answered(reply)], api.tokens(reply)) == (
        ["think", "say", "call", "call"],
        (50, 10),
    )


def test_tool_calls_that_share_an_index_are_told_apart_by_their_ids():
    calls = [{"index": 0, "id": name, "function": {"name": name, "arguments": "{}"}} for name in ("a", "b")]
    events = [{"choices": [{"index": 0, "delta": {"role": "assistant", "tool_calls": [call]}}]} for call in calls]
    assert [(act.role, act.tool) for act in APIS["chat"].answered(APIS["chat"].assembled(events))] == [
        ("assistant", "a"),
        ("assistant", "b"),
    ]


def test_events_are_read_with_any_line_ending_and_without_comments_or_a_cut_off_end():
    stream = '\ufeff: ping\r\n\r\nevent: one\r\ndata: {"a":\r\ndata: "\u2028"}\r\n\r\ndata:[DONE]\n\ndata: {"cut\n'
    assert bodies.events_in(stream.encode()) == [{"event": "one", "data": {"a": "\u2028"}}, {"data": "[DONE]"}]


def damaged(value, rng):
    value = copy.deepcopy(value)
    holder, key = value, rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    while holder[key] and isinstance(holder[key], dict | list) and rng.random() < 0.85:
        holder = holder[key]
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = rng.choice([None, 3, "text", [], [1], {}, {"type": ["x"]}, [{"text": 1}]])
    return value


@pytest.mark.parametrize("name", APIS)
def test_a_field_of_the_wrong_type_does_not_cost_the_tape(name):
    api, rng = APIS[name], random.Random(1)
    reply, events = WRITERS[name](SAID, REQUEST, 50)
    said = reply.get("output") or [reply["choices"][0]["message"] if name == "chat" else reply]
    for _ in range(1000):
        request = {api.history: [{"role": "user", "content": "Hi"}, *damaged(said, rng)]}
        transcript = Transcript()
        for result in (damaged(reply, rng), api.assembled(fields(damaged(events, rng)))):
            transcript.add(0, Call("model", name, "assistant", request, 0, 0, result, status=200), replayed=False)
        assert transcript.goal == "Hi"
