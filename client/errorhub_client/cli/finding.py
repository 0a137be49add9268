"""`ehub search`, `similar` and `show`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import click

from errorhub_client import sources
from errorhub_client.cli import lesson_views, output, views
from errorhub_client.cli.options import together
from errorhub_client.client import Client
from errorhub_client.shapes import Json, Retrieval

filter_options = together(
    click.option("--project", metavar="TEAM/PROJECT"),
    click.option("--scope", type=click.Choice(["own", "shared"])),
    click.option("--framework"),
    click.option("--agent"),
    click.option("--release"),
    click.option("--model"),
    click.option("--environment"),
    click.option("--category"),
    click.option("--since", metavar="DATE"),
    click.option("--confirmed", is_flag=True, help="Only with a confirmed diagnosis."),
    click.option("--verified-fix", is_flag=True, help="Only with a verified fix."),
)

search_options = together(
    click.option("-k", type=click.IntRange(1, 100), default=5, show_default=True, help="How many results."),
    click.option("--page", type=click.IntRange(1), help="Of k results each. It also counts them."),
    click.option("--min-score", type=click.FloatRange(0, 1), help="0 gives the nearest, however far they are."),
    click.option("--min-lesson-score", type=click.FloatRange(0, 1), help="The least chance of the same fault."),
    filter_options,
    click.option("--context", is_flag=True, help="Print only the lessons, ready for a prompt."),
    output.json_option,
)

query_option = click.option(
    "--query", "-q", help='In place of words: with "quoted phrases" and filters such as release:1.4.'
)

trace_id_option = click.option("--trace-id", help="Which run, in a file of several.")


@click.command()
@click.argument("words", nargs=-1)
@query_option
@click.option("--saved", metavar="NAME_OR_ID", help="Run one of `ehub searches list`.")
@search_options
def search(words: Sequence[str], query: str | None, saved: str | None, **options: Any) -> None:
    """Find failures like some words, or like a traceback on standard input."""
    if bool(words) + bool(query) + bool(saved) > 1:
        raise click.UsageError("Give only one of words, --query and --saved.")
    asked = {"query": query} if query else {} if saved else {"text": text_of(words)}
    with Client() as hub:
        _find(hub, asked or {"saved": saved_id(hub, saved or "")}, **options)


def text_of(words: Sequence[str]) -> str:
    piped = list(words) == ["-"] or (not words and not sys.stdin.isatty())
    text = sys.stdin.buffer.read().decode(errors="replace") if piped else " ".join(words)
    if not text.strip():
        raise click.UsageError("Give some words, or pipe a traceback in.")
    return text


def saved_id(hub: Client, given: str) -> str:
    """From its name, its id or its link."""
    named = (saved["id"] for saved in hub.searches() if saved["name"].casefold() == given.casefold())
    return next(named, None) or parse_qs(urlsplit(given).query).get("saved", [given])[0]


@click.command()
@click.argument("run", metavar="FILE_OR_INCIDENT")
@trace_id_option
@search_options
def similar(run: str, trace_id: str | None, **options: Any) -> None:
    """Find failures like a run in a file, which is not stored, or like an incident."""
    with Client() as hub:
        if source := as_source(run):
            _find(hub, {"trajectory": sources.one_run(hub, source, trace_id)["trajectory"]}, **options)
        else:
            _find(hub, {"incident": hub.incident(run)["id"]}, **options)


def as_source(argument: str) -> Path | None:
    """None for an incident's id or link."""
    path = Path(argument)
    is_id = argument.startswith(("http://", "https://")) or (argument.isalnum() and not path.exists())
    return None if is_id else path


def _find(
    hub: Client,
    query: Json,
    k: int,
    page: int | None,
    min_score: float | None,
    min_lesson_score: float | None,
    context: bool,
    as_json: bool,
    **only: Json,
) -> None:
    filters = {name: value for name, value in only.items() if value}
    found: Retrieval = hub.retrieve(
        **query,
        offset=page and (page - 1) * k,
        k=k,
        min_score=min_score,
        min_lesson_score=min_lesson_score,
        filters=filters,
    )
    is_found = found["results"] or found.get("lessons", [])
    if as_json:
        output.show_json(found)
    elif context:
        output.show(output.text(found["context"]))
        if found.get("lessons") == [] and found["results"]:
            output.note("No lesson is likely to be about this fault. --min-lesson-score 0 gives the nearest anyway.")
    elif is_found:
        for lesson in found.get("lessons", []):
            output.show(*lesson_views.lesson(lesson), "")
        if found["results"]:
            output.show(views.results(found["results"]))
        if "total" in found:
            output.note(f"{output.counted(found['total'], 'result')}{' or more' * found['is_partial']} in all.", "dim")
    else:
        output.note("Nothing similar. With --min-score 0 you get the nearest anyway.")
    if not is_found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@click.command()
@click.argument("incident")
@click.option("--steps", "every_step", is_flag=True, help="Print every step in full.")
@click.option("--find", metavar="TEXT", help="Print only the steps that hold this.")
@click.option("--only", type=click.Choice(["errors", "tools"]), help="Print only such steps.")
@click.option("--by", metavar="NAME", help="Print only the steps of this agent or tool.")
@output.json_option
def show(incident: str, every_step: bool, as_json: bool, **wanted: Any) -> None:
    """Print an incident: its cause, its fixes, and the steps around the guilty one."""
    with Client() as hub:
        found, steps = hub.incident(incident), list(hub.steps(incident, **wanted))
    if as_json:
        output.show_json({**found, "steps": steps})
        return
    diagnosis, suspects = found["diagnosis"], found.get("suspects")
    guilty = diagnosis["position"] if diagnosis else None
    output.show(*views.heading(found), "", *views.cause(diagnosis))
    if not diagnosis and suspects:
        guilty, why = suspects[0]["position"], "; ".join(suspects[0]["reasons"])
        output.show(output.text(f"Step {guilty} is suspected ({suspects[0]['probability']:.0%}): {why}"))
    if (whole := found.get("problem_diagnosis")) and whole != diagnosis:
        output.show(output.text(f"Cause of its whole problem: {whole['explanation']}"))
    if (best := found.get("problem_fix")) and best["incident"] != found["id"]:
        output.show(output.text(f"Fix from another incident of its problem ({best['verdict']}): {best['summary']}"))
    if problem := found.get("problem"):
        output.show(output.text(f"Its problem: ehub problems show {problem}", "dim"))
    output.show()
    if found["fixes"]:
        output.show(views.fixes(found["fixes"]), "")
    if not steps:
        output.note("No step matches.")
        raise click.exceptions.Exit(output.NOTHING_FOUND)
    output.show(*views.steps(steps, guilty, every_step, whole_up_to=len(steps) * any(wanted.values())))
