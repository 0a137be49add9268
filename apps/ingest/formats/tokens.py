"""What a model call used, in any provider's spelling."""

from apps.core.types import Json, JsonObject
from apps.ingest.formats.loose import amount, first, mapping

USAGE_KEYS = ("usage", "usage_metadata", "usageMetadata", "token_usage")

PROMPT_KEYS = ("prompt_tokens", "promptTokens", "promptTokenCount", "prompt_token_count", "request_tokens")
# Anthropic and Bedrock count cached input apart from these.
INPUT_KEYS = ("input_tokens", "inputTokens")
CACHE_KEYS = ("cache_read_input_tokens", "cache_creation_input_tokens", "cacheReadInputTokens", "cacheWriteInputTokens")
OUTPUT_KEYS = (
    *("completion_tokens", "completionTokens", "output_tokens", "outputTokens", "response_tokens"),
    *("candidatesTokenCount", "candidates_token_count"),
)
THOUGHT_KEYS = ("thoughtsTokenCount", "thoughts_token_count")  # Gemini counts them apart from the output


def usage_in(holder: Json) -> JsonObject:
    """Of a reply or a message, which LangChain wraps."""
    return mapping(first(holder, *USAGE_KEYS) or first(first(holder, "kwargs", "data"), *USAGE_KEYS))


def counts(usage: Json) -> tuple[float, float, float]:
    """The arguments of `Transcript.spend`."""

    def count(*keys: str) -> float:
        return amount(first(usage, *keys)) or 0

    sent = count(*PROMPT_KEYS) or count(*INPUT_KEYS) + sum(map(count, CACHE_KEYS))
    return sent, count(*OUTPUT_KEYS) + count(*THOUGHT_KEYS), count("cost")
