"""Passes runs, and whatever is written about them later, through the redactor."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from enum import Enum
from typing import Any

from pydantic import BaseModel

from apps.core import keys
from apps.core.binary import Stubber
from apps.incidents.models import Incident
from apps.redaction import redactor
from apps.redaction.policy import Policy, Profile
from apps.teams.access import Actor
from apps.teams.models import Project


def policy_of(project: Project | None) -> Policy:
    if project is None or not project.sealed_policy:
        return Policy()
    stored = json.loads(keys.unseal(project.sealed_policy))
    return Policy(Profile(stored["profile"]), tuple(stored["allow"]), tuple(stored["deny"]))


def set_policy(actor: Actor, project: Project, policy: Policy) -> None:
    actor.require_write_to(project)
    project.sealed_policy = keys.seal(json.dumps(asdict(policy)).encode())
    project.save(update_fields=["sealed_policy"])
    actor.record("policy.changed", project.slug, profile=policy.profile, allow=len(policy.allow), deny=len(policy.deny))


def placeholder_key(incident: Incident, team_id: int) -> bytes:
    return keys.derive("placeholders", incident.uid, team_id)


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
    slots = list(free_fields(shapes))
    result = redactor.redact(
        [redactor.Field(name, getattr(shape, name)) for shape, name in slots],
        key=placeholder_key(incident, actor.team.pk),
        policy=policy_of(incident.project if is_owner else actor.only_project),
        known=frozenset(incident.known_values if is_owner else ()),
    )
    for (shape, name), value in zip(slots, result.values, strict=True):
        setattr(shape, name, value)
    if is_owner and len(result.known) != len(incident.known_values):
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
