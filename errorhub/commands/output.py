"""What several commands print."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table


def print_table(columns: list[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=200).print(table)
