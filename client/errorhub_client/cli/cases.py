"""`ehub cases`."""

import json
import sys
from itertools import islice
from typing import TextIO, cast

import click

from errorhub_client.cases import CaseFields, CasePreview
from errorhub_client.cli import case_views, output
from errorhub_client.cli.checks import KINDS, USAGE, rule_options
from errorhub_client.cli.options import project_option, together
from errorhub_client.cli.testing import pull_cases
from errorhub_client.client import Client
from errorhub_client.connection import given
from errorhub_client.errors import HubError, Refused
from errorhub_client.shapes import Json, JsonObject

NOT_FOUND = 404

field_options = together(
    click.option("--title"),
    click.option("--input", "request", metavar="TEXT", help="The request that the agent gets."),
    click.option("--input-file", type=click.File(encoding="utf-8-sig"), help="The same; - is standard input."),
    click.option("--turn", "turns", multiple=True, metavar="TEXT", help="What the user says next. It may be repeated."),
    click.option("--one-turn", is_flag=True, help="Drop what the user says next."),
    click.option("--anchor", metavar="STEP|none", help="The step at which a replay goes live."),
    click.option(
        "--stand-in",
        "stand_ins",
        multiple=True,
        metavar="PLACEHOLDER=TEXT",
        help="A made-up value, such as EMAIL_3fa2c1=ann@example.com. No text takes it away. It may be repeated.",
    ),
    click.option("--tolerated-rate", type=float, help="How often a healthy agent may have the failure, such as 0.05."),
    click.option("--kind", type=click.Choice(list(KINDS)), metavar="KIND", help="Then give all that the check needs."),
    rule_options,
    click.option("--force", is_flag=True, help="Save a check that does not fire on the case's own incident."),
    click.option("--dry-run", is_flag=True, help="Only show the case, and on which runs its check fires."),
    output.json_option,
)


@click.group(invoke_without_command=True)
@project_option
@output.json_option
@click.pass_context
def cases(context: click.Context, project: str | None, as_json: bool) -> None:
    """List a project's regression cases, or make, change and export them. `ehub test` runs them."""
    if context.invoked_subcommand is None:
        context.invoke(list_, project=project, as_json=as_json)
    elif project or as_json:
        raise click.UsageError(f"Give the options after `{context.invoked_subcommand}`.")


@cases.command("list")
@project_option
@output.json_option
def list_(project: str | None, as_json: bool) -> None:
    """List the cases, with their latest results."""
    with Client() as hub:
        listed = list(hub.cases(project))
    if as_json:
        output.show_json(listed)
    elif listed:
        case_views.show_cases(listed)
    else:
        output.note("The project has no cases; `ehub cases add INCIDENT_OR_PROBLEM` makes one.")


@cases.command()
@click.argument("case", metavar="ID")
@output.json_option
def show(case: str, as_json: bool) -> None:
    """Show a case, on which runs its check fires, and its latest results."""
    with Client() as hub:
        found = hub.case(case)
        if as_json:
            output.show_json(found)
        else:
            case_views.show_case(found, hub.try_case(case) if found["incident"] and not found["cannot_run"] else None)


@cases.command(epilog=USAGE)
@click.argument("source", metavar="INCIDENT_OR_PROBLEM")
@click.option("--use", type=click.IntRange(1), metavar="N", help="Take the Nth of the proposed checks.")
@field_options
@click.option("--another", is_flag=True, help="Make it though the incident or problem has a case already.")
@click.option("--yes", is_flag=True, help="Do not ask. Nothing is asked unless there is a terminal.")
def add(source: str, use: int | None, another: bool, yes: bool, dry_run: bool, as_json: bool, **options: Json) -> None:
    """Turn an incident or a problem into a case. What is left out is proposed by the hub."""
    fields, kind, rule = _fields(options)
    if kind and use:
        raise click.UsageError("Give either --use or --kind.")
    is_plain = not (fields.keys() - {"force"} or kind or rule or use)
    if kind:
        fields["rule"] = rule | {"kind": kind}
    with Client() as hub:
        preview = _preview(hub, source, fields)
        if use or (rule and not kind):
            fields["rule"] = _candidate(preview, use or 1) | rule
            preview = _preview(hub, source, fields)
        if dry_run:
            _show_preview(preview, as_json)
            return
        if preview["existing"] and not another:
            if not is_plain:
                raise HubError(f"It has the case {preview['existing'][0]['id']} already. Edit that, or add --another.")
            output.note("It has a case already, so nothing was made. --another makes a second.")
            _show_saved(hub.case(preview["existing"][0]["id"]), as_json)
            return
        if not as_json:
            case_views.show_preview(preview)
        _require_savable(preview, fields)
        if sys.stdin.isatty() and not yes:
            click.confirm("Save it?", default=True, abort=True, err=True)
        fields["rule"] = preview["case"]["rule"]  # this and the incident are as shown, whatever has arrived since
        _show_saved(hub.add_case(preview["case"]["incident"], another=another, **fields), as_json)


@cases.command(epilog=USAGE)
@click.argument("case", metavar="ID")
@field_options
def edit(case: str, dry_run: bool, as_json: bool, **options: Json) -> None:
    """Change a case. What is left out stays as it is."""
    fields, kind, rule = _fields(options)
    if not (fields.keys() - {"force"} or kind or rule):
        raise click.UsageError("Give at least one option to change.")
    with Client() as hub:
        was = {"rule": hub.case(case)["rule"]} if rule and not kind else {}
        if kind or rule:
            fields["rule"] = was.get("rule", {"kind": kind}) | rule
        if dry_run:
            _show_preview(hub.preview_case_change(case, **fields), as_json)
            return
        if fields.keys() & {"rule", "anchor"}:
            preview = hub.preview_case_change(case, **fields)
            if not as_json:
                case_views.show_check(preview["case"]["rule_sentence"], preview["trial"])
            _require_forced(preview, fields)
        _show_saved(hub.change_case(case, was, **fields), as_json)


@cases.command()
@click.argument("case", metavar="ID")
@output.json_option
def on(case: str, as_json: bool) -> None:
    """Turn a case on."""
    with Client() as hub:
        _show_saved(hub.change_case(case, on=True), as_json)


@cases.command()
@click.argument("case", metavar="ID")
@output.json_option
def off(case: str, as_json: bool) -> None:
    """Turn a case off, so that test runs skip it."""
    with Client() as hub:
        _show_saved(hub.change_case(case, on=False), as_json)


@cases.command()
@click.argument("case", metavar="ID")
@click.option("--yes", is_flag=True, help="Do not ask.")
def delete(case: str, yes: bool) -> None:
    """Delete a case. Test runs keep its results."""
    with Client() as hub:
        if not yes:
            output.note(hub.case(case)["title"])
            click.confirm("Nothing will then test for this failure. Delete the case?", abort=True, err=True)
        hub.delete_case(case)
    output.note("The case is deleted. If it was pulled into a repository, delete that file too.")


@cases.command()
@click.argument("test_run", metavar="[ID]", required=False)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@project_option
@output.json_option
def runs(test_run: str | None, limit: int, project: str | None, as_json: bool) -> None:
    """List the latest test runs, or show the results of one."""
    with Client() as hub:
        found = hub.test_run(test_run) if test_run else list(islice(hub.test_runs(project), limit))
    if as_json:
        output.show_json(found)
    elif not isinstance(found, list):
        case_views.show_test_run(found)
    elif found:
        case_views.show_test_runs(found)
    else:
        output.note("The project has no test runs; `ehub test --agent COMMAND` makes one.")


@cases.command()
@click.argument("file", type=click.File("w", encoding="utf-8", atomic=True, lazy=True), default="-")
@project_option
def export(file: TextIO, project: str | None) -> None:
    """Write the cases that are on as JSON Lines, which Inspect's json_dataset loads."""
    with Client() as hub:
        samples = hub.inspect_samples(project)
    if not samples:
        output.note("The project has no case that is on, so nothing was written.")
        raise click.exceptions.Exit(output.NOTHING_FOUND)
    file.write("".join(f"{json.dumps(sample)}\n" for sample in samples))
    output.note(f"Exported {output.counted(len(samples), 'case')}.")


cases.add_command(pull_cases)


def _fields(options: JsonObject) -> tuple[CaseFields, str | None, JsonObject]:
    """The case's own fields, the kind of its check, and the check's fields."""
    left = dict(options)
    request, file, turns, one_turn = (left.pop(name) for name in ("request", "input_file", "turns", "one_turn"))
    if (request is not None and file) or (turns and one_turn):
        raise click.UsageError(
            f"Give either {'--turn or --one-turn' if turns and one_turn else '--input or --input-file'}."
        )
    try:
        request = file.read() if file else request
    except UnicodeDecodeError:
        raise click.UsageError("The input's file must be saved as UTF-8.") from None
    fields = given(
        title=left.pop("title"),
        input=request,
        later_turns=list(turns) if turns or one_turn else None,
        stand_ins=dict(map(_stand_in, left.pop("stand_ins"))) or None,
        tolerated_rate=left.pop("tolerated_rate"),
        force=left.pop("force") or None,
    )
    if (anchor := left.pop("anchor")) is not None:
        if not (anchor.isdecimal() or anchor == "none"):
            raise click.UsageError("--anchor takes the number of a step, or none.")
        fields["anchor"] = None if anchor == "none" else int(anchor)
    return cast(CaseFields, fields), left.pop("kind"), given(**left)


def _stand_in(pair: str) -> tuple[str, str]:
    """A shell would take the angle brackets for its own, so they may be left out."""
    name, separator, text = pair.partition("=")
    if not separator:
        raise click.UsageError("--stand-in takes PLACEHOLDER=TEXT, such as EMAIL_3fa2c1=ann@example.com.")
    return f"<{name.strip('<> ')}>", text


def _preview(hub: Client, source: str, fields: CaseFields) -> CasePreview:
    """The ids of incidents and of problems look alike."""
    try:
        return hub.preview_case(source, **fields)
    except Refused as refusal:
        if refusal.status != NOT_FOUND:
            raise
    return hub.preview_case(problem=source, **fields)


def _candidate(preview: CasePreview, number: int) -> JsonObject:
    if number > len(proposed := preview["candidates"]):
        raise HubError(f"The hub proposes {output.counted(len(proposed), 'check')}. Write your own with --kind.")
    return cast(JsonObject, proposed[number - 1]["rule"])


def _require_savable(preview: CasePreview, fields: CaseFields) -> None:
    if not preview["case"]["rule"]:
        raise HubError("Nothing was saved. Write a check with --kind; `ehub cases add --help` lists the kinds.")
    if not preview["case"]["input"]:
        raise HubError("Nothing was saved. Give the agent's request with --input.")
    _require_forced(preview, fields)


def _require_forced(preview: CasePreview, fields: CaseFields) -> None:
    if preview["objection"] and not fields.get("force"):
        raise HubError(f"{preview['objection']} Nothing was saved; change it, or add --force.")


def _show_preview(preview: CasePreview, as_json: bool) -> None:
    if as_json:
        output.show_json(preview)
        return
    case_views.show_preview(preview)
    for remark in (*(f"It has a case already: {case['url']}" for case in preview["existing"]), preview["objection"]):
        if remark:
            output.note(remark, "yellow")


def _show_saved(case: Json, as_json: bool) -> None:
    if as_json:
        output.show_json(case)
    else:
        output.note(f"The case {case['id']} is {'on' if case['on'] else 'off'}.")
        click.echo(case["url"])
