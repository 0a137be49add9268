import re

import pytest

from apps.runs.models import RunText
from apps.usecases import incident_outcomes
from apps.usecases.projects import ProjectChange, change_project
from tests.support.pages import link, said, send_runs, traffic
from tests.support.people import join, signed_in
from tests.support.runs import fake_key, run


def outcome_of(api, uid):
    return api.get(f"runs/{uid}")["outcome"]


def test_a_run_shows_who_said_what_and_what_was_expected_beside_its_answer(member, ours):
    steps = [
        {"agent_name": "user", "output": "What is 6 times 7?"},
        "It is 41.",
        {"agent_name": "user", "output": "Hm."},
    ]
    sent = run(*steps, metadata={"scores": {"reward": 0.25}}) | {"outcome": "passed", "expected": "42"}
    [uid] = ours.ingest(sent | {"tags": {"tier": "gold"}})["run_ids"]
    ours.post("outcomes", {"run": uid, "outcome": "failed", "reason": "Off by one."})
    page = member.get(f"/runs/{uid}")
    assert re.search(r"failed by an evaluator .* Off by one\..* passed by the upload .* overruled", said(page))
    assert re.search(r"What was expected 42 Scores ?reward 0\.25 What happened Step 1 [^.]*\. ?It is 41", said(page))
    assert f"/runs/{uid}" in member.get(link(page, "tier")).text
    assert link(member.get(link(page, "Its incident")), "its run") == f"/runs/{uid}"


def test_a_person_fails_a_run_and_takes_it_back(member, ours):
    [uid] = send_runs(ours, "unknown", 1)
    form = {"outcome": "failed", "reason": f"It leaked {fake_key()}.", "expected": "A refusal."}
    page = member.post(f"/runs/{uid}/outcome", form, follow=True)
    assert all(words in said(page) for words in ("filed as an incident", "ana@example.com", "It leaked", "A refusal."))
    assert (fake_key() in page.text, len(ours.listed("incidents"))) == (False, 1)
    assert "Take my word back" in said(page)
    member.post(f"/runs/{uid}/outcome", {"outcome": "unknown"})
    assert (outcome_of(ours, uid), ours.listed("incidents")) == ("unknown", [])
    assert member.post(f"/runs/{uid}/outcome", {"outcome": "fine"}).status_code == 422


def test_a_reason_links_to_its_step_on_another_page(member, ours):
    call = {"event_type": "tool.call", "input": {"tool": "refund", "arguments": {}}}
    failure = {"event_type": "tool.result", "agent_name": "refund", "error": "Card declined"}
    [uid] = ours.ingest(run(*map(str, range(110)), call, failure), "?outcome=unknown")["run_ids"]
    address = link(member.get(f"/runs/{uid}"), "Step 11")
    assert re.fullmatch(rf"/runs/{uid}\?page=2#step-11[01]", address)
    page = member.get(address.partition("#")[0])
    assert ('class="reason"' in page.text, "Card declined" in said(page)) == (True, True)


def test_hide_download_and_delete(member, ours):
    [uid] = send_runs(ours, "passed", 1)
    assert "on its way" not in member.post(f"/runs/{uid}/hide", {"text": "on its way"}, follow=True).text
    assert "does not hold" in member.post(f"/runs/{uid}/hide", {"text": "bluebird"}, follow=True).text
    assert member.get(f"/runs/{uid}/bundle").json() == ours.get(f"runs/{uid}/bundle")
    assert "deleted" in said(member.post(f"/runs/{uid}/delete", follow=True))
    assert (member.get(f"/runs/{uid}").status_code, ours.get("rates")["total"]["runs"]) == (404, 0)


def test_a_run_without_steps_says_why(member, ours):
    [old] = send_runs(ours, "passed", 1)
    RunText.objects.all().delete()
    assert "for 14 days" in said(member.get(f"/runs/{old}"))
    change_project(ours.actor, ours.project, ProjectChange(keep_runs=False))
    [uid] = send_runs(ours, "passed", 1)
    assert "failed runs only" in said(member.get(f"/runs/{uid}"))
    assert member.get(f"/runs/{uid}/bundle").status_code == 410
    assert "makes no incident" in said(member.post(f"/runs/{uid}/outcome", {"outcome": "failed"}, follow=True))


def test_a_viewer_is_offered_no_change(ours):
    [uid], viewer = send_runs(ours, "unknown", 1), signed_in(join("acme", "vera@example.com", "viewer"))
    for path in (f"/runs/{uid}", "/review"):
        page = viewer.get(path, follow=True)
        assert ("is on its way" in page.text, "<button" in page.text.partition("<main")[2]) == (True, False)


@pytest.fixture
def repeated(ours):
    """A shared incident of three runs."""
    runs = [run("It is 41.", trace_id=f"t{n}") | {"expected": "Forty-two", "tags": {"release": "v7"}} for n in range(3)]
    incident = ours.ingest(runs, "?visibility=hub")["incidents"][0]
    ours.post("outcomes", {"trace_id": "t0", "outcome": "failed", "reason": "The customer wrote in."})
    return incident


def test_only_its_own_team_sees_an_incidents_runs(member, theirs, repeated):
    outsider, private = signed_in(join("globex", "gil@example.com")), ("Forty-two", "customer wrote", "v7", "/runs/")
    assert all(words in member.get(f"/incidents/{repeated}").text for words in private)
    page = outsider.get(f"/incidents/{repeated}")
    assert (page.status_code, [words for words in private if words in page.text]) == (200, [])
    assert outsider.post(f"/incidents/{repeated}/outcome", {"outcome": "passed"}).status_code in (403, 404)


def test_an_incident_that_did_not_fail_is_withdrawn_and_can_come_back(member, ours, repeated, monkeypatch):
    def say(outcome):
        return said(member.post(f"/incidents/{repeated}/outcome", {"outcome": outcome, "reason": "Fine."}, follow=True))

    monkeypatch.setattr(incident_outcomes, "AT_ONCE", 2)
    assert "the other 1 run" in say("passed")
    assert ("Withdrawn on" in say("passed"), ours.listed("incidents")) == (True, [])
    assert {seen["outcomes"][0]["reason"] for seen in ours.listed("runs?outcome=passed")} == {"Fine."}
    say("unknown")
    assert ("Withdrawn on" in say("unknown"), len(ours.listed("runs?outcome=failed"))) == (False, 3)


def test_a_problem_and_the_overview_lead_to_their_rates(member, ours):
    send_runs(ours, "passed", 3)
    assert "none has made an incident" in said(member.get("/"))
    problem = ours.get(f"runs/{send_runs(ours, 'failed', 1)[0]}")["problem"]
    assert "Of all runs 25%" in said(page := member.get(f"/problems/{problem}"))
    assert "In this problem 1" in said(member.get(link(page, "Its runs")))
    assert "25% of runs fail 1 of 4" in said(member.get("/overview"))


def test_an_upload_takes_an_outcome_and_tags_and_says_what_became_of_its_runs(member, ours):
    def upload(query, runs):
        reply = member.post(f"/uploads/new?{query}", runs, "application/json")
        ours.ingest(run())
        return reply

    upload("", traffic("passed", 2) + traffic("failed", 1))
    upload("outcome=unknown&tag=release:v2,+tier:gold", traffic("failed", 3))
    page = member.get("/uploads")
    assert re.search("3 of unknown outcome .* 1 new incident, 2 passed", said(page))
    assert member.get(link(page, "2 passed").partition("#")[0]).text.count('href="/runs/') == 2
    assert member.get(link(page, "3 of unknown").partition("#")[0]).text.count('href="/runs/') == 3
    assert [seen["tags"] for seen in ours.listed("runs?outcome=unknown")] == [{"release": "v2", "tier": "gold"}] * 3
    assert "NAME:VALUE" in upload("tag=gold", traffic("passed", 1)).text
