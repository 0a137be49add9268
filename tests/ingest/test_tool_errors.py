import pytest

from apps.ingest.formats.tool_errors import is_error

PYTHON = "Traceback (most recent call last):\n  File \"a.py\", line 3, in <module>\n    go()\n    ^^^^\nKeyError: 'x'"

ERRORS = [
    "Error: no such order",
    "SQL Error: no such table",
    f"Loading...\n{PYTHON}\n",
    f"Loading...\n{PYTHON}\n".replace("\n", "\r\n"),
    f"<output>\n3 rows\n{PYTHON}\n</output>",
    f"Output:\n```\n{PYTHON}\n```",
    "ran\n  File \"a.py\", line 1\n    def f(\n         ^\nSyntaxError: '(' was never closed",
    'ran\nTraceback (most recent call last):\n  File "a.py", line 3, in <module>\n    assert x\nAssertionError',
    "start\nTypeError: x is null\n    at run (/app/a.js:3:9)\n    at node:internal/main:1:2\n\nNode.js v22.1.0",
    "start\nError: ENOENT\n    at open (node:fs:1:2) {\n  errno: -2,\n  code: 'ENOENT'\n}\n\nNode.js v22.1.0",
    'start\nException in thread "main" java.lang.NullPointerException\n\tat Shop.main(Shop.java:7)\n\t... 3 more',
    "start\npanic: index out of range\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/main.go:8 +0x1d\nexit status 2",
    "start\nthread 'main' panicked at a.rs:2:5:\nno\nnote: run with `RUST_BACKTRACE=1` environment variable",
    "Exit code 2\nmake: no rule",
    "Wall time: 1 s\nProcess exited with code 127\nOutput:\nzsh: not found",
    "<returncode>1</returncode>\n<output>\n</output>",
    "exitcode: 1 (execution failed)\nCode output: none",
    "a\nb\nc\nd\ne\nf\n[Command finished with exit code -1]",
    {"stdout": "", "exit_code": 1},
    '{"output": "no", "metadata": {"exit_code": 2}}',
    {"returncode": "137"},
    {"stdout": "3 rows", "stderr": PYTHON},
    {"error": "no such order"},
    {"status": "error"},
    {"ok": False},
    {"isError": True, "content": []},
]

FINE = [
    None,
    "",
    "3 rows, no error",
    "Standard error of the mean: 0.2",
    "Mean Squared Error: 0.2",
    'try:\n    go()\nexcept KeyError:\n    raise ValueError("Error: no key")',
    f'def go():\n    """\n    >>> go()\n{PYTHON}\n    """\n    return 1\n\n\nprint(go())',
    '12\t    Traceback (most recent call last):\n13\t      File "a.py", line 3, in f\n14\t    KeyError: 1',
    f"Saving\n{PYTHON}\nRetrying\nSaved 3 rows",
    # A pattern that can split the indentation in several ways would never finish these two.
    'File "a.py", line 3\n' + "        go()\n" * 12 + "KeyError: 1\nRetrying",
    'File "a.py", line 3\nKeyError: 1\n' + "        more\n" * 20 + "Retrying",
    "def main():\n    exit_code = 1\n    return code 1",
    'print("Exit code 1")',
    "Exit code: 0\nOutput:\nError: this is the first line of the log",
    "exitcode: 0 (execution succeeded)\nCode output: 4",
    "Status: 200",
    "Departures\n  at gate 4, 12 noon",
    "Departures\n  at gate 4 by 12:30",
    {"stdout": "Error: in the log", "exit_code": 0},
    {"error": None, "rows": 3},
    {"error": "false"},
    {"payment": 7, "status": "failed"},
    [{"error": "one row of a table"}],
]


@pytest.mark.parametrize("result", ERRORS)
def test_an_error(result):
    assert is_error(result)


@pytest.mark.parametrize("result", FINE)
def test_no_error(result):
    assert not is_error(result)


def test_the_formats_flag_decides_unless_a_traceback_ends_the_output():
    assert is_error("Saved.", flagged=True)
    assert not is_error("Error: the first line of a log", flagged=False)
    assert is_error(f"3 rows\n{PYTHON}", flagged=False)
