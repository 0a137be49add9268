from allauth.account import views as allauth
from django.urls import path

from apps.web.views import hiding, incident, joining, search

urlpatterns = [
    path("", search.search, name="search"),
    path("incidents/<slug:id>", incident.incident, name="incident"),
    path("incidents/<slug:id>/hide", hiding.hide_text, name="hide_text"),
    path("join/<slug:code>", joining.join, name="join"),
    path("teams/<slug:slug>/switch", joining.switch_team, name="switch_team"),
    # Only these of allauth's pages: the others sign people up or send mail, and the hub does neither.
    path("sign-in", allauth.login, name="account_login"),
    path("sign-out", allauth.logout, name="account_logout"),
    path("password", allauth.password_change, name="account_change_password"),
]
