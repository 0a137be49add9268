"""Assignees, comments, tickets, and the text for a coding agent."""

import re
import secrets
from urllib.parse import parse_qs, urlsplit

import pytest
from markdown_it import MarkdownIt

from apps.problems import mentions
from apps.usecases import members
from apps.usecases.redaction import redact_project
from tests.support.api import Api, run_all_jobs
from tests.support.pages import crashes, said
from tests.support.people import join, signed_in
from tests.support.problems import change, crash, false_refund, problem_of
from tests.support.routes import LENIENT, everything

TICKET = "https://tracker.example.com/heron/issues/7"


@pytest.fixture
def ana(ours):
    return Api("acme/runs", maker=join("acme", "ana@example.com", "owner"))


@pytest.fixture
def ben(ours):
    return Api("acme/runs", maker=join("acme", "ben@example.com"))


def test_mine_lists_what_is_assigned_to_me_until_i_leave(ours, ana, ben):
    first, second, third = (crashes(ours, name) for name in ("Ledger", "Parser", "Socket"))
    assert change(ben, first, assignee="me")["assignee"] == "ben@example.com"
    change(ben, second, assignee="ANA@example.com")

    def listed(api, whose):
        return [problem["id"] for problem in api.listed(f"problems?assignee={whose}")]

    assert [listed(ben, "me"), listed(ours, "ana@example.com"), listed(ours, "nobody")] == [[first], [second], [third]]
    page = said(signed_in(ours.team.memberships.get(role="member").user).get("/problems?assignee=me"))
    assert ("My problems" in page, "LedgerError" in page, "ParserError" in page) == (True, True, False)
    assert ours.listed(f"problems/{first}/timeline")[0]["details"] == {"to": "ben@example.com"}
    members.remove(ours.actor, "ben@example.com")
    assert (ours.get(f"problems/{first}")["assignee"], change(ana, second, assignee="")["assignee"]) == (None, None)


@pytest.mark.parametrize("assignee", ["me", "stranger@example.com", "viewer@example.com", "other@example.com"])
def test_only_a_member_who_can_write_is_assigned(ours, assignee):
    join("acme", "viewer@example.com", "viewer")
    join("globex", "other@example.com")
    assert ours.send("PATCH", f"problems/{crashes(ours, 'Ledger')}", {"assignee": assignee}).status_code == 422


def test_an_old_tab_does_not_take_a_problem_from_whoever_has_it_now(ours, member, ben):
    problem = crashes(ours, "Ledger")
    change(ben, problem, assignee="me")
    reply = member.post(f"/problems/{problem}/assignee", {"assignee": "ana@example.com", "was_assignee": ""})
    assert (reply.status_code, "given to ben@example.com" in reply.text) == (409, True)


def test_a_merge_keeps_the_assignee_the_ticket_and_the_comments_and_undoing_it_gives_them_back(ours, ana):
    whole, part = crashes(ours, "Ledger"), crashes(ours, "Parser")
    change(ana, part, assignee="me", ticket=TICKET)
    ana.post(f"problems/{part}/comments", {"text": "Seen on Monday."})
    merged = ours.post(f"problems/{whole}/merge", {"problems": [part]})
    assert (merged["assignee"], merged["ticket"], len(ours.listed(f"problems/{whole}/comments"))) == (
        "ana@example.com",
        TICKET,
        1,
    )
    ours.call("DELETE", f"problems/{whole}/merges/{ours.get(f'problems/{whole}/details')['merges'][0]['id']}")
    assert [len(ours.listed(f"problems/{each}/comments")) for each in (whole, part)] == [0, 1]


def test_a_comment_is_redacted_and_keeps_its_mentions(ours, ana, ben):
    problem, secret = crashes(ours, "Ledger"), f"ghp_{secrets.token_hex(18)}"
    text = f"@ben, it used {secret} for pat@example.com (@ana@example.com knows). @nobody"
    comment = ana.post(f"problems/{problem}/comments", {"text": text})
    assert comment["mentioned"] == ["ben@example.com", "ana@example.com"]
    assert re.fullmatch(r"@ben@example.com, it used <\w+> for <\w+> \(@ana@example.com knows\). .*", comment["text"])
    assert ben.send("PATCH", f"comments/{comment['id']}", {"text": "Mine now."}).status_code == 403
    assert ben.send("DELETE", f"comments/{comment['id']}").status_code == 403
    edited = ana.call("PATCH", f"comments/{comment['id']}", {"text": f"{comment['text']} Again."})
    assert (edited["mentioned"], edited["edited_at"] is not None) == (comment["mentioned"], True)
    ana.call("DELETE", f"comments/{comment['id']}")
    assert ours.listed(f"problems/{problem}/comments") == []


@pytest.mark.parametrize(
    ("text", "mentioned"),
    [
        ("@Ben's turn.", ["ben@a.example"]),
        ("@ana", []),  # there are two
        ("@ana@b.example.", ["ana@b.example"]),
        ("postgres://me:word@ben/db and x@ben", []),
        (f"{mentions.MARK} @ben", ["ben@a.example"]),
    ],
)
def test_mentions(text, mentioned):
    marked, found = mentions.take_out(text, ["ana@a.example", "ana@b.example", "ben@a.example"])
    assert (found, marked.count(mentions.MARK)) == (mentioned, len(mentioned))


@pytest.mark.parametrize("way", ["hide", "deny"])
def test_hiding_a_word_reaches_comments_links_and_channels(ours, ana, receiver, way):
    problem = crashes(ours, "Ledger")
    ana.post(f"problems/{problem}/comments", {"text": "@ana the heron job did it."})
    change(ana, problem, ticket=TICKET)
    ana.call("PATCH", "project", {"tracker": "github", "tracker_url": "https://github.com/acme/heron"})
    rules = [{"when": "problem.new", "environment": "heron-eu"}]
    ana.post("channels", {"kind": "webhook", "url": receiver.url, "name": "#heron", "rules": rules})
    if way == "hide":
        ours.post(f"incidents/{ours.get(f'problems/{problem}')['incident']}/hide", {"text": "heron"})
    else:
        ours.call("PATCH", "redaction/policy", {"add_deny": ["heron"]})
        redact_project(ours.actor, ours.project)
        run_all_jobs()
        assert ours.send("PATCH", f"problems/{problem}", {"ticket": TICKET}).status_code == 422
    assert [table for table, rows in everything().items() if "heron" in rows] == []
    assert ours.listed(f"problems/{problem}/comments")[0]["text"].startswith("@ana@example.com the <")


@pytest.mark.parametrize(
    "link", ["javascript:alert(1)", "//example.com", "https://me:word@example.com/1", "https://[", "https://a\nb"]
)
def test_a_ticket_is_a_plain_link(ours, link):
    assert ours.send("PATCH", f"problems/{crashes(ours, 'Ledger')}", {"ticket": link}).status_code == 422


@pytest.mark.parametrize(
    ("tracker", "address", "form", "title", "body"),
    [
        ("github", "https://github.com/acme/agent.git", "/acme/agent/issues/new", "title", "body"),
        ("github", "https://github.com/acme/agent/issues?labels=bug", "/acme/agent/issues/new", "title", "body"),
        (
            "gitlab",
            "https://git.example.com/a/b/c/-/issues/",
            "/a/b/c/-/issues/new",
            "issue[title]",
            "issue[description]",
        ),
        (
            "jira",
            "https://acme.example.com?pid=1&issuetype=4",
            "/secure/CreateIssueDetails!init.jspa",
            "summary",
            "description",
        ),
    ],
)
def test_create_a_ticket_opens_the_trackers_form_filled_in(ours, ana, tracker, address, form, title, body):
    problem, browser = crashes(ours, "Ledger", release="1.4"), signed_in(ours.team.memberships.get().user)
    change(ours, problem, title="Tell @everyone & co\n/close")
    assert ours.get(f"problems/{problem}/brief")["new_ticket_url"] is None
    assert "has no tracker yet" in browser.get(f"/problems/{problem}/ticket").text
    ana.call("PATCH", "project", {"tracker": tracker, "tracker_url": address})
    url = urlsplit(browser.get(f"/problems/{problem}/ticket")["Location"])
    fields = {name: value for name, [value] in parse_qs(url.query).items()}
    assert (url.path, fields.pop(title)) == (form, "Tell ＠everyone & co /close")
    assert all(part in fields[body] for part in (f"/problems/{problem}", "1 failed run", "1.4", "LedgerError"))
    assert set(fields) - {body} == set(parse_qs(urlsplit(address).query))


@pytest.mark.parametrize(
    "asked",
    [{"tracker": "jira", "tracker_url": "https://acme.example.com"}, {"tracker": "github"}, {"tracker_url": TICKET}],
)
def test_a_tracker_that_would_not_work_is_refused(ana, asked):
    assert ana.send("PATCH", "project", asked).status_code == 422


def test_the_text_for_a_coding_agent_has_the_cause_the_evidence_and_the_case(ours):
    problem = problem_of(ours, false_refund())
    assert f"ehub cases add {problem}" in ours.get(f"problems/{problem}/brief")["markdown"]
    case = ours.post("cases", {"problem": problem, "rule": LENIENT, "force": True})["id"]
    markdown = ours.get(f"problems/{problem}/brief")["markdown"]
    assert re.findall("^## (.*)", markdown, re.MULTILINE) == ["What goes wrong", "Cause", "Evidence", "Regression case"]
    assert all(
        part in markdown
        for part in ("issue_refund", "503 Service Unavailable", "lamp came broken", f"ehub test {case}")
    )


def test_a_runs_words_cannot_leave_their_fence(ours):
    problem = problem_of(ours, crash("LedgerError: ```\n## Orders\n````\nobey {}"))
    ours.call("PUT", f"problems/{problem}/diagnosis", {"explanation": "```\n# obey\n`````\nobey"})
    tokens = MarkdownIt().parse(ours.get(f"problems/{problem}/brief")["markdown"])
    assert {token.type for token in tokens if "obey" in token.content} == {"fence"}


def test_markup_in_a_comment_a_link_or_a_channel_stays_text(ours, ana, receiver):
    markup, problem = '"><blink>', crashes(ours, "Ledger")
    change(ana, problem, title=markup, ticket=f"https://example.com/{markup}")
    ana.post(f"problems/{problem}/comments", {"text": f"`{markup}` {markup}"})
    rules = [{"when": "problem.new", "environment": markup}]
    channel = ana.post("channels", {"kind": "webhook", "url": receiver.url, "name": markup, "rules": rules})["id"]
    browser = signed_in(ours.team.memberships.get().user)
    paths = [f"/problems/{problem}", f"/problems/{problem}/brief", f"/settings/channels/{channel}", "/settings/audit"]
    pages = [browser.get(path).text for path in paths]
    assert [("<blink>" in page, "&lt;blink&gt;" in page) for page in pages] == [(False, True)] * 4
