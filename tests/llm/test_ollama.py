import pytest

from apps.llm.errors import PromptTooLong
from apps.llm.models import Usage
from tests.diagnosis.test_llm_methods import ANSWER as DIAGNOSIS
from tests.diagnosis.test_llm_methods import diagnose
from tests.llm.servers import ANSWER, SCHEMA, Ollama, ask, bodies, completion
from tests.support.runs import run


def prose(tokens):
    return "The agent reads the invoice again. " * (tokens * 4 // 35)


@pytest.mark.parametrize("model", ["ollama/small", "ollama_chat/small"])
def test_it_gets_the_hubs_context_the_schema_and_the_messages_as_they_are(serve, model):
    server = serve(model, Ollama())
    assert ask(prose(20_000)).exchanges[0].answer == ANSWER
    [body] = bodies(server)
    assert (body["options"]["num_ctx"], body["format"], server.was_cut) == (32_000, SCHEMA, [False])
    assert [message["role"] for message in body["messages"]] == ["system", "user"]


def test_a_model_with_a_shorter_context_refuses_in_place_of_cutting(serve):
    server = serve("ollama/small", Ollama(trained=8192))
    with pytest.raises(PromptTooLong):
        ask(prose(9000))
    assert (len(bodies(server)), server.was_cut, Usage.objects.count()) == (1, [], 0)


@pytest.mark.parametrize(
    ("model", "server", "tokens", "kept"),
    [
        ("ollama/small", {"trained": 8192, "knows_truncate": False}, 8400, "8,192"),
        ("openai/small", {}, 4200, "4,096"),
        ("openai/small", {"cuts_to": lambda context: context - (context - 5) // 2}, 4200, "2,051"),
        ("openai/small", {"trained": 3000}, 9000, "3,000"),
    ],
    ids=["an old release", "through /v1", "cut to half", "an odd context"],
)
def test_a_prompt_that_was_cut_is_noticed_and_paid_for(serve, model, server, tokens, kept):
    serve(model, Ollama(**server))
    with pytest.raises(PromptTooLong, match=f"cut the prompt to {kept} tokens"):
        ask(prose(tokens))
    assert Usage.objects.count() == 1


@pytest.mark.parametrize(
    ("prompt", "read"),
    [(prose(9000), 10), (prose(4096), 4096), ("=" * 80_000 + prose(1200), 2500)],
    ids=["a made-up count", "a round count from another server", "text that packs well"],
)
def test_a_whole_prompt_is_not_taken_for_a_cut_one(serve, prompt, read):
    serve("openai/other", [completion(read=read)])
    assert ask(prompt).calls == 1


def test_a_diagnosis_never_rests_on_a_cut_prompt(serve, ours):
    server = serve("openai/small", Ollama(answer=DIAGNOSIS))
    made = diagnose(ours, body=run(*(f"Page {n}. " + f"Row {n} is new. " * 60 for n in range(40))))
    assert (made["status"], server.was_cut[0], server.was_cut[-1]) == ("ready", True, False)
    assert made["usage"]["calls"] == len(server.was_cut)
