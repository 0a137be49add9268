import pytest

from apps.contrast.findings import Kind
from tests.contrast.library import NO_HISTORY, History
from tests.detection.steps import crash, fails, run, works


def shell(command, output=""):
    return works("bash", output, command=command)


def patch(*files, lines="-old\n+new\n"):
    return shell("git diff", "".join(f"diff --git a/{f} b/{f}\n--- a/{f}\n+++ b/{f}\n{lines}" for f in files))


def session(*steps):
    return run(shell("grep -rn due shelf"), shell("cat shelf/loans.py"), *steps, request="Due dates are a day late.")


REPRODUCES = shell("cat <<'EOF' > repro.py\nimport pytest\nprint(1 > x.y)\nEOF\npython repro.py")
EDITS = shell("sed -i 's/days + 1/days/' shelf/loans.py")
PASSES = shell("python -m pytest tests", "8 passed")
SUBMITS = patch("shelf/loans.py")
CAREFUL = session(REPRODUCES, EDITS, PASSES, SUBMITS)
UNTESTED = session(REPRODUCES, EDITS, shell("python repro.py"), SUBMITS)

HABITS = {
    "no_change": session(PASSES),
    "only_tests": session(shell("echo 'x = 1' >> tests/test_loans.py"), PASSES, patch("tests/test_loans.py")),
    "tests_failing": session(REPRODUCES, EDITS, shell("pytest | tail", "2 failed, 6 passed"), SUBMITS),
    "script_failing": session(REPRODUCES, EDITS, PASSES, fails("bash", "ValueError", command="python repro.py")),
    "unchecked_edit": session(PASSES, works("str_replace_editor", command="str_replace", path="/app/shelf/loans.py")),
    "tests_broken": session(REPRODUCES, EDITS, fails("bash", "pytest: command not found", command="pytest"), SUBMITS),
    "tests_edited": session(REPRODUCES, EDITS, PASSES, patch("shelf/loans.py", "tests/test_loans.py")),
    "untested_edit": session(PASSES, EDITS, shell("python repro.py"), SUBMITS),
    "many_edits": session(REPRODUCES, *(shell(f"sed -i {n}d shelf/loans.py") for n in range(6)), PASSES, SUBMITS),
    "large_patch": session(REPRODUCES, EDITS, PASSES, patch("shelf/loans.py", lines="+new\n" * 60)),
    "no_tests": UNTESTED,
    "no_reproduction": session(EDITS, PASSES, SUBMITS),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_is_read_from_the_commands(habit):
    assert NO_HISTORY.cause(HABITS[habit]).fingerprint == ("habit", habit)


def test_a_careful_run_is_not_explained():
    cause = NO_HISTORY.cause(CAREFUL)
    assert (cause.kind, cause.title) == (Kind.UNKNOWN, "The patch passes the agent's own checks, and is still wrong")


def test_a_habit_is_named_only_if_failed_runs_have_it_more_often():
    failed = [UNTESTED] * 6 + [CAREFUL] * 6
    cause = History([UNTESTED] + [CAREFUL] * 11, failed).cause(UNTESTED)
    assert cause.text.endswith("The same is done by 6 of 12 failed runs, and by 1 of 12 passed runs.")
    assert cause.uses_other_runs
    assert History(failed, failed).cause(UNTESTED).kind == Kind.UNKNOWN


def test_a_run_that_was_stopped_is_not_blamed_for_what_it_had_yet_to_do():
    assert NO_HISTORY.cause(session(PASSES, crash("Reached the step limit"))).fingerprint == ("out_of_turns",)


def test_computing_in_an_interpreter_is_not_coding():
    sums = run(*(works("python", "4", code=f"print({number} + 2)") for number in range(4)))
    assert NO_HISTORY.cause(sums).kind == Kind.UNKNOWN


def test_the_reference_patch_shows_the_wrong_file():
    cause = NO_HISTORY.cause(CAREFUL, expected={"patch": "diff --git a/shelf/dates.py b/shelf/dates.py\n"})
    assert cause.text == "It changed `shelf/loans.py`, where the reference patch changes `shelf/dates.py`."
