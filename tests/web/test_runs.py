import html
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.runs.models import Run
from apps.web import keyset
from tests.support.api import Api
from tests.support.pages import link, said, send_runs


@pytest.fixture
def two_releases(ours):
    send_runs(ours, "passed", 19, days_ago=10, release="v1", model="small", tier="gold, yearly")
    send_runs(ours, "failed", 1, days_ago=10, release="v1", model="small")
    send_runs(ours, "passed", 4, days_ago=2, release="v2", model="small")
    send_runs(ours, "unknown", 2, days_ago=2, release="v2", model="large", user="u-17")
    send_runs(ours, "failed", 6, days_ago=2, release="v2", model="large")


def listed(page):
    return re.findall(r'<a href="/runs/(\w+)"', page.text)


def marked(page):
    return set(re.findall(r'class="release-name".*>(.*)</text>', page.text))


def test_the_rate_is_given_over_time_by_any_tag_and_for_two_releases(member, two_releases):
    page = member.get("/runs")
    assert "Runs 32 Failed 7 Failure rate 21.9% 11% to 38.8% Unknown 2 6.2%" in said(page)
    assert "v2 fails more often than v1: 50% against 5%" in said(page)
    assert marked(page) == {"v1", "v2"}
    assert (page.text.count('class="band"'), "6 of 12, 17% unknown" in said(page)) == (2, True)  # none across the gap
    assert "v1 fails less often than v2" in said(member.get("/runs?by=release&candidate=v1&baseline=v2"))

    by_tier = member.get(link(page, "Tier"))
    assert "No tier 53.8%" in said(by_tier)
    assert "Runs 19 Failed 0" in said(member.get(link(by_tier, "gold, yearly")))


def test_each_filter_narrows_the_list_and_a_release_is_marked_only_where_it_began(member, ours, two_releases):
    send_runs(ours, "passed", 1, days_ago=1, release="v1")
    failed = ours.listed("runs?outcome=failed")[0]
    since = (timezone.now() - timedelta(3)).date()
    for query, count in {
        "period=7d": 13,
        f"since={since}&release=v1": 1,
        "outcome=failed&model=large": 6,
        "user=u-17": 2,
        f"trace_id={failed['trace_id']}": 1,
        f"incident={failed['incident']}": 1,
        f"problem={failed['problem']}": ours.get(f"problems/{failed['problem']}")["occurrences"],
        "tag=tier:silver": 0,
    }.items():
        assert len(listed(member.get(f"/runs?{query}"))) == count, query
    assert marked(member.get("/runs?period=7d")) == {"v2"}
    assert member.get("/runs?period=7d&model=&since=2020-01-01T00:00").url == "/runs?period=7d"


def test_pages_follow_one_another_even_where_runs_share_a_time(member, ours, monkeypatch):
    monkeypatch.setattr(keyset, "PER_PAGE", 3)
    send_runs(ours, "passed", 10)
    Run.objects.update(happened_at=timezone.now())
    pages = [member.get("/runs?outcome=passed")]
    while "Older" in said(pages[-1]):
        pages.append(member.get(link(pages[-1], "Older")))
    assert [uid for page in pages for uid in listed(page)] == [run.uid for run in Run.objects.order_by("-pk")]
    assert [listed(member.get(link(page, "Newer"))) for page in pages[1:]] == [*map(listed, pages[:-1])]


def test_it_reads_one_page_of_runs_and_counts_none(member, two_releases):
    with CaptureQueriesContext(connection) as made:
        member.get("/runs?project=runs")
    [query] = [query["sql"] for query in made if '"runs_run"' in query["sql"]]
    assert query.endswith(f"LIMIT {keyset.PER_PAGE + 1}")


def test_failures_alone_give_counts_and_no_rate(member, ours):
    assert "No runs yet" in said(member.get("/runs"))
    send_runs(ours, "failed", 2, release="v1")
    page = said(member.get("/runs"))
    assert ("Only failed runs were sent" in page, "Failed runs by hour" in page, "%" in page) == (True, True, False)


def test_it_opens_on_the_project_that_had_traffic_last(member, ours, theirs):
    send_runs(ours, "passed", 1, days_ago=5)
    send_runs(Api("acme/support"), "passed", 2, days_ago=1)
    send_runs(Api("acme/failures"), "failed", 3)
    assert len(listed(page := member.get("/runs"))) == 2
    assert len(listed(member.get(link(page, "runs")))) == 1
    assert member.get(link(page, "Checks")).status_code == 200
    assert member.get("/runs?project=globex/runs").status_code == 404


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("since=yesterday", "since must be a valid"),
        ("period=1y", "period must be"),
        ("outcome=good", "outcome must be"),
        ("older=999999999999999999-1", "no page of the list"),
        ("problem=gone", "no such problem"),
        ("incident=a/b", "incident must match"),
    ],
)
def test_a_bad_address_names_its_fault(member, ours, query, cause):
    send_runs(ours, "passed", 1)
    page = member.get(f"/runs?{query}")
    assert (page.status_code, cause in html.unescape(page.text)) == (422, True)


def test_odd_filters_match_nothing(member, ours):
    send_runs(ours, "passed", 1)
    for query in (
        "tag.%00=%00",
        "upload=%00",
        "model=%ff&by=%00",
        "before=0001-01-01",
        "since=9999-12-31",
        "older=0-0",
    ):
        page = member.get(f"/runs?{query}", follow=True)
        assert (page.status_code, listed(page)) == (200, []), query
