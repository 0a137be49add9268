from functools import partial
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac

from apps.alerts.transports import mail
from apps.web.access import refused_page

# In the session, while its holder is at the provider.
INVITATION = "invitation"

DISABLED = "This account is disabled. The hub's administrator can enable it again."


class ClosedSignUp(DefaultAccountAdapter):  # type: ignore[misc]
    """People join by invitation only."""

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def respond_user_inactive(self, request: HttpRequest, user: Any) -> HttpResponse:
        return refused_page(request, DISABLED, 403)


def connecting_key(request: HttpRequest) -> str:
    return salted_hmac("connecting single sign-on", request.session.session_key or "").hexdigest()


def ways_to_sign_in(request: HttpRequest) -> dict[str, object]:
    return {
        "sso_name": settings.OIDC_NAME if settings.OIDC_ISSUER else "",
        "connecting_key": partial(connecting_key, request),
        "sends_mail": mail.is_set_up(),
        "contact": settings.CONTACT,
    }
