"""Teams and roles that follow a person's groups at the sign-in provider."""

from collections.abc import Collection

from django.db import transaction

from apps.teams import rights
from apps.teams.access import Actor
from apps.teams.models import GroupMapping, Membership, Role, Team, User
from apps.usecases.members import end_membership, withdraw_links_of

PROVIDER = "single sign-on"


def roles_of(groups: Collection[str]) -> dict[Team, str]:
    """Of two roles in one team, the higher."""
    mappings = GroupMapping.objects.filter(group__in=groups, team__deleted_at=None).select_related("team")
    lowest_first = sorted(mappings, key=lambda mapping: -Role.values.index(mapping.role))
    return {mapping.team: mapping.role for mapping in lowest_first}


@transaction.atomic
def follow_groups(user: User, groups: Collection[str]) -> None:
    """A membership that came by invitation is left alone."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
    wanted = roles_of(groups)
    for membership in user.memberships.select_related("team"):
        role = wanted.pop(membership.team, None)
        if membership.is_from_groups and role != membership.role:
            _change(membership, role)
    for team, role in wanted.items():
        Membership.objects.create(team=team, user=user, role=role, is_from_groups=True)
        Actor(team, PROVIDER, rights.ADMINISTRATOR).record("member.added", user.email, role=role)


def _change(membership: Membership, role: str | None) -> None:
    actor, user = Actor(membership.team, PROVIDER, rights.ADMINISTRATOR), membership.user
    if role != Role.OWNER:
        withdraw_links_of(actor, user)
    if role:
        membership.role = role
        membership.save(update_fields=["role"])
        actor.record("member.changed", user.email, role=role)
    else:
        end_membership(actor, membership)
