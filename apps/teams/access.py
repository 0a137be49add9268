"""Who is acting. What they may change is in `rights.py`, and what they may see is `visible_to`, in apps.incidents."""

from dataclasses import dataclass

from apps.core.errors import Forbidden
from apps.core.types import Json
from apps.teams import rights
from apps.teams.models import AuditEvent, Membership, Project, Role, Team, Token, TokenKind, User
from apps.teams.rights import Right, Rights

# The author of what nobody asked for.
HUB = "the hub"
OPERATOR = "operator"


@dataclass(frozen=True)
class Actor:
    team: Team
    name: str
    rights: Rights
    only_project: Project | None = None  # a token's project; people write to all of their team's
    user: User | None = None  # also behind a personal token
    token: Token | None = None

    @classmethod
    def of_member(cls, membership: Membership) -> "Actor":
        return cls(membership.team, membership.user.email, rights.member_rights(membership), user=membership.user)

    @classmethod
    def of_token(cls, token: Token, maker: Membership | None) -> "Actor":
        """`maker` is given for a personal token, which acts in its maker's name."""
        user = maker.user if maker else None
        return cls(
            token.project.team, str(user or token), rights.token_rights(token, maker), token.project, user, token
        )

    @classmethod
    def operator(cls, team: Team) -> "Actor":
        """Whoever runs the `errorhub` command."""
        return cls(team, OPERATOR, rights.ALL)

    @classmethod
    def administrator(cls, user: User, team: Team) -> "Actor":
        """For the pages that manage teams. It is never given to one that shows a team's incidents."""
        if not (user.is_administrator and user.is_active):
            raise Forbidden("Only the hub's administrator can do that.")
        return cls(team, user.email, rights.ADMINISTRATOR)

    @classmethod
    def of_job(cls, team: Team, name: str, project: Project | None = None) -> "Actor":
        """For background work, whose rights were checked when it was asked for."""
        return cls(team, name, Rights({Right.WRITE}), project)

    @property
    def can_write(self) -> bool:
        return Right.WRITE in self.rights

    def require(self, right: Right, project: Project | None = None) -> None:
        """With a project, it must also be one that the actor writes to."""
        if right not in self.rights:
            raise Forbidden(self._refusal(right))
        if project and project.team_id != self.team.pk:
            raise Forbidden("This belongs to another team, and only that team can change it.")
        if project and self.only_project not in (None, project):
            raise Forbidden(f"This token writes only to {self.only_project}.")

    def record(self, action: str, target: str, **details: Json) -> None:
        if self.token and self.user:
            details["token"] = self.token.uid
        AuditEvent.objects.create(team=self.team, actor=self.name, action=action, target=target, details=details)

    def _refusal(self, right: Right) -> str:
        what = rights.DESCRIPTIONS[right]
        if right == Right.REVIEW_HUB_CATEGORIES:
            return f"Only the hub's administrator can {what}."
        if self.token and self.token.read_only:
            return "This token is read-only."
        if right in rights.ROLE_RIGHTS[Role.MEMBER]:
            return (
                f"This token's maker is a viewer now, so it cannot {what}." if self.token else f"Viewers cannot {what}."
            )
        if self.token and right in rights.TOKEN_RIGHTS[TokenKind.PERSONAL]:
            return f"Only an owner of the team, or an owner's personal token, can {what}."
        return f"Only an owner of the team can {what}."
