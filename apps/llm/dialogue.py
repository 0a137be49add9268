"""A task of several questions, written as a generator and carried out one call at a time.

The generator is run again from its start over the answers so far, so between two calls nothing but those answers has to
be kept. Each call can then be a short job of its own, which survives a restart and waits without holding a worker.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from pydantic import BaseModel

from apps.core.types import JsonObject
from apps.llm import answers, client
from apps.llm.errors import Busy, Declined, Failed
from apps.teams.models import Team

Outcome = TypeVar("Outcome")

MAX_BAD_REPLIES = 3
MAX_BUSY_REPLIES = 5
FIRST_PAUSE_SECONDS = 4
LONGEST_PAUSE_SECONDS = 300


class BadAnswer(Exception):
    """Its text tells the model, and in the end the user, what was wrong. It never quotes the answer."""


@dataclass(frozen=True)
class Question:
    stage: str
    about: str  # what the model is shown, in a sentence
    instructions: str
    prompt: str
    check: Callable[[JsonObject], JsonObject]  # returns the answer in its tidy form, or raises BadAnswer
    # A JSON Schema, such as `object_schema` makes. Not every server keeps to it, so the prompt must give the form too.
    schema: JsonObject | None = None

    @property
    def most_tokens(self) -> int:
        """What one call may take from a budget."""
        return client.estimated_tokens(self.instructions + self.prompt) + client.reply_cap()


def object_schema(**properties: JsonObject) -> JsonObject:
    """Every key is required and no other is allowed, which OpenAI's strict mode insists on."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


Script: TypeAlias = Generator[Question, JsonObject, Outcome]


class Exchange(BaseModel):
    stage: str
    about: str
    answer: JsonObject


class Progress(BaseModel):
    """It waits sealed in this form, so a later release must still read it."""

    exchanges: list[Exchange] = []
    complaints: list[str] = []  # about the replies to the present question
    busy: int = 0
    thinks: bool = False  # the model does, which the worker that makes the next call may not have seen yet
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None


@dataclass(frozen=True)
class Finished(Generic[Outcome]):
    outcome: Outcome


def resume(script: Script[Outcome], progress: Progress) -> Question | Finished[Outcome]:
    try:
        question = next(script)
        for exchange in progress.exchanges:
            if exchange.stage != question.stage:
                raise Failed("What the model was reading changed on the way; ask again.")
            question = script.send(exchange.answer)
    except StopIteration as end:
        return Finished(end.value)
    return question


def ask(team: Team, purpose: str, question: Question, progress: Progress) -> float:
    """Makes one call, and notes it in `progress`. Returns the seconds to wait before the next, or raises Failed."""
    complaint = "".join(f"\n\nYour last reply was refused: {last} Reply again." for last in progress.complaints[-1:])
    prompt, thinks = question.prompt + complaint, progress.thinks or client.is_thinker()
    try:
        reply = client.complete(team, purpose, question.instructions, prompt, question.schema, thinks)
    except Busy as busy:
        return _pause(busy, progress)
    _count(reply, progress)
    if reply.failure:
        raise reply.failure
    try:
        answer = _checked(reply, question)
    except BadAnswer as bad:
        if reply.ran_out_thinking:
            _allow_thinking(thinks, progress)
            return 0
        progress.complaints.append(str(bad))
        if len(progress.complaints) >= MAX_BAD_REPLIES:
            raise Failed(f"The model gave no usable answer in {MAX_BAD_REPLIES} tries. {bad}") from None
    else:
        progress.exchanges.append(Exchange(stage=question.stage, about=question.about, answer=answer))
        progress.complaints = []
    return 0


def _pause(busy: Busy, progress: Progress) -> float:
    progress.busy += 1
    if progress.busy >= MAX_BUSY_REPLIES:
        raise Failed(f"{busy} It was tried {MAX_BUSY_REPLIES} times.") from None
    if busy.retry_after and busy.retry_after > LONGEST_PAUSE_SECONDS * (MAX_BUSY_REPLIES - 1):
        raise Failed(f"{busy} It asks for a wait of {busy.retry_after / 60:,.0f} minutes.") from None
    return float(min(busy.retry_after or FIRST_PAUSE_SECONDS * 2 ** (progress.busy - 1), LONGEST_PAUSE_SECONDS))


def _count(reply: client.Reply, progress: Progress) -> None:
    progress.busy, progress.calls = 0, progress.calls + 1
    progress.prompt_tokens += reply.usage.prompt_tokens
    progress.completion_tokens += reply.usage.completion_tokens
    if reply.usage.cost is not None:
        progress.cost = (progress.cost or 0) + reply.usage.cost


def _allow_thinking(was_allowed: bool, progress: Progress) -> None:
    """Asking for a shorter answer would not help, and would cost the same again."""
    if was_allowed:
        raise Failed(
            f"The model spent its {client.reply_cap(thinks=True):,} tokens on thinking; the operator must raise "
            "ERRORHUB_LLM_THINKING_TOKENS or lower ERRORHUB_LLM_REASONING_EFFORT."
        ) from None
    progress.thinks = True


def _checked(reply: client.Reply, question: Question) -> JsonObject:
    """The last object counts, since a model may first repeat a step or the form that it was given."""
    if found := answers.objects_in(reply.text):
        return question.check(found[-1])
    if reply.was_cut_off:
        raise BadAnswer("It was cut off at the limit of tokens, so it must be shorter.")
    if answers.declines(reply.text):
        raise Declined(by_filter=False)
    raise BadAnswer("It must be one JSON object, from { to }.")
