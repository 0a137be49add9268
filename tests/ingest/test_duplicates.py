import threading

import pytest
from django.db import connection

from apps.incidents.models import Incident
from tests.support.api import Api, run_jobs
from tests.support.runs import fake_key, report, run


def test_the_same_steps_with_other_ids_and_times_are_one_incident_seen_twice(ours):
    first = ours.upload(run({"output": {"a": 1, "b": 2}, "timestamp": "2026-01-01T00:00:00Z"}))
    rerun = {"output": {"b": 2, "a": 1}, "event_id": "other", "duration_ms": 5, "metadata": {"uuid": "u2"}}
    upload = ours.ingest(run(rerun, trace_id="trace_2"))
    assert upload["incidents"] == [first]
    assert "here already" in upload["warnings"][0]
    assert ours.get(f"incidents/{first}")["occurrences"] == 2


@pytest.mark.parametrize("trace_id", ["trace_1", None, "session-of-ana@example.com"])
def test_sending_the_same_file_again_is_no_new_occurrence(ours, trace_id):
    [incident] = {ours.upload(run(trace_id=trace_id)) for _ in range(2)}
    assert ours.upload(ours.bundle(incident)) == incident
    assert ours.get(f"incidents/{incident}")["occurrences"] == 1


def test_other_steps_another_task_or_another_project_is_another_incident(ours):
    incidents = [ours.upload(run("a")), ours.upload(run("b")), ours.upload(run("a", goal="Book it."))]
    assert len({*incidents, Api("acme/other").upload(run("a"))}) == 4


def test_a_new_report_adds_a_diagnosis_and_a_repeated_one_does_not(ours):
    for summary in ("First.", "Second.", "First."):
        incident = ours.upload(run(report=report(summary, suggestions=["Ask first."])))
    assert [d["explanation"] for d in ours.listed(f"incidents/{incident}/diagnoses")] == ["Second.", "First."]
    assert len(ours.listed(f"incidents/{incident}/fixes")) == 1


def test_a_duplicate_never_replaces_the_confirmed_diagnosis(ours):
    incident = ours.upload(run(report=report("First.")), "?confirmed=true")
    upload = ours.ingest(run(report=report("Second.")), "?confirmed=true")
    assert ours.get(f"incidents/{incident}")["diagnosis"]["explanation"] == "First."
    assert any("added as a proposal" in warning for warning in upload["warnings"])


def test_a_duplicate_never_shares_an_incident(ours, theirs):
    incident = ours.upload(run())
    assert any("keeps its visibility" in warning for warning in ours.ingest(run(), "?visibility=hub")["warnings"])
    assert theirs.send("GET", f"incidents/{incident}").status_code == 404


def test_a_private_duplicate_adds_nothing_to_what_other_teams_see(ours, theirs):
    incident = ours.upload(run(), "?visibility=hub")
    ours.upload(run(report=report(suggestions=["Ask first."])))
    seen = theirs.get(f"incidents/{incident}")
    assert (seen["diagnosis"], seen["fixes"]) == (None, [])
    assert ours.get(f"incidents/{incident}")["diagnosis"]


def test_a_duplicates_report_gets_the_placeholders_of_the_first_upload(ours):
    steps = {"output": {"password": "tr0ub4dor9x"}}
    incident = ours.upload(run(steps))
    ours.upload(run(steps, report=report("It printed tr0ub4dor9x.")))
    bundle = ours.bundle(incident)
    assert bundle["report"]["summary"] == f"It printed {bundle['trajectory']['events'][0]['output']['password']}."


def test_an_export_that_is_uploaded_again_changes_nothing(ours):
    incident = ours.upload(run(f"used {fake_key()}", report=report(suggestions=["Ask first."])), "?confirmed=true")
    exported = ours.bundle(incident)
    assert ours.upload(exported) == incident
    assert ours.bundle(incident) == exported


@pytest.mark.django_db(transaction=True)
def test_workers_that_take_the_same_run_at_once_store_it_once(ours):
    uploads = [ours.post("uploads", run(trace_id=f"trace_{n}"))["id"] for n in range(6)]
    workers = [threading.Thread(target=lambda: (run_jobs(), connection.close())) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    incident = Incident.objects.get()
    assert [ours.get(f"uploads/{upload}")["incidents"] for upload in uploads] == [[incident.uid]] * 6
    assert incident.occurrences.count() == 6


@pytest.mark.parametrize(
    "step",
    [
        lambda text: {"content": text},
        lambda text: {"metadata": {"note": text}},
        lambda text: {"input": {}, "metadata": {"tool": text}},
    ],
)
def test_runs_whose_content_is_outside_the_usual_fields_are_not_taken_for_each_other(ours, step):
    assert ours.upload(run(step("book"))) != ours.upload(run(step("cancel")))


def test_an_agent_named_like_a_person_stays_an_agent_in_later_text(ours):
    blamed = report(
        "Then Marvin skipped the tests.", root_cause_agent="Marvin", suggestions=["Tell Marvin to run them."]
    )
    [incident] = {ours.upload(run({"agent_name": "Marvin", "output": "ran"}, report=blamed)) for _ in range(2)}
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "Ask Marvin why.", "agent": "Marvin"})
    assert [(d["agent"], d["explanation"]) for d in ours.listed(f"incidents/{incident}/diagnoses")] == [
        ("Marvin", "Ask Marvin why."),
        ("Marvin", "Then Marvin skipped the tests."),
    ]


def test_sending_a_bundle_again_does_not_undo_a_rejection(ours):
    incident = ours.upload(run(report=report()), "?confirmed=true")
    diagnosis = ours.get(f"incidents/{incident}")["diagnosis"]["id"]
    ours.call("PATCH", f"diagnoses/{diagnosis}", {"state": "rejected"})
    assert "has rejected" in ours.ingest(run(report=report()), "?confirmed=true")["warnings"][-1]
    assert ours.get(f"diagnoses/{diagnosis}")["state"] == "rejected"
