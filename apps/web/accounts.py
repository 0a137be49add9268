from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest

from apps.usecases import members
from apps.web.access import refused_page

# In the session, while its holder is at the provider.
INVITATION = "invitation"


class ClosedSignUp(DefaultAccountAdapter):  # type: ignore[misc]
    """People join by invitation only."""

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False


class InvitedOnly(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """The provider says who someone is. An invitation still says whether they may come in."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        if sociallogin.is_existing:
            return
        if not any(address.verified for address in sociallogin.email_addresses):
            raise _refusal(request, "The provider did not give a verified e-mail address.")
        if not members.is_team_invitation(request.session.get(INVITATION, "")):
            raise _refusal(request, "You have no account here. Ask a team's owner for an invitation link.")

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return True  # for whoever gets past the method above

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        raise _refusal(request, "Signing in with the provider failed, or was cancelled.")


def single_sign_on(request: HttpRequest) -> dict[str, str]:
    return {"sso_name": settings.OIDC_NAME if settings.OIDC_ISSUER else ""}


def _refusal(request: HttpRequest, detail: str) -> Exception:
    refusal: Exception = ImmediateHttpResponse(refused_page(request, detail, 403))
    return refusal
