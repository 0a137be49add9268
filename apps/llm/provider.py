"""One request to the operator's model, through litellm, in the form that its server accepts.

A name says little about a model: an Azure deployment or a local server can be called anything. So the hub sends its
usual request, and changes it when the server names a part that it refuses. A refused request costs no tokens.
"""

import functools
import logging
import os
import re
from dataclasses import dataclass, field
from enum import Enum
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from apps.core.types import JsonObject
from apps.llm import failures
from apps.llm.errors import BadRequest, Busy, Failed

# Without these, importing litellm fetches a price list and reads a .env file.
OFFLINE = {"LITELLM_OFFLINE_MODE": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION"}

# Some clients insist on a key, though a local server needs none.
STAND_IN_KEY = "none"

logger = logging.getLogger(__name__)


class Quirk(Enum):
    """A change to the usual request, and the words by which an error asks for it. The first that matches is made."""

    NEEDS_A_KEY = failures.NO_KEY.pattern
    REFUSES_THIS_SCHEMA = r"invalid (json )?schema|json_validate_failed|grammar"
    NO_SCHEMA = r"response_format|json_schema|output_format|json mode|structured output"
    RENAMES_THE_CAP = r"max_completion_tokens"
    NO_TEMPERATURE = r"temperature"
    NO_EFFORT = r"reasoning_effort|does not support thinking"
    NO_SYSTEM_MESSAGE = r"does not support 'system'|system role not supported|developer instruction is not enabled"


@dataclass
class Habits:
    """What this process has learned about the model."""

    quirks: set[Quirk] = field(default_factory=set)
    thinks: bool = False


def habits() -> Habits:
    return _habits(settings.LLM_MODEL, settings.LLM_API_BASE)


def is_ollama() -> bool:
    return settings.LLM_MODEL.startswith(("ollama/", "ollama_chat/"))


def send(instructions: str, prompt: str, schema: JsonObject | None, cap: int) -> Any:
    """Returns litellm's response, with at least one choice, or raises Failed."""
    litellm, quirks = _litellm(), set(habits().quirks)
    request = functools.partial(_request, *_provider(litellm), instructions, prompt, schema, cap)
    while True:
        try:
            response = litellm.completion(**request(quirks))
            break
        except Exception as error:
            failure = failures.explain(error, litellm)
            changes = (quirk for quirk in _asked_for(error, failure) if request(quirks | {quirk}) != request(quirks))
            if (quirk := next(changes, None)) is None:
                logger.warning("The LLM call failed with %s.", type(error).__name__)
                raise failure from None
            quirks.add(quirk)
    habits().quirks |= quirks - {Quirk.REFUSES_THIS_SCHEMA}  # only now that they are known to help
    if not response.choices:
        raise Busy("The model sent no reply.")
    return response


def _asked_for(error: Exception, failure: Failed) -> list[Quirk]:
    named = [quirk for quirk in Quirk if re.search(quirk.value, str(error), re.IGNORECASE)]
    if isinstance(failure, BadRequest):  # many servers refuse a schema without saying so
        return [*named, Quirk.REFUSES_THIS_SCHEMA]
    # litellm gives a missing key the status 500, and so does Ollama with a schema that it cannot compile.
    return [quirk for quirk in named if quirk in (Quirk.NEEDS_A_KEY, Quirk.REFUSES_THIS_SCHEMA)]


def _request(
    provider: str,
    key: str | None,
    instructions: str,
    prompt: str,
    schema: JsonObject | None,
    cap: int,
    quirks: set[Quirk],
) -> dict[str, Any]:
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}]
    if Quirk.NO_SYSTEM_MESSAGE in quirks:
        messages = [{"role": "user", "content": f"{instructions}\n\n{prompt}"}]
    request: dict[str, Any] = {
        "model": settings.LLM_MODEL,
        "messages": messages,
        "api_base": settings.LLM_API_BASE or None,
        "api_key": key or (STAND_IN_KEY if settings.LLM_API_BASE and Quirk.NEEDS_A_KEY in quirks else None),
        "max_completion_tokens" if Quirk.RENAMES_THE_CAP in quirks else "max_tokens": cap,
        "drop_params": True,  # those that litellm knows a model to refuse
        "timeout": settings.LLM_TIMEOUT_SECONDS,
        "max_retries": 0,  # a job waits without holding a worker
    }
    if Quirk.NO_TEMPERATURE not in quirks:
        request["temperature"] = 0
    if schema and not quirks & {Quirk.NO_SCHEMA, Quirk.REFUSES_THIS_SCHEMA}:
        form = {"name": "answer", "schema": schema, "strict": True}
        request["response_format"] = {"type": "json_schema", "json_schema": form}
    if settings.LLM_REASONING_EFFORT and Quirk.NO_EFFORT not in quirks:
        request["reasoning_effort"] = settings.LLM_REASONING_EFFORT
        if provider == "azure":  # litellm drops it for a deployment whose name it does not know
            request["allowed_openai_params"] = ["reasoning_effort"]
    if is_ollama():
        # litellm's `ollama/` puts a template of its own around the messages, and hides that a reply was cut off.
        request["model"] = "ollama_chat/" + settings.LLM_MODEL.partition("/")[2]
        # It does not follow the prompt, since Ollama loads the model again whenever it changes.
        request["num_ctx"] = settings.LLM_CONTEXT_TOKENS - settings.LLM_REPLY_TOKENS + cap
        request["extra_body"] = {"truncate": False}
    return request


def _provider(litellm: Any) -> tuple[str, str | None]:
    """Its name, and the key to send. With None, litellm reads the provider's own variables, such as AZURE_API_KEY."""
    try:
        _, name, own_key, _ = litellm.get_llm_provider(settings.LLM_MODEL, api_base=settings.LLM_API_BASE or None)
    except litellm.BadRequestError:
        raise Failed(
            "The model's provider is not known; the operator must write ERRORHUB_LLM_MODEL as PROVIDER/MODEL."
        ) from None
    if settings.LLM_API_KEY or not settings.LLM_API_BASE:
        return name, settings.LLM_API_KEY or None
    # With no key, litellm would send OPENAI_API_KEY to any server that speaks OpenAI's protocol.
    speaks_openai = ("openai" in name or name in litellm.openai_compatible_providers) and "azure" not in name
    is_openai = (urlsplit(settings.LLM_API_BASE).hostname or "").endswith(".openai.com")
    return name, (own_key or STAND_IN_KEY) if speaks_openai and not is_openai else None


@functools.cache
def _habits(model: str, address: str) -> Habits:
    return Habits()


@functools.cache
def _litellm() -> Any:
    """Imported on first use, since that takes seconds and 250 MB."""
    os.environ.update(OFFLINE)
    import litellm

    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").disabled = True  # it would log prompts with its errors
    return litellm
