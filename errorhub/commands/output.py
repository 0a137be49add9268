"""What several commands print."""

from collections.abc import Iterable

import click
from rich.console import Console
from rich.table import Table

from apps.core import model_files
from apps.retrieval.inference import backends


def print_table(columns: list[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=200).print(table)


def fetch_model(name: str) -> None:
    if not model_files.find(name):
        click.echo(f"Downloading the model {name}...", err=True)
        model_files.fetch(name)


def prepare_embedding_model(name: str) -> None:
    fetch_model(name)
    if backends.needs_export(name):
        click.echo(f"Exporting {name} to ONNX (once)...", err=True)
        backends.export(name)
