"""How problems look in a terminal."""

import math
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from errorhub_client.cli import output, rates, views
from errorhub_client.cli.output import counted, percent, text
from errorhub_client.cli.views import LINE_LENGTH
from errorhub_client.problem_shapes import Problem, ProblemDetails, Regrouping
from errorhub_client.problems import VAGUE, VAGUE_NOTE
from errorhub_client.shapes import Step

STYLES = {"open": "yellow", "regressed": "bold red", "resolved": "green", "ignored": "dim"}
NONE, BARS = "·", "▁▂▃▄▅▆▇█"
MAX_RELEASES = 10
MAX_DIAGNOSES = 3
MAX_GROUPS = 20

Lines = Iterator[RenderableType]


def sparkline(counts: Sequence[int]) -> str:
    """One occurrence must not look like none."""
    return "".join(BARS[math.ceil(count * len(BARS) / max(counts)) - 1] if count else NONE for count in counts)


def problems(found: Sequence[Problem], *, with_project: bool) -> Table:
    table = output.table("Problem", "Runs", f"Last {len(found[0]['daily'])} days", "What goes wrong")
    table.columns[1].justify = "right"
    for column in table.columns[:3]:
        column.no_wrap = True
    for problem in found:
        about = Group(text(problem["title"], "bold", LINE_LENGTH), _facts(problem, with_project))
        table.add_row(text(problem["id"]), f"{problem['occurrences']:,}", sparkline(problem["daily"]), about)
    return table


def one_line(problem: Problem) -> Text:
    theirs = [text(value, "dim") for value in (problem["assignee"], problem["ticket"]) if value]
    return Text("  ").join([text(problem["id"]), _state(problem), text(problem["title"], length=LINE_LENGTH), *theirs])


def details(found: ProblemDetails, steps: Sequence[Step], hub_url: str) -> list[RenderableType]:
    """`steps` are its first example's."""
    sections = {
        "Typical runs": _examples(found),
        "Steps of the first": _steps(found, steps),
        "What its runs share": _traits(found),
        "Releases": [rates.table_of("release", found["by_release"][:MAX_RELEASES])] if found["by_release"] else [],
        "Diagnosis": _diagnoses(found),
        "Fixes": [views.fixes(found["fixes"])] if found["fixes"] else [],
        "Verified by other teams": [views.fixes(found["shared_fixes"])] if found["shared_fixes"] else [],
        "Grouping": _grouping(found),
        "Next": _commands(found),
    }
    return [*_heading(found, hub_url), *(part for name, lines in sections.items() for part in _section(name, lines))]


def regrouping(preview: Regrouping) -> Lines:
    groups, table = preview["groups"], output.table("Incidents", "From", "Would become")
    for group in groups[:MAX_GROUPS]:
        joins = f"It joins {group['joins']}{', which then has regressed' if group['regresses'] else ''}."
        lines = [text(group["title"], length=LINE_LENGTH), *([text(joins, "dim")] if group["joins"] else [])]
        table.add_row(f"{group['incidents']:,}", counted(group["problems"], "problem"), Group(*lines))
    yield text(f"{counted(preview['problems'], 'problem')} would become {len(groups):,}.", "bold")
    yield table
    if len(groups) > MAX_GROUPS:
        yield text(f"--json lists the other {len(groups) - MAX_GROUPS:,}.", "dim")
    if preview["kept"]:
        yield text(f"It leaves alone {counted(preview['kept'], 'problem')} that people have decided on.")


def _section(name: str, lines: Iterable[RenderableType]) -> list[RenderableType]:
    return ["", text(name, "bold"), *parts] if (parts := list(lines)) else []


def _state(problem: Problem) -> Text:
    state, style = problem["state"], STYLES.get(problem["state"], "")
    if release := problem["resolved_in"]:
        return text(f"resolved in {release}" if state == "resolved" else f"{state} after its fix in {release}", style)
    weekly = problem["ignored_until_weekly"]
    ends = [problem["ignored_until"] and problem["ignored_until"][:10], weekly and f"a week has {weekly:,} runs"]
    until = " or ".join(str(end) for end in ends if end)
    return text(f"{state} until {until}" if until else state, style)


def _facts(problem: Problem, with_project: bool) -> Text:
    first, last = problem["first_release"], problem["last_release"]
    facts = [
        problem["project"] if with_project else None,
        first and (f"release {first}" if first == last else f"releases {first} to {last}"),
        counted(problem["users"], "user") if problem["users"] else None,
        problem["assignee"] and f"with {problem['assignee']}",
        f"last seen {problem['last_seen'][:10]}",
    ]
    return _state(problem) + text("".join(f" · {fact}" for fact in facts if fact), "dim")


def _heading(found: ProblemDetails, hub_url: str) -> Lines:
    problem, rate = found["problem"], found["rate"]
    yield text(problem["title"], "bold")
    yield _facts(problem, with_project=True)
    yield text(f"{hub_url}/problems/{problem['id']}")
    yield from [text(f"Ticket: {problem['ticket']}")] if problem["ticket"] else []
    yield ""
    seen = f"Seen {counted(problem['occurrences'], 'time')} since {problem['first_seen'][:10]}"
    if rate["rate"] is not None and rate["interval"]:
        seen += f", in {percent(rate['rate'])} of runs (95% interval {' to '.join(map(percent, rate['interval']))})"
    yield text(f"{seen}.")
    yield text(f"Last {len(problem['daily'])} days: {sparkline(problem['daily'])}")
    if back := found["regression"]:
        when = back["happened_at"][:10] + (f" in {back['release']}" if back["release"] else "")
        yield text(f"It has come back, last on {when}: ehub show {back['incident']}", "red")
    for tag in found["tags"]:
        if tag["is_tied"]:
            shares = f"{tag['share']:.0%} of its runs, and {tag['base_share']:.0%} of all"
            yield text(f"Tied to {tag['name']}={tag['value']}: {shares}.")
    if problem["kind"] in VAGUE:
        yield text(VAGUE_NOTE, "yellow")


def _examples(found: ProblemDetails) -> Lines:
    for example in found["examples"]:
        yield text(f"{example['incident']}  {example['title']}", length=LINE_LENGTH)
        if example["cause"]:
            yield Text("  ") + views.at_step(example["position"], example["cause"], example["is_omission"])
        if example["nearest_passed_run"]:
            yield Text("  ") + views.nearest_passed(example["nearest_passed_run"])


def _steps(found: ProblemDetails, steps: Sequence[Step]) -> Lines:
    if steps:
        first = found["examples"][0]
        yield from views.steps(steps, first["position"], False, more=f"`ehub show {first['incident']} --steps`")


def _traits(found: ProblemDetails) -> Lines:
    for trait in found["traits"]:
        passed = f", and {trait['passed']} of {trait['of_passed']} passed runs" if trait["of_passed"] else ""
        yield text(f"{trait['text'].removesuffix('.')}: {trait['runs']} of {trait['of_runs']} of its runs{passed}.")


def _diagnoses(found: ProblemDetails) -> Lines:
    if whole := found["diagnosis"]:
        yield text(f"Confirmed for the whole problem: {whole['explanation']}")
        return
    for each in found["diagnoses"][:MAX_DIAGNOSES]:
        yield text(f"{each['id']}  {each['state']} for incident {each['incident']}: {each['explanation']}")


def _grouping(found: ProblemDetails) -> Lines:
    for merge in found["merges"]:
        parts = "; ".join(part["title"] or part["id"] for part in merge["problems"])
        yield text(f"Merge {merge['id']}, by {merge['author']} on {merge['created_at'][:10]}, took in: {parts}")
    if found["split_from"]:
        yield text(f"It was split off from {found['split_from']}.")


def _commands(found: ProblemDetails) -> Lines:
    """They hold ids only, so that no user's text is pasted into a shell."""
    problem = found["problem"]
    uid, incident = problem["id"], next((each["incident"] for each in found["examples"]), problem["incident"])
    yield text(f"ehub show {incident} --steps")
    yield text(f"ehub runs --problem {uid} --project {problem['project']}")
    if not found["diagnosis"]:
        yield text(f"ehub problems diagnose {uid} EXPLANATION")
    yield text(f"ehub fix {incident} SUMMARY")
    if problem["state"] != "resolved":
        yield text(f"ehub problems resolve {uid} --release RELEASE")
