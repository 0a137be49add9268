"""A forgotten password."""

from allauth.core import ratelimit
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from apps.alerts.transports import mail
from apps.core.errors import Conflict
from apps.usecases import users
from apps.web.access import refused_page
from apps.web.forms import AddressForm, PasswordForm

SPENT = "This link has been used, or has expired."


@never_cache
def forgot(request: HttpRequest) -> HttpResponse:
    form = AddressForm(request.POST if request.method == "POST" and mail.is_set_up() else None)
    if not form.is_valid():
        return render(request, "account/forgot.html", {"form": form})
    email = form.cleaned_data["email"].lower()
    if not ratelimit.consume(request, action="reset_password", key=email):
        return refused_page(request, "That has been asked too often. Look in your mail, or try again in an hour.", 429)
    users.mail_reset_link(email)
    messages.info(request, "If that address has an account, a link is on its way. It works for a day.")
    return redirect("account_login")


@never_cache
def reset(request: HttpRequest, user: int, token: str) -> HttpResponse:
    if (holder := users.holder_of(user, token)) is None:
        return refused_page(request, SPENT, 404)
    form = PasswordForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "account/reset.html", {"form": form, "holder": holder})
    try:
        users.reset_password(user, token, form.cleaned_data["password"])
    except Conflict:
        return refused_page(request, SPENT, 404)
    messages.success(request, "The password is changed. Sign in with it.")
    return redirect("account_login")
