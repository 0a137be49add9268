"""`ehub evaluate` and `ehub evaluations`."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import click
from rich.table import Table

from errorhub_client.cli import output
from errorhub_client.cli.output import counted, dollars, text
from errorhub_client.client import Client
from errorhub_client.connection import PAUSE_SECONDS
from errorhub_client.evaluations import Accuracy, AccuracyRow, EvaluationReport, Figures

METHODS = ["rules", "memory", "all_at_once", "step_by_step", "binary_search", "deep"]
POLL_SECONDS = 2


@click.command()
@click.option("--method", type=click.Choice(METHODS), default="memory", show_default=True)
@click.option("--project", metavar="TEAM/PROJECT", help="By default, the incidents of the whole team.")
@click.option("--cases", type=int, help="At most this many, drawn at random. By default, 100.")
@click.option(
    "--leave-out", type=click.Choice(["copies", "task", "problem"]), help="With each case. By default, its task's runs."
)
@click.option(
    "--lessons", type=click.Choice(["none", "random", "retrieved"]), multiple=True, help="Repeatable. By default, each."
)
@click.option("--suspects/--no-suspects", default=None, help="Tell the model the locator's suspects.")
@click.option("--runs/--no-runs", default=None, help="Tell it what was expected, and how passed runs differ.")
@click.option("--max-tokens", type=int, help="Stop here. By default, at twice the estimate.")
@click.option("--dry-run", is_flag=True, help="Only say what it would cost.")
@click.option("--yes", is_flag=True, help="Do not ask before spending tokens.")
@output.json_option
def evaluate(method: str, lessons: Sequence[str], dry_run: bool, yes: bool, as_json: bool, **options: Any) -> None:
    """Measure a method of diagnosis on your team's confirmed incidents.

    It states the cost first, and exits with 1 if the evaluation stops early.
    """
    options["lessons"] = list(lessons) or None
    with Client() as hub:
        plan = hub.plan_evaluation(method, **options)
        if dry_run:
            if as_json:
                output.show_json(plan)
            else:
                output.show(*map(text, plan["sentences"]))
            return
        output.note("\n".join(plan["sentences"]))
        if plan["model"] and plan["fits_budget"] and not yes:
            click.confirm("Start?", abort=True, err=True)
        options["max_tokens"] = plan["max_tokens"] or None  # the limit that was stated
        _follow(hub, hub.start_evaluation(method, **options), as_json)


@click.group(invoke_without_command=True)
@output.json_option
@click.pass_context
def evaluations(context: click.Context, as_json: bool) -> None:
    """List, show, stop, resume or delete your team's evaluations."""
    if context.invoked_subcommand:
        return
    with Client() as hub:
        found = list(hub.evaluations())
    if as_json:
        output.show_json(found)
    elif found:
        rows = (
            [e["id"], e["created_at"][:10], e["method"], e["model"], f"{e['tokens']:,}", e["status"]] for e in found
        )
        output.show(_table(["Id", "Started", "Method", "Model", "Tokens", "Status"], rows))
    else:
        output.note("There are none; `ehub evaluate` starts one.")
    if not found:
        context.exit(output.NOTHING_FOUND)


@evaluations.command()
@click.argument("evaluation")
@output.json_option
def show(evaluation: str, as_json: bool) -> None:
    """Show its figures so far."""
    with Client() as hub:
        _show(hub.evaluation(evaluation), as_json)


@evaluations.command()
@click.argument("evaluation")
def stop(evaluation: str) -> None:
    """Stop it, and keep what is finished."""
    with Client() as hub:
        found = hub.stop_evaluation(evaluation)
    output.show(text(f"It is {found['status']}. {found['progress']['sentence']}."))


@evaluations.command()
@click.argument("evaluation")
@click.option("--max-tokens", type=int, help="A new limit, which counts those used so far.")
@output.json_option
def resume(evaluation: str, max_tokens: int | None, as_json: bool) -> None:
    """Go on with it, and ask again where the model sent no reply."""
    with Client() as hub:
        _follow(hub, hub.resume_evaluation(evaluation, max_tokens=max_tokens), as_json)


@evaluations.command()
@click.argument("evaluation")
def delete(evaluation: str) -> None:
    """Delete it and its figures."""
    with Client() as hub:
        hub.delete_evaluation(evaluation)


def _follow(hub: Client, found: EvaluationReport, as_json: bool) -> None:
    output.note(f"It goes on if you leave: {hub.url}/evaluations/{found['id']}", "dim")
    with output.progress() as bar:
        task = bar.add_task("")
        while found["status"] == "running":
            now = found["progress"]
            bar.update(task, description=now["stage"].capitalize(), completed=now["done"], total=now["total"])
            time.sleep(PAUSE_SECONDS)
            found = hub.evaluation(found["id"], wait=POLL_SECONDS)
    _show(found, as_json)
    if found["status"] != "ready":
        raise click.exceptions.Exit(1)


def _show(found: EvaluationReport, as_json: bool) -> None:
    if as_json:
        output.show_json(found)
        return
    if overall := found["overall"]:
        _show_figures(f"{found['method']} on {counted(overall['cases'], 'case')}", overall)
    if verified := found["verified"]:
        _show_figures(f"On the {counted(verified['cases'], 'case')} that an intervention verified", verified)
    for failure in found["failures"]:
        said = f"Failed {counted(failure['diagnoses'], 'time')}, and counted as wrong: {failure['error']}"
        output.show(text(said, "yellow"))
    for note in found["notes"]:
        output.show(text(note, "dim"))
    if found["model"]:
        cost = f", or {dollars(found['cost'])}" if found["cost"] else ""
        spent = f"{counted(found['calls'], 'call')} of {found['model']} and {found['tokens']:,} tokens{cost}"
        output.show(text(f"It took {spent}. The estimate was {found['estimated_tokens']:,}."))
    if found["status"] != "ready":
        output.show(text(f"{found['progress']['sentence']}. {found['message'] or 'It is still running.'}", "yellow"))
    if found["can_resume"]:
        output.note(f"To go on: ehub evaluations resume {found['id']}")


def _show_figures(heading: str, figures: Figures) -> None:
    of_model = ["Failed", "Lessons", "Tokens a case", "Cost a case"] if figures["agreement"] else []
    rows = _table(["", "Right step (95%)", "Within one", "Right agent", *of_model], map(_cells, figures["rows"]))
    pairs = (
        [pair["title"], pair["won"], pair["lost"], _points(pair["difference"], *pair["interval"]), pair["verdict"]]
        for pair in figures["comparisons"]
    )
    output.show(
        text(heading, "bold"), rows, "", _table(["Paired", "Won", "Lost", "Points (95%)", "Verdict"], pairs), ""
    )
    if agreement := figures["agreement"]:
        split = ([each["title"], _accuracy(each["agreeing"]), _accuracy(each["differing"])] for each in agreement)
        output.show(_table(["The model is right, with", "Where the locator agrees", "Where it does not"], split), "")


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = output.table(*headings)
    for row in rows:
        table.add_row(*(text(str(cell)) for cell in row))
    return table


def _cells(row: AccuracyRow) -> Sequence[object]:
    scores = [row["title"], _accuracy(row["step"]), f"{row['near']:.0%}", f"{row['agent']:.0%}"]
    if row["failed"] is None:
        return scores
    cost = dollars(row["cost"]) if row["cost"] else "-"
    return [*scores, row["failed"], f"{row['lessons']:.1f}", f"{row['tokens']:,.0f}", cost]


def _accuracy(found: Accuracy | None) -> str:
    if found is None:
        return "-"
    return "{right} of {cases}, {share:.0%} ({interval[0]:.0%} to {interval[1]:.0%})".format_map(found)


def _points(*shares: float) -> str:
    return "{:+.0f} ({:+.0f} to {:+.0f})".format(*(100 * share for share in shares))
