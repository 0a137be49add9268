"""Printing. Results go to standard output, and progress and complaints to standard error."""

import json
import re

import click
from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from errorhub_client.shapes import Json

NOTHING_FOUND = 3
FAILS = 6  # the command worked, and what it measured is bad

# Other teams wrote much of what is shown, and a terminal would obey these.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

VERDICT_STYLES = {"verified": "green", "ineffective": "red", "harmful": "bold red"}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def text(value: Json, style: str = "", length: int | None = None) -> Text:
    """With a length, it is one line."""
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if length:
        written = " ".join(written.split())
        written = written if len(written) <= length else f"{written[: length - 1]}…"
    return Text(CONTROLS.sub("\ufffd", written.replace("\r\n", "\n")), style)


def verdict(name: str) -> Text:
    return text(name.replace("_", " "), VERDICT_STYLES.get(name, "yellow"))


def show(*parts: RenderableType) -> None:
    for part in parts or [""]:
        _console().print(part, soft_wrap=isinstance(part, str | Text))  # a link stays on one line


def show_json(value: Json) -> None:
    click.echo(json.dumps(value, indent=2))


def note(message: str, style: str = "") -> None:
    _console(stderr=True).print(text(message, style), soft_wrap=True)


def complain(message: str) -> None:
    note(message, "red")


def table(*headings: str) -> Table:
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    return grid


def progress() -> Progress:
    console = _console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """A rare failure must not look like none."""
    return "<0.1%" if 1e-12 < share < 0.0005 else f"{abs(share):.1%}"


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.01 else f"${cost:.4f}"


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
