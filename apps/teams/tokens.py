from django.utils import timezone

from apps.teams import secrets
from apps.teams.access import Actor
from apps.teams.models import Project, Token

# Lets secret scanners, the hub's own included, recognise a token.
PREFIX = "ehub_"


def issue(actor: Actor, project: Project, *, name: str = "", read_only: bool = False) -> str:
    """Returns the token's secret, which is not stored and cannot be shown again."""
    secret = secrets.new_secret(PREFIX)
    token = Token.objects.create(project=project, name=name, read_only=read_only, digest=secrets.digest(secret))
    actor.record("token.issued", token.uid, project=project.slug, read_only=read_only)
    return secret


def revoke(actor: Actor, token: Token) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        actor.record("token.revoked", token.uid)


def from_header(authorization: str) -> Token | None:
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        return None
    live = Token.objects.filter(revoked_at=None).select_related("project__team")
    return live.filter(digest=secrets.digest(secret.strip())).first()
