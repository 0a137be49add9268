"""What all endpoints share."""

import functools
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.generics import GenericAPIView
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from apps.api.schema import query_parameters
from apps.core import bodies, limits
from apps.core.errors import Invalid
from apps.core.validation import Shape, validated
from apps.fixes.models import Fix
from apps.incidents.drafts import Strict
from apps.incidents.models import Incident
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project

Row = TypeVar("Row", bound=Model)

PAGING = ("cursor", "limit")
BAD_CURSOR = "The cursor is not one that this list gave out."

_serializers = threading.local()


class NewestFirst(CursorPagination):
    ordering = "-id"
    page_size = 50
    page_size_query_param = "limit"
    max_page_size = 500

    def paginate_queryset(self, *args: Any, **kwargs: Any) -> list[Any] | None:
        try:
            return super().paginate_queryset(*args, **kwargs)
        except (ValueError, NotFound, ValidationError):
            raise Invalid(BAD_CURSOR) from None


class WholeListSerializer(serializers.Serializer[Any]):
    """A reply whose `results` are worked out together. They come in pages only if `limit` asks for that."""

    next = serializers.CharField(allow_null=True, required=False)
    previous = serializers.CharField(allow_null=True, required=False)


class AlwaysJson(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Endpoint(GenericAPIView[Any]):
    content_negotiation_class = AlwaysJson
    pagination_class: type[CursorPagination] = NewestFirst
    is_list = is_paged = False

    # False where a POST only asks a question, so that a read-only token may send it.
    writes = True

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)

    @property
    def project(self) -> Project:
        """The one that the token writes to."""
        return cast(Project, self.actor.only_project)

    def own_project(self, name: str | None) -> Project:
        project = projects.find(name, self.actor.team) if name else self.project
        if project is None or project.team_id != self.actor.team.pk:
            raise Http404
        return project

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        request._request.encoding = "utf-8"  # Django would read the query string in the body's charset
        super().initial(request, *args, **kwargs)

    def incident(self, uid: str) -> Incident:
        visible = Incident.objects.visible_to(self.actor.team).select_related("project__team")
        return get_object_or_404(visible, uid=uid)

    def fix(self, uid: str) -> Fix:
        return get_object_or_404(Fix.objects.visible_to(self.actor.team).select_related("incident"), uid=uid)

    def body(self, shape: type[Shape], max_kb: int | None = limits.MAX_TEXT_KB) -> Shape:
        return validated(shape, bodies.read_json(self.request._request, max_kb), bodies.BODY)

    def query(self, shape: type[Shape]) -> Shape:
        given = self.request.query_params.dict()
        if "\0" in "".join(given.values()):  # Postgres takes none
            raise Invalid("The query string holds a null character.")
        if self.is_paged:
            given = {name: value for name, value in given.items() if name not in PAGING}
        if self.is_list:  # where an empty filter is no filter
            given = {name: value.strip() for name, value in given.items() if value.strip()}
        return validated(shape, given, "The query string")

    def page(self, rows: QuerySet[Row]) -> list[Row]:
        self._limit()
        return list(self.paginate_queryset(rows) or [])

    def part_of(self, whole: Sequence[object], page_size: int | None) -> dict[str, object]:
        """The cursor of a whole list is a place in it."""
        size, cursor = self._limit() or page_size or len(whole), self.request.query_params.get("cursor", "0")
        if not re.fullmatch("[0-9]{1,9}", cursor):
            raise Invalid(BAD_CURSOR)
        start, here = int(cursor), self.request.build_absolute_uri()
        return {
            "results": whole[start : start + size],
            "next": replace_query_param(here, "cursor", start + size) if start + size < len(whole) else None,
            "previous": replace_query_param(here, "cursor", max(0, start - size)) if start else None,
        }

    def _limit(self) -> int | None:
        if (given := self.request.query_params.get("limit")) is None:
            return None
        if not re.fullmatch("[1-9][0-9]{0,8}", given):
            raise Invalid("The query string: limit must be a whole number above zero.")
        return min(int(given), NewestFirst.max_page_size)


def operation(
    serializer: Any,
    status: int = 200,
    *,
    many: bool = False,
    query: type[Strict] = Strict,
    page_size: int | None = None,
    **schema: Any,
) -> Callable[[Callable[..., object]], Callable[..., Response]]:
    """Documents a method, and serializes what it returns unless that is a Response. With `many`, that is one page."""
    schema = {"responses": {status: serializer(many=True) if many else serializer}} | schema
    parameters = [*query_parameters(query), *schema.pop("parameters", [])]

    def decorate(method: Callable[..., object]) -> Callable[..., Response]:
        is_whole = (
            method.__name__ == "get" and isinstance(serializer, type) and issubclass(serializer, WholeListSerializer)
        )
        paging = [OpenApiParameter("cursor", str), OpenApiParameter("limit", int)] if is_whole else []

        @functools.wraps(method)
        def respond(self: Endpoint, request: Request, **path: str) -> Response:
            self.is_list, self.is_paged = many, many or is_whole
            if many:
                self.query(query)  # which refuses an unknown filter
            if isinstance(value := method(self, **path), Response):
                return value
            if is_whole and isinstance(value, dict):
                value |= self.part_of(value["results"], page_size)
            data = serializer and _written(value, serializer, many, request)
            return self.get_paginated_response(data) if many else Response(data, status)

        return extend_schema(parameters=parameters + paging, **schema)(respond)

    return decorate


def _written(value: object, kind: Any, many: bool, request: Request) -> Any:
    """Each thread keeps its serializers, since setting up their fields takes longer than writing a reply."""
    kept: dict[Any, Any] = vars(_serializers)
    if (kind, many) not in kept:
        kept[kind, many] = kind(many=many, context={})
    serializer = kept[kind, many]
    serializer.context["request"] = request
    try:
        return serializer.to_representation(value)
    finally:
        serializer.context.clear()
