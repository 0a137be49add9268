import pytest

from deploy.hub import PARALLEL, pytest_arguments


@pytest.mark.parametrize(
    ("line", "is_parallel"),
    [
        ("", True),
        ("--quick", True),
        ("tests/api -k upload", True),
        ("tests/api/test_fixes.py tests/api/test_bundle.py", True),
        ("tests/api/test_fixes.py::test_one -s", False),
        ("tests/faults --long", False),
    ],
)
def test_tests_run_in_parallel_but_for_one_file_and_the_faults(line, is_parallel):
    assert pytest_arguments(line.split()) == (PARALLEL if is_parallel else []) + line.split()
