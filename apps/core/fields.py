"""Column types that several apps use."""

import base64
import json
import secrets
from typing import Any

from django.db import models

from apps.core.types import Json

UID_PATTERN = "[a-z2-7]{16}"


def new_uid() -> str:
    return base64.b32encode(secrets.token_bytes(10)).decode().lower()


class Identified(models.Model):
    """A row that users can name. The primary key stays inside, because it would reveal how busy other teams are."""

    uid = models.CharField(max_length=16, unique=True, default=new_uid, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.model_name} {self.uid}"


class ExactJsonField(models.Field):
    """JSON kept as text. Postgres's jsonb sorts keys and rewrites numbers, and a run must come back as it was sent."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Json:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Json) -> str | None:
        return None if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
