"""The entry point of the `errorhub` command."""

import gc
import os
import sys

import django

from apps.core.errors import Refusal, SetupError
from apps.core.gc_tuning import NEW_OBJECTS_PER_COLLECTION


def main(arguments: list[str] | None = None) -> None:
    try:
        # The matrices are small, and each further thread would spin on a core that another process needs.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ["DJANGO_SETTINGS_MODULE"] = "errorhub.settings"
        gc.set_threshold(NEW_OBJECTS_PER_COLLECTION)  # importing and migrating make millions, and few are garbage
        django.setup()
        from errorhub.commands import errorhub  # they import models, so Django comes first

        errorhub(arguments)
    except (SetupError, Refusal) as error:
        sys.exit(f"errorhub: {error}")
