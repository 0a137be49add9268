from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.urls import register_converter
from django.urls.converters import StringConverter

from apps.core import pooling


class KeyConverter(StringConverter):
    """A slug that may hold dots, as a failure mode does."""

    regex = "[-a-zA-Z0-9_.]+"


class CoreConfig(AppConfig):
    name = "apps.core"

    def ready(self) -> None:
        register_converter(KeyConverter, "key")
        connection_created.connect(pooling.notice)
