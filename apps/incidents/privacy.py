"""Passes runs, and whatever is written about them later, through the redactor."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

from pydantic import BaseModel

from apps.core import keys
from apps.core.binary import Stubber
from apps.incidents.models import Incident
from apps.incidents.policies import policy_of, team_deny_terms
from apps.redaction import redactor
from apps.redaction.policy import Policy
from apps.teams.access import Actor
from apps.teams.models import Project, Team


def stub_binary(shapes: Sequence[BaseModel]) -> int:
    """Changes the shapes in place, and returns how many stubs it made."""
    stubber = Stubber()
    for shape, name in free_fields(shapes):
        setattr(shape, name, stubber(getattr(shape, name)))
    return stubber.count


def redact(shapes: Sequence[BaseModel], incident: Incident, actor: Actor) -> None:
    """Changes the shapes in place. The caller holds the incident's row lock, or has not saved it yet.

    Another team gets its own key and none of the owner's values or terms. Otherwise it could write a guess, and
    learn from the placeholder whether the guess was right.
    """
    is_owner = actor.team.pk == incident.team_id
    policy = policy_of(incident.project) if is_owner else policy_outside_projects(actor.team, actor.only_project)
    _apply(partial(redactor.redact, policy=policy), shapes, incident, actor.team)


def redact_layers(drafts: Sequence[BaseModel], incident: Incident, actor: Actor) -> None:
    """For text that did not come through a reader, which would have taken binary data out."""
    stub_binary(drafts)
    redact(drafts, incident, actor)


def policy_outside_projects(team: Team, like: Project | None = None) -> Policy:
    """For what a team writes on another's incident or on a category: none of its deny terms may appear there."""
    return replace(policy_of(like) if like else Policy(), deny=team_deny_terms(team))


def redact_texts(texts: Sequence[str], policy: Policy) -> list[str]:
    """For text that belongs to no incident. The key is used once, so its placeholders can be linked to nothing."""
    return redactor.redact(_prose(texts), key=secrets.token_bytes(32), policy=policy).values


def hide_texts(texts: Sequence[str], terms: Sequence[str]) -> list[str]:
    return redactor.hide(_prose(texts), terms, key=secrets.token_bytes(32)).values


def _prose(texts: Sequence[str]) -> list[redactor.Field]:
    """Under a field such as `name`, the redactor would take the text for a person's."""
    return [redactor.Field("summary", text) for text in texts]


def hide(shapes: Sequence[BaseModel], incident: Incident, writer: Team, texts: Sequence[str]) -> None:
    """Like `redact`, but hides exactly these texts."""
    _apply(partial(redactor.hide, texts=texts), shapes, incident, writer)


def _apply(
    operation: Callable[..., redactor.Redacted], shapes: Sequence[BaseModel], incident: Incident, writer: Team
) -> None:
    is_owner = writer.pk == incident.team_id
    slots = list(free_fields(shapes))
    # The redactor tells an agent from a person by the run's agent names, and later text comes without the run.
    agents = [redactor.Field("agent_name", agent) for agent in incident.agents]
    result = operation(
        [*(redactor.Field(name, getattr(shape, name)) for shape, name in slots), *agents],
        key=keys.derive("placeholders", incident.uid, writer.pk),
        known=frozenset(incident.known_values if is_owner else ()),
    )
    for (shape, name), value in zip(slots, result.values[: len(slots)], strict=True):
        setattr(shape, name, value)
    if is_owner and result.known != frozenset(incident.known_values):
        incident.known_values = sorted(result.known)
        if incident.pk:
            incident.save(update_fields=["known_values"])


def free_fields(shapes: Sequence[BaseModel]) -> Iterator[tuple[BaseModel, str]]:
    """Every field that can hold a sender's text. It goes by type, so a field added later cannot be forgotten."""
    for shape in shapes:
        for name, field in type(shape).model_fields.items():
            value = getattr(shape, name)
            if isinstance(value, BaseModel):
                yield from free_fields([value])
            elif isinstance(value, list) and value and isinstance(value[0], BaseModel):
                yield from free_fields(value)
            elif (
                value
                and not isinstance(value, Enum)
                and (isinstance(value, str | list | dict) or field.annotation is Any)
            ):
                yield shape, name
