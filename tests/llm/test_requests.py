"""Keys, structured output and roles."""

import pytest

from apps.llm import provider
from apps.llm.errors import Failed
from tests.llm.servers import ANSWER, SCHEMA, ask, bodies, completion, error
from tests.support.scripted import Reply


@pytest.mark.parametrize(
    ("model", "variable", "setting", "sent"),
    [
        ("azure/production", "AZURE_API_KEY", "", "from-the-variable"),
        ("azure/production", "AZURE_API_KEY", "the-hubs", "the-hubs"),
        ("hosted_vllm/local", "HOSTED_VLLM_API_KEY", "", "from-the-variable"),
        ("litellm_proxy/local", "LITELLM_PROXY_API_KEY", "", "from-the-variable"),
        ("litellm_proxy/local", "OPENAI_API_KEY", "", "none"),
        ("openai/local", "OPENAI_API_KEY", "", "none"),
        ("custom_openai/local", "OPENAI_API_KEY", "", "none"),
        ("mistral/local", "MISTRAL_API_KEY", "", "from-the-variable"),
        ("openrouter/local", "OPENROUTER_API_KEY", "", "from-the-variable"),
        ("azure/keyless", "UNUSED_API_KEY", "", "none"),
    ],
)
def test_a_provider_gets_its_own_key_and_no_other(serve, settings, monkeypatch, model, variable, setting, sent):
    server, settings.LLM_API_KEY = serve(model, [completion()]), setting
    monkeypatch.setenv(variable, "from-the-variable")
    ask()
    [headers] = server.headers
    assert (headers["api-key"] or headers["Authorization"].removeprefix("Bearer ")) == sent


def test_openais_own_regional_address_gets_its_variable(settings):
    settings.LLM_MODEL, settings.LLM_API_BASE = "openai/gpt-4o", "https://eu.api.openai.com/v1"  # nothing is sent
    assert provider._provider(provider._litellm()) == ("openai", None)


def test_a_name_without_a_provider_is_explained(serve):
    serve("mine", [completion()])
    with pytest.raises(Failed, match="PROVIDER/MODEL"):
        ask()


def test_the_schema_is_sent_as_strict(serve):
    server = serve("openai/local", [completion()])
    ask()
    assert bodies(server)[0]["response_format"]["json_schema"] == {"name": "answer", "schema": SCHEMA, "strict": True}


@pytest.mark.parametrize(
    ("refusal", "is_tried_again"),
    [
        (error(400, "This response_format type is unavailable now"), False),
        (error(400, "Invalid schema for response_format 'answer'."), True),
        (error(500, "invalid JSON schema in format"), True),
        (Reply({"detail": "Unprocessable."}, 422), True),
    ],
    ids=["any schema", "this schema", "as a server error", "with no reason"],
)
def test_a_schema_that_is_refused_is_dropped(serve, refusal, is_tried_again):
    server = serve("openai/local", [refusal, completion()])
    assert ask().exchanges[0].answer == ANSWER
    ask()
    assert ["response_format" in body for body in bodies(server)] == [True, False, is_tried_again]


def test_a_change_that_did_not_help_is_not_kept(serve):
    server = serve("openai/local", [error(400, "A bad temperature.")] * 3 + [completion()])
    with pytest.raises(Failed, match="status 400"):
        ask()
    ask()
    assert bodies(server)[3] == bodies(server)[0]


def test_the_instructions_join_the_prompt_where_there_is_no_system_role(serve):
    server = serve("hosted_vllm/local", [error(400, "System role not supported"), completion()])
    ask()
    assert bodies(server)[1]["messages"] == [{"role": "user", "content": "Reply in JSON.\n\nWhich step?"}]
