"""What a provider's error means. litellm's classes do not say: it calls an empty account a rate limit, for one."""

import re
from typing import Any

from apps.llm.errors import BadRequest, Busy, Declined, Failed, PromptTooLong, QuotaExhausted

NO_KEY = re.compile(r"missing credentials|missing \w+ api key", re.IGNORECASE)

# Ollama's two wordings, and OpenAI's for a request that alone is more than a minute's allowance.
TOO_LONG = re.compile(r"exceeds the context length|longer than the context length|request too large for", re.IGNORECASE)
FILTER_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")

# OpenAI, Anthropic twice, and the name of a daily quota at Google.
EXHAUSTED = re.compile(r"insufficient_quota|credit balance is too low|specified (workspace )?API usage limits|PerDay")
# Google says this of a limit for each minute too.
OVER_QUOTA, GOOGLES_LIMIT = "exceeded your current quota", "RESOURCE_EXHAUSTED"
GOOGLES_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
SECONDS = re.compile(r"\d+(\.\d+)?")

BUSY = {408: "timed out", 429: "is limiting the hub's rate"}
REFUSALS = {
    401: "refused the hub's key; the operator must check ERRORHUB_LLM_API_KEY",
    403: "denied the hub access; the operator must check ERRORHUB_LLM_API_KEY",
    404: "is not known there; the operator must check ERRORHUB_LLM_MODEL and ERRORHUB_LLM_API_BASE",
}


def explain(error: Exception, litellm: Any) -> Failed:
    status, said = getattr(error, "status_code", None), str(error)
    if isinstance(error, litellm.ContextWindowExceededError) or status == 413 or TOO_LONG.search(said):
        return PromptTooLong(
            "The prompt is too long for the model; the operator must lower ERRORHUB_LLM_CONTEXT_TOKENS."
        )
    if isinstance(error, litellm.ContentPolicyViolationError) or getattr(error, "code", None) in FILTER_CODES:
        return Declined(by_filter=True)
    if status == 402 or (status in (400, 429) and _is_exhausted(said)):
        return QuotaExhausted()
    if NO_KEY.search(said):
        return Failed("The model needs a key; the operator must set ERRORHUB_LLM_API_KEY.")
    if not isinstance(status, int) or status in BUSY or status >= 500:
        return Busy(f"The model {BUSY.get(status or 0, 'could not be reached, or failed')}.", _pause(error))
    unnamed = f"refused the request with status {status}; the operator must check the ERRORHUB_LLM settings"
    return (BadRequest if status in (400, 422) else Failed)(f"The model {REFUSALS.get(status, unnamed)}.")


def _is_exhausted(said: str) -> bool:
    return bool(EXHAUSTED.search(said)) or (OVER_QUOTA in said and GOOGLES_LIMIT not in said)


def _pause(error: Exception) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    for header, seconds in (("retry-after", 1), ("retry-after-ms", 0.001)):
        if SECONDS.fullmatch(asked := str(headers.get(header, ""))):
            return float(asked) * seconds
    return float(delay[1]) if (delay := GOOGLES_DELAY.search(str(error))) else None
