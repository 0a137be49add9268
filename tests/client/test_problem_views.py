import pytest

from errorhub_client.cli.problem_views import sparkline


@pytest.mark.parametrize(("counts", "line"), [([0, 0], "··"), ([0, 1, 500, 1000], "·▁▄█"), ([3], "█")])
def test_a_sparkline_tells_few_from_none(counts, line):
    assert sparkline(counts) == line
