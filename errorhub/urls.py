from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path
from django.views import defaults

from apps.api import errors


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"code": "database", "detail": "The database does not answer."}, status=503)
    return JsonResponse({"status": "ok"})


def handler500(request: HttpRequest) -> HttpResponse:
    return errors.server_error() if request.path.startswith("/api/") else defaults.server_error(request)


urlpatterns = [
    path("healthz", healthz),
    path("api/", include("apps.api.urls")),
    path("", include("apps.gateways.urls")),
    path("", include("apps.web.urls")),
]
