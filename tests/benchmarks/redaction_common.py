"""What the two redaction benchmarks share."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from apps.core.types import Json, JsonObject
from apps.redaction.policy import Policy, Profile
from apps.redaction.redactor import Field, redact

TEXT_FIELDS = ("input", "output", "error")


def arguments(description: str | None) -> argparse.ArgumentParser:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "errorhub.settings")  # says where models and caches are
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    return parser


def strings(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value.keys(), *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def step_texts(events: list[JsonObject]) -> list[str]:
    return list(strings([event.get(name) for event in events for name in TEXT_FIELDS]))


def redact_events(events: list[JsonObject], profile: Profile = Profile.STANDARD) -> list[JsonObject]:
    """Redact the events as one incident, as ingest does."""
    fields = [Field(name, value) for event in events for name, value in event.items()]
    values = iter(redact(fields, key=os.urandom(32), policy=Policy(profile)).values)
    return [{name: next(values) for name in event} for event in events]
