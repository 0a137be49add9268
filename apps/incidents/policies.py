"""A project's redaction policy. It is stored sealed, because a deny term is exactly what no table may hold."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated

from django.conf import settings
from pydantic import Field, StringConstraints

from apps.core import keys, limits, locks, model_files
from apps.core.errors import Conflict, Invalid, TooLarge
from apps.incidents.drafts import Strict
from apps.redaction.policy import Policy, Profile
from apps.redaction.redactor import term_key
from apps.teams.models import Project, Team

# Hiding cannot be undone, and a single letter would take a piece out of most words.
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=2, max_length=10_000)]


class PolicyChange(Strict):
    """What is left out stays as it is. The change applies to what arrives afterwards."""

    profile: Profile | None = None
    allow: list[Term] | None = Field(None, description="Never hidden. It replaces the list.")
    deny: list[Term] | None = Field(None, description="Always hidden, and never shown. It replaces the list.")
    add_allow: list[Term] = []
    remove_allow: list[Term] = []
    add_deny: list[Term] = []
    remove_deny: list[Term] = Field([], description="Each must be on the list. What it has hidden stays hidden.")

    def applied_to(self, old: Policy) -> Policy:
        if self.profile == Profile.STRICT and not model_files.find(settings.NAME_TRANSFORMER):
            raise Conflict(
                "The strict profile needs a model that this hub lacks; `errorhub download --strict` fetches it."
            )
        denied = set(map(term_key, old.deny))
        for number, term in enumerate(self.remove_deny, 1):
            if term_key(term) not in denied:
                which = "That term" if len(self.remove_deny) == 1 else f"Term {number} of those to remove"
                raise Invalid(f"{which} is not among the project's deny terms, so nothing was changed.")
        return Policy(
            self.profile or old.profile,
            allow=_edited(old.allow if self.allow is None else self.allow, self.add_allow, self.remove_allow),
            deny=_edited(old.deny if self.deny is None else self.deny, self.add_deny, self.remove_deny),
        )


def policy_of(project: Project) -> Policy:
    if not project.sealed_policy:
        return Policy()
    stored = json.loads(stored_bytes(project))
    return Policy(Profile(stored["profile"]), tuple(stored["allow"]), tuple(stored["deny"]))


def stored_bytes(project: Project) -> bytes:
    """They change with the policy, and not with the hub's key."""
    return keys.unseal(project.sealed_policy) if project.sealed_policy else b""


def team_deny_terms(team: Team) -> tuple[str, ...]:
    """Those of all its projects, for what the team writes outside them.

    The shared lock makes the job that redacts such text again wait for this transaction, so it cannot miss any.
    """
    lock_team_terms(team, shared=True)
    return tuple(term for project in team.projects.all() for term in policy_of(project).deny)


def lock_team_terms(team: Team, *, shared: bool) -> None:
    locks.lock("deny terms", team.pk, shared=shared)


def store(project: Project, policy: Policy) -> None:
    stored = json.dumps(asdict(policy), ensure_ascii=False).encode()
    if len(stored) > limits.MAX_TEXT_KB * 1024:
        raise TooLarge(f"The project's terms would pass the limit of {limits.MAX_TEXT_KB} KB.")
    project.sealed_policy = keys.seal(stored)
    project.save(update_fields=["sealed_policy"])


def _edited(terms: Iterable[str], added: Iterable[str], removed: Iterable[str]) -> tuple[str, ...]:
    gone, kept = set(map(term_key, removed)), dict[str, str]()
    for term in [*(term for term in terms if term_key(term) not in gone), *added]:
        kept.setdefault(term_key(term), term)
    return tuple(kept.values())
