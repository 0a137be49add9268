"""allauth's views, where they would send a person to a page that the hub does not have."""

import logging

from allauth.account import views as allauth
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare

from apps.web.access import View, refused_page
from apps.web.accounts import connecting_key

logger = logging.getLogger(__name__)


@login_required
def change_password(request: HttpRequest) -> HttpResponse:
    if not request.user.has_usable_password():  # type: ignore[union-attr]
        return refused_page(request, "You sign in through single sign-on, and have no password here.", 409)
    response: HttpResponse = allauth.password_change(request)
    return response


def to_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    # Connecting binds an identity to the account, so it takes the link from the person's own menu.
    key = request.GET.get("key", "")
    may_connect = request.user.is_authenticated and constant_time_compare(key, connecting_key(request))
    allowed = ("login", "connect") if may_connect else ("login",)
    if any(sent.get("process", "login") not in allowed for sent in (request.GET, request.POST)):
        return refused_page(request, "Single sign-on only signs people in.", 400)
    return _with_provider(oidc.login, request, provider_id)


def from_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _with_provider(oidc.callback, request, provider_id)


def _with_provider(view: View, request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return view(request, provider_id)
    except OSError as error:  # as all of requests' errors are
        logger.warning("The provider at ERRORHUB_OIDC_ISSUER gave no usable answer: %s", type(error).__name__)
        return refused_page(request, "The sign-in provider does not answer. Try again, or tell the operator.", 502)
