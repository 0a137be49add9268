"""`ehub problems`."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, get_args

import click

from errorhub_client.cli import output, problem_views, views
from errorhub_client.cli.options import project_option, tag_option
from errorhub_client.client import Client
from errorhub_client.connection import as_id
from errorhub_client.errors import HubError
from errorhub_client.problem_shapes import Order, Problem, StateFilter

ID_OR_LINK = re.compile(r"[a-z0-9]{16}|https?://.+")

one = click.argument("problem")
several = click.argument("ids", metavar="PROBLEM...", nargs=-1, required=True)


class Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """`ehub problems ID` shows that problem, as `ehub runs ID` shows a run."""
        return super().resolve_command(ctx, ["show", *args] if ID_OR_LINK.fullmatch(args[0]) else args)


@click.group(cls=Commands, invoke_without_command=True)
@click.option(
    "--state",
    type=click.Choice([*get_args(StateFilter), "all"]),
    default="unresolved",
    show_default=True,
    help="Unresolved is open or regressed.",
)
@click.option("-q", "--search", metavar="WORDS", help="Only with these words in the title.")
@click.option("--assignee", metavar="EMAIL", help="A member's address, me or nobody.")
@click.option("--kind", help="Of the fault, such as error, loop or wrong_argument.")
@tag_option("Only with a run that has this tag, such as release=1.4.")
@click.option("--since", metavar="DATE", help="Only those last seen at or after this date or time.")
@click.option("--new-since", metavar="DATE", help="Only those first seen at or after it.")
@click.option("--order", type=click.Choice(get_args(Order)), default="occurrences", show_default=True)
@project_option
@click.option("--all-projects", is_flag=True, help="Of the whole team.")
@click.option("-k", type=click.IntRange(1), default=20, show_default=True, help="How many to list.")
@output.json_option
@click.pass_context
def problems(context: click.Context, /, all_projects: bool, k: int, as_json: bool, **only: Any) -> None:
    """List what goes wrong, the biggest unresolved problem first. Or read, resolve, merge or split one."""
    if command := context.invoked_subcommand:
        if any(context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE for name in context.params):
            raise click.UsageError(f"The options before `{command}` are for the list; put its own after it.")
        return
    if all_projects and only["project"]:
        raise click.UsageError("Give either --project or --all-projects.")
    only["state"] = None if only["state"] == "all" else only["state"]
    with Client() as hub:
        only["project"] = None if all_projects else only["project"] or hub.status()["project"]
        found = list(itertools.islice(hub.problems(**only), k + 1))
    if as_json:
        output.show_json(found[:k])
    elif found:
        output.show(problem_views.problems(found[:k], with_project=all_projects))
        more = "There are more; -k N lists N of them. " if len(found) > k else ""
        output.note(f"{more}`ehub problems show PROBLEM` gives the cause of one.", "dim")
    else:
        output.note(
            f"{only['project'] or 'The team'} has no such problem. --state all and --all-projects look further."
        )
    if not found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@problems.command()
@click.argument("problem", required=False)
@output.json_option
def show(problem: str | None, as_json: bool) -> None:
    """Print all that is known of a problem. By default, of the project's biggest unresolved one."""
    with Client() as hub:
        details = hub.problem_details(problem or _biggest(hub))
        if as_json:
            output.show_json(details)
            return
        steps = list(hub.steps(details["examples"][0]["incident"])) if details["examples"] else []
    output.show(*problem_views.details(details, steps, hub.url))


@problems.command()
@several
@click.option("--release", help="That has the fix. Runs of older releases then do not regress it.")
@click.option("--fix", metavar="ID", help="The fix that resolved it.")
@output.json_option
def resolve(ids: Sequence[str], release: str | None, fix: str | None, as_json: bool) -> None:
    """Resolve problems, from now or in a release. One that happens again has regressed."""
    if release is not None and not release.strip():  # as from a variable that is not set
        raise click.UsageError("The release is empty.")
    with Client() as hub:
        show_changed(hub.resolve_problems(*ids, release=release, fix=fix), as_json)


@problems.command()
@several
@click.option("--until", metavar="DATE")
@click.option("--until-it-grows", is_flag=True, help="Until a week has twice the runs, and ten more.")
@output.json_option
def ignore(ids: Sequence[str], until: str | None, until_it_grows: bool, as_json: bool) -> None:
    """Ignore problems, by default for good."""
    with Client() as hub:
        show_changed(hub.ignore_problems(*ids, until=until, until_it_grows=until_it_grows), as_json)


@problems.command()
@several
@output.json_option
def reopen(ids: Sequence[str], as_json: bool) -> None:
    """Open resolved or ignored problems again."""
    with Client() as hub:
        show_changed(hub.reopen_problems(*ids), as_json)


@problems.command()
@one
@click.argument("title")
@output.json_option
def rename(problem: str, title: str, as_json: bool) -> None:
    """Give a problem a title. An empty one gives the hub's back."""
    with Client() as hub:
        show_changed(hub.rename_problem(problem, title), as_json)


@problems.command()
@one
@click.argument("explanation", required=False)
@click.option("--confirm", metavar="DIAGNOSIS", help="Instead, the id of a diagnosis of one of its incidents.")
@click.option("--clear", is_flag=True, help="Instead, take it back. It stays with its own incident.")
@output.json_option
def diagnose(problem: str, explanation: str | None, confirm: str | None, clear: bool, as_json: bool) -> None:
    """Confirm one diagnosis for a whole problem."""
    if sum(map(bool, (explanation, confirm, clear))) != 1:
        raise click.UsageError("Give one of an explanation, --confirm and --clear.")
    diagnosis = None
    with Client() as hub:
        if explanation:
            diagnosis = hub.diagnose_problem(problem, explanation)
        elif confirm:
            diagnosis = hub.confirm_for_problem(problem, confirm)
        else:
            hub.clear_problem_diagnosis(problem)
    if as_json:
        output.show_json(diagnosis)
    else:
        output.show(*(views.cause(diagnosis) if diagnosis else ["The problem as a whole has no diagnosis now."]))


@problems.command()
@one
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@output.json_option
def merge(problem: str, others: Sequence[str], as_json: bool) -> None:
    """Take other problems into the first. Later runs like theirs join it too."""
    if {*map(as_id, others)} == {as_id(problem)}:
        raise click.UsageError("A problem cannot be merged with itself.")
    with Client() as hub:
        show_changed(hub.merge_problems(problem, *others), as_json)


@problems.command()
@one
@click.argument("incidents", metavar="INCIDENT...", nargs=-1, required=True)
@output.json_option
def split(problem: str, incidents: Sequence[str], as_json: bool) -> None:
    """Move some of a problem's incidents to a new one, and print that."""
    with Client() as hub:
        show_changed(hub.split_problem(problem, *incidents), as_json)


@problems.command()
@one
@click.option("--merge", "merge_id", metavar="ID", help="An earlier merge, as `ehub problems show` lists it.")
@click.option("--decision", is_flag=True, help="Instead, the latest decision to resolve, ignore or reopen it.")
@output.json_option
def undo(problem: str, merge_id: str | None, decision: bool, as_json: bool) -> None:
    """Undo a problem's latest merge or, if it has none, the split that made it."""
    if decision and merge_id:
        raise click.UsageError("Give either --merge or --decision.")
    with Client() as hub:
        if decision:
            show_changed([hub.undo_decision(problem)], as_json)
            return
        details = hub.problem_details(problem)
        problem = details["problem"]["id"]
        if merge_id := merge_id or next((each["id"] for each in details["merges"]), None):
            show_changed(hub.undo_merge(problem, merge_id), as_json)
        elif details["split_from"]:
            show_changed([hub.undo_split(problem)], as_json)
        else:
            raise HubError(
                "There is nothing to undo: this problem took in no other, and was not split off from one. "
                "--decision undoes a change of state."
            )


@problems.command()
@project_option
@click.option("--yes", is_flag=True, help="Regroup without asking.")
@click.option("--keep", is_flag=True, help="Keep them as they are, and end the offer.")
@output.json_option
def regroup(project: str | None, yes: bool, keep: bool, as_json: bool) -> None:
    """Regroup by fault the problems that an earlier release of the hub grouped by request.

    It shows what would change, and then asks. With --json and without --yes, it changes nothing.
    """
    if keep and (yes or as_json):
        raise click.UsageError("--keep goes with neither --yes nor --json.")
    with Client() as hub:
        if keep:
            hub.keep_grouping(project=project)
            output.note("The problems stay as they are.")
        elif as_json:
            output.show_json((hub.regroup if yes else hub.regrouping)(project=project))
        elif not (preview := hub.regrouping(project=project))["problems"]:
            output.note("There is nothing to regroup.")
        elif preview["waiting"]:
            raise HubError(f"The hub has yet to read {output.counted(preview['waiting'], 'incident')}; try again soon.")
        else:
            output.show(*problem_views.regrouping(preview))
            if yes or click.confirm("This cannot be undone. Regroup them?", abort=True, err=True):
                hub.regroup(project=project)
                output.note("They are regrouped, and their links go on working.")


def _biggest(hub: Client) -> str:
    project = hub.status()["project"]
    if biggest := next(hub.problems(project=project, state="unresolved", order="occurrences"), None):
        return biggest["id"]
    output.note(f"{project} has no unresolved problem.")
    raise click.exceptions.Exit(output.NOTHING_FOUND)


def show_changed(changed: Problem | list[Problem], as_json: bool) -> None:
    if as_json:
        output.show_json(changed)
    else:
        output.show(*map(problem_views.one_line, changed if isinstance(changed, list) else [changed]))
