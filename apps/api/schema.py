"""What drf-spectacular cannot infer."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter
from pydantic import BaseModel
from rest_framework import serializers


class ErrorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    detail = serializers.CharField(help_text="A sentence that names the cause.")


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "apps.api.authentication.BearerToken"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "From `errorhub token TEAM/PROJECT`."}


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            error = {"application/json": {"schema": self.resolve_serializer(ErrorSerializer, "response").ref}}
            operation["responses"]["4XX"] = {"description": "Refused; nothing was changed.", "content": error}
        return operation


def query_parameters(shape: type[BaseModel]) -> list[OpenApiParameter]:
    schema = shape.model_json_schema()
    parameters = []
    for name, field in schema["properties"].items():
        kind = field.get("anyOf", [field])[0]  # a query string has no null
        if "$ref" in kind:
            kind = schema["$defs"][kind["$ref"].rpartition("/")[2]]
        parameters.append(OpenApiParameter(name, kind, description=field.get("description", "")))
    return parameters
