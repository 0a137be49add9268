"""Changing the master key: everything sealed is sealed again, in one transaction."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import connection, models, transaction
from django.utils import timezone
from django_q.models import OrmQ

from apps.core import keys, pooling
from apps.core.errors import SetupError
from apps.core.models import Installation
from errorhub import paths

MIN_LENGTH = 32


def rotate(new: str) -> None:
    """Changes the database only."""
    if len(new) < MIN_LENGTH or new in (settings.SECRET_KEY, *settings.FORMER_KEYS):
        raise SetupError(f"The new key must have {MIN_LENGTH} characters or more, and not have been this hub's before.")
    _require_stopped()
    settings.FORMER_KEYS, settings.SECRET_KEY = [*settings.FORMER_KEYS, settings.SECRET_KEY], new
    with transaction.atomic():
        for model, column in sealed_columns():
            _seal_again(model, column)
        former = keys.seal(json.dumps(settings.FORMER_KEYS).encode())
        Installation.objects.update(key_check=keys.check_value(new), sealed_former_keys=former)
        OrmQ.objects.all().delete()  # they are signed with the old key, and only wake workers


def rotate_key_file(new: str) -> Path:
    """Returns where the old key is now. The new one is on disk before the database needs it."""
    _draft().touch(0o600)
    with _draft().open("w") as draft:
        draft.write(f"{new}\n")
        draft.flush()
        os.fsync(draft.fileno())
    rotate(new)
    return _swap()


def finish_interrupted() -> None:
    """For a rotation that was cut off between the database and the key's file."""
    new = _draft().read_text().strip() if _draft().exists() else ""
    if new and Installation.objects.filter(key_check=keys.check_value(new)).exists():
        _swap()
        settings.SECRET_KEY = new


def sealed_columns() -> Iterator[tuple[Any, str]]:
    """By their names, so that a table which is added later cannot be forgotten."""
    for model in apps.get_models():
        for field in model._meta.fields:
            if isinstance(field, models.BinaryField) and field.name.startswith("sealed"):
                yield model, field.name


def _seal_again(model: Any, column: str) -> None:
    """One at a time, since each can be a whole upload."""
    holding = list(model.objects.filter(**{f"{column}__gt": b""}).values_list("pk", flat=True))
    for pk in holding:
        row = model.objects.filter(pk=pk)
        row.update(**{column: keys.seal(keys.unseal(row.values_list(column, flat=True).get()))})


def _require_stopped() -> None:
    pooling.require_direct(connection, "Rotating the key")  # where its idle connections would look like the hub's
    others = "datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM pg_stat_activity WHERE {others} AND backend_type = 'client backend'")
        if cursor.fetchone():
            raise SetupError("Something else is using the database; stop every process of the hub first.")


def _draft() -> Path:
    return paths.key_file().with_suffix(".key.new")


def _swap() -> Path:
    old = paths.key_file().with_suffix(f".key.until-{timezone.now():%Y%m%dT%H%M%S}")
    old.hardlink_to(paths.key_file())
    _draft().replace(paths.key_file())
    return old
