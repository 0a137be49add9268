"""An export keeps the team's own work, and gives it to nobody else."""

import secrets

import pytest

from apps.incidents.models import Note
from tests.support.api import Api, run_all_jobs
from tests.support.pages import crashes, send_runs
from tests.support.people import join
from tests.support.problems import change, crash, false_refund, problem_of, tracking
from tests.support.routes import LENIENT, everything


@pytest.fixture
def ana(ours):
    return Api("acme/runs", maker=join("acme", "ana@example.com"))


@pytest.fixture
def copy(ours):
    return Api("acme/copy")


def exported(api, kind):
    rows = api.listed(f"{kind}?project={api.project}")[::-1]
    return [api.get(f"{kind}/{row['id']}/bundle?records=true") for row in rows]


def problems(api):
    run_all_jobs()
    kept = ("title", "state", "assignee", "ticket", "resolved_in", "ignored_until_weekly")
    rows = api.listed(f"problems?project={api.project}")
    return sorted(
        [*(str(row[name]) for name in kept), bool(row["fix"]), len(api.listed(f"incidents?problem={row['id']}"))]
        + [comment["text"] for comment in api.listed(f"problems/{row['id']}/comments")]
        for row in rows
    )


@pytest.mark.parametrize("kind", ["incidents", "runs"])
def test_problems_keep_their_states_their_people_and_their_merges(ours, ana, copy, kind):
    fixed, from_now, back, ignored, part = (
        crashes(ours, name, 2, release="1.0") for name in ("Ledger", "Parser", "Socket", "Quota", "Limit")
    )
    undated = problem_of(ours, crash("ClockError: no time"))
    crashes(ours, "Untouched", 2)
    fix = ours.post(f"incidents/{ours.listed(f'incidents?problem={fixed}')[0]['id']}/fixes", {"summary": "Retry."})[
        "id"
    ]
    change(ana, fixed, state="resolved", release="1.1", fix=fix, assignee="me", ticket="https://example.com/7")
    for problem in (from_now, undated):
        change(ana, problem, state="resolved")
    change(ana, back, state="resolved", release="1.1", title="Sockets leak")
    crashes(ours, "Socket", days_ago=3, release="1.1")
    ours.post(f"problems/{ignored}/merge", {"problems": [part]})
    change(ana, ignored, state="ignored", until_it_grows=True)
    ana.post(f"problems/{ignored}/comments", {"text": "@ana it is the vendor's."})
    before, bundles = problems(ours), exported(ours, kind)
    assert sorted(row[1] for row in before) == ["ignored", "open", "regressed", "resolved", "resolved", "resolved"]

    for api in (copy, copy, ours):
        assert not any("left out" in warning for warning in api.ingest(bundles)["warnings"])
        assert problems(api) == before
    assert copy.get(f"problems/{crashes(copy, 'Ledger', release='1.1')}")["state"] == "regressed"


def test_a_resolved_problem_that_only_passed_runs_explain_regresses_after_an_import(ours, copy):
    ours.ingest([tracking() for _ in range(12)], "?outcome=passed")
    run_all_jobs()
    [problem] = {problem_of(ours, tracking("cancel_order")) for _ in range(3)}
    change(ours, problem, state="resolved")
    copy.ingest(exported(ours, "runs"))
    assert problems(copy) == problems(ours)
    assert copy.get(f"problems/{problem_of(copy, tracking('cancel_order'))}")["state"] == "regressed"


def test_notes_outcomes_and_cases_arrive_once(ours, ana, copy):
    incident = ours.upload(false_refund("Refund pat@example.com, please."))
    ana.post(f"incidents/{incident}/notes", {"text": "The bank was down."})
    case = ours.post("cases", {"incident": incident, "tolerated_rate": 0.1, "on": False})
    [passed] = send_runs(ours, "unknown", 1)
    ana.post("outcomes", {"run": passed, "outcome": "passed", "source": "person", "reason": "It found the order."})
    for _ in range(2):
        copy.ingest(exported(ours, "runs"))

    [imported], [run] = copy.listed("cases"), copy.listed("runs?outcome=passed")
    same = ("title", "input", "rule", "stand_ins", "tolerated_rate", "on", "anchor")
    assert (bool(case["stand_ins"]), [imported[name] for name in same]) == (True, [case[name] for name in same])
    [note] = Note.objects.filter(incident__project=copy.project)
    assert (note.text, note.author, note.visibility) == ("The bank was down.", "ana@example.com (imported)", "team")
    assert (run["outcomes"][0]["source"], "It found the order." in str(copy.get(f"runs/{run['id']}"))) == (
        "person",
        True,
    )


def test_another_team_gets_none_of_it_and_a_plain_bundle_has_none(ours, theirs):
    incident = ours.upload(crash(), "?visibility=hub")
    ours.post(f"incidents/{incident}/notes", {"text": "Ours alone."})
    bundles = [ours.bundle(incident), theirs.get(f"incidents/{incident}/bundle?records=true")]
    assert ["hub_records" in bundle for bundle in bundles] == [False, False]


def test_records_from_a_file_are_redacted_and_name_no_stranger(ours):
    secret = f"ghp_{secrets.token_hex(18)}"
    written = {"text": f"Use {secret}.", "author": secret}
    decision = {"state": "resolved", "author": secret, "release": secret}
    problem = {"id": "a" * 16, "is_reviewed": True, "state": "resolved", "decision": decision, "comments": [written]}
    records = {
        "notes": [written],
        "outcomes": [{"outcome": "failed", "reason": secret, "author": secret}],
        "problem": problem | {"title": secret, "assignee": secret, "ticket": f"https://example.com/?token={secret}"},
        "cases": [{"input": secret, "rule": LENIENT}, {secret: 1}],
    }
    upload = ours.ingest(crash() | {"hub_records": records})
    assert (upload["status"], len(ours.listed("cases")), sum("left out" in w for w in upload["warnings"])) == (
        "ready",
        1,
        2,
    )
    assert [table for table, rows in everything().items() if secret in rows] == []
