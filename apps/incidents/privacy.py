"""Passes runs, and whatever is written about them later, through the redactor."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any, Protocol

from pydantic import BaseModel

from apps.core import keys
from apps.core.binary import Stubber
from apps.incidents.policies import policy_of, team_deny_terms
from apps.redaction import redactor
from apps.redaction.policy import Policy
from apps.teams.access import Actor
from apps.teams.models import Project, Team


class Memory(Protocol):
    """An incident or a run: it remembers what was hidden in its steps, so that later text is covered."""

    pk: Any
    team_id: int
    salt: str
    agents: list[str]
    known_values: Any

    @property
    def project(self) -> Project: ...

    def save(self, *, update_fields: list[str]) -> None: ...


def stub_binary(shapes: Sequence[BaseModel]) -> int:
    """Changes the shapes in place, and returns how many stubs it made."""
    stubber = Stubber()
    for shape, name in free_fields(shapes):
        setattr(shape, name, stubber(getattr(shape, name)))
    return stubber.count


def redact(shapes: Sequence[BaseModel], memory: Memory, actor: Actor) -> None:
    """Changes the shapes in place. The caller holds the incident's row lock, or has not saved it yet.

    Another team gets its own key and none of the owner's values or terms. Otherwise it could write a guess, and
    learn from the placeholder whether the guess was right.
    """
    is_owner = actor.team.pk == memory.team_id
    policy = policy_of(memory.project) if is_owner else policy_outside_projects(actor.team, actor.only_project)
    team_key = keys.derive("findings", actor.team.pk)
    _apply(partial(redactor.redact, policy=policy, team_key=team_key), shapes, memory, actor.team)


def redact_layers(drafts: Sequence[BaseModel], memory: Memory, actor: Actor) -> None:
    """For text that did not come through a reader, which would have taken binary data out."""
    stub_binary(drafts)
    redact(drafts, memory, actor)


def policy_outside_projects(team: Team, like: Project | None = None) -> Policy:
    """For what a team writes on another's incident or on a category: none of its deny terms may appear there."""
    return replace(policy_of(like) if like else Policy(), deny=team_deny_terms(team))


def redact_texts(texts: Sequence[str], policy: Policy) -> list[str]:
    """For text that belongs to no incident. The key is used once, so its placeholders can be linked to nothing."""
    return redactor.redact(_prose(texts), key=secrets.token_bytes(32), policy=policy).values


def redact_once(shapes: Sequence[BaseModel], policy: Policy) -> None:
    """Like `redact_texts`, for shapes. It changes them in place."""
    _rewrite(partial(redactor.redact, key=secrets.token_bytes(32), policy=policy), shapes)


def hide_once(shapes: Sequence[BaseModel], terms: Sequence[str]) -> None:
    _rewrite(partial(redactor.hide, texts=terms, key=secrets.token_bytes(32)), shapes)


def hide_texts(texts: Sequence[str], terms: Sequence[str]) -> list[str]:
    return redactor.hide(_prose(texts), terms, key=secrets.token_bytes(32)).values


def _prose(texts: Sequence[str]) -> list[redactor.Field]:
    """Under a field such as `name`, the redactor would take the text for a person's."""
    return [redactor.Field("summary", text) for text in texts]


def hide(shapes: Sequence[BaseModel], memory: Memory, writer: Team, texts: Sequence[str]) -> None:
    """Like `redact`, but hides exactly these texts."""
    _apply(partial(redactor.hide, texts=texts), shapes, memory, writer)


def _apply(
    operation: Callable[..., redactor.Redacted], shapes: Sequence[BaseModel], memory: Memory, writer: Team
) -> None:
    is_owner = writer.pk == memory.team_id
    # The redactor tells an agent from a person by the run's agent names, and later text comes without the run.
    agents = [redactor.Field("agent_name", agent) for agent in memory.agents]
    key = keys.derive("placeholders", memory.salt, writer.pk)
    known = frozenset(memory.known_values if is_owner else ())
    result = _rewrite(partial(operation, key=key, known=known), shapes, agents)
    if is_owner and result.known != frozenset(memory.known_values):
        memory.known_values = sorted(result.known)
        if memory.pk:
            memory.save(update_fields=["known_values"])


def _rewrite(
    operation: Callable[..., redactor.Redacted], shapes: Sequence[BaseModel], context: Sequence[redactor.Field] = ()
) -> redactor.Redacted:
    """`context` is read along with the shapes, and is not written back."""
    slots = list(free_fields(shapes))
    result = operation([*(redactor.Field(name, getattr(shape, name)) for shape, name in slots), *context])
    for (shape, name), value in zip(slots, result.values[: len(slots)], strict=True):
        setattr(shape, name, value)
    return result


def free_fields(shapes: Sequence[BaseModel]) -> Iterator[tuple[BaseModel, str]]:
    """Every field that can hold a sender's text. It goes by type, so a field added later cannot be forgotten."""
    for shape in shapes:
        for name, field in type(shape).model_fields.items():
            if not (value := getattr(shape, name)):
                continue
            if type(value) in (str, dict):  # as most are, and asking whether something is a model is slow
                yield shape, name
            elif isinstance(value, BaseModel):
                yield from free_fields([value])
            elif isinstance(value, list) and isinstance(value[0], BaseModel):
                yield from free_fields(value)
            elif not isinstance(value, Enum) and (isinstance(value, str | list | dict) or field.annotation is Any):
                yield shape, name
