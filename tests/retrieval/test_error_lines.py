import pytest

from apps.retrieval.features import error_lines

TRACEBACK = """Traceback (most recent call last):
  File "/app/tools.py", line 7, in run
    raise ValueError("no rows")
requests.exceptions.HTTPError: 404 Client Error: Not Found for url: https://api.example.com/v2/7"""


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (TRACEBACK, ["HTTPError: 404 Client Error: Not Found for url: https://api.example.com/v2/7"]),
        ("10:02:11 ERROR worker KeyError: 'id'", ["ERROR worker KeyError: 'id'", "KeyError: 'id'"]),
        ("main.rs:4: error[E0382]: borrow of moved value", ["error[E0382]: borrow of moved value"]),
        ("fatal: not a git repository", ["fatal: not a git repository"]),
        ("bash: jq: command not found", ["command not found"]),
        ('except KeyError as e:\n    print(f"Error: {e}")', []),
        ("The margin of error is small, and nothing failed.", []),
    ],
)
def test_error_lines_are_told_from_code_and_prose(text, lines):
    assert error_lines.in_text(text) == lines


def test_in_a_known_error_every_line_but_the_stack_counts():
    assert error_lines.in_error("Traceback (most recent call last):\n  File x\nquota exhausted") == ["quota exhausted"]


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("KeyError: 'id'", 'keyerror:  "id".', 3),
        ("Timeout after 30s on /tmp/a1/x.csv", "Timeout after 45.5s on C:\\data\\y.csv", 2),
        ("No user <EMAIL_3fa2c1>", "No user ana@example.org", 2),
        ("KeyError: 'id'", "KeyError: 'name'", 1),
        ("KeyError: 'id'", "IndexError: 'id'", 0),
    ],
)
def test_the_closer_two_lines_are_the_more_signatures_they_share(one, other, shared):
    assert len(set(error_lines.signatures(one)) & set(error_lines.signatures(other))) == shared
