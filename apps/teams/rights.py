"""Who may do what. Pages, the API, MCP and commands all follow this table. Everyone in a team may read."""

from enum import StrEnum

from apps.teams.models import Membership, Role, Token, TokenKind


class Right(StrEnum):
    WRITE = "write"
    MAKE_OWN_TOKENS = "make_own_tokens"
    DELETE_ANY_NOTE = "delete_any_note"
    CHANGE_REDACTION = "change_redaction"
    CHANGE_PROJECT = "change_project"
    MANAGE_ALERTS = "manage_alerts"
    MANAGE_TOKENS = "manage_tokens"
    READ_AUDIT_LOG = "read_audit_log"
    MANAGE_TEAM = "manage_team"
    REVIEW_HUB_CATEGORIES = "review_hub_categories"


# Each ends a refusal's sentence.
DESCRIPTIONS = {
    Right.WRITE: "change anything",
    Right.MAKE_OWN_TOKENS: "make tokens",
    Right.DELETE_ANY_NOTE: "delete a teammate's note or comment",
    Right.CHANGE_REDACTION: "change how a project is redacted",
    Right.CHANGE_PROJECT: "change a project's settings",
    Right.MANAGE_ALERTS: "add, change or test a channel for alerts",
    Right.MANAGE_TOKENS: "revoke a token that is not their own",
    Right.READ_AUDIT_LOG: "read the audit log",
    Right.MANAGE_TEAM: "change members, add or delete projects, or make project tokens",
    Right.REVIEW_HUB_CATEGORIES: "review a category of the whole hub",
}

Rights = frozenset[Right]

ALL = Rights(Right)

ROLE_RIGHTS = {
    Role.VIEWER: Rights(),
    Role.MEMBER: Rights({Right.WRITE, Right.MAKE_OWN_TOKENS}),
    Role.OWNER: ALL - {Right.REVIEW_HUB_CATEGORIES},
}

# In a team that they have not joined.
ADMINISTRATOR = Rights({Right.MANAGE_TEAM, Right.MANAGE_TOKENS})

_OPERATOR_TOKEN = Rights({Right.WRITE, Right.DELETE_ANY_NOTE, Right.CHANGE_REDACTION, Right.MANAGE_ALERTS})

# The most that a token of each kind may do. None can make a token or invite, since it could then outlive itself.
TOKEN_RIGHTS = {
    TokenKind.PERSONAL: ALL - {Right.MAKE_OWN_TOKENS, Right.MANAGE_TEAM, Right.REVIEW_HUB_CATEGORIES},
    TokenKind.PROJECT: Rights({Right.WRITE}),
    TokenKind.OPERATOR: _OPERATOR_TOKEN,
    TokenKind.LEGACY: _OPERATOR_TOKEN,
}


def member_rights(membership: Membership) -> Rights:
    rights = ROLE_RIGHTS[Role(membership.role)]
    is_reviewer = membership.user.is_administrator and Right.WRITE in rights
    return rights | {Right.REVIEW_HUB_CATEGORIES} if is_reviewer else rights


def token_rights(token: Token, maker: Membership | None) -> Rights:
    """A personal token never does more than its maker may do now."""
    rights = Rights() if token.read_only else TOKEN_RIGHTS[TokenKind(token.kind)]
    if token.kind == TokenKind.PERSONAL:
        return rights & member_rights(maker) if maker else Rights()
    return rights
