import json

from django.conf import settings
from django.db import models

from apps.core import keys
from apps.core.errors import SetupError


class Installation(models.Model):
    """The one row that ties a database to its master key."""

    key_check = models.CharField(max_length=64)
    sealed_former_keys = models.BinaryField(null=True)
    last_url = models.TextField(default="http://127.0.0.1:8000")  # for links that a command prints

    @classmethod
    def check_key(cls) -> None:
        """With another key the hub would seem to work, but could not open sealed uploads or recognise duplicates."""
        key_check = keys.check_value(settings.SECRET_KEY)
        installation, _ = cls.objects.get_or_create(pk=1, defaults={"key_check": key_check})
        if installation.key_check != key_check:
            raise SetupError(
                "This database was set up with another key; restore its secret.key file or set ERRORHUB_SECRET_KEY."
            )
        former = installation.sealed_former_keys
        settings.FORMER_KEYS = json.loads(keys.unseal(former)) if former else []


class Stamp(models.Model):
    """When the primary last wrote here. A replica that shows as much has all that was committed before."""

    slot = models.SmallIntegerField(primary_key=True)
    written_at = models.DateTimeField()
