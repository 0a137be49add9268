import pytest

from apps.llm import dialogue
from apps.llm.errors import Declined, Failed, PromptTooLong, QuotaExhausted
from tests.llm.servers import ask, completion, error
from tests.support.scripted import Reply

CLAUDE, GEMINI = "anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-flash"
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
FILTERED = error(400, "The response was filtered due to the prompt.", "content_filter", "prompt")


def googles_limit(period):
    violations = {"violations": [{"quotaId": f"GenerateRequests{period}PerProjectPerModel"}]}
    body = {"code": 429, "message": OVER_QUOTA, "status": "RESOURCE_EXHAUSTED"}
    return Reply({"error": body | {"details": [violations, {"retryDelay": "26s"}]}}, 429)


def anthropics(said):
    return Reply({"type": "error", "error": {"type": "invalid_request_error", "message": said}}, 400)


@pytest.fixture(autouse=True)
def key(settings):
    settings.LLM_API_KEY = "any"


STOPPED = {"id": "m", "model": "m", "content": [], "stop_reason": "refusal"}
BLOCKED = {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 9, "totalTokenCount": 9}}
DECLINED = {
    "Azure filters the prompt": ("azure/production", FILTERED, "filter", 0),
    "the same through a proxy": ("openai/proxy", FILTERED, "filter", 0),
    "Azure filters the reply": ("azure/production", completion({"content": '{"st'}, "content_filter"), "filter", 1),
    "OpenAI's refusal": ("openai/gpt-4o", completion({"content": None, "refusal": "No."}), "declined", 1),
    "in prose": ("openai/local", completion({"content": "I'm sorry, but I can't help with that."}), "declined", 1),
    "Anthropic": (CLAUDE, Reply(STOPPED | {"usage": {"input_tokens": 9, "output_tokens": 0}}), "filter", 1),
    "Google": (GEMINI, Reply(BLOCKED), "filter", 1),
}


@pytest.mark.parametrize("case", DECLINED)
def test_a_refusal_is_called_one_and_is_not_repeated(serve, case):
    model, reply, word, paid = DECLINED[case]
    server, progress = serve(model, [reply]), dialogue.Progress()
    with pytest.raises(Declined, match=word):
        ask(progress=progress)
    assert (len(server.requests), progress.calls) == (1, paid)


def test_an_answer_may_quote_a_refusal(serve):
    serve("openai/local", [completion({"content": '{"quote": "I cannot help with that."}'})])
    assert ask().exchanges[0].answer == {"quote": "I cannot help with that."}


EXHAUSTED = {
    "OpenAI": ("openai/gpt-4o", error(429, OVER_QUOTA, "insufficient_quota")),
    "Anthropic": (CLAUDE, anthropics("Your credit balance is too low to access the Anthropic API.")),
    "Google, for the day": (GEMINI, googles_limit("PerDay")),
    "payment required": ("deepseek/deepseek-chat", error(402, "Insufficient Balance")),
}


@pytest.mark.parametrize("case", EXHAUSTED)
def test_an_exhausted_quota_is_not_tried_again(serve, case):
    server = serve(EXHAUSTED[case][0], [EXHAUSTED[case][1]])
    with pytest.raises(QuotaExhausted):
        ask()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("model", "reply", "pause"),
    [
        (GEMINI, googles_limit("PerMinute"), 26),
        ("azure/production", error(429, "Ask for a quota increase.", "429", **{"retry-after-ms": "1500"}), 1.5),
        ("openai/gpt-4o", error(429, "Rate limit reached.", "rate_limit_exceeded", **{"Retry-After": "7.5"}), 7.5),
    ],
    ids=["Google", "Azure", "OpenAI"],
)
def test_a_rate_limit_is_waited_out(serve, ours, model, reply, pause):
    serve(model, [reply])
    question = dialogue.Question("only", "", "Reply.", "Which?", dict)
    assert dialogue.ask(ours.actor.team, "test", question, dialogue.Progress()) == pause


def test_a_wait_that_outlasts_the_retries_fails_at_once(serve):
    server = serve("openai/gpt-4o", [error(429, "Rate limit reached.", **{"Retry-After": "7200"})])
    with pytest.raises(Failed, match="a wait of 120 minutes"):
        ask()
    assert len(server.requests) == 1


def test_a_request_above_a_minutes_allowance_must_shrink(serve):
    said = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 31000."
    serve("openai/gpt-4o", [error(429, said, "rate_limit_exceeded")])
    with pytest.raises(PromptTooLong):
        ask()
