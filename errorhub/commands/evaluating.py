"""`errorhub evaluate`."""

import json
import signal
import sys
import time
from collections.abc import Sequence
from typing import Any

import click

from apps.api.endpoints.evaluations import EvaluationReportSerializer
from apps.core.errors import Invalid
from apps.core.text import counted
from apps.core.validation import validated
from apps.evaluation import planning, report
from apps.evaluation.models import Evaluation, LeaveOut, Lessons
from apps.evaluation.planning import dollars
from apps.evaluation.report import Accuracy, Figures, Report, Row
from apps.teams.access import Actor
from apps.usecases import evaluations
from apps.usecases.analyses import METHODS
from errorhub.commands.access import operator_of
from errorhub.commands.output import print_table
from errorhub.runtime.database import open_hub


@click.command()
@click.argument("name", metavar="TEAM[/PROJECT]")
@click.option("--method", type=click.Choice([method.value for method in METHODS]), help="By default, memory.")
@click.option("--cases", type=int, help=f"At most this many, drawn at random. By default, {planning.DEFAULT_CASES}.")
@click.option("--leave-out", type=click.Choice(LeaveOut.values), help="With each case. By default, its task's runs.")
@click.option("--lessons", type=click.Choice(Lessons.values), multiple=True, help="Repeatable. By default, each.")
@click.option("--suspects/--no-suspects", default=None, help="Tell the model the locator's suspects.")
@click.option("--runs/--no-runs", default=None, help="Tell it what was expected, and how passed runs differ.")
@click.option("--max-tokens", type=int, help="Stop here. By default, at twice the estimate.")
@click.option("--dry-run", is_flag=True, help="Only say what it would cost.")
@click.option("--yes", is_flag=True, help="Do not ask before spending tokens.")
@click.option("--resume", metavar="ID", help="Go on with an evaluation that stopped.")
@click.option("--show", metavar="ID", help="Print an earlier evaluation.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as the API gives them.")
def evaluate(
    name: str, dry_run: bool, yes: bool, resume: str | None, show: str | None, as_json: bool, **given: Any
) -> None:
    """Measure a method of diagnosis on a team's confirmed incidents.

    It needs no running hub, and uses the LLM that this shell's settings name. Ctrl-C stops it and keeps what is
    finished. It exits with 1 if it stops early.
    """
    asked = {key: value for key, value in given.items() if value not in (None, ())}
    if (resume or show) and (dry_run or (resume and show) or asked.keys() - ({"max_tokens"} if resume else set())):
        raise click.UsageError("--resume takes only --max-tokens and --json, and --show only --json.")
    with open_hub():
        actor = operator_of(name.partition("/")[0])
        if show:
            _print(report.of_evaluation(_find(actor, show)), as_json)
            return
        if resume:
            limit = validated(evaluations.Resumption, asked, "The options")
            evaluation = evaluations.resume_evaluation(actor, _find(actor, resume), limit, by_workers=False)
        else:
            options = validated(planning.Options, asked | {"project": name if "/" in name else None}, "The options")
            plan = evaluations.plan_evaluation(actor, options)
            click.echo("\n".join(plan.sentences), err=not dry_run)
            if dry_run:
                return
            if plan.model and plan.fits_budget and not yes:
                click.confirm("Start?", abort=True, err=True)
            evaluation = evaluations.start_evaluation(actor, options, by_workers=False)
        _carry_out(actor, evaluation)
        found = report.of_evaluation(_find(actor, evaluation.uid))
        _print(found, as_json)
    if found.can_resume:
        click.echo(f"To go on: errorhub evaluate {actor.team} --resume {evaluation.uid}", err=True)
    if found.status != Evaluation.Status.READY:
        raise click.exceptions.Exit(1)


def _find(actor: Actor, uid: str) -> Evaluation:
    if found := actor.team.evaluations.filter(uid=uid).first():
        return found
    raise Invalid(f"The team {actor.team} has no evaluation {uid!r}.")


def _carry_out(actor: Actor, evaluation: Evaluation) -> None:
    """However this ends, the evaluation is not left running with nobody at it."""
    click.echo(f"Evaluation {evaluation.uid}", err=True)
    handlers = {end: signal.signal(end, signal.default_int_handler) for end in (signal.SIGTERM, signal.SIGHUP)}
    shown = None
    try:
        while (pause := evaluations.advance(evaluation.pk)) is not None:
            if (now := report.progress_of(evaluation)) != shown:
                click.echo(now.sentence + ("\r" if sys.stderr.isatty() else "\n"), err=True, nl=False)
                shown = now
            time.sleep(pause)
    except KeyboardInterrupt:
        pass
    finally:
        for end, handler in handlers.items():
            signal.signal(end, handler)
        evaluations.stop_evaluation(actor, evaluation)


def _print(found: Report, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(EvaluationReportSerializer(found).data, indent=2))
        return
    if found.overall:
        _print_figures(f"{found.method} on {counted(found.overall.cases, 'case')}", found.overall)
    if found.verified:
        _print_figures(f"On the {counted(found.verified.cases, 'case')} that an intervention verified", found.verified)
    click.echo()
    for failure in found.failures:
        click.echo(f"Failed {counted(failure.diagnoses, 'time')}, and counted as wrong: {failure.error}")
    for note in found.notes:
        click.echo(note)
    if found.model:
        cost = "" if found.cost is None else f", or {dollars(found.cost)}"
        spent = f"{counted(found.calls, 'call')} of {found.model} and {found.tokens:,} tokens{cost}"
        click.echo(f"It took {spent}. The estimate was {found.estimated_tokens:,}.")
    if found.status != Evaluation.Status.READY:
        click.echo(f"{found.progress.sentence}. {found.message or 'It is still running.'}")


def _print_figures(heading: str, figures: Figures) -> None:
    click.echo(f"\n{heading}\n")
    of_model = ["failed", "lessons", "tokens a case", "cost a case"] if figures.agreement else []
    columns = ["", "right step (95% interval)", "within one", "right agent", *of_model]
    print_table(columns, (_cells(row)[: len(columns)] for row in figures.rows))
    click.echo()
    print_table(
        ["paired", "won", "lost", "points (95% interval)", "verdict"],
        ([c.title, c.won, c.lost, _points(c.difference, *c.interval), c.verdict] for c in figures.comparisons),
    )
    if figures.agreement:
        click.echo()
        print_table(
            ["the model is right, with", "where the locator agrees", "where it does not"],
            ([each.title, _accuracy(each.agreeing), _accuracy(each.differing)] for each in figures.agreement),
        )


def _cells(row: Row) -> Sequence[object]:
    scores = [row.title, _accuracy(row.step), f"{row.near:.0%}", f"{row.agent:.0%}"]
    if row.failed is None:
        return scores
    return [*scores, row.failed, f"{row.lessons:.1f}", f"{row.tokens:,.0f}", dollars(row.cost) if row.cost else "-"]


def _accuracy(found: Accuracy | None) -> str:
    if found is None:
        return "-"
    return f"{found.right} of {found.cases}, {found.share:.0%} ({found.interval[0]:.0%} to {found.interval[1]:.0%})"


def _points(*shares: float) -> str:
    return "{:+.0f} ({:+.0f} to {:+.0f})".format(*(100 * share for share in shares))
