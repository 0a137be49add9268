"""Reads a coding agent's calls as edits, executions, test runs and a final patch."""

import re
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from apps.detection.outline import NAME_LENGTH, Call, Outline

MIN_CALLS = 3
MAX_FILES = 10  # of one command, and of one patch
LAST_CALLS = 3  # among which the patch is shown

_FILE = r"""["']?([\w./-]{1,200}\.[A-Za-z]{1,5})\b"""
HERE_DOCUMENT = re.compile(r"""(<<-? ?["']?(\w{1,30})["']?[^\n]{0,300})\n.*?(?:\n\2\b|\Z)""", re.DOTALL)
REDIRECTED = re.compile(rf"(?:(?<![-=>\d])>>?|\btee(?: -a)?|\b(?:mv|cp) \S{{1,200}}) ?{_FILE}")
IN_PLACE = re.compile(r"\b(?:sed|perl) -\w{0,3}i")
LAST_ARGUMENT = re.compile(rf"""\s{_FILE}["']? ?(?:$|&&|;)""", re.MULTILINE)
WRITTEN_BY_SCRIPT = re.compile(rf"""(?:open\(|Path\(|path\w{{0,9}} ?= ?|file\w{{0,9}} ?= ?){_FILE}""")
SCRIPT_WRITES = re.compile(r"""\.write(?:_text|lines)?\(""")
PATCHED = re.compile(rf"^(?:\+\+\+ b/|\*\*\* (?:Update|Add) File: ){_FILE}", re.MULTILINE)
EDITOR = re.compile(r"edit|write|create|replace|insert|patch", re.IGNORECASE)
PATH_KEYS = ("path", "file_path", "filepath", "file", "filename")

TEST_COMMAND = re.compile(
    r"(?:^|[;&|]|-m|\brun|npx|timeout \d+|=\S{0,80} ) {0,8}"
    r"(?:pytest|py\.test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest)\b"
    r"|\b(?:go|cargo|npm|yarn|pnpm|make|mvn|gradlew?|dotnet|manage\.py|django) (?:run )?test\b"
    r"|(?:python[\d.]* |\./)\S{0,80}(?:run_?tests?\.(?:py|sh)|bin/test)\b",
    re.MULTILINE,
)
EXECUTION = re.compile(
    r"(?:^|[\s;&|])(?:python[\d.]*|node|ruby|java|php|bash|sh|make|(?:go|cargo) run)\s|(?:^|&& )\./\w"
)
TESTS_RAN = re.compile(
    r"\b\d+ (?:passed|failed|passing|failing)|\bRan [1-9]\d* tests?|test result:|\b(?:PASS|FAIL)(?:ED)?\b"
)
TESTS_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing)[^\n=]{0,60}|FAILED \((?:failures|errors)[^\n]{0,60}|--- FAIL.*"
)
TEST_FILE = re.compile(r"(?:^|/)(?:tests?|testing|spec|__tests__)/|(?:^|/)(?:test_|conftest)|[._](?:tests?|spec)\.")
SCRATCH_FILE = re.compile(r"^/tmp/|(?:^|/)(?:repro|debug|scratch|verify)[^/]*$|\.(?:txt|log|bak|tmp|patch|diff|out)$")
LOOKS_AROUND = re.compile(r"\b(?:git|grep|rg|find|sed|cat|nl)\s")
DIFF_START = re.compile(r"^diff --git a/\S+ b/(\S+)", re.MULTILINE)


class FileChange(NamedTuple):
    file: str
    is_new: bool
    added: int
    removed: int


class Session:
    def __init__(self, run: Outline) -> None:
        self.calls = [call for call in run.calls if call.is_workbench]
        self._scripts = {call: "\n".join(value for _, value in call.arguments) for call in self.calls}
        self._commands = {call: HERE_DOCUMENT.sub(r"\1", script) for call, script in self._scripts.items()}

    @property
    def is_coding(self) -> bool:
        """An agent that only computes in an interpreter has no code to mend."""
        return len(self.calls) >= MIN_CALLS and bool(self.patch or self.test_runs or self._reads_code)

    @cached_property
    def edits(self) -> list[tuple[Call, str]]:
        written = ((call, file) for call in self.calls if not call.failed for file in self._written(call))
        return [(call, file.removeprefix("./")[-NAME_LENGTH:]) for call, file in written]

    @cached_property
    def changed_files(self) -> list[str]:
        return [change.file for change in self.patch] or list(dict.fromkeys(file for _, file in self.edits))

    @cached_property
    def code_files(self) -> list[str]:
        """Those that are neither tests nor the agent's own scripts."""
        own = {change.file for change in self.patch if change.is_new and "/" not in change.file}
        return [f for f in self.changed_files if f not in own and not is_test_file(f) and not SCRATCH_FILE.search(f)]

    @cached_property
    def code_edits(self) -> list[tuple[Call, str]]:
        return [
            (call, file) for call, path in self.edits for file in self.code_files[:MAX_FILES] if same_file(path, file)
        ]

    @cached_property
    def test_runs(self) -> list[Call]:
        return [call for call in self.calls if not _is_editor(call) and TEST_COMMAND.search(self._commands[call])]

    @cached_property
    def executions(self) -> list[Call]:
        """Of tests, and of scripts that do not themselves edit the code."""
        editing = {call for call, _ in self.code_edits if SCRIPT_WRITES.search(self._scripts[call])}
        others = (call for call in self.calls if call not in editing and not _is_editor(call))
        return [call for call in others if call in self.test_runs or EXECUTION.search(self._commands[call])]

    @cached_property
    def patch(self) -> list[FileChange]:
        shown = next((call.result for call in self.calls[: -LAST_CALLS - 1 : -1] if "diff --git" in call.result), "")
        _, *parts = DIFF_START.split(shown)
        return [
            FileChange(file[-NAME_LENGTH:], "\nnew file" in diff, _lines(diff, "+"), _lines(diff, "-"))
            for file, diff in zip(parts[::2], parts[1::2], strict=True)
        ]

    @property
    def ends_checked(self) -> bool:
        """It mended code, and the last thing that it then ran went well."""
        if not (self.is_coding and self.code_edits and self.executions):
            return False
        return self.executions[-1].position >= self.code_edits[-1][0].position and not self.test_failure(
            self.executions[-1]
        )

    def ran_tests(self, call: Call) -> bool:
        return bool(TESTS_RAN.search(call.result)) or (not call.failed and "rror" not in call.result)

    def test_failure(self, call: Call) -> str | None:
        """By its output too, since a pipe hides the exit code."""
        if found := TESTS_FAILED.search(call.result):
            return found[0]
        return "a failing exit code" if call.failed else None

    @property
    def _reads_code(self) -> bool:
        return sum(_is_editor(call) or bool(LOOKS_AROUND.search(self._commands[call])) for call in self.calls) >= 2

    def _written(self, call: Call) -> list[str]:
        script, command = self._scripts[call], self._commands[call]
        if _is_editor(call):
            paths = [value for key, value in call.arguments if key.lower() in PATH_KEYS]
            return [] if ("command", "view") in call.arguments else paths or PATCHED.findall(script)
        files = [*REDIRECTED.findall(command), *_edited_in_place(command), *PATCHED.findall(script)]
        if SCRIPT_WRITES.search(script):
            files += WRITTEN_BY_SCRIPT.findall(script)
        return list(dict.fromkeys(files))[:MAX_FILES]


def is_test_file(file: str) -> bool:
    return bool(TEST_FILE.search(file))


def same_file(one: str, other: str) -> bool:
    """One may be absolute, or relative to another folder."""
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")


def _edited_in_place(command: str) -> list[str]:
    starts = islice(IN_PLACE.finditer(command), MAX_FILES)
    return [file[1] for start in starts if (file := LAST_ARGUMENT.search(command, start.end()))]


def _is_editor(call: Call) -> bool:
    return bool(EDITOR.search(call.tool))


def _lines(diff: str, mark: str) -> int:
    return diff.count(f"\n{mark}") - diff.count(f"\n{mark * 3} ")
