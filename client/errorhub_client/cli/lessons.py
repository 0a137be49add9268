"""`ehub lesson` and `pitfalls`."""

import sys
from collections.abc import Sequence

import click

from errorhub_client.cli import lesson_views, output
from errorhub_client.client import Client


@click.command()
@click.argument("lesson_id", metavar="LESSON")
@click.option("--mark", type=click.Choice(["helpful", "not-helpful", "none"]), help="`none` takes your mark back.")
@output.json_option
def lesson(lesson_id: str, mark: str | None, as_json: bool) -> None:
    """Print a lesson, or say whether it helped. `search` and `similar` find lessons."""
    with Client() as hub:
        if mark == "none":
            hub.unmark_lesson(lesson_id)
        elif mark:
            hub.mark_lesson(lesson_id, helpful=mark == "helpful")
        found = hub.lesson(lesson_id)
    if as_json:
        output.show_json(found)
    else:
        output.show(*lesson_views.lesson(found))


@click.command()
@click.argument("words", metavar="[TASK]...", nargs=-1)
@click.option("--tool", "tools", multiple=True, metavar="NAME", help="Repeat it for all that the agent has.")
@click.option("--project", metavar="TEAM/PROJECT", help="By default, the token's.")
@click.option("--shared", is_flag=True, help="Also the lessons that other teams share.")
@click.option("-k", type=click.IntRange(1, 10), default=3, show_default=True, help="How many.")
@click.option("--context", is_flag=True, help="Print only the lines for the agent's prompt.")
@output.json_option
def pitfalls(
    words: Sequence[str], tools: Sequence[str], project: str | None, shared: bool, k: int, context: bool, as_json: bool
) -> None:
    """Before a task: what went wrong in like tasks and with the same tools. `-` reads the task from standard input."""
    task = sys.stdin.buffer.read().decode(errors="replace") if list(words) == ["-"] else " ".join(words)
    if not (task.strip() or tools):
        raise click.UsageError("Give a task, or --tool.")
    with Client() as hub:
        found = hub.pitfalls(task.strip() or None, tools=tools, project=project, shared=shared, k=k)
    if as_json:
        output.show_json(found)
    elif not found["pitfalls"]:
        output.note("No pitfall is known for this.")
    elif context:
        output.show(output.text(found["context"]))
    else:
        for pitfall in found["pitfalls"]:
            output.show(*lesson_views.pitfall(pitfall), "")
    if not found["pitfalls"]:
        raise click.exceptions.Exit(output.NOTHING_FOUND)
