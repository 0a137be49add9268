"""Fetching and exporting models, with a word on what the operator is waiting for."""

from contextlib import suppress

import click
from django.conf import settings

from apps.core import model_files
from apps.core.errors import SetupError
from apps.retrieval.inference import backends


def fetch_model(name: str) -> None:
    if not model_files.find(name):
        click.echo(f"Downloading the model {name}...", err=True)
        model_files.fetch(name)


def prepare_embedding_model(name: str) -> None:
    fetch_model(name)
    if backends.needs_export(name):
        click.echo(f"Exporting {name} to ONNX (once)...", err=True)
        backends.export(name)


def main() -> None:
    """As a child of the supervisor, which then tries again and reports what went wrong."""
    with suppress(SetupError, OSError):
        prepare_embedding_model(settings.EMBEDDING_MODEL)
