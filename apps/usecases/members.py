"""How people get in: by a one-time link, unless a group at the sign-in provider lets them."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from apps.alerts import letters, outbox
from apps.alerts.transports import mail
from apps.core import keys
from apps.core.addresses import hub_url
from apps.core.errors import Conflict, Invalid
from apps.teams import tokens
from apps.teams.access import Actor
from apps.teams.models import Invitation, Membership, Role, Team, User
from apps.teams.rights import Right
from apps.usecases.locking import lock_members
from apps.usecases.tokens import revoke_token

INVITATION_DAYS = 7
INVITED = "member.invited"


@transaction.atomic
def invite(actor: Actor, role: Role, email: str | None = None) -> str:
    """With an address, the link is also mailed there."""
    lock_members(actor, Right.MANAGE_TEAM)
    if actor.team.deleted_at:
        raise Conflict(f"The team {actor.team} is being deleted.")
    invitation, code = _new_invitation(actor.team, role)
    mailed = {}
    if email:
        mailed = {"to": (to := mail.Mail().accept(email)[0].address)}
        link = hub_url() + reverse("join", args=[code])
        outbox.queue_letter(letters.invitation(to, actor.name, actor.team.slug, role, link, INVITATION_DAYS))
    actor.record(INVITED, actor.team.slug, role=role, invitation=invitation.pk, **mailed)
    return code


def withdraw(actor: Actor, invitation: int) -> None:
    actor.require(Right.MANAGE_TEAM)
    if actor.team.invitations.filter(pk=invitation).delete()[0]:
        actor.record("member.uninvited", actor.team.slug, invitation=invitation)


def invite_first_administrator() -> str | None:
    """A new code while the hub has no administrator. Earlier codes stop working."""
    Invitation.objects.filter(team=None).delete()
    return None if User.objects.filter(is_administrator=True).exists() else _new_invitation(None, Role.OWNER)[1]


def lock_invitation(code: str) -> Invitation | None:
    """Locked until the transaction ends, so that two people cannot both accept it."""
    live = Invitation.objects.filter(expires_at__gt=timezone.now())
    return live.select_for_update().filter(digest=keys.secret_digest(code)).first()


def is_team_invitation(digest: str) -> bool:
    return Invitation.objects.filter(digest=digest, expires_at__gt=timezone.now()).exclude(team=None).exists()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Uses up the invitation, and saves the user if they are new."""
    details = {"role": invitation.role, "invitation": invitation.pk}
    invitation.delete()
    user.is_administrator |= invitation.team is None
    user.save()
    ownerless = Team.objects.filter(deleted_at=None).exclude(memberships__role=Role.OWNER)
    for team in [invitation.team] if invitation.team else ownerless:
        membership, created = Membership.objects.get_or_create(team=team, user=user, defaults={"role": invitation.role})
        if created:
            Actor.of_member(membership).record("member.joined", user.email, **details)


@transaction.atomic
def change_role(actor: Actor, email: str, role: Role) -> None:
    """Their personal tokens follow the new role from the next request on. The provider's groups no longer decide it."""
    membership = _lock_member(actor, email, role)
    if role != membership.role:
        membership.role, membership.is_from_groups = role, False
        membership.save(update_fields=["role", "is_from_groups"])
        actor.record("member.changed", membership.user.email, role=role)


@transaction.atomic
def remove(actor: Actor, email: str, also_revoke: Collection[str] = ()) -> User:
    """`also_revoke` names, by id, tokens to revoke besides their personal ones."""
    membership = _lock_member(actor, email, None)
    end_membership(actor, membership, also_revoke)
    return membership.user


def end_membership(actor: Actor, membership: Membership, also_revoke: Collection[str] = ()) -> None:
    """Their personal tokens are revoked, so that joining again revives none."""
    named = tokens.unrevoked(actor.team).filter(uid__in=also_revoke)
    for token in tokens.personal(actor.team, membership.user) | named:
        revoke_token(actor, token)
    membership.delete()
    actor.record("member.removed", membership.user.email)


def _lock_member(actor: Actor, email: str, new_role: Role | None) -> Membership:
    """A team that has an owner keeps one."""
    memberships = lock_members(actor, Right.MANAGE_TEAM)
    membership = next((m for m in memberships if m.user.email == email.lower()), None)
    if membership is None:
        raise Invalid(f"{email} is not a member of {actor.team}.")
    if new_role != Role.OWNER:
        if [m for m in memberships if m.role == Role.OWNER] == [membership]:
            raise Conflict(f"{email} is the only owner of {actor.team}; make another member an owner first.")
        withdraw_links_of(actor, membership.user)
    return membership


def withdraw_links_of(actor: Actor, user: User) -> None:
    """Or a former owner could come back in by a link that they kept."""
    made = actor.team.audit_events.filter(action=INVITED, actor=user.email, details__has_key="invitation")
    for invitation in made.values_list("details__invitation", flat=True):
        withdraw(actor, invitation)


def _new_invitation(team: Team | None, role: Role) -> tuple[Invitation, str]:
    code = keys.new_secret()
    expires_at = timezone.now() + timedelta(days=INVITATION_DAYS)
    return Invitation.objects.create(digest=keys.secret_digest(code), team=team, role=role, expires_at=expires_at), code
