"""How the hub's things look in a terminal."""

import re
from collections.abc import Mapping, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from errorhub_client.cli import output
from errorhub_client.cli.output import counted, text
from errorhub_client.shapes import (
    Assessment,
    Diagnosis,
    Fix,
    Incident,
    Json,
    JsonObject,
    Located,
    Recorded,
    Result,
    Step,
    Suspect,
)

LINE_LENGTH = 200
STEPS_AROUND = 2
STEPS_AT_THE_END = 3


def results(found: Sequence[Result]) -> Table:
    table = output.table("Score", "Incident", "Failure")
    table.columns[1].no_wrap = True
    for result in found:
        lines = [text(result["title"], "bold", LINE_LENGTH)]
        if result["diagnosis"]:
            lines.append(Text("Cause: ") + text(result["diagnosis"]["explanation"], length=LINE_LENGTH))
        if other := result.get("problem_diagnosis"):
            lines.append(text(f"Cause in the same problem: {other['explanation']}", length=LINE_LENGTH))
        if result["snippet"]["view"] not in ("cause", "task"):
            lines.append(
                text(f"Matched on {result['snippet']['view']}: {result['snippet']['text']}", "dim", LINE_LENGTH)
            )
        fixes = [*filter(None, [result.get("problem_fix")]), *result["fixes"]]
        for fix in sorted(fixes, key=lambda fix: fix["verdict"] != "verified")[:2]:
            lines.append(
                Text.assemble("Fix (", output.verdict(fix["verdict"]), "): ", text(fix["summary"], "", LINE_LENGTH))
            )
        table.add_row(f"{result['score']:.2f}", text(result["incident"]), Group(*lines))
    return table


def heading(incident: Incident) -> list[Text]:
    seen = f"seen {counted(incident['occurrences'], 'time')}"
    facts = [incident["project"], incident["framework"], counted(incident["step_count"], "step"), seen]
    return [text(incident["title"], "bold"), text(" · ".join(filter(None, facts)), "dim"), text(incident["url"])]


def cause(diagnosis: Diagnosis | None) -> list[Text]:
    if diagnosis is None:
        return [text("It has no diagnosis yet.", "dim")]
    step = None if diagnosis["position"] is None else f"step {diagnosis['position']}"
    facts = ", ".join(filter(None, [diagnosis["agent"], step, diagnosis["failure_mode"], diagnosis["state"]]))
    quotes = [text(f"  > {item['quote']}", "cyan", LINE_LENGTH) for item in diagnosis["evidence"] if item["quote"]]
    return [text(f"Cause ({facts})", "bold"), text(diagnosis["explanation"]), *quotes]


def finding(located: Located) -> list[Text]:
    """What the hub makes of a run by itself."""
    lines = []
    if found := located.get("cause"):
        lines += [
            text(f"Likely cause: {found['title']}", "bold"),
            at_step(found["position"], found["text"], found["is_omission"]),
        ]
    if located.get("is_unsure"):
        lines.append(text("The hub is unsure, so the suspects are only guesses.", "yellow"))
    if run := located.get("nearest_passed_run"):
        lines.append(nearest_passed(run))
    return lines


def at_step(position: int | None, said: str, is_omission: bool = False) -> Text:
    where = f"Left undone by step {position}" if is_omission else f"Step {position}"
    return text(said if position is None else f"{where}: {said}")


def nearest_passed(run: str) -> Text:
    return text(f"The nearest passed run: ehub runs {run}", "dim")


def suspects(found: Sequence[Suspect], events: Sequence[JsonObject]) -> Table:
    table = output.table("Chance", "Step", "Agent", "Did, and why it is suspected")
    for suspect in [*found[:1], *(other for other in found[1:] if round(other["probability"], 2))]:
        event = events[suspect["position"]]
        values = (event.get(key) for key in ("output", "input", "error"))
        did = [text(value, "cyan", LINE_LENGTH) for value in values if value]
        why = text("; ".join(suspect["reasons"]), "dim")
        table.add_row(
            f"{suspect['probability']:.0%}",
            str(suspect["position"]),
            text(suspect["agent"], length=30),
            Group(*did, why),
        )
    return table


def fixes(proposed: Sequence[Fix]) -> Table:
    table = output.table("Fix", "Verdict", "Change")
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    for fix in proposed:
        lines = [text(fix["summary"]), text(fix["assessment"]["sentence"], "dim")]
        names = [text(fix["id"]), *(text(strategy, "dim") for strategy in [fix.get("strategy")] if strategy)]
        table.add_row(Group(*names), output.verdict(fix["verdict"]), Group(*lines))
    return table


def verdict(recorded: Recorded) -> list[Text]:
    return assessment(recorded["assessment"], "Your replication: " if recorded["replication"] else "Verdict: ")


def assessment(found: Assessment, label: str = "Verdict: ") -> list[Text]:
    headline = Text(label, "bold") + output.verdict(found["verdict"])
    if lost := found.get("lost_since"):
        headline += text(f", no longer verified since {lost['at'][:10]}", "bold red")
    lines = [headline, text(found["sentence"])]
    if found["interval"] and found["difference"] is not None:
        low, high = found["interval"]
        over = counted(found["experiments"], "experiment")
        lines.append(
            text(f"Fewer failures: {found['difference']:.0%} of runs ({low:.0%} to {high:.0%}), in {over}.", "dim")
        )
    return lines


def short_commit(commit: str) -> str:
    """Only a whole hash is cut, and what follows it stays."""
    return re.sub(r"^([0-9a-f]{12})[0-9a-f]{28,}", r"\1", commit)


def steps(
    run: Sequence[Step], guilty: int | None, in_full: bool, *, whole_up_to: int = 0, more: str = "--steps"
) -> list[RenderableType]:
    def matters(position: int) -> bool:
        return position >= len(run) - STEPS_AT_THE_END or (
            guilty is not None and abs(position - guilty) <= STEPS_AROUND
        )

    table, length = output.table("Step", "Agent", "Did"), None if in_full else LINE_LENGTH
    shown = [step for step in run if in_full or len(run) <= whole_up_to or matters(step["position"])]
    for step in shown:
        number = text(f"{step['position']} ◀", "bold red") if step["position"] == guilty else str(step["position"])
        table.add_row(number, text(step["agent_name"], length=30), _did(step, length))
    rest = len(run) - len(shown)
    return [table, *([text(f"{more} shows the other {counted(rest, 'step')}.", "dim")] if rest else [])]


def outline(trajectory: JsonObject, in_full: bool) -> list[RenderableType]:
    table = output.table("Step", "Agent", "Kind", "Did")
    for position, step in enumerate(trajectory["events"]):
        did = _did(step, None if in_full else LINE_LENGTH)
        table.add_row(str(position), text(step["agent_name"], length=30), text(step["event_type"]), did)
    return [text(trajectory.get("goal") or "A run with no goal", "bold", LINE_LENGTH), table]


def _did(step: Mapping[str, Json], length: int | None) -> Group:
    values = ((step.get("input"), ""), (step.get("output"), ""), (step.get("error"), "red"))
    return Group(*(text(value, style, length) for value, style in values if value is not None))
