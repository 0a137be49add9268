"""Issuing and revoking tokens."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.core import keys
from apps.ingest import labels
from apps.teams import projects, tokens
from apps.teams.access import Actor
from apps.teams.models import Project, Token, TokenKind
from apps.teams.rights import Right
from apps.usecases.locking import lock_members


@transaction.atomic
def issue_token(
    actor: Actor,
    project: Project,
    *,
    name: str = "",
    read_only: bool = False,
    days: int | None = None,
    for_team: bool = False,
) -> str:
    """Returns the token's secret, which is not stored and cannot be shown again."""
    project = projects.lock(project, shared=True)
    actor.require(Right.MAKE_OWN_TOKENS, project)
    lock_members(actor, Right.MANAGE_TEAM if for_team else Right.MAKE_OWN_TOKENS)
    secret = keys.new_secret(tokens.PREFIX)
    token = Token.objects.create(
        project=project,
        kind=TokenKind.PROJECT if for_team else TokenKind.PERSONAL if actor.user else TokenKind.OPERATOR,
        maker=actor.user,
        name=labels.redacted_token_name(actor.team, name),
        read_only=read_only,
        digest=keys.secret_digest(secret),
        expires_at=timezone.now() + timedelta(days) if days else None,
    )
    actor.record(tokens.ISSUED, token.uid, project=project.slug, kind=token.kind, read_only=read_only)
    return secret


@transaction.atomic
def revoke_token(actor: Actor, token: Token) -> None:
    if not tokens.may_revoke(actor, token):
        actor.require(Right.MANAGE_TOKENS)
    if tokens.unrevoked(actor.team).filter(pk=token.pk).update(revoked_at=timezone.now()):
        actor.record("token.revoked", token.uid)
