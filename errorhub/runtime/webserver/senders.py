"""Who is sending a body, before the hub spends memory on it."""

from importlib import import_module

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.db import InterfaceError, OperationalError, close_old_connections
from django.http import parse_cookie

from apps.teams import tokens
from errorhub.runtime.webserver.wsgi import Environ

STRANGER = "nobody"
UNCHECKED = "anybody"  # while the database is down, for which the route has its own answer


def of(environ: Environ) -> str:
    """A token's team, or a person who is signed in. The route decides what they may do."""
    close_old_connections()
    try:
        if actor := "HTTP_AUTHORIZATION" in environ and tokens.authenticate(environ["HTTP_AUTHORIZATION"]):
            return f"team {actor.team.pk}"
        key = parse_cookie(environ.get("HTTP_COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
        user = key and import_module(settings.SESSION_ENGINE).SessionStore(key).get(SESSION_KEY)
    except (OperationalError, InterfaceError):
        return UNCHECKED
    return f"user {user}" if user else STRANGER
