from django.conf import settings
from django.http import HttpRequest

from apps.core.models import Installation


def absolute_url(request: HttpRequest, path: str) -> str:
    """Behind a proxy, the request may not show the scheme and host that users type."""
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else request.build_absolute_uri(path)


def hub_url() -> str:
    """For links that leave the hub, and so have no request to go by."""
    return settings.PUBLIC_URL or (Installation.objects.first() or Installation()).last_url
