import json

import pytest

from apps.llm import dialogue, provider
from apps.llm.errors import Failed, OverBudget
from apps.usecases.teams import set_budget
from tests.llm.servers import ANSWER, Reasoner, ask, bodies, completion
from tests.support.scripted import Reply


@pytest.mark.parametrize(("model", "refused"), [("azure/production", 2), ("openai/behind-a-proxy", 2), ("azure/o3", 0)])
def test_the_request_is_changed_until_it_is_taken_and_the_change_is_kept(serve, model, refused):
    server = serve(model, Reasoner(thinking=100))
    assert (ask().calls, len(server.requests)) == (1, refused + 1)
    ask()
    assert (len(server.requests), "response_format" in bodies(server)[-1]) == (refused + 2, True)


def test_a_model_that_thinks_gets_room_for_it_from_then_on(serve):
    server = serve("openai/o3", Reasoner(thinking=5000))
    first, second = ask(), ask()
    assert [body["max_completion_tokens"] for body in bodies(server)] == [2000, 18_000, 18_000]
    assert (first.completion_tokens, second.completion_tokens) == (2000 + 5005, 5005)
    assert bodies(server)[1]["messages"] == bodies(server)[0]["messages"]


def test_another_worker_gives_it_that_room_too(serve, ours):
    server, progress = serve("openai/o3", Reasoner(thinking=5000)), dialogue.Progress()
    dialogue.ask(ours.actor.team, "test", dialogue.Question("only", "", "Reply.", "Which?", dict), progress)
    provider._habits.cache_clear()
    ask(progress=progress)
    assert [body["max_completion_tokens"] for body in bodies(server)] == [2000, 18_000]


@pytest.mark.parametrize(
    "message",
    [
        {"content": None, "reasoning_content": "Let me see."},
        {"content": '<think>Perhaps {"step": 0}, but'},
        {"content": '{"step', "reasoning_content": "Let me see."},
    ],
    ids=["apart", "aloud", "with the answer begun"],
)
def test_thinking_that_never_ends_names_the_settings(serve, message):
    server = serve("hosted_vllm/local", [completion(message, "length")])
    with pytest.raises(Failed, match=r"spent its 18,000 tokens on thinking.*ERRORHUB_LLM_THINKING_TOKENS"):
        ask()
    assert len(server.requests) == 2


def test_an_answer_that_rambles_is_asked_to_be_shorter(serve):
    server = serve("openai/local", [completion({"content": "Well, " * 1000}, "length"), completion()])
    ask()
    assert ("must be shorter" in server.requests[1].decode(), bodies(server)[1]["max_tokens"]) == (True, 2000)


def test_the_room_for_thinking_must_be_in_the_budget(serve, ours):
    server = serve("openai/o3", Reasoner(thinking=5000))
    set_budget(ours.actor, 10_000)
    with pytest.raises(OverBudget):
        ask()
    assert len(server.requests) == 1


def test_the_effort_reaches_an_azure_deployment_of_any_name(serve, settings):
    server, settings.LLM_REASONING_EFFORT = serve("azure/production", Reasoner(thinking=5000)), "low"
    assert (ask().calls, bodies(server)[-1]["reasoning_effort"]) == (1, "low")


def test_claude_thinks_without_a_temperature_and_under_its_cap(serve, settings):
    def claude(request):
        asked = json.loads(request)
        if asked.get("temperature", 1) != 1:
            said = "`temperature` may only be set to 1 when thinking is enabled."
            return Reply({"type": "error", "error": {"type": "invalid_request_error", "message": said}}, 400)
        content, usage = [{"type": "text", "text": json.dumps(ANSWER)}], {"input_tokens": 9, "output_tokens": 5}
        return Reply({"id": "m", "model": "m", "content": content, "stop_reason": "end_turn", "usage": usage})

    server, settings.LLM_REASONING_EFFORT = serve("anthropic/claude-sonnet-4-5", claude), "high"
    assert ask().exchanges[0].answer == ANSWER
    assert bodies(server)[-1]["thinking"]["budget_tokens"] < bodies(server)[-1]["max_tokens"]
