import pytest

from apps.problems import faults
from errorhub_client import problems
from errorhub_client.cli.problem_views import sparkline


@pytest.mark.parametrize(("counts", "line"), [([0, 0], "··"), ([0, 1, 500, 1000], "·▁▄█"), ([3], "█")])
def test_a_sparkline_tells_few_from_none(counts, line):
    assert sparkline(counts) == line


def test_the_client_and_the_hub_call_the_same_kinds_vague():
    assert set(problems.VAGUE) == set(faults.VAGUE)
