"""How runs look in a terminal."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from errorhub_client.cli import output, views
from errorhub_client.cli.output import counted, text
from errorhub_client.cli.views import LINE_LENGTH
from errorhub_client.shapes import Detection, JsonObject, Outcome, Reason, Run, Step, ToReview

STYLES = {"passed": "green", "failed": "red", "unknown": "yellow"}
SOURCES = {
    "person": "a person",
    "evaluator": "an evaluator",
    "file": "its upload",
    "check": "a check",
    "errors": "its errors",
    "detector": "the detector",
}
TITLE_LENGTH = 100

# A run up to this long is shown whole, since nothing says yet which of its steps matters.
SHORT_RUN = 20


def runs(found: Sequence[Run]) -> Table:
    table = output.table("Run", "Time (UTC)", "Outcome", "Task")
    for column in table.columns[:3]:
        column.no_wrap = True
    for run in found:
        tags = [text(_tags(run), "dim")] if run["tags"] else []
        table.add_row(text(run["id"]), _time(run["happened_at"]), _outcome(run["outcome"]), Group(_title(run), *tags))
    return table


def run(run: Run, steps: Sequence[Step] | None, in_full: bool, more: str = "--steps") -> list[RenderableType]:
    """`more` is what shows every step."""
    parts: list[RenderableType] = [_title(run, "bold"), text(" · ".join(_facts(run)), "dim")]
    parts += [text(_tags(run), "dim")] if run["tags"] else []
    parts += [text(run["url"]), "", Text.assemble(("Outcome: ", "bold"), _outcome(run["outcome"]), _filing(run))]
    for mark in run["outcomes"]:
        who = f" says {SOURCES.get(mark['source'], mark['source'])} ({mark['by']}, {_time(mark['at'])})"
        why = f": {_at_step(mark['position'], mark['reason'])}" if mark["reason"] else ""
        parts.append(Text.assemble("  ", _outcome(mark["outcome"]), text(f",{who}{why}")))
    reasons = run["reasons"] if run["outcome"] == "unknown" else []
    if run["outcome"] == "unknown" and run["probability"] is not None:
        parts.append(Text.assemble(("Chance that it failed: ", "bold"), f"{run['probability']:.0%}"))
        parts += [Text("  ") + line for line in _reasons(reasons)]
    if run["expected"] is not None:
        parts.append(Text.assemble(("Expected: ", "bold"), text(run["expected"], "cyan")))
    if steps is None:
        return [*parts, "", text("Its steps are not kept.", "dim")]
    positions = [*(mark["position"] for mark in run["outcomes"][:1]), *(reason["position"] for reason in reasons)]
    blamed = next((position for position in positions if position is not None), None)
    return [*parts, "", *views.steps(steps, blamed, in_full, whole_up_to=SHORT_RUN, more=more)]


def judged(run: Run, said: Outcome, hub_url: str) -> list[Text]:
    now = run["outcome"]
    sentence = {"passed": "The run has passed.", "failed": "The run has failed.", "unknown": "The run is unknown."}[now]
    if now != said and run["outcomes"]:
        source = SOURCES.get(run["outcomes"][0]["source"], run["outcomes"][0]["source"])
        sentence += f" That is the word of {source}{'' if said == 'unknown' else ', which overrules this one'}."
    if run["withdrawn_from"]:
        sentence += " It is withdrawn from its incident."
    elif now == "failed" and not run["incident"]:
        sentence += " Its steps are not kept, so it counts in the rates and makes no incident."
    return [
        text(sentence, STYLES[now]),
        text(f"{hub_url}/incidents/{run['incident']}" if run["incident"] else run["url"]),
    ]


def to_review(entries: Sequence[ToReview]) -> Table:
    table = output.table("Chance", "Run", "Task, and why it is suspected")
    table.columns[1].no_wrap = True
    for entry in entries:
        run = entry["run"]
        why = [text("Drawn at random.", "dim")] if entry["at_random"] else _reasons(run["reasons"], "dim")
        table.add_row(f"{run['probability'] or 0:.0%}", text(run["id"]), Group(_title(run), *why))
    return table


def detections(judged: Sequence[tuple[JsonObject, Detection]]) -> Table:
    table = output.table("Chance", "Run, and why it may have failed")
    for trajectory, detection in sorted(judged, key=lambda pair: -pair[1]["probability"]):
        name = " · ".join(filter(None, [trajectory.get("trace_id"), trajectory.get("goal")])) or "A run with no goal"
        lines = [text(name, length=TITLE_LENGTH), *_reasons(detection["reasons"], "dim")]
        table.add_row(f"{detection['probability']:.0%}", Group(*lines))
    return table


def _title(run: Run, style: str = "") -> Text:
    return text(run["title"], style, TITLE_LENGTH) if run["title"] else text("Its text is not kept.", "dim")


def _facts(run: Run) -> list[str]:
    tokens = (run["input_tokens"] or 0) + (run["output_tokens"] or 0)
    facts = [
        run["project"],
        f"{_time(run['happened_at'])} UTC",
        counted(run["step_count"], "step"),
        f"{run['duration_ms'] / 1000:,.1f} s" if run["duration_ms"] else None,
        counted(tokens, "token") if tokens else None,
        output.dollars(run["cost"]) if run["cost"] else None,
        f"trace {run['trace_id']}" if run["trace_id"] else None,
    ]
    return [fact for fact in facts if fact]


def _filing(run: Run) -> Text:
    if run["incident"]:
        return text(f", and filed as incident {run['incident']}")
    return text(f", and withdrawn from incident {run['withdrawn_from']}" if run["withdrawn_from"] else "")


def _reasons(reasons: Sequence[Reason], style: str = "") -> list[Text]:
    return [text(_at_step(reason["position"], reason["text"]), style, LINE_LENGTH) for reason in reasons]


def _at_step(position: int | None, said: str) -> str:
    return said if position is None else f"Step {position}: {said}"


def _outcome(outcome: Outcome) -> Text:
    return text(outcome, STYLES[outcome])


def _tags(run: Run) -> str:
    return " ".join(f"{name}={value}" for name, value in run["tags"].items())


def _time(iso: str) -> str:
    return iso[:16].replace("T", " ")
