"""The entry point of the `errorhub` command."""

import os
import sys

import django

from apps.core.errors import Refusal, SetupError


def main(arguments: list[str] | None = None) -> None:
    try:
        os.environ["DJANGO_SETTINGS_MODULE"] = "errorhub.settings"
        django.setup()
        from errorhub.commands import errorhub  # they import models, so Django comes first

        errorhub(arguments)
    except (SetupError, Refusal) as error:
        sys.exit(f"errorhub: {error}")
