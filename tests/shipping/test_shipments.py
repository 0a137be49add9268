import importlib
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.runs.models import Run, Tally
from apps.shipping.models import Shipment
from apps.teams.models import Role
from apps.usecases.projects import delete_project
from apps.usecases.retention import delete_team
from apps.usecases.shipping import record_findings
from tests.support.api import Api, run_all_jobs
from tests.support.pages import crashes, press, said, send_runs
from tests.support.people import join, signed_in
from tests.support.problems import change, state_of
from tests.support.refunds import call, chat
from tests.support.runs import run


def more_runs(api, release, number, outcome="passed", days_ago=0):
    """One is real, and the rest are only in the tallies."""
    [uid] = send_runs(api, outcome, 1, days_ago, release=release)
    real = Run.objects.get(uid=uid)
    tally = Tally.objects.filter(tags=real.tags_id, grain="day", start__date=real.happened_at.date())
    tally.update(**{outcome: F(outcome) + number - 1})


@pytest.fixture
def problem(ours):
    """In 4 of 40 runs of release 1.0."""
    more_runs(ours, "1.0", 36, days_ago=2)
    return crashes(ours, "Ledger", 4, days_ago=2, release="1.0")


@pytest.fixture
def fix(ours, problem):
    return fix_for(ours, problem)


def fix_for(api, problem):
    incident = api.get(f"problems/{problem}")["incident"]
    return api.post(f"incidents/{incident}/fixes", {"summary": "Read the manual first."})["id"]


def ship(api, fix, release="1.1", **more):
    return api.post(f"fixes/{fix}/shipments", {"release": release, **more})["id"]


def observed(api, shipment):
    return api.get(f"shipments/{shipment}")["observation"]


def fix_events(api):
    return [event["action"] for event in api.listed("events?subject=fix")][::-1]


def test_from_shipping_to_resolving(ours, problem, fix):
    shipment = ship(ours, fix)
    assert observed(ours, shipment)["sentence"].startswith("No run has the release 1.1 yet. Runs have named 1.0")
    more_runs(ours, "1.1", 50)
    offer = observed(ours, shipment)["offer"]
    assert (offer["is_open"], offer["false_offer_chance"]) == (False, 0.01)
    assert offer["runs_needed"] >= 40 * (100 ** (1 / 4) - 1)
    assert ours.send("POST", f"shipments/{shipment}/resolve").status_code == 409

    more_runs(ours, "1.2", 450, "unknown")
    found = observed(ours, shipment)
    assert (found["finding"], found["ratio"], found["others_grew"]) == ("improved", 0, False)
    assert [(found[p]["hits"], found[p]["runs"], found[p]["releases"]) for p in ("before", "after")] == [
        (4, 40, ["1.0"]),
        (0, 500, ["1.1", "1.2"]),
    ]
    record_findings(), record_findings()
    assert fix_events(ours) == ["fix.shipped", "fix.improved", "fix.seems_resolved"]
    resolved = ours.post(f"shipments/{shipment}/resolve")
    assert (resolved["state"], resolved["resolved_in"], resolved["fix"]) == ("resolved", "1.1", fix)
    assert (observed(ours, shipment)["offer"], ours.get(f"fixes/{fix}")["verdict"]) == (None, "untested")

    crashes(ours, "Ledger", release="1.0")
    assert state_of(ours, problem) == "resolved"
    crashes(ours, "Ledger", release="1.2")
    assert (state_of(ours, problem), observed(ours, shipment)["offer"]) == ("regressed", None)


def test_the_only_runs_that_it_reads_are_failed_ones(ours, fix):
    more_runs(ours, "1.1", 10**9)
    shipment = ship(ours, fix)
    with CaptureQueriesContext(connection) as queries:
        assert observed(ours, shipment)["after"]["runs"] == 10**9
    [of_runs] = [query["sql"] for query in queries if '"runs_run"' in query["sql"]]
    assert "\"outcome\" = 'failed'" in of_runs


def test_marking_again_corrects_the_release_and_it_can_be_taken_back(ours, problem, fix):
    first = ship(ours, fix, "1,1")
    assert ship(ours, fix, " 1,1 ") == first
    second = ship(ours, fix)
    for only in (f"fix={fix}", f"problem={problem}"):
        assert [(each["id"], each["release"]) for each in ours.listed(f"shipments?{only}")] == [(second, "1.1")]
    ours.call("DELETE", f"shipments/{second}")
    assert (ours.listed("shipments"), fix_events(ours)) == ([], ["fix.shipped", "fix.shipped", "fix.unshipped"])
    assert ours.team.audit_events.filter(action="fix.unshipped", target=fix).exists()
    for release in ("", " ", "x" * 201, None):
        assert ours.send("POST", f"fixes/{fix}/shipments", {"release": release}).status_code == 422


def test_resolving_in_a_release_by_a_fix_ships_it_and_undoing_takes_back_only_that(ours, problem, fix):
    for was_marked in (False, True):
        earlier = [ship(ours, fix, "1.1")] if was_marked else []
        change(ours, problem, state="resolved", release="1.2", fix=fix)
        assert [each["release"] for each in ours.listed("shipments")] == ["1.1" if was_marked else "1.2"]
        ours.call("DELETE", f"problems/{problem}/decision")
        assert [each["id"] for each in ours.listed("shipments")] == earlier


def test_an_upgrade_ships_the_fixes_of_earlier_resolutions(ours, problem, fix):
    change(ours, problem, state="resolved", release="1.1", fix=fix)
    Shipment.objects.all().delete()
    importlib.import_module("apps.shipping.migrations.0002_earlier_resolutions").ship(apps, None)
    assert [(s["fix"], s["problem"], s["release"]) for s in ours.listed("shipments")] == [(fix, problem, "1.1")]


def test_a_fault_under_a_new_name_is_named_and_merging_shows_that_nothing_changed(ours, problem, fix):
    shipment = ship(ours, fix)
    more_runs(ours, "1.1", 108)
    renamed = crashes(ours, "Journal", 12, release="1.1")
    found = observed(ours, shipment)
    assert (found["offer"]["is_open"], "JournalError" in found["warnings"][0]) == (False, True)
    record_findings()
    assert fix_events(ours) == ["fix.shipped"]

    ours.post(f"problems/{renamed}/merge", {"problems": [problem]})
    merged = ours.get(f"shipments/{shipment}")
    assert (merged["problem"], merged["observation"]["ratio"]) == (renamed, pytest.approx(1))


def test_another_problem_that_grows_is_named(ours, fix):
    more_runs(ours, "1.0", 1000, days_ago=2)
    more_runs(ours, "1.1", 20)
    grown, shipment = crashes(ours, "Timeout", 6, release="1.1"), ship(ours, fix)
    found = observed(ours, shipment)
    assert [(each["problem"], each["after"]) for each in found["grown"]] == [(grown, {"hits": 6, "runs": 26})]
    record_findings()
    assert (found["overall"]["grew"], fix_events(ours)[-1]) == (True, "fix.others_grew")


def test_it_follows_its_incident_through_a_split_and_outlives_it(ours, problem, fix):
    shipment, incident = ship(ours, fix), ours.get(f"fixes/{fix}")["incident"]
    part = ours.post(f"problems/{problem}/split", {"incidents": [incident]})["id"]
    assert (ours.get(f"shipments/{shipment}")["problem"], ours.listed(f"shipments?problem={problem}")) == (part, [])
    ours.call("DELETE", f"incidents/{incident}")
    assert [(each["fix"], each["problem"]) for each in ours.listed("shipments")] == [(None, problem)]


def test_late_outcomes_hold_the_count_back_by_their_usual_delay(ours):
    more_runs(ours, "1.0", 20, days_ago=9)
    started_at = (timezone.now() - timedelta(9)).isoformat()
    for n in range(4):
        ours.ingest(run(f"Answer {n}.", trace_id=f"s{n}", started_at=started_at), "?outcome=unknown&tag=release:1.0")
        Run.objects.filter(outcome="unknown").update(created_at=F("created_at") - timedelta(3))
        ours.post("outcomes", {"trace_id": f"s{n}", "outcome": "failed"})
    [problem] = ours.listed("problems")
    shipment = ship(ours, fix_for(ours, problem["id"]))
    more_runs(ours, "1.1", 500, days_ago=2)
    assert "outcomes come late" in observed(ours, shipment)["sentence"]
    more_runs(ours, "1.1", 30, days_ago=5)
    more_runs(ours, "1.1", 900, "unknown", days_ago=5)
    assert observed(ours, shipment)["after"]["runs"] == 30


def test_turning_a_check_off_is_no_fix(ours):
    check = ours.post("checks", {"rule": {"kind": "max_calls", "tool": "refund", "limit": 0}})["id"]
    more_runs(ours, "1.0", 10, "unknown")
    ours.ingest([chat(call("refund", order=n), trace_id=f"c{n}") for n in range(4)], "?outcome=unknown&tag=release:1.0")
    shipment = ship(ours, fix_for(ours, ours.listed("problems")[0]["id"]))
    more_runs(ours, "1.1", 500, "unknown")
    assert observed(ours, shipment)["offer"]["is_open"]
    ours.call("PATCH", f"checks/{check}", {"on": False})
    assert not observed(ours, shipment)["offer"]["is_open"]


def test_days_past_the_retention_are_left_out_since_their_incidents_go(ours, fix):
    more_runs(ours, "1.0", 1000, days_ago=12)
    more_runs(ours, "1.1", 10)
    ours.team.projects.update(retention_days=7)
    assert observed(ours, ship(ours, fix))["before"]["runs"] == 40


def test_a_shared_fix_ships_in_each_team_apart(ours, theirs, member, problem, fix):
    incident, shipment = ours.get(f"fixes/{fix}")["incident"], ship(ours, fix, "1.1-marmot")
    assert theirs.send("POST", f"fixes/{fix}/shipments", {"release": "7.0"}).status_code == 404
    ours.call("PATCH", f"incidents/{incident}", {"visibility": "hub"})
    for body, status in (({}, 422), ({"problem": problem}, 404)):
        assert theirs.send("POST", f"fixes/{fix}/shipments", {"release": "7.0"} | body).status_code == status
    guests = ship(theirs, fix, "7.0-heron", problem=crashes(theirs, "Ledger", release="6.0"))

    gil = signed_in(join("globex", "gil@example.com"))
    for api, browser, own, other, secret in (
        (ours, member, shipment, guests, "heron"),
        (theirs, gil, guests, shipment, "marmot"),
    ):
        assert [each["id"] for each in api.listed(f"shipments?fix={fix}")] == [own]
        for method, tail in (("GET", ""), ("DELETE", ""), ("POST", "/resolve")):
            assert api.send(method, f"shipments/{other}{tail}").status_code == 404
        assert browser.get(f"/shipments/{other}").status_code == 404
        assert secret not in browser.get(f"/incidents/{incident}").text + repr(api.bundle(incident))
        assert fix_events(api) == ["fix.shipped"]

    ours.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
    assert theirs.get(f"shipments/{guests}")["fix"] is None
    assert "Read the manual" not in gil.get(f"/shipments/{guests}").text
    delete_team(ours.actor)
    assert list(Shipment.objects.values_list("uid", flat=True)) == [guests]
    delete_project(theirs.actor, theirs.project)
    run_all_jobs()
    assert not Shipment.objects.exists()


def test_only_a_writer_of_the_problems_project_changes_one(ours, fix):
    shipment, other = ship(ours, fix), Api("acme/other")
    for api in (other, Api("acme/runs", read_only=True)):
        assert api.send("POST", f"fixes/{fix}/shipments", {"release": "1.2"}).status_code == 403
        assert api.send("POST", f"shipments/{shipment}/resolve").status_code == 403
        assert api.send("DELETE", f"shipments/{shipment}").status_code == 403
    elsewhere = ship(other, fix, problem=crashes(other, "Ledger"))
    assert other.get(f"shipments/{elsewhere}")["project"] == "acme/other"


def test_hidden_text_leaves_the_release_which_still_finds_its_runs(ours, fix):
    more_runs(ours, "marmot-2", 500)
    shipment = ship(ours, fix, "marmot-2")
    ours.post(f"incidents/{ours.get(f'fixes/{fix}')['incident']}/hide", {"text": "marmot", "everywhere": True})
    run_all_jobs()
    found = ours.get(f"shipments/{shipment}")
    assert ("marmot" in repr(found), found["observation"]["after"]["runs"]) == (False, 500)


def test_the_pages_ship_observe_resolve_and_undo(ours, member, problem, fix):
    more_runs(ours, "<b>1.1", 500)
    page = press(member, member.get(f"/problems/{problem}"), "Mark as shipped", fix=fix, release="<b>1.1")
    address = f"/shipments/{Shipment.objects.get().uid}"
    assert ("This is no experiment" in said(page), address in page.text) == (True, True)
    assert f"{address}?brief" in member.get(f"/incidents/{ours.get(f'fixes/{fix}')['incident']}").text
    assert "Enough runs have passed to resolve" in member.get(f"{address}?brief").text

    viewer = signed_in(join("acme", "vic@example.com", Role.VIEWER))
    assert "<button" not in viewer.get(address).text
    assert {viewer.post(path).status_code for path in ("/shipments", f"{address}/resolve", f"{address}/delete")} == {
        403
    }

    part = member.get(address)
    assert ("0 of 500 runs (0%), against 4 of 40 runs (10%) before" in part.text, "<b>" in part.text) == (True, False)
    page = press(member, part, "Resolve it in &lt;b&gt;1.1")
    assert "resolved already" in said(press(member, part, "Resolve it in &lt;b&gt;1.1"))  # in a second tab
    press(member, page, "Undo")
    assert state_of(ours, problem) == "open"
    page = press(member, part, "It has not shipped")
    assert not Shipment.objects.exists()
    press(member, page, "Undo")
    assert Shipment.objects.get().release == "<b>1.1"
