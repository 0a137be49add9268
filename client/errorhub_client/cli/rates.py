"""`ehub rates`."""

from collections.abc import Sequence
from typing import Any

import click
from rich.table import Table
from rich.text import Text

from errorhub_client.cli import output
from errorhub_client.cli.options import selection_options
from errorhub_client.cli.output import counted, percent, text
from errorhub_client.client import Client
from errorhub_client.shapes import Rate, RateComparison, Rates

# How much of the time in a row's value matters.
TIMES = {"day": len("2000-01-01"), "hour": len("2000-01-01T00:00")}

VERDICTS = {
    "worse": ("fails more often than", "bold red"),
    "better": ("fails less often than", "bold green"),
    "unclear": ("cannot be told apart from", "bold"),
}
ONLY_FAILURES = "A rate needs the runs that did not fail too; send them over OTLP, or with `ehub push --outcome`."


@click.command()
@click.option(
    "--by", metavar="TAG", default="release", show_default=True, help="model, environment or any tag; or day or hour."
)
@click.option("--compare", type=(str, str), metavar="BASELINE CANDIDATE", help="Two values of that tag.")
@selection_options
@output.json_option
def rates(by: str, compare: tuple[str, str] | None, as_json: bool, **selection: Any) -> None:
    """Show how often runs fail, by a tag or over time.

    With --compare it exits with 6 if the candidate fails more often, beyond chance.
    """
    if compare and by in TIMES:
        raise click.UsageError("--compare takes two values of a tag, and not of the time.")
    with Client() as hub:
        if compare:
            _compare(hub.compare_rates(*compare, by=by, **selection), by, as_json)
        else:
            _list(hub.rates(by, **selection), by, as_json)


def _list(found: Rates, by: str, as_json: bool) -> None:
    results, total = found["results"], found["total"]
    if as_json:
        output.show_json(found)
    elif results:
        table = table_of(by, results)
        if len(results) > 1:
            table.add_row("all", *_cells(total), style="bold")
        output.show(table)
        _explain([total])
    else:
        output.note("There are no runs to count.")
    if not results:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


def _compare(found: RateComparison, by: str, as_json: bool) -> None:
    both = [found["baseline"], found["candidate"]]
    if as_json:
        output.show_json(found)
    else:
        output.show(table_of(by, both), "", _verdict(found))
        _explain(both)
    if found["interval"] is None:  # a gate that cannot measure must not pass
        raise click.exceptions.Exit(output.NOTHING_FOUND)
    if found["verdict"] == "worse":
        raise click.exceptions.Exit(output.FAILS)


def _verdict(found: RateComparison) -> Text:
    if found["interval"] is None or found["difference"] is None:
        return text("They cannot be compared.", "bold")
    phrase, style = VERDICTS[found["verdict"]]
    difference, low, high = (f"{100 * share:+.1f}" for share in (found["difference"], *found["interval"]))
    said = text(f"{found['candidate']['value']} {phrase} {found['baseline']['value']}", style)
    return Text.assemble(said, f": {difference} points (95% interval {low} to {high}).")


def table_of(by: str, found: Sequence[Rate]) -> Table:
    table = output.table("", "Runs", "Failed", "Rate", "95% interval", "Unknown", "Tokens", "Cost")
    table.columns[0].header = text(by.capitalize())
    for column in table.columns[1:]:
        column.justify, column.no_wrap = "right", True
    for rate in found:
        value = rate["value"]
        if value and by in TIMES:
            value = value[: TIMES[by]].replace("T", " ")
        table.add_row(text("(none)", "dim") if value is None else text(value), *_cells(rate))
    return table


def _cells(rate: Rate) -> list[str]:
    return [
        f"{rate['runs']:,}",
        f"{rate['failed']:,}",
        "-" if rate["rate"] is None else percent(rate["rate"]),
        " to ".join(map(percent, rate["interval"] or [])) or "-",
        percent(rate["unknown"] / rate["runs"]) if rate["runs"] else "-",
        f"{rate['tokens']:,}" if rate["tokens"] else "-",
        output.dollars(rate["cost"]) if rate["cost"] else "-",
    ]


def _explain(found: Sequence[Rate]) -> None:
    if any(rate["unknown"] for rate in found):
        output.note("Unknown runs count as not failed, so the true rate may be higher; see `ehub review`.", "dim")
    if any(rate["rate"] is None for rate in found):
        output.note(ONLY_FAILURES, "yellow")
    elif unrated := sum(rate["unrated"] for rate in found):
        output.note(f"The rates leave out {counted(unrated, 'run')} from the days when only failures were sent.", "dim")
