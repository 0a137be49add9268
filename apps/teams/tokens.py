"""Finding tokens, and who is behind one."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from apps.core import keys, prepared
from apps.teams.access import Actor
from apps.teams.models import Membership, Team, Token, TokenKind, User
from apps.teams.rights import Right

# Lets secret scanners, the hub's own included, recognise a token.
PREFIX = "ehub_"

# Otherwise every read would be a write.
LAST_USE_PRECISION = timedelta(minutes=1)

ISSUED = "token.issued"
REFUSAL = "The token is wrong or has been revoked, or it has expired, or its maker has left the team."


def unrevoked(team: Team) -> QuerySet[Token]:
    return Token.objects.filter(project__team=team, revoked_at=None).select_related("project__team", "maker")


def personal(team: Team, user: User | None) -> QuerySet[Token]:
    return unrevoked(team).filter(kind=TokenKind.PERSONAL, maker__isnull=False, maker=user)


def may_revoke(actor: Actor, token: Token) -> bool:
    is_own = token.kind == TokenKind.PERSONAL and token.maker is not None and token.maker == actor.user
    return (is_own and not (actor.token and actor.token.read_only)) or Right.MANAGE_TOKENS in actor.rights


def outliving(team: Team, user: User) -> list[tuple[Token, bool]]:
    """The tokens that this person may know and that work on without them, each with whether they made it.

    An old token has no maker, but the audit log may say who issued it.
    """
    issued = set(team.audit_events.filter(action=ISSUED, actor=user.email).values_list("target", flat=True))
    working = unrevoked(team).exclude(expires_at__lte=timezone.now()).exclude(kind=TokenKind.PERSONAL).order_by("pk")
    return [(token, token.uid in issued) for token in working if token.uid in issued or token.kind == TokenKind.LEGACY]


def by_secret(secret: str) -> Token | None:
    return _by_digest.first(keys.secret_digest(secret.strip()))


@prepared.query
def _by_digest(digest: str) -> QuerySet[Token]:
    return Token.objects.select_related("project__team").filter(digest=digest)


@prepared.query
def _active_member(team: Team, user: int) -> QuerySet[Membership]:
    return Membership.objects.filter(team=team, user=user, user__is_active=True).select_related("user", "team")


def authenticate(authorization: str) -> Actor | None:
    """Takes the header's value. The maker's role is read anew each time, so a change holds from the next request."""
    scheme, _, secret = authorization.strip().partition(" ")
    token, now = by_secret(secret) if scheme.lower() == "bearer" else None, timezone.now()
    if token is None or token.revoked_at or (token.expires_at and token.expires_at <= now):
        return None
    maker = None
    if token.kind == TokenKind.PERSONAL:
        maker = _active_member.first(token.project.team, token.maker_id or 0)
        if maker is None:
            return None
    if not (token.last_used_at and now - token.last_used_at < LAST_USE_PRECISION):
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return Actor.of_token(token, maker)
