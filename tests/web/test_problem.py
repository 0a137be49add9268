import re

import pytest

from apps.contrast.findings import Trait
from apps.incidents.groups import Problem
from apps.web import marking
from tests.support.pages import crashes, link, press, said, send_runs
from tests.support.people import join, signed_in
from tests.support.problems import crash
from tests.support.runs import run


def test_names_become_code_and_all_else_stays_text():
    assert marking.with_names("`a<b>` & `<PERSON_0a1b2c>` `<i>") == (
        '<code>a&lt;b&gt;</code> &amp; <code><span class="hidden-value">&lt;PERSON_0a1b2c&gt;</span></code> `&lt;i&gt;'
    )


def test_the_page_gives_its_rates_releases_users_and_tags(member, ours):
    send_runs(ours, "passed", 10, days_ago=9, release="1.0", model="large")
    send_runs(ours, "passed", 4, release="1.2", model="large")
    crashes(ours, "Quota", 2, days_ago=5, release="1.1", model="small", user="u1")
    page = member.get(f"/problems/{crashes(ours, 'Quota', 4, release='1.2', model='small', user='u2')}")
    for part in (
        "Failed runs 6 Of all runs 30%",
        "Users affected 2",
        "First and last release 1.1 to 1.2",
        "model small tied 100% 30%",
        "1.2 50% 4 of 8 1.1 100% 2 of 2 1.0 0% 0 of 10",
        "Its share of all runs, and its count, by day",
    ):
        assert part in said(page).replace("%", "% ").replace("  ", " ")
    assert "Runs 8 In this problem 4" in said(member.get(link(page, "1.2")))


def test_examples_and_traits_come_after_the_page(member, ours, monkeypatch):
    monkeypatch.setattr("apps.contrast.traits.shared_by", lambda *_: [Trait("Calls `retry`", 2, 2, 1, 9)])
    page = member.get(f"/problems/{crashes(ours, 'Quota', 2)}")
    assert "Calls retry" not in said(page)
    late = member.get(re.search('hx-get="([^"]*)" hx-trigger="load"', page.text)[1]).text
    assert (late.count("#step-1"), "Calls <code>retry</code>" in late, "1 of 9" in late) == (2, True, True)


def test_a_vague_problem_says_what_to_send(member, ours):
    vague = ours.get(f"incidents/{ours.upload(run('Here you are.'))}")["problem"]
    assert "does not know what these runs share" in said(member.get(f"/problems/{vague}"))
    assert "does not know" not in said(member.get(f"/problems/{crashes(ours, 'Quota')}"))


def test_a_title_is_edited_and_given_back_and_an_old_tab_undoes_nothing(member, ours):
    problem = crashes(ours, "Quota")
    first, hubs = member.get(f"/problems/{problem}"), ours.get(f"problems/{problem}")["title"]
    page = press(member, first, "Save the title", title="`search` runs out")
    assert "<h1><code>search</code> runs out</h1>" in page.text
    assert "search runs out" in said(press(member, first, "Save the title", title=hubs))
    assert "“Title” can have at most 200" in said(press(member, page, "Save the title", title="x" * 201))
    press(member, page, "Use the hub's title")
    assert ours.get(f"problems/{problem}")["title"] == hubs
    Problem.objects.update(title_source=Problem.TitleSource.MODEL)
    assert "A model worded this title." in said(member.get(f"/problems/{problem}"))


@pytest.mark.parametrize(
    ("button", "typed", "words"),
    [
        ("Resolve", {}, "Resolved by ana@example.com on"),
        ("Mark as resolved", {"release": "1.1"}, "Resolved in 1.1 by ana@example.com"),
        ("Ignore", {"how_long": "always", "until": "2999-01-01"}, "Ignored for good, by"),
        ("Ignore", {"how_long": "date", "until": "2999-01-01"}, "Ignored until 1 Jan 2999, by"),
        ("Ignore", {"how_long": "grows"}, "Ignored until it has 11 runs in seven days, by"),
    ],
)
def test_a_decision_is_told_in_plain_words_and_can_be_undone(member, ours, button, typed, words):
    page = press(member, member.get(f"/problems/{crashes(ours, 'Quota', release='1.0')}"), button, **typed)
    assert words in said(page)
    reopened = press(member, page, "Reopen")
    assert "Open. If it comes back" in said(reopened)
    assert words in said(press(member, reopened, "Undo"))


@pytest.mark.parametrize(
    ("button", "typed", "words"),
    [
        ("Ignore", {"how_long": "date", "until": "2001-01-01"}, "“Until a date” needs a day after today."),
        ("Ignore", {"how_long": "date"}, "“Until a date” needs a day after today."),
        ("Mark as resolved", {"release": "1.0"}, "already happened in that release"),
        ("Mark as resolved", {"release": "1" * 999}, "“Release” can have at most"),
        ("Confirm for the whole problem", {"explanation": " "}, "“What goes wrong” must not be empty."),
        ("Split them off as a new problem", {}, "Select the incidents"),
    ],
)
def test_a_refusal_names_the_field_by_its_label(member, ours, button, typed, words):
    page = press(member, member.get(f"/problems/{crashes(ours, 'Quota', 2, release='1.0')}"), button, **typed)
    assert (page.status_code, words in said(page)) == (422, True)


def test_only_later_releases_are_suggested_and_a_regression_is_explained(member, ours):
    problem = crashes(ours, "Quota", release="1.9")
    for release in ("1.8", "1.10", "2.0"):
        send_runs(ours, "passed", 1, release=release)
    page = member.get(f"/problems/{problem}")
    assert re.findall('<option value="([^"]+)">', page.text) == ["2.0", "1.10"]
    press(member, page, "Mark as resolved", release="1.10")
    crashes(ours, "Quota", release="2.0")
    page = member.get(f"/problems/{problem}")
    assert "It has come back. It was resolved in 1.10 by" in said(page)
    assert link(page, "last on") == f"/incidents/{ours.listed('incidents')[0]['id']}"
    assert "It has come back." in said(press(member, press(member, page, "Resolve"), "Undo"))


def test_an_old_tab_does_not_overrule_a_decision(member, ours):
    problem = crashes(ours, "Quota", release="1.0")
    old = member.get(f"/problems/{problem}")
    ours.call("PATCH", f"problems/{problem}", {"state": "resolved", "release": "1.1"})
    refused = press(member, old, "Resolve")
    assert (refused.status_code, "it is resolved now" in said(refused)) == (409, True)
    assert ours.get(f"problems/{problem}")["resolved_in"] == "1.1"


def test_the_history_gives_each_decisions_terms_and_names_what_was_merged(member, ours):
    problem = crashes(ours, "Quota")
    for change in ({"state": "resolved", "release": "1.1"}, {"state": "ignored", "until": "2999-01-01"}):
        ours.call("PATCH", f"problems/{problem}", change)
    ours.post(f"problems/{problem}/merge", {"problems": [crashes(ours, "Socket")]})
    history = said(member.get(f"/problems/{problem}")).partition("History")[2]
    assert re.search("others: Crashes with SocketError.*until: 1 Jan 2999.*release: 1.1", history)
    assert ("fix:" in history, "decision:" in history) == (False, False)


def test_one_diagnosis_is_confirmed_for_all_its_incidents_and_taken_back(member, ours):
    problem = crashes(ours, "Quota", 2)
    incidents = [f"/incidents/{incident['id']}" for incident in ours.listed("incidents")]
    page = member.get(f"/problems/{problem}")
    assert re.search("<textarea[^>]*>[^<]*In a typical run: [^<]*QuotaError", page.text)
    page = press(member, page, "Confirm for the whole problem", explanation="The plan is too small.")
    for told in map(said, map(member.get, incidents)):
        assert ("confirmed for the whole problem" in told, "The plan is too small." in told) == (True, True)
    page = press(member, page, "Take it back")
    assert sum("The plan is too small." in said(member.get(incident)) for incident in incidents) == 1
    assert "The plan is too small. confirmed for the whole problem" in said(press(member, page, "Confirm for all"))


def test_an_incident_shows_the_best_fix_of_its_problem_to_its_own_team(member, ours, theirs):
    fixed, other = (ours.upload(crash(), "?visibility=hub") for _ in range(2))
    fix = ours.post(f"incidents/{fixed}/fixes", {"summary": "Default the total."})["id"]
    assert "From another incident of its problem: Default the total." in said(member.get(f"/incidents/{other}"))
    assert "From another incident" not in said(member.get(f"/incidents/{fixed}"))
    assert ours.get(f"incidents/{other}")["problem_fix"]["id"] == fix
    assert theirs.get(f"incidents/{other}")["problem_fix"] is None


def test_the_runs_of_a_vague_problem_lend_each_other_no_fix(ours):
    fixed, other = (ours.upload(run(answer)) for answer in ("Here you are.", "Good night."))
    ours.post(f"incidents/{fixed}/fixes", {"summary": "Be brief."})
    assert (len(ours.listed("problems")), ours.get(f"incidents/{other}")["problem_fix"]) == (1, None)


def test_a_merged_problem_says_which_fault_each_incident_has(member, ours):
    problem = crashes(ours, "Quota", 2)
    ours.post(f"problems/{problem}/merge", {"problems": [crashes(ours, "Socket")]})
    rows = said(member.get(f"/problems/{problem}")).partition("Incidents 3")[2].partition("Merges and splits")[0]
    assert re.findall(r"Crashes with (\w+)Error", rows) == ["Socket", "Quota", "Quota"]


def test_a_split_is_undone_at_once_or_later(member, ours):
    problem = crashes(ours, "Quota", 3)
    for button in ("Undo", "Undo the split"):
        leaving = ours.listed("incidents")[0]["id"]
        page = press(member, member.get(f"/problems/{problem}"), "Split them off as a new problem", incident=leaving)
        assert "holds the 1 incident that you split off" in said(page)
        assert ours.get(f"problems/{problem}")["occurrences"] == 2
        assert "Failed runs 3" in said(press(member, page, button))


def test_a_viewer_is_offered_no_change(ours):
    problem = crashes(ours, "Quota", 2)
    ours.post(f"problems/{problem}/merge", {"problems": [crashes(ours, "Socket")]})
    ours.call("PUT", f"problems/{problem}/diagnosis", {"explanation": "The plan is too small."})
    viewer = signed_in(join("acme", "vic@example.com", "viewer"))
    for path, buttons in {"/problems": ["Filter"], f"/problems/{problem}": []}.items():
        main = viewer.get(path).text.partition("<main")[2]
        assert (re.findall(">([^<]*)</button>", main), "checkbox" in main) == (buttons, False)
