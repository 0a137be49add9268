"""`ehub experiments`."""

import re
from collections.abc import Sequence
from typing import Any

import click
from rich.console import Group
from rich.table import Table
from rich.text import Text

from errorhub_client.cli import output, views
from errorhub_client.cli.output import text
from errorhub_client.client import Client
from errorhub_client.shapes import Experiment, Recorded, Trial

# A hub refuses far fewer. This keeps a slip of the hand from filling the memory first.
MOST_TRIALS = 100_000


class Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """`ehub experiments FIX` lists them."""
        return super().resolve_command(ctx, args if args[0] in self.commands else ["list", *args])


class Arm(click.ParamType):  # type: ignore[type-arg]  # not generic in the oldest click that we allow
    name = "FAILED/TRIALS"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        if not (match := re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", value)):
            self.fail("Write it as 10/15: the failure came back in 10 of 15 trials.")
        recurred, trials = map(int, match.groups())
        if recurred > trials:
            self.fail(f"The failure cannot come back {recurred} times in {trials} trials.")
        if trials > MOST_TRIALS:
            self.fail(f"That is more than {MOST_TRIALS:,} trials.")
        return recurred, trials


@click.group(
    cls=Commands, subcommand_metavar="FIX | COMMAND [ARGS]...", context_settings={"ignore_unknown_options": True}
)
def experiments() -> None:
    """List a fix's experiments, enter one, or withdraw one."""


@experiments.command("list")
@click.argument("fix_id", metavar="FIX")
@output.json_option
def list_experiments(fix_id: str, as_json: bool) -> None:
    """List a fix's experiments, the oldest first, and its verdict. The word `list` can be left out."""
    with Client() as hub:
        fix, found = hub.fix(fix_id), sorted(hub.experiments(fix_id), key=lambda e: e["created_at"])
    if as_json:
        output.show_json(found)
    elif found:
        lost = fix["assessment"].get("lost_since")
        output.show(_table(found, lost["experiment"] if lost else None), "", *views.assessment(fix["assessment"]))
    else:
        output.note("It has no experiments; `ehub verify` runs one, and `ehub experiments add` enters yours.")
    if not found:
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@experiments.command()
@click.argument("fix_id", metavar="FIX")
@click.option("--control", type=Arm(), help="How often the failure came back without the fix, such as 10/15.")
@click.option("--treatment", type=Arm(), help="The same with the fix.")
@click.option(
    "--passed",
    type=(click.IntRange(0), click.IntRange(0)),
    metavar="CONTROL TREATMENT",
    help="In how many of those trials the task passed.",
)
@click.option(
    "--crashed",
    type=(click.IntRange(0, MOST_TRIALS), click.IntRange(0, MOST_TRIALS)),
    default=(0, 0),
    metavar="CONTROL TREATMENT",
    help="How many more trials crashed.",
)
@click.option("--release", help="The release that it ran on.")
@click.option("--commit", help="The commit that it ran on.")
@click.option("--anchor", type=click.IntRange(0), help="The step that the trials started from.")
@click.option("--step-only", is_flag=True, help="Only that step was rerun, and not the task.")
@click.option("--attempt", is_flag=True, help="The fix is one of several that you try in turn.")
@click.option("--note")
@click.option("--key", "idempotency_key", help="Sending it again with the same key counts once.")
@output.json_option
def add(
    fix_id: str,
    control: tuple[int, int] | None,
    treatment: tuple[int, int] | None,
    passed: tuple[int, int] | None,
    crashed: tuple[int, int],
    as_json: bool,
    **design: Any,
) -> None:
    """Enter reruns that you made yourself. Like `ehub verify`, it exits with 3 unless the fix is verified."""
    arms = [_trials(*arm) for arm in zip((control, treatment), passed or (None, None), crashed, strict=True)]
    if not any(arms):
        raise click.UsageError("Give the trials as --control, --treatment or both.")
    with Client() as hub:
        recorded = hub.add_experiment(fix_id, arms[0], arms[1], **design)
    _show(recorded, f"Recorded as {recorded['id']}.", as_json)
    if arms[1] and recorded["verdict"] != "verified":
        raise click.exceptions.Exit(output.NOTHING_FOUND)


@experiments.command()
@click.argument("experiment")
@click.argument("reason")
@output.json_option
def withdraw(experiment: str, reason: str, as_json: bool) -> None:
    """Withdraw a mistaken experiment, for good.

    It stays listed and leaves the rates. It can no longer verify the fix or condemn it, but what it showed against the
    fix must still be outweighed by new experiments.
    """
    with Client() as hub:
        _show(hub.withdraw_experiment(experiment, reason), "It is withdrawn.", as_json)


def _trials(arm: tuple[int, int] | None, passed: int | None, crashed: int) -> list[Trial | None]:
    """Counts do not say which trials passed, so those without the failure are taken to have passed first."""
    recurred, size = arm or (0, 0)
    if passed and passed > size:
        raise click.UsageError(f"The task cannot pass {passed} times in {size} trials.")
    graded = [None if passed is None else n < passed for n in range(size)]
    return [
        *(Trial(failure_recurred=n >= size - recurred, task_passed=graded[n]) for n in range(size)),
        *[None] * crashed,
    ]


def _show(recorded: Recorded, done: str, as_json: bool) -> None:
    if as_json:
        output.show_json(recorded)
    else:
        output.show(text(done), *views.verdict(recorded))


def _table(found: Sequence[Experiment], lost_at: str | None) -> Table:
    table = output.table("Experiment", "Unchanged", "With the fix", "About")
    for column in table.columns[:3]:
        column.no_wrap = True
    for experiment in found:
        style = "dim strike" if experiment.get("withdrawn_at") else ""
        about = [text(" · ".join(_facts(experiment)))]
        if experiment["note"]:
            about.append(text(experiment["note"], "dim", views.LINE_LENGTH))
        if experiment["id"] == lost_at:
            about.append(text("The verdict was lost here.", "red"))
        if reason := experiment.get("withdrawal_reason"):
            about.append(text(f"Withdrawn: {reason}", "yellow", views.LINE_LENGTH))
        name = Group(text(experiment["id"]), text(experiment["created_at"][:16].replace("T", " "), "dim"))
        table.add_row(name, _arm(experiment["control"], style), _arm(experiment["treatment"], style), Group(*about))
    return table


def _arm(trials: Sequence[Trial], style: str) -> Text:
    outcomes = [trial["failure_recurred"] for trial in trials]
    crashed = outcomes.count(None)
    failed = f"{outcomes.count(True)}/{len(outcomes) - crashed} failed" if trials else "-"
    return text(f"{failed}\n{crashed} crashed" if crashed else failed, style)


def _facts(experiment: Experiment) -> list[str]:
    release, commit, anchor = experiment.get("release"), experiment.get("commit"), experiment["anchor"]
    certificate, replicator = experiment["certificate"], experiment["replicator"]
    replay = f"from step {anchor}, " + (f"{certificate['kind']} certificate" if certificate else "not certified")
    facts = [
        f"replication by {replicator}" if replicator else experiment.get("author") or experiment["team"],
        release and f"release {release}",
        commit and f"commit {views.short_commit(commit)}",
        "one step only" if experiment.get("step_only") else anchor is not None and replay,
        experiment.get("attempt") and "an attempt",
        experiment["simulated"] and "simulated",
    ]
    return [fact for fact in facts if isinstance(fact, str)]
