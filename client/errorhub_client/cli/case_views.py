"""How `ehub cases` prints cases and test runs."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from errorhub_client.cases import CasePreview, CaseStanding, TestRun
from errorhub_client.cli import output
from errorhub_client.shapes import Json, JsonObject

STYLES = {"passed": "green", "regressed": "red", "crashed": "yellow", "undecided": "yellow", "needs editing": "red"}
MARKS = {"passed": ".", "regressed": "F", "crashed": "E", "undecided": "?"}  # as pytest has them
LINE, SHOWN_INPUT = 110, 600
SHA_LENGTH, SHORT_SHA = 40, 10


def show_cases(cases: Sequence[CaseStanding]) -> None:
    table = output.table("id", "state", "history", "case")
    for column in table.columns[:3]:
        column.no_wrap = True
    for case in cases:
        title = output.text(case["title"], length=LINE)
        if since := case["on"] and case["failing_since"]:
            title.append_text(output.text(f"\nFailing since {_when(since)}", "red"))
        table.add_row(case["id"], _state(case), "".join(MARKS[each["status"]] for each in case["history"][::-1]), title)
    output.show(table)


def show_case(case: CaseStanding, trial: JsonObject | None) -> None:
    _show_content(case)
    show_check(case["rule_sentence"], trial)
    output.show("", Text.assemble("State: ", _state(case)))
    if case["failing_since"]:
        output.show(output.text(f"Failing since {_when(case['failing_since'])}", "red"))
    for result in case["history"]:
        output.show(
            Text.assemble(
                "  ", _status(result["status"]), output.text(f"  {_when(result['test_run'])}: {_trials(result)}")
            )
        )
    output.show(output.text(case["url"]))
    if case["cannot_run"]:
        output.note(case["cannot_run"], "red")


def show_preview(preview: CasePreview) -> None:
    case = preview["case"]
    _show_content(case)
    if case["rule"]:
        show_check(case["rule_sentence"], preview["trial"], preview["reason"])
    if others := [(n, each) for n, each in enumerate(preview["candidates"], 1) if each["rule"] != case["rule"]]:
        output.show("", "Other checks, for --use:")
    for number, other in others:
        output.show(output.text(f"  {number}. {other['rule_sentence']} It fires on {_fired(other['trial'])}."))
    for warning in preview["warnings"]:
        output.note(warning, "yellow")


def show_check(sentence: str, trial: JsonObject | None, reason: str | None = None) -> None:
    output.show("", output.text(f"Check: {sentence}", "bold"))
    if reason:
        output.show(output.text(reason))
    if trial:
        output.show(output.text(trial["summary"], "" if trial["sound"] else "yellow"))
        for example in trial["examples"]:
            output.show(output.text(f"  {example['outcome']}, at step {example['position']}: {example['url']}"))


def show_test_runs(test_runs: Sequence[TestRun]) -> None:
    table = output.table("id", "status", "when", "cases")
    table.columns[0].no_wrap = True
    for each in test_runs:
        table.add_row(each["id"], _status(each["status"]), output.text(_when(each)), _counts(each))
    output.show(table)


def show_test_run(test_run: TestRun) -> None:
    output.show(output.text(f"{_when(test_run)}: {_counts(test_run)}", "bold"))
    table = output.table("case", "status", "trials", "title")
    table.columns[0].no_wrap = True
    for result in test_run["results"]:
        title = output.text(result["title"] or "(deleted since)", length=LINE)
        table.add_row(result["case"], _status(result["status"]), _trials(result), title)
    output.show(table, output.text(test_run["url"]))


def _show_content(case: Mapping[str, Json]) -> None:
    output.show(output.text(case["title"], "bold"))
    links = [f"{name} {case[name]}" for name in ("incident", "problem", "fix") if case.get(name)]
    anchor = "no anchor" if case["anchor"] is None else f"anchor at step {case['anchor']}"
    output.show(output.text(", ".join([*links, anchor, f"tolerates {case['tolerated_rate'] * 100:g}%"]), "dim"))
    output.show("", output.text(f"Input: {case['input']}", length=SHOWN_INPUT))
    for turn in case["later_turns"]:
        output.show(output.text(f"Then: {turn}", length=LINE))
    if case["redacted"]:
        output.show("", "Redacted values, and their stand-ins:")
    for name in case["redacted"]:
        output.show(output.text(f"  {name}  {case['stand_ins'].get(name, '(none)')}"))


def _state(case: CaseStanding) -> Text:
    latest = case["history"][0]["status"] if case["history"] else "not run yet"
    return _status("off" if not case["on"] else "needs editing" if case["cannot_run"] else latest)


def _status(status: str) -> Text:
    return output.text(status, STYLES.get(status, ""))


def _when(test_run: Mapping[str, Json]) -> str:
    commit = test_run["commit"] or ""
    short = commit[:SHORT_SHA] + commit[SHA_LENGTH:] if len(commit) >= SHA_LENGTH else commit
    return ", ".join(filter(None, (test_run["created_at"][:16].replace("T", " "), test_run["release"], short)))


def _trials(result: JsonObject) -> str:
    crashed = f", {result['crashed']} crashed" if result["crashed"] else ""
    return f"recurred in {result['recurred']} of {result['trials'] - result['crashed']}{crashed}"


def _counts(test_run: TestRun) -> str:
    return ", ".join(f"{count} {status}" for status, count in test_run["counts"].items() if count)


def _fired(trial: JsonObject) -> str:
    return " and ".join(f"{trial[side]['fired']} of {trial[side]['runs']} {side} runs" for side in ("failed", "passed"))
