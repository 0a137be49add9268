"""People's accounts: disabling them, making administrators, and resetting passwords."""

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.urls import reverse

from apps.alerts import letters, outbox
from apps.alerts.transports import mail
from apps.core.addresses import hub_url
from apps.core.errors import Conflict, Forbidden
from apps.teams.access import OPERATOR, Actor
from apps.teams.models import Role, Team, User
from apps.teams.rights import ADMINISTRATOR
from apps.usecases.members import withdraw_links_of

# In each of these, a `by` of None is the operator.


@transaction.atomic
def set_active(by: User | None, user: User, is_active: bool) -> None:
    """A disabled person's sessions, personal tokens and mail stop at once. They stay in their teams."""
    user = _lock(by, user, stays_administrator=is_active)
    if user.is_active != is_active:
        user.is_active = is_active
        user.save(update_fields=["is_active"])
        for actor in _in_each_team(by, user):
            actor.record(f"member.{'enabled' if is_active else 'disabled'}", user.email)
            if not is_active:
                withdraw_links_of(actor, user)
        if not is_active:
            _withdraw_administrators_links(by, user)


@transaction.atomic
def set_administrator(by: User | None, user: User, is_administrator: bool) -> None:
    user = _lock(by, user, stays_administrator=is_administrator)
    if user.is_administrator != is_administrator:
        user.is_administrator = is_administrator
        user.save(update_fields=["is_administrator"])
        if not is_administrator:
            _withdraw_administrators_links(by, user)


@transaction.atomic
def issue_reset_link(by: User | None, user: User) -> str:
    """Whoever has the link can become this person, so each of their teams is told."""
    user = _lock(by, user, stays_administrator=True)
    if not user.is_active:
        raise Conflict(f"{user} is disabled. Enable the account first.")
    if _signs_in_elsewhere(user):
        raise Conflict(f"{user} signs in through single sign-on, and has no password here.")
    for actor in _in_each_team(by, user):
        actor.record("member.reset_link", user.email)
    return _reset_link(user)


def mail_reset_link(email: str) -> None:
    """It gives no sign of whether the address has an account."""
    if mail.is_set_up() and (user := User.objects.filter(email=email.lower(), is_active=True).first()):
        outbox.queue_letter(letters.reset(user.email, None if _signs_in_elsewhere(user) else _reset_link(user)))


def holder_of(user_id: int, token: str) -> User | None:
    """A link ends after a day, or once the person signs in or has another password."""
    user = User.objects.filter(pk=user_id, is_active=True).first()
    return user if user and default_token_generator.check_token(user, token) else None


@transaction.atomic
def reset_password(user_id: int, token: str, password: str) -> None:
    """It ends all their sessions."""
    User.objects.select_for_update().filter(pk=user_id).first()
    if (user := holder_of(user_id, token)) is None:
        raise Conflict("This link has been used, or has expired.")
    user.set_password(password)
    user.save(update_fields=["password"])
    for membership in user.memberships.all():
        Actor.of_member(membership).record("member.password_reset", user.email)


def _reset_link(user: User) -> str:
    return hub_url() + reverse("reset_password", args=[user.pk, default_token_generator.make_token(user)])


def _signs_in_elsewhere(user: User) -> bool:
    return bool(settings.OIDC_ISSUER) and not user.has_usable_password()


def _lock(by: User | None, user: User, *, stays_administrator: bool) -> User:
    """A hub that has an administrator keeps one."""
    administrators = list(User.objects.filter(is_administrator=True, is_active=True).select_for_update().order_by("pk"))
    if by and by not in administrators:
        raise Forbidden("Only the hub's administrator can do that.")
    if administrators == [user] and not stays_administrator:
        raise Conflict(f"{user} is the only administrator; make another person one first.")
    return User.objects.select_for_update().get(pk=user.pk)


def _in_each_team(by: User | None, user: User) -> list[Actor]:
    return [_acting(by, membership.team) for membership in user.memberships.select_related("team")]


def _withdraw_administrators_links(by: User | None, user: User) -> None:
    """Those to teams of which they are no owner."""
    owned = user.memberships.filter(role=Role.OWNER).values("team")
    for team in Team.objects.filter(invitations__isnull=False).exclude(pk__in=owned).distinct():
        withdraw_links_of(_acting(by, team), user)


def _acting(by: User | None, team: Team) -> Actor:
    return Actor(team, by.email if by else OPERATOR, ADMINISTRATOR)
