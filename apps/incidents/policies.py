"""A project's redaction policy. It is stored sealed, because a deny term is exactly what no table may hold."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from django.conf import settings
from django.db import transaction
from pydantic import Field, StringConstraints

from apps.core import keys, limits, model_files
from apps.core.errors import Conflict, TooLarge
from apps.incidents.drafts import Strict
from apps.redaction.policy import Policy, Profile
from apps.teams.access import Actor
from apps.teams.models import Project

# Hiding cannot be undone, and a single letter would take a piece out of most words.
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=2, max_length=10_000)]


class PolicyChange(Strict):
    """A list replaces the one before it. The change applies to what arrives afterwards."""

    profile: Profile | None = None
    allow: list[Term] | None = Field(None, description="Never hidden.")
    deny: list[Term] | None = Field(None, description="Always hidden. They are stored sealed, and never shown.")


def policy_of(project: Project | None) -> Policy:
    if project is None or not project.sealed_policy:
        return Policy()
    stored = json.loads(keys.unseal(project.sealed_policy))
    return Policy(Profile(stored["profile"]), tuple(stored["allow"]), tuple(stored["deny"]))


@transaction.atomic
def change(actor: Actor, project: Project, asked: PolicyChange, also_deny: Sequence[str] = ()) -> Policy:
    actor.require_write_to(project)
    if asked.profile == Profile.STRICT and not model_files.find(settings.NAME_TRANSFORMER):
        raise Conflict("The strict profile needs a model that this hub lacks; `errorhub download --strict` fetches it.")
    old = policy_of(Project.objects.select_for_update(no_key=True).get(pk=project.pk))
    policy = Policy(
        asked.profile or old.profile,
        allow=tuple(dict.fromkeys(old.allow if asked.allow is None else asked.allow)),
        deny=tuple(dict.fromkeys([*(old.deny if asked.deny is None else asked.deny), *also_deny])),
    )
    stored = json.dumps(asdict(policy), ensure_ascii=False).encode()
    if len(stored) > limits.MAX_TEXT_KB * 1024:
        raise TooLarge(f"The project's terms would pass the limit of {limits.MAX_TEXT_KB} KB.")
    project.sealed_policy = keys.seal(stored)
    project.save(update_fields=["sealed_policy"])
    actor.record("policy.changed", project.slug, profile=policy.profile, allow=len(policy.allow), deny=len(policy.deny))
    return policy
