import io
import re

from django.core.management import call_command

from apps.api.urls import v1


def test_the_schema_is_valid_and_has_no_gaps():
    output = io.StringIO()
    call_command("spectacular", validate=True, fail_on_warn=True, stdout=output)
    assert "openapi: 3.1" in output.getvalue()


def test_the_schema_lists_every_route_and_needs_no_token(client):
    routes = {"/api/v1/" + re.sub(r"<\w+:(\w+)>", r"{\1}", str(route.pattern)) for route in v1}
    assert set(client.get("/api/schema").json()["paths"]) == routes
