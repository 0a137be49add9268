"""Signing in through an OpenID Connect provider.

A person is known by the provider's `sub`. An address leads to an existing account only if the provider vouches for it.
"""

from typing import Any

from allauth.account.models import EmailAddress
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import HttpRequest
from django.urls import reverse

from apps.core.types import JsonObject
from apps.teams.models import User
from apps.usecases import members, provider_groups
from apps.web.access import refused_page
from apps.web.accounts import DISABLED, INVITATION

# Microsoft Entra sends no `email_verified`. With this optional claim it says that the address's domain is its tenant's.
ENTRA_VERIFIED = "xms_edov"

TAKEN = (
    "There is an account with your address, and the provider did not say that the address is verified. "
    "Sign in with your password, and then connect single sign-on in the menu."
)


class Claims:
    def __init__(self, extra_data: JsonObject) -> None:
        self.parts: list[JsonObject] = [extra_data[name] for name in ("id_token", "userinfo") if name in extra_data]
        self.parts = self.parts or [extra_data]  # as an earlier allauth stored them

    @property
    def verified_email(self) -> str | None:
        """The address and the word on it must come in the same answer."""
        for part in self.parts:
            says = {str(part.get(name)).lower() for name in ("email_verified", ENTRA_VERIFIED)}
            if says & {"true", "1"} and (email := _as_address(part.get("email"))):
                return email
        return None

    @property
    def email(self) -> str | None:
        """Entra gives no `email` for a person who has no mailbox."""
        given = (_as_address(part.get(name)) for name in ("email", "preferred_username") for part in self.parts)
        return self.verified_email or next(filter(None, given), None)

    @property
    def groups(self) -> list[str] | None:
        """None if there were too many to send, which Entra marks so."""
        claim = settings.OIDC_GROUPS_CLAIM
        given = next((part[claim] for part in self.parts if claim in part), None)
        if given is None and any(claim in part.get("_claim_names", {}) or part.get("hasgroups") for part in self.parts):
            return None
        return [group for group in (given if isinstance(given, list) else [given]) if isinstance(group, str)]


class InvitedOnly(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """The provider says who someone is. An invitation or a mapped group still says whether they may come in."""

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: JsonObject) -> Any:
        """allauth calls this before it looks for an account."""
        claims = Claims(sociallogin.account.extra_data)
        address = EmailAddress(email=claims.email, verified=bool(claims.verified_email), primary=True)
        sociallogin.email_addresses, sociallogin.user.email = [address] if claims.email else [], claims.email or ""
        return sociallogin.user

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        claims = Claims(sociallogin.account.extra_data)
        if sociallogin.state.get("process") == "connect":
            return
        if sociallogin.is_existing:
            if not sociallogin.user.is_active:
                raise _refusal(request, DISABLED)
            if not sociallogin.account.pk and _was_made_on_someones_word(sociallogin.user):
                raise _refusal(request, "Another identity has the account with your address. Tell the administrator.")
            _follow_groups(request, sociallogin.user, claims)
        elif not claims.email:
            raise _refusal(request, "The provider gave no e-mail address.")
        elif User.objects.filter(email=claims.email).exists():
            raise _refusal(request, TAKEN)
        elif not (
            members.is_team_invitation(request.session.get(INVITATION, ""))
            or provider_groups.roles_of(claims.groups or [])
        ):
            raise _refusal(request, "You have no account here. Ask a team's owner for an invitation link.")

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return True  # for whoever gets past the method above

    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> Any:
        user = super().save_user(request, sociallogin, form)
        _follow_groups(request, user, Claims(sociallogin.account.extra_data))
        return user

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: Any) -> str:
        return reverse("search")

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        raise _refusal(request, "Signing in with the provider failed, or was cancelled.")


def _was_made_on_someones_word(user: Any) -> bool:
    """Whoever claimed the address would otherwise share the account with its owner."""
    return any(Claims(account.extra_data).verified_email != user.email for account in user.socialaccount_set.all())


def _follow_groups(request: HttpRequest, user: User, claims: Claims) -> None:
    if (groups := claims.groups) is None:
        messages.warning(
            request, "You are in too many groups for the provider to list, so your teams are as they were."
        )
    else:
        provider_groups.follow_groups(user, groups)


def _as_address(given: object) -> str | None:
    try:
        validate_email(str(given))
    except ValidationError:
        return None
    return str(given).lower() if len(str(given)) <= 254 else None


def _refusal(request: HttpRequest, detail: str) -> Exception:
    refusal: Exception = ImmediateHttpResponse(refused_page(request, detail, 403))
    return refusal
