import re

import pytest

from apps.incidents.groups import Problem
from tests.support.pages import crashes, link, press, said, send_runs
from tests.support.people import join, signed_in


def listed(page):
    return re.findall(r'<a href="/problems/(\w{12,})"', page.text)


def states(api, *problems):
    return [api.get(f"problems/{problem}")["state"] for problem in problems]


def test_the_address_holds_the_search_the_filters_and_the_order(member, ours):
    big = crashes(ours, "Quota", 3, days_ago=10, release="1.0", user="u1")
    new = crashes(ours, "Socket", release="1.1", model="small")
    done = crashes(ours, "Parse", 2, days_ago=20)
    ours.call("PATCH", f"problems/{done}", {"state": "resolved"})
    expected = {
        "": [big, new],
        "state=all": [big, done, new],
        "state=resolved": [done],
        "order=recent": [new, big],
        "state=all&order=new": [new, big, done],
        "q=quota": [big],
        "release=1.1": [new],
        "model=small&release=1.0": [],
        "period=7d": [new],
        "project=runs": [big, new],
        f"state=all&problem={done}": [done],
    }
    assert {query: listed(member.get(f"/problems?{query}")) for query in expected} == expected
    assert member.get("/problems?q=quota&model=&period=")["Location"] == "/problems?q=quota"
    page = member.get("/problems")
    assert "Unresolved 2 Regressed 0 Ignored 0 Resolved 1 All 3" in said(page)
    assert re.search("first in 1.0 last seen .{10,11} 3 runs 1 user", said(page))
    assert "up to today: 0, 0, 0, 3, 0," in page.text
    assert listed(member.get(link(member.get("/problems?q=parse"), "See the 1 in other states"))) == [done]


@pytest.mark.parametrize(("query", "label"), [("state=x", "State"), ("order=x", "Sort by"), ("period=x", "Seen in")])
def test_a_wrong_address_names_the_filter(member, query, label):
    page = member.get(f"/problems?{query}")
    assert (page.status_code, f"“{label}” must be one of" in said(page)) == (422, True)


def test_a_bulk_change_returns_to_the_same_list_and_can_be_undone(member, ours):
    both = [crashes(ours, "Quota"), crashes(ours, "Socket")]
    page = press(member, member.get("/problems?order=new"), "Ignore", problem=both, how_long="date", until="2999-01-01")
    assert page.redirect_chain == [("/problems?order=new", 302)]
    assert "2 problems are ignored until 1 Jan 2999." in said(page)
    page = press(member, page, "Reopen", problem=both)
    assert states(ours, *both) == ["open", "open"]
    page = press(member, page, "Undo")
    assert ("2 problems are as before." in said(page), "Undo" in said(page)) == (True, False)
    assert states(ours, *both) == ["ignored", "ignored"]


def test_undo_gives_each_problem_the_very_state_that_it_had(member, ours):
    three = [crashes(ours, name) for name in ("Quota", "Socket", "Parse")]
    ours.call("PATCH", f"problems/{three[0]}", {"state": "ignored", "until_it_grows": True})
    ours.call("PATCH", f"problems/{three[1]}", {"state": "resolved"})
    crashes(ours, "Socket")
    before = ours.listed("problems")
    page = press(member, member.get("/problems"), "Resolve", problem=three, release="typed, and then not used")
    assert "3 problems are resolved." in said(page)
    press(member, page, "Undo")
    assert (states(ours, *three), ours.listed("problems")) == (["ignored", "regressed", "open"], before)
    assert "undone already" in said(press(member, page, "Undo"))


def test_undo_takes_back_no_later_decision(member, ours):
    both = [crashes(ours, "Quota"), crashes(ours, "Socket")]
    page = press(member, member.get("/problems"), "Resolve", problem=both)
    ours.call("PATCH", f"problems/{both[1]}", {"state": "ignored"})
    assert "someone has decided again" in said(press(member, page, "Undo"))
    assert states(ours, *both) == ["resolved", "ignored"]


def test_a_bulk_change_with_a_problem_that_was_merged_meanwhile_changes_none(member, ours):
    one, two, three = (crashes(ours, name) for name in ("Quota", "Socket", "Parse"))
    page = member.get("/problems")
    ours.post(f"problems/{three}/merge", {"problems": [two]})
    assert "merged or deleted since" in said(press(member, page, "Resolve", problem=[one, two]))
    assert states(ours, one, three) == ["open", "open"]


def test_a_merge_keeps_a_persons_title_or_else_the_oldest_and_says_the_state(member, ours):
    old, new = crashes(ours, "Quota", days_ago=3), crashes(ours, "Socket")
    ours.call("PATCH", f"problems/{old}", {"state": "resolved"})
    preview = press(member, member.get("/problems"), "Merge…", problem=[new, old])
    assert "will have 2 runs and be open, like the part that needs most attention" in said(preview)
    page = press(member, preview, "Merge 2 problems")
    assert (page.request["PATH_INFO"], "are one now, and it is open." in said(page)) == (f"/problems/{old}", True)
    moved = member.get(f"/problems/{new}", follow=True)
    assert (moved.request["PATH_INFO"], "has become part of this one" in said(moved)) == (f"/problems/{old}", True)

    assert set(listed(press(member, page, "Undo"))) == {old, new}
    assert states(ours, old, new) == ["resolved", "open"]
    assert "undone already" in said(press(member, page, "Undo"))  # in a second tab

    ours.call("PATCH", f"problems/{new}", {"title": "Ours"})
    page = press(member, preview, "Merge 2 problems")
    assert page.request["PATH_INFO"] == f"/problems/{new}"
    press(member, page, "Undo the merge")
    assert press(member, preview, "Merge 2 problems", keep=old).request["PATH_INFO"] == f"/problems/{old}"


def test_a_problem_finds_another_to_merge_with_by_search(member, ours):
    one, _, wanted = (crashes(ours, name) for name in ("Quota", "Socket", "Parse"))
    found = member.get(link(member.get(f"/problems/{one}"), "Merge with") + "&q=parse")
    assert listed(found) == [one, wanted]
    press(member, member.get(link(found, "Add")), "Merge 2 problems")
    assert ours.get(f"problems/{wanted}")["id"] == one


def test_the_overview_opens_with_the_rate_and_the_problems_that_matter(member, ours):
    send_runs(ours, "passed", 1, days_ago=10)
    old = crashes(ours, "Quota", 3, days_ago=10)
    back = crashes(ours, "Parse", days_ago=30)
    ours.call("PATCH", f"problems/{back}", {"state": "resolved"})
    send_runs(ours, "passed", 7)
    new, _ = crashes(ours, "Socket"), crashes(ours, "Parse")
    page = member.get("/overview")
    assert "22.2% of runs fail 2 of 9 75% the week before" in said(page)
    assert listed(page) == [back, old, back, new]  # the regressed, and the biggest


def test_the_overview_marks_the_new_among_the_biggest_and_lists_the_others_by_size(member, ours, monkeypatch):
    monkeypatch.setattr("apps.problems.snapshots.PROBLEMS_SHOWN", 2)
    assert "Biggest problems" not in said(member.get("/overview"))
    old = crashes(ours, "Parse", 4, days_ago=10)
    new = [crashes(ours, name, times) for name, times in (("Quota", 3), ("Socket", 2), ("Disk", 1))]
    page = member.get("/overview")
    assert (listed(page), said(page).count("open new"), "Also new" in said(page)) == ([old, *new], 1, True)


@pytest.mark.parametrize(("button", "answer"), [("Regroup", "Regrouped 2 earlier"), ("Keep them as they are", "stay")])
def test_earlier_problems_are_regrouped_or_kept_after_a_preview(member, ours, button, answer):
    crashes(ours, "Quota", 2), crashes(ours, "Socket")
    Problem.objects.update(grouping=Problem.Grouping.OUTDATED)
    address = link(member.get("/problems"), "Preview regrouping")
    preview = member.get(address)
    assert "2 problems would become 2." in said(preview)
    assert "no passed runs to compare with" in said(preview)
    assert button not in re.findall(">([^<]*)</button>", signed_in(join("acme", "v@a.com", "viewer")).get(address).text)
    page = press(member, preview, button)
    assert (answer in said(page), "Preview regrouping" in said(page)) == (True, False)
    assert "Nothing is left to regroup" in said(member.get(address))
