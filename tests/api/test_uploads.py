import base64
import gzip
import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, FakePayload, encode_multipart
from django.utils import timezone

from apps.core import limits
from apps.incidents.models import Incident
from apps.ingest.models import Piece, Upload
from apps.jobs import runner
from apps.jobs.models import Job
from apps.retrieval.index import spaces
from apps.usecases import projects
from apps.usecases.projects import change_project
from apps.usecases.uploads import purge_held
from tests.support.api import run_jobs
from tests.support.runs import as_bytes, fake_key, heuristic_report, png, report, run, trajectory, zipped


def form(**fields):
    return {"body": encode_multipart(BOUNDARY, fields), "content_type": MULTIPART_CONTENT}


def file(name, content):
    return SimpleUploadedFile(name, as_bytes(content))


def test_an_upload_waits_sealed_and_its_payload_is_destroyed_once_it_is_ready(ours):
    response = ours.send("POST", "uploads", run("the ledger stalled"))
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    assert b"ledger" not in bytes(Piece.objects.get().sealed)
    assert ours.get("status")["pending_jobs"] == 1
    assert not Incident.objects.exists()

    run_jobs()
    upload = ours.get(f"uploads/{response.json()['id']}?wait=30")
    assert (upload["status"], upload["incidents"]) == ("ready", [Incident.objects.get().uid])
    assert Piece.objects.get().sealed is None
    assert ours.get("status")["pending_jobs"] == 0


def test_an_upload_of_many_runs_is_running_until_the_last_and_lists_them_in_order(ours):
    upload = ours.post("uploads", [run(name) for name in "abc"])["id"]
    runner.run_next()
    assert ours.get(f"uploads/{upload}")["status"] == "running"
    run_jobs()
    assert [ours.get(f"incidents/{i}")["title"] for i in ours.get(f"uploads/{upload}")["incidents"]] == ["a", "b", "c"]


def test_every_part_of_a_bundle_is_redacted_whatever_it_says_of_itself(ours):
    key = fake_key()
    event = dict.fromkeys(["event_id", "parent_event_id", "agent_name", "module", "input", "output", "error"], key)
    event |= {"metadata": {key: key}, "artifacts": [{"uri": key, "description": key}], "extra": key}
    files = {
        "manifest.json": {"scrubbed": True, "notes": key, "bundle_id": key, "license": key, "extra": key},
        "trajectory.json": trajectory(event, trace_id=key, goal=key, task_id=key, framework=key, metadata={"k": key}),
        "report.json": report(key, suggestions=[key], attribution={"why": key}, audit=[{"stage": key}]),
        "diagnoses.json": [{"explanation": key, "source": key, "failure_mode": key, "evidence": [{"quote": key}]}],
        "fixes.json": [{"summary": f"Rotate {key}", "change": {"diff": key}}],
        f"artifacts/{key}.log": key.encode(),
    }
    upload = ours.ingest(zipped(files))
    stored = json.dumps([upload, ours.bundle(upload["incidents"][0]), ours.get("incidents")])
    assert key[4:] not in stored
    assert stored.count("<SECRET_") > 25
    assert upload["redactions"] == {"SECRET": 1}


def test_media_in_a_step_becomes_a_stub_and_the_upload_says_so(ours):
    upload = ours.ingest(run(f"data:image/png;base64,{base64.b64encode(png()).decode()}"))
    assert ours.listed(f"incidents/{upload['incidents'][0]}/steps")[0]["output"].startswith("[binary image/png, 2008")
    assert "Binary content" in upload["warnings"][0]


def test_a_report_becomes_a_proposed_diagnosis_with_untested_fixes(ours):
    sent = run("a", {"agent_name": "clerk"}, report=report(step=1, suggestions=["Ask first."]))
    incident = ours.get(f"incidents/{ours.upload(sent)}")
    assert {"state": "proposed", "position": 1, "agent": "clerk"}.items() <= incident["diagnosis"].items()
    assert [(fix["summary"], fix["verdict"]) for fix in incident["fixes"]] == [("Ask first.", "untested")]


def test_a_senders_verdict_is_not_believed(ours):
    incident = ours.upload(run() | {"fixes": [{"summary": "Trust me.", "verdict": "verified"}]})
    assert ours.get(f"incidents/{incident}")["fixes"][0]["verdict"] == "untested"


def test_the_heuristic_report_leaves_an_incident_undiagnosed_even_when_confirmed(ours):
    upload = ours.ingest(run(report=heuristic_report()), "?confirmed=true")
    incident = ours.get(f"incidents/{upload['incidents'][0]}")
    assert (incident["diagnosis"], incident["fixes"]) == (None, [])
    assert [(d["method"], d["state"]) for d in ours.listed(f"incidents/{incident['id']}/diagnoses")] == [
        ("rules", "proposed")
    ]
    assert "without a diagnosis to confirm" in upload["warnings"][0]


def test_a_project_can_share_by_default_and_an_upload_can_say_otherwise(ours, theirs):
    change_project(ours.actor, ours.project, projects.ProjectChange(visibility="hub"))
    shared = ours.upload(run("a"))
    ours.upload(run("b"), "?visibility=team")
    assert [incident["id"] for incident in theirs.listed("incidents")] == [shared]


@pytest.mark.parametrize(
    "fields",
    [
        {"file": lambda: file("b.zip", zipped({"trajectory.json": trajectory(), "report.json": report()}))},
        {"trajectory": lambda: file("t.json", trajectory()), "report": lambda: file("deep.json", report())},
        {"a": lambda: file("trajectory.json", trajectory()), "b": lambda: file("report.json", report())},
        {"file": lambda: file("big.json", as_bytes(run(report=report())) + b" " * 3 * limits.MB)},
    ],
)
def test_a_bundle_can_come_as_a_form(ours, fields):
    incident = ours.upload(**form(**{name: make() for name, make in fields.items()}))
    assert ours.get(f"incidents/{incident}")["diagnosis"]["explanation"] == "It guessed the currency."


def test_the_content_type_does_not_matter(ours):
    as_curl_sends_it = {"content_type": "application/x-www-form-urlencoded", "headers": {"Content-Encoding": "gzip"}}
    assert ours.upload(gzip.compress(as_bytes(run("a&b=c"))), **as_curl_sends_it) == ours.upload(run("a&b=c"))


@pytest.mark.parametrize(
    ("query", "options", "status", "sentence"),
    [
        ("", {"body": b""}, 400, "The request body is empty."),
        ("", {"body": [{"events": 7}, {"events": 8}]}, 422, "item 0: trajectory.events must be a list"),
        ("?visibility=public", {"body": run()}, 422, "visibility must be 'team' or 'hub'"),
        ("?visiblity=hub", {"body": run()}, 422, "visiblity is not a known field"),
        ("", {"body": run(), "headers": {"Content-Encoding": "br"}}, 400, "only Content-Encoding"),
        ("", {"body": b"x", "content_type": "multipart/form-data"}, 400, "not a readable multipart form"),
        ("", form(file=file("a.json", run()), visibility="hub"), 422, "go in the query string"),
        ("", {"body": b" " * (limits.MB + 1)}, 413, "limit of 1 MB"),
    ],
)
def test_a_refused_upload_names_the_cause_and_stores_nothing(ours, monkeypatch, query, options, status, sentence):
    monkeypatch.setattr(limits, "MAX_REQUEST_MB", 1)
    response = ours.send("POST", f"uploads{query}", **options)
    assert response.status_code == status
    assert sentence in response.json()["detail"]
    assert not Upload.objects.exists()
    assert not Job.objects.exists()


def test_another_team_cannot_follow_an_upload(ours, theirs):
    upload = ours.ingest(run(), "?visibility=hub")
    assert theirs.send("GET", f"uploads/{upload['id']}").status_code == 404
    assert theirs.send("POST", f"uploads/{upload['id']}/retry").status_code == 404


@pytest.fixture
def held(ours, monkeypatch):
    """An upload whose every attempt failed, because the embedding model was broken."""
    upload = ours.post("uploads", run())["id"]
    with monkeypatch.context() as patch:
        patch.setattr(spaces, "embed", None)
        while Job.objects.update(due_at=timezone.now()):
            run_jobs()
    return upload


def test_a_run_that_keeps_failing_is_held_and_a_retry_brings_it_in(ours, held):
    assert ours.get(f"uploads/{held}")["status"] == "held"
    assert (ours.get("status")["held_runs"], ours.listed("incidents")) == (1, [])
    assert ours.post(f"uploads/{held}/retry")["status"] == "queued"
    run_jobs()
    upload = ours.get(f"uploads/{held}")
    assert (upload["status"], len(upload["incidents"]), upload["warnings"]) == ("ready", 1, [])


def test_a_held_run_is_purged_after_the_stated_time(ours, held):
    purge_held()
    assert Piece.objects.get().sealed
    Piece.objects.update(held_at=timezone.now() - timedelta(days=limits.HELD_DAYS, minutes=1))
    purge_held()
    assert Piece.objects.get().sealed is None
    assert "purged" in ours.get(f"uploads/{held}")["warnings"][0]
    assert ours.send("POST", f"uploads/{held}/retry").status_code == 409


def test_a_bodys_charset_does_not_garble_the_query_string(ours):
    body, content_type = json.dumps(run()).encode("utf-16"), "application/json; charset=utf-16"
    response = ours.client.request(
        REQUEST_METHOD="POST",
        PATH_INFO="/api/v1/uploads",
        QUERY_STRING="visibility=hub&wait=0.01",
        CONTENT_TYPE=content_type,
        CONTENT_LENGTH=len(body),
        **{"wsgi.input": FakePayload(body)},
    )
    assert (response.status_code, Upload.objects.get().visibility) == (202, "hub")
