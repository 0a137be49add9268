from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from apps.teams import throttle, tokens
from apps.teams.access import Actor
from apps.teams.rights import Right


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        header = request.headers.get("Authorization")
        if not header:
            raise AuthenticationFailed("Send a token in the header `Authorization: Bearer TOKEN`.")
        actor = tokens.authenticate(header)
        if actor is None:
            raise AuthenticationFailed(tokens.REFUSAL)
        throttle.count_request(actor.team)
        return None, actor

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class TokenScope(BasePermission):
    """Stops a read-only token before its body is read. What a writer may change is decided where it is changed."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if request.method not in SAFE_METHODS and view.writes:
            view.actor.require(Right.WRITE)
        return True
