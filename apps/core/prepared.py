"""Queries that every run or search makes. Django builds each once a process, and Postgres plans it once a connection.

For a query that reads a row or two, building and planning cost five times what running it does.
"""

import copy
import functools
import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, get_origin

import psycopg
from django.contrib.postgres.fields import ArrayField
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Model, QuerySet

from apps.core import pooling, replicas

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")


def execute(sql: str, *values: Any, using: str = DEFAULT_DB_ALIAS) -> list[tuple[Any, ...]]:
    """For one statement whose text never changes, with $1, $2 and so on for its values."""
    connection = connections[using]
    with connection.cursor() as cursor:
        # Only for this statement. psycopg would otherwise keep the text of a hundred others, sealed uploads and all.
        connection.connection.prepare_threshold = None if pooling.is_pooled(connection) else 0
        try:
            cursor.cursor = _Cursor(connection.connection)
            cursor.execute(sql, values)
            return list(cursor.fetchall()) if cursor.cursor.pgresult.nfields else []
        finally:
            connection.connection.prepare_threshold = None


class _Cursor(psycopg.RawCursor[Any]):
    def _convert_query(self, *given: Any, **named: Any) -> Any:
        """Django's log of queries reads `_query`, which psycopg leaves empty for a prepared statement."""
        self._query = super()._convert_query(*given, **named)
        return self._query


class _Parameter(Expression):
    def __init__(self, number: int, is_list: bool) -> None:
        super().__init__()
        self.number, self.is_list = number, is_list

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return f"(SELECT unnest(${self.number}::bigint[]))" if self.is_list else f"${self.number}", []


class _Compiled(NamedTuple):
    queryset: QuerySet[Any]
    compiler: Any
    sql: str


class query(Generic[Arguments, Row]):
    """Decorates a function that returns a QuerySet. A call then gives its rows, as a list.

    The function runs once, with stand-ins, so it may only pass its arguments to filters. Each is a row, a plain value
    other than None, or a `Collection[int]` for an `in` lookup.
    """

    def __init__(self, build: Callable[Arguments, QuerySet[Any, Row]]) -> None:
        self._build: Callable[..., QuerySet[Any, Any]] = build
        self._lists = [get_origin(p.annotation) is Collection for p in inspect.signature(build).parameters.values()]

    def __call__(self, *arguments: Arguments.args, **_: Arguments.kwargs) -> list[Row]:
        values = [_value(given, is_list) for given, is_list in zip(arguments, self._lists, strict=True)]
        if [] in values:
            return []
        template, compiler, sql = self._compiled
        using = replicas.alias()
        rows = execute(sql, *values, using=using)
        return self._as_django_would(template.using(using), compiler, rows) if rows else []

    def first(self, *arguments: Arguments.args, **_: Arguments.kwargs) -> Row | None:
        return next(iter(self(*arguments)), None)  # type: ignore[call-arg]

    @functools.cached_property
    def _compiled(self) -> _Compiled:
        """Its constants become part of its text, or a plan for any values could use no partial index."""
        queryset = self._build(*(_Parameter(number, is_list) for number, is_list in enumerate(self._lists, 1)))
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, constants = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select[: compiler.col_count]])
        compiler.get_converters = lambda _: converters
        return _Compiled(queryset, compiler, connections[DEFAULT_DB_ALIAS].ops.compose_sql(sql, constants))  # type: ignore[attr-defined]

    @staticmethod
    def _as_django_would(queryset: Any, compiler: Any, rows: Sequence[tuple[Any, ...]]) -> list[Row]:
        """A QuerySet makes its models or values from whatever its compiler says that the database returned."""
        answered = copy.copy(compiler)
        answered.connection = connections[queryset.db]
        answered.execute_sql = lambda *_, **__: [[row[: compiler.col_count] for row in rows]]
        queryset.query.get_compiler = lambda *_, **__: answered
        return list(queryset)


def _value(given: Any, is_list: bool) -> Any:
    return list(given) if is_list else given.pk if isinstance(given, Model) else given


def insert(row: Model) -> None:
    """As `save` for a new row, in half the time."""
    sql, fields = _insert_into(type(row))
    connection = connections[DEFAULT_DB_ALIAS]
    row._prepare_related_fields_for_save("insert")  # type: ignore[attr-defined]
    values = [(field, field.pre_save(row, add=True)) for field in fields]
    [(row.pk,)] = execute(
        sql,
        *(
            value if isinstance(field, ArrayField) else field.get_db_prep_save(value, connection)
            for field, value in values
        ),
    )
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


@functools.cache
def _insert_into(model: type[Model]) -> tuple[str, list[Any]]:
    table, fields = model._meta, [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    places = ", ".join(f"${number}" for number in range(1, len(fields) + 1))
    return f"INSERT INTO {table.db_table} ({columns}) VALUES ({places}) RETURNING {table.pk.column}", fields
