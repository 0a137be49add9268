"""Habits of coding agents that go with failure. Passed runs have them too, so the counts decide what is said."""

from collections import Counter
from collections.abc import Iterator

from apps.contrast.coding import Session, is_test_file
from apps.contrast.findings import Finding, Kind
from apps.detection import errors
from apps.detection.outline import Call, Outline, quote

MANY_EDITS = 5
MANY_FILES = 3
LARGE_PATCH = 40  # lines

# For each habit: how often it is taken to be the cause, whether something was left undone, and its title.
HABITS = {
    "no_change": (0.5, True, "Finishes without changing any code"),
    "only_tests": (0.45, True, "Changes only tests and scripts, and not the code under test"),
    "tests_failing": (0.3, False, "Finishes while its last test run is failing"),
    "script_failing": (0.25, False, "Finishes while its own last script is failing"),
    "unchecked_edit": (0.22, True, "Runs nothing after its last edit"),
    "tests_broken": (0.18, True, "Cannot get the project's tests to run, and finishes without them"),
    "tests_edited": (0.16, False, "Rewrites existing tests along with the code"),
    "untested_edit": (0.15, True, "Does not run the project's tests again after its last edit"),
    "many_edits": (0.15, False, "Edits one file over and over, by trial and error"),
    "large_patch": (0.14, False, "Makes a large patch"),
    "many_files": (0.14, False, "Spreads its patch over several files"),
    "no_tests": (0.13, True, "Never runs the project's tests"),
    "no_reproduction": (0.12, True, "Edits the code without reproducing the fault first"),
    "stray_files": (0.1, False, "Leaves its scratch files in the patch"),
}


def findings(run: Outline) -> Iterator[Finding]:
    has_crashed = any(crash.position == run.steps - 1 for crash in run.crashes)
    if has_crashed or not (session := Session(run)).is_coding:
        return
    for search in (_changes, _checks, _patch):
        for habit, call, text in search(session):
            probability, is_omission, title = HABITS[habit]
            yield Finding(Kind.HABIT, call.position, probability, text, title, ("habit", habit), is_omission)


Found = Iterator[tuple[str, Call, str]]


def _changes(session: Session) -> Found:
    last = session.calls[-1]
    if not session.edits and not session.patch:
        yield "no_change", last, "The run ended with no edit to any file."
    elif not session.code_files:
        yield "only_tests", last, f"It changed only {_listed(session.changed_files)}, and none of the project's code."
    elif edits := session.code_edits:
        [(file, count)] = Counter(file for _, file in edits).most_common(1)
        if count >= MANY_EDITS:
            yield "many_edits", edits[-1][0], f"It edited `{file}` {count} times."
        first, file = edits[0]
        if not any(call.position < first.position for call in session.executions):
            yield "no_reproduction", first, f"It edited `{file}` before it had run any test or script."


def _checks(session: Session) -> Found:
    if not session.code_edits:
        return
    edit, file = session.code_edits[-1]
    since = [call for call in session.executions if call.position >= edit.position]
    tests = [call for call in session.test_runs if session.ran_tests(call)]
    if not since:
        yield "unchecked_edit", edit, f"It ran no test or script after its last edit, to `{file}`."
    elif since[-1].failed and since[-1] not in session.test_runs:
        yield "script_failing", since[-1], f"Its last script failed with {_error(since[-1])}, and it finished anyway."
    if not session.test_runs:
        yield "no_tests", edit, f"It changed `{file}`, and never ran the project's tests."
    elif not tests:
        tried = session.test_runs[-1]
        yield "tests_broken", tried, f"No test ever ran. Its last try gave {_error(tried)}."
    elif tests[-1].position < edit.position:
        yield "untested_edit", edit, f"It edited `{file}` after its last run of the project's tests."
    elif failure := session.test_failure(tests[-1]):
        yield "tests_failing", tests[-1], f"Its last test run gave {quote(failure)}, and it finished anyway."


def _patch(session: Session) -> Found:
    edited = {file for _, file in session.code_edits}  # a patch may also hold what was changed before the run
    code = [change for change in session.patch if change.file in edited]
    if not code:
        return
    last = session.code_edits[-1][0]
    if tests := [change.file for change in session.patch if is_test_file(change.file) and change.removed]:
        edit = next((call for call, file in session.edits if tests[0].endswith(file)), last)
        yield "tests_edited", edit, f"The patch rewrites lines of {_listed(tests)}."
    lines, files = sum(change.added + change.removed for change in code), [change.file for change in code]
    if lines >= LARGE_PATCH or len(files) >= MANY_FILES:
        habit = "large_patch" if lines >= LARGE_PATCH else "many_files"
        yield habit, last, f"The patch changes {lines} lines of {_listed(files)}."
    if stray := [change.file for change in session.patch if change.is_new and "/" not in change.file]:
        yield "stray_files", session.calls[-1], f"The patch adds {_listed(stray)} at the top of the repository."


def _error(call: Call) -> str:
    return quote(errors.message(call.result))


def _listed(files: list[str]) -> str:
    return ", ".join(f"`{file}`" for file in files[:3]) + (f" and {len(files) - 3} more" if files[3:] else "")
