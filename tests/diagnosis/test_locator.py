import random

import pytest
from django.db.models import F

from apps.diagnosis import leads, learning, training
from apps.diagnosis.models import Locator
from apps.jobs import kinds
from apps.jobs.models import Job
from tests.support.api import Api, run_all_jobs
from tests.support.runs import heuristic_report, report, run

TOPICS = ["invoices", "tickets", "flights", "parcels", "contracts", "rooms", "refunds", "visas", "loans"]


def case(number, diagnosed=True):
    """In this team's runs, the step that rounds something is the guilty one, wherever it lies."""
    rng = random.Random(number)
    steps = [f"Reading the {rng.choice(TOPICS)} of {rng.choice(TOPICS)}." for _ in range(8)]
    steps[guilty := 1 + number % 6] = f"Rounding the {rng.choice(TOPICS)} roughly."
    return run(*steps, report=report("It rounded.", guilty) if diagnosed else None), guilty


def locate(api, number=100):
    return api.post("locate", {"trajectory": case(number)[0]["trajectory"]})


def teach(api, query="?confirmed=true", cases=12):
    incidents = api.ingest([case(number)[0] for number in range(cases)], query)["incidents"]
    run_all_jobs()
    return incidents


def test_without_cases_it_says_that_it_follows_the_prior_and_looks_before_the_error(ours):
    steps = [
        {"agent_name": "user", "output": "Move my booking."},
        {"event_type": "tool.call", "input": {"tool": "get_booking"}},
        {"event_type": "tool.result", "output": "Monday"},
        {"event_type": "tool.call", "input": {"tool": "cancel_booking"}},
        {"event_type": "tool.result", "output": "Cancelled"},
        {"event_type": "error", "error": "Error: there is no booking to move"},
    ]
    found = ours.post("locate", {"trajectory": run(*steps)["trajectory"], "k": 100})
    assert (found["learned_from"], "the run alone" in found["basis"], found["symptoms"][0]["position"]) == (0, True, 5)
    assert found["suspects"][0]["position"] == 3
    assert "there is no booking to move" in found["suspects"][0]["reasons"][0]
    assert sum(suspect["probability"] for suspect in found["suspects"]) == pytest.approx(1)
    assert ours.listed("incidents") == []


def test_it_learns_from_confirmed_diagnoses_only_and_gives_its_reason(ours):
    incidents = teach(ours, query="")
    assert locate(ours)["learned_from"] == 0
    for incident in incidents:
        ours.call("PATCH", f"diagnoses/{ours.get(f'incidents/{incident}')['diagnosis']['id']}", {"state": "confirmed"})
    assert kinds.TRAIN_LOCATOR.jobs().count() == 1
    assert ours.get("status")["pending_jobs"] > 0
    run_all_jobs()
    for number in range(100, 106):
        top = locate(ours, number)["suspects"][0]
        assert (top["position"], "rounding" in top["reasons"][0]) == (case(number)[1], True)


def test_other_teams_learn_from_shared_cases_until_they_are_unshared_or_deleted(ours, theirs):
    private = teach(ours, cases=5)
    assert (locate(ours)["learned_from"], locate(theirs)["learned_from"]) == (5, 0)
    theirs.upload(case(50)[0], "?confirmed=true")
    for incident in private:
        ours.call("PATCH", f"incidents/{incident}", {"visibility": "hub"})
    run_all_jobs()
    newcomers = Api("initech/runs")
    assert [locate(api)["learned_from"] for api in (ours, theirs, newcomers)] == [5, 6, 5]

    ours.call("PATCH", f"incidents/{private[0]}", {"visibility": "team"})
    ours.call("DELETE", f"incidents/{private[1]}")
    run_all_jobs()
    assert [locate(api)["learned_from"] for api in (ours, theirs, newcomers)] == [4, 4, 3]
    ours.call("DELETE", f"diagnoses/{ours.get(f'incidents/{private[2]}')['diagnosis']['id']}")
    run_all_jobs()
    assert [locate(api)["learned_from"] for api in (ours, theirs, newcomers)] == [3, 3, 0]


def test_a_model_of_another_release_is_not_used_and_is_trained_again_at_the_start(ours):
    teach(ours, cases=3)
    Locator.objects.update(version=0)
    assert locate(ours)["learned_from"] == 0
    training.catch_up()
    run_all_jobs()
    training.catch_up()
    assert (locate(ours)["learned_from"], kinds.TRAIN_LOCATOR.jobs().count()) == (3, 0)


def test_an_undiagnosed_incident_has_suspects_at_once_and_a_lead_can_be_confirmed(ours):
    teach(ours)
    body, guilty = case(100, diagnosed=False)
    incident = f"incidents/{ours.upload(body | {'report': heuristic_report()})}"
    assert ours.get(incident)["suspects"] == ours.get(f"{incident}/suspects")["suspects"]

    lead = ours.get(f"diagnoses/{ours.post(f'{incident}/diagnoses', {'method': 'memory'})['id']}")
    assert (lead["status"], lead["position"], lead["visibility"]) == ("ready", guilty, "team")
    assert ours.get(incident)["diagnosis"] is None
    ours.call("PATCH", f"diagnoses/{lead['id']}", {"state": "confirmed"})
    run_all_jobs()
    assert (ours.get(incident)["suspects"], locate(ours)["learned_from"], Job.objects.count()) == ([], 13, 0)


def test_rules_can_be_asked_for_and_asking_twice_stores_them_once(ours):
    incident = f"incidents/{ours.upload(run('Paying.', {'error': 'Error: declined'}))}"
    first, second = (
        ours.get(f"diagnoses/{ours.post(f'{incident}/diagnoses', {'method': 'rules'})['id']}") for _ in "ab"
    )
    assert first == second
    assert first["evidence"] == [
        {"position": 1, "quote": "Error: declined", "failure_mode": "system.tool_execution_error"}
    ]


def test_a_correction_rejects_the_original_records_who_made_it_and_shows_in_the_comparison(ours, theirs):
    incident = (
        f"incidents/{ours.upload(run('a', {'agent_name': 'clerk', 'output': 'b'}, report=report()), '?visibility=hub')}"
    )
    wrong = ours.get(incident)["diagnosis"]["id"]
    assert theirs.send("POST", f"diagnoses/{wrong}/correction", {"position": 1}).status_code == 403
    right = ours.post(f"diagnoses/{wrong}/correction", {"position": 1})
    assert (right["state"], right["agent"], right["corrects"]) == ("confirmed", "clerk", wrong)
    assert (right["explanation"], bool(right["reviewed_by"] and right["reviewed_at"])) == (report()["summary"], True)
    assert theirs.get(f"diagnoses/{right['id']}")["reviewed_by"] is None
    camps = ours.get(f"{incident}/comparison")["steps"]
    assert [(c["position"], c["steps_from_confirmed"], c["diagnoses"][0]["state"]) for c in camps] == [
        (1, 0, "confirmed"),
        (0, -1, "rejected"),
    ]


def test_an_error_that_the_task_quotes_is_not_the_runs_first_error(ours):
    task = {"agent_name": "user", "output": "Mend this: KeyError: 'id'"}
    steps = [task, "Looking.", "Renaming it.", {"agent_name": "user", "output": "NameError: name 'x' is not defined"}]
    found = ours.post("locate", {"trajectory": run(*steps)["trajectory"]})
    assert (found["suspects"][0]["position"], [symptom["position"] for symptom in found["symptoms"]]) == (2, [3])


def test_unsharing_reaches_a_team_whose_first_model_is_being_trained(ours, theirs, monkeypatch):
    shared = teach(ours, "?confirmed=true&visibility=hub", cases=4)
    theirs.upload(case(50)[0], "?confirmed=true")
    train = learning.train

    def unshare_meanwhile(cases):
        model = train(cases)
        ours.call("PATCH", f"incidents/{shared[0]}", {"visibility": "team"})
        return model

    monkeypatch.setattr(learning, "train", unshare_meanwhile)
    run_all_jobs()
    assert locate(theirs)["learned_from"] == 4


def test_a_shared_confirmation_trains_another_teams_model_only_when_that_is_used(ours, theirs):
    teach(theirs, cases=4)
    ours.ingest([case(number)[0] for number in range(50, 53)], "?confirmed=true&visibility=hub")
    assert set(kinds.TRAIN_LOCATOR.jobs().values_list("subject", flat=True)) == {training.SHARED, ours.team.pk}
    run_all_jobs()
    assert (locate(theirs)["learned_from"], Job.objects.count()) == (4, 0)

    Locator.objects.update(trained_at=F("trained_at") - leads.SHARED_CASES_WAIT)
    assert [locate(api)["learned_from"] for api in (theirs, theirs, ours)] == [4, 4, 3]
    assert list(Job.objects.values_list("subject", flat=True)) == [theirs.team.pk]
    run_all_jobs()
    assert (locate(theirs)["learned_from"], Job.objects.count()) == (7, 0)
