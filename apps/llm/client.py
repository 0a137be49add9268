"""One call of the operator's model, through litellm. Callers must pass redacted text only."""

import functools
import logging
import math
import os
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from apps.core.json_text import mend_text
from apps.core.types import JsonObject
from apps.llm import budgets
from apps.llm.errors import Busy, Failed, PromptTooLong
from apps.llm.models import Usage
from apps.teams.models import Team

# The model's tokenizer is not known. English runs near four bytes a token, and code and Chinese near three.
BYTES_PER_TOKEN = 3

# Without these, importing litellm fetches a price list and reads a .env file.
OFFLINE = {"LITELLM_OFFLINE_MODE": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION"}

BUSY = {408: "timed out", 429: "is limiting the hub's rate"}
REFUSALS = {
    401: "refused the hub's key; the operator must check ERRORHUB_LLM_API_KEY",
    403: "denied the hub access; the operator must check ERRORHUB_LLM_API_KEY",
    404: "is not known there; the operator must check ERRORHUB_LLM_MODEL and ERRORHUB_LLM_API_BASE",
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reply:
    text: str
    was_cut_off: bool
    usage: Usage


def estimated_tokens(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)


def complete(team: Team, purpose: str, instructions: str, prompt: str, schema: JsonObject | None = None) -> Reply:
    """Checks the team's budget first, and records what the call took."""
    asked = estimated_tokens(instructions + prompt)
    budgets.require(team, asked + settings.LLM_REPLY_TOKENS)
    response = _call(instructions, prompt, schema)
    choice = response.choices[0]
    text, counted = mend_text(choice.message.content or ""), getattr(response, "usage", None)
    usage = Usage.objects.create(
        team=team,
        purpose=purpose,
        model=settings.LLM_MODEL,
        prompt_tokens=getattr(counted, "prompt_tokens", 0) or asked,
        completion_tokens=getattr(counted, "completion_tokens", 0) or estimated_tokens(text),
        cost=response._hidden_params.get("response_cost") or None,
    )
    return Reply(text, choice.finish_reason == "length", usage)


def greet() -> None:
    """Raises Failed unless the model answers. It is on no team's budget."""
    _call("Answer in one word.", "Are you there?")


def _call(instructions: str, prompt: str, schema: JsonObject | None = None) -> Any:
    litellm = _litellm()
    form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, "strict": True}}
    try:
        response = litellm.completion(
            model=settings.LLM_MODEL,
            messages=[{"role": "system", "content": instructions}, {"role": "user", "content": prompt}],
            api_base=settings.LLM_API_BASE or None,
            api_key=settings.LLM_API_KEY or ("none" if settings.LLM_API_BASE else None),  # a local server needs none
            max_tokens=settings.LLM_REPLY_TOKENS,
            temperature=0,
            response_format=form if schema else None,
            drop_params=True,  # some models take no temperature
            timeout=settings.LLM_TIMEOUT_SECONDS,
            max_retries=0,  # a job waits without holding a worker
        )
    except Exception as error:
        logger.warning("The LLM call failed with %s.", type(error).__name__)
        failure = _explained(error, litellm)
        if schema and getattr(error, "status_code", None) in (400, 422) and not isinstance(failure, PromptTooLong):
            return _call(instructions, prompt)
        raise failure from None
    if not response.choices:
        raise Busy("The model sent no reply.")
    return response


@functools.cache
def _litellm() -> Any:
    """Imported on first use, since that takes seconds and 250 MB."""
    os.environ.update(OFFLINE)
    import litellm

    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").disabled = True  # it would log prompts with its errors
    return litellm


def _explained(error: Exception, litellm: Any) -> Failed:
    status = getattr(error, "status_code", None)
    if isinstance(error, litellm.ContextWindowExceededError) or status == 413:
        return PromptTooLong(
            "The prompt is too long for the model; the operator must lower ERRORHUB_LLM_CONTEXT_TOKENS."
        )
    if isinstance(error, litellm.ContentPolicyViolationError):
        return Failed("The model's content filter refused the run.")
    if not isinstance(status, int) or status in BUSY or status >= 500:
        headers = getattr(error, "litellm_response_headers", None) or {}
        asked = str(headers.get("retry-after", ""))
        cause = BUSY.get(status or 0, "could not be reached, or failed")
        return Busy(f"The model {cause}.", int(asked) if asked.isdecimal() else None)
    unnamed = f"refused the request with status {status}; the operator must check the ERRORHUB_LLM settings"
    return Failed(f"The model {REFUSALS.get(status, unnamed)}.")
