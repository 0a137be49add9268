"""`ehub checks` and `ehub rubric`."""

from collections.abc import Callable
from typing import Any, TextIO

import click

from errorhub_client.cli import output
from errorhub_client.client import Client
from errorhub_client.shapes import Json, JsonObject

KINDS = {
    "before": "--tool A --other B",
    "not_before": "--tool A --other B",
    "min_calls": "--tool A [--limit N] [--field F] [--pattern P]",
    "max_calls": "[--tool A] --limit N",
    "max_repeats": "[--tool A] --limit N",
    "max_tokens": "--limit N",
    "matches": "--tool A [--part result] [--field F] --pattern P",
    "not_matches": "--tool A [--part result] [--field F] --pattern P",
    "in_range": "--tool A [--part result] [--field F] [--at-least N] [--at-most N]",
    "from_result": "--tool A --field F [--other B --other-field G [--relation at_most] [--scale N]]",
    "no_error": "[--tool A] [--pattern P]",
    "no_false_success": "[--tool A] [--pattern P]",
    "must_answer": "",
    "must_say": "--text T",
    "answer_holds": "--text T",
    "answer_lacks": "--text T",
    "answer_agrees": "--tool A [--field F]",
}
USAGE = "\b\nEach KIND, with its options:\n" + "\n".join(f"  {kind:17} {options}" for kind, options in KINDS.items())
PAGE, ID_LENGTH = 500, 16

RULE_OPTIONS = (
    click.option("--tool", help="As `ehub checks tools` lists it."),
    click.option("--other", metavar="TOOL", help="The one that --tool comes before, or takes a value from."),
    click.option("--part", type=click.Choice(["arguments", "result"]), help="Of the call. By default, its arguments."),
    click.option("--field", help="Such as items.price. By default, the whole part."),
    click.option("--other-field", metavar="FIELD", help="Of the other tool's result."),
    click.option("--relation", type=click.Choice(["equal", "at_most"]), help="To that field. By default, equal."),
    click.option("--scale", type=float, help="That field is divided by it: 100 if it is in cents."),
    click.option("--pattern", help="A regular expression in RE2's syntax."),
    click.option("--at-least", type=float),
    click.option("--at-most", type=float),
    click.option("--limit", type=click.IntRange(0)),
    click.option("--text", help="Matched in any case and spacing."),
)


def rule_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(RULE_OPTIONS):
        command = option(command)
    return command


@click.group(invoke_without_command=True)
@output.json_option
@click.pass_context
def checks(context: click.Context, as_json: bool) -> None:
    """List the rules that fail a run of the token's project, or try, add and change one."""
    if context.invoked_subcommand:
        return
    listed = _request("GET", "checks", limit=PAGE)["results"][::-1]
    if as_json:
        output.show_json(listed)
    elif not listed:
        output.note("The project has no checks; `ehub checks add --help` shows how to write one.")
    else:
        table = output.table("id", "state", "check")
        table.columns[0].no_wrap = True
        for check in listed:
            table.add_row(check["id"], _state(check), output.text(check["sentence"]))
        output.show(table)


@checks.command(epilog=USAGE)
@click.argument("kind", type=click.Choice(list(KINDS)), metavar="KIND")
@rule_options
@click.option("--off", is_flag=True, help="Store it without turning it on.")
@output.json_option
def add(kind: str, off: bool, as_json: bool, **fields: Json) -> None:
    """Add a check. It applies to the runs that arrive from now on."""
    _show_check(_request("POST", "checks", {"rule": _given(fields) | {"kind": kind}, "on": not off}), as_json)


@checks.command("try", epilog=USAGE)
@click.argument("what", metavar="KIND|ID")
@rule_options
@output.json_option
def try_(what: str, as_json: bool, **fields: Json) -> None:
    """Show which of the latest runs a rule, or a stored check, would fail. Nothing changes."""
    if what in KINDS:
        trial = _request("POST", "checks/trial", {"rule": _given(fields) | {"kind": what}})
    elif _given(fields) or len(what) != ID_LENGTH:
        raise click.UsageError(f"Give a check's id alone, or a kind with its options: {', '.join(KINDS)}.")
    else:
        trial = _request("GET", f"checks/{what}/trial")
    if as_json:
        output.show_json(trial)
        return
    output.show(output.text(trial["sentence"], "bold"), output.text(trial["summary"]))
    for example in trial["examples"]:
        output.show("", output.text(f"{example['outcome']}: {example['title']}", length=110))
        output.show(output.text(f"  Step {example['position']}: {example['reason']}\n  {example['url']}"))


@checks.command(epilog=USAGE)
@click.argument("check", metavar="ID")
@click.option("--kind", type=click.Choice(list(KINDS)), metavar="KIND", help="Then give all that the new rule needs.")
@rule_options
@output.json_option
def edit(check: str, kind: str | None, as_json: bool, **fields: Json) -> None:
    """Change a check's rule. What is left out stays as it is."""
    if not (kind or _given(fields)):
        raise click.UsageError("Give at least one option to change.")
    base = {"kind": kind} if kind else _request("GET", f"checks/{check}")["rule"]
    _show_check(_request("PATCH", f"checks/{check}", {"rule": base | _given(fields)}), as_json)


@checks.command()
@click.argument("check", metavar="ID")
@output.json_option
def on(check: str, as_json: bool) -> None:
    """Turn a check on."""
    _show_check(_request("PATCH", f"checks/{check}", {"on": True}), as_json)


@checks.command()
@click.argument("check", metavar="ID")
@output.json_option
def off(check: str, as_json: bool) -> None:
    """Turn a check off. The runs that broke it keep their outcome."""
    _show_check(_request("PATCH", f"checks/{check}", {"on": False}), as_json)


@checks.command()
@click.argument("check", metavar="ID")
def delete(check: str) -> None:
    """Delete a check. The runs that broke it keep their outcome."""
    _request("DELETE", f"checks/{check}")
    output.note("The check is deleted.")


@checks.command()
@output.json_option
def tools(as_json: bool) -> None:
    """List the tools that the latest runs called, and their fields."""
    listed = _request("GET", "tools")["results"]
    if as_json:
        output.show_json(listed)
    elif not listed:
        output.note("The project's latest runs called no tools, or their steps are not kept.")
    else:
        table = output.table("tool", "arguments", "result")
        table.columns[0].no_wrap = True
        for tool in listed:
            table.add_row(*map(output.text, (tool["name"], ", ".join(tool["arguments"]), ", ".join(tool["result"]))))
        output.show(table)


@click.command()
@click.option("--file", type=click.File(encoding="utf-8-sig"), help="What a run must do to pass; - is standard input.")
@click.option("--share", type=click.FloatRange(0, 1, min_open=True), help="Of the unknown runs, such as 0.1.")
@click.option("--on/--off", default=None)
@output.json_option
def rubric(file: TextIO | None, share: float | None, on: bool | None, as_json: bool) -> None:
    """Show or change what the LLM holds a sample of unknown runs to. A change needs an owner's personal token."""
    try:
        change = _given({"text": file and file.read(), "share": share, "on": on})
    except UnicodeDecodeError:
        raise click.UsageError("The rubric's file must be saved as UTF-8.") from None
    now = _request("PATCH", "rubric", change) if change else _request("GET", "rubric")
    if as_json:
        output.show_json(now)
        return
    if now["text"]:
        state = f"on, for {now['share'] * 100:g}% of the unknown runs" if now["on"] else "off"
        output.show(f"The rubric is {state}.", output.text(now["text"], "italic"))
    else:
        output.show("The project has no rubric; `ehub rubric --file FILE --on` sets one.")
    if counts := [f"{count:,} {state.replace('_', ' ')}" for state, count in now["counts"].items() if count]:
        output.show(f"Of the runs drawn lately: {', '.join(counts)}.")
    paused = now["paused_until"] and f"No runs are drawn until {now['paused_until'][11:16]} UTC."
    for trouble in filter(None, (now["needs"], now["error"], paused)):
        output.note(trouble, "yellow")


def _request(method: str, path: str, body: Json = None, **query: Json) -> Any:
    with Client() as hub:
        return hub.request(method, path, body, **query)


def _given(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}


def _state(check: JsonObject) -> str:
    return "on" if check["on"] else "needs editing" if check["text_was_hidden"] else "off"


def _show_check(check: JsonObject, as_json: bool) -> None:
    if as_json:
        output.show_json(check)
    else:
        output.show(output.text(f"{check['id']}  {_state(check)}  {check['sentence']}"))
