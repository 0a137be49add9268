"""One call of the operator's model, on a team's budget. Callers must pass redacted text only."""

import logging
import math
import re
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from apps.core.json_text import mend_text
from apps.core.types import JsonObject
from apps.llm import answers, budgets, provider
from apps.llm.errors import Declined, Failed, PromptTooLong
from apps.llm.models import Usage
from apps.teams.models import Team

# The model's tokenizer is not known. English runs near four bytes a token, and code and Chinese near three.
BYTES_PER_TOKEN = 3

# Tokenizers give a word or a number at least one token, with few exceptions such as "don't".
WORD = re.compile(r"[^\W\d_]+|\d+")
LEAST_TOKENS_PER_WORD = 0.75
# No server cuts a prompt to less, so a lower count is one that it made up.
SHORTEST_CUT = 1000
# Ollama keeps a few tokens of the start, and so lands this near to its context or to half of it.
CUT_MARGIN = 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage
    was_cut_off: bool
    ran_out_thinking: bool
    failure: Failed | None  # why the text is worth nothing, though its tokens are spent


def estimated_tokens(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)


def is_thinker() -> bool:
    return provider.habits().thinks or settings.LLM_REASONING_EFFORT not in ("", "none")


def reply_cap(thinks: bool = False) -> int:
    """Providers count a model's thinking against the cap on its reply."""
    return int(settings.LLM_REPLY_TOKENS + (settings.LLM_THINKING_TOKENS if thinks or is_thinker() else 0))


def complete(
    team: Team, purpose: str, instructions: str, prompt: str, schema: JsonObject | None = None, thinks: bool = False
) -> Reply:
    """Checks the team's budget first, and records what the call took."""
    asked, cap = estimated_tokens(instructions + prompt), reply_cap(thinks)
    budgets.require(team, asked + cap)
    response = provider.send(instructions, prompt, schema, cap)
    choice, counted = response.choices[0], getattr(response, "usage", None)
    text, thoughts = mend_text(choice.message.content or ""), getattr(choice.message, "reasoning_content", None) or ""
    read = getattr(counted, "prompt_tokens", 0)
    usage = Usage.objects.create(
        team=team,
        purpose=purpose,
        model=settings.LLM_MODEL,
        prompt_tokens=read or asked,
        completion_tokens=getattr(counted, "completion_tokens", 0) or estimated_tokens(mend_text(thoughts) + text),
        cost=response._hidden_params.get("response_cost") or None,
    )
    was_cut_off, said = choice.finish_reason == "length", answers.after_thinking(text)
    hidden = getattr(getattr(counted, "completion_tokens_details", None), "reasoning_tokens", 0)
    thought = bool(thoughts or hidden or said != text or (was_cut_off and not text))
    provider.habits().thinks |= thought
    ran_out = was_cut_off and thought and estimated_tokens(said) < settings.LLM_REPLY_TOKENS
    return Reply(text, usage, was_cut_off, ran_out, _failure(response, f"{instructions}\n{prompt}", read))


def greet() -> None:
    """Raises Failed unless the model answers. It is on no team's budget."""
    provider.send("Answer in one word.", "Are you there?", None, reply_cap())


def _failure(response: Any, prompt: str, read: int) -> Failed | None:
    choice = response.choices[0]
    if choice.finish_reason == "content_filter" or getattr(choice.message, "refusal", None):
        return Declined(by_filter=choice.finish_reason == "content_filter")
    is_ollama = provider.is_ollama() or getattr(response, "system_fingerprint", None) == "fp_ollama"
    if _was_cut(prompt, read, is_ollama):
        logger.warning("The LLM's server cut a prompt to %d tokens. Give it a longer context.", read)
        return PromptTooLong(
            f"The model's server cut the prompt to {read:,} tokens; the operator must give it a longer context, or "
            "lower ERRORHUB_LLM_CONTEXT_TOKENS."
        )
    return None


def _was_cut(prompt: str, read: int, is_ollama: bool) -> bool:
    """A server that cuts a prompt says nothing of it, but it counts only the tokens that it kept."""
    if read < SHORTEST_CUT:
        return False
    configured = settings.LLM_CONTEXT_TOKENS
    contexts = (2 ** round(math.log2(read)), configured, configured // 2)
    is_full = is_ollama and any(abs(read - context) <= CUT_MARGIN for context in contexts)
    return is_full or read < LEAST_TOKENS_PER_WORD * len(WORD.findall(prompt))
