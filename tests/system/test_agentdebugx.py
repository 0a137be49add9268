"""The unmodified `agentdebug` command against a running hub."""

import json
import subprocess

import pytest
from agentdebug.hub.bundle import unpack_bundle

from tests.support.hub import BIN
from tests.support.runs import png, report, trajectory, zipped

# AgentDebugX's own scrubber lets this one through.
PASSWORD = "tr0ub4dor9x"


@pytest.fixture
def agentdebug(hub, token, tmp_path):
    sent = trajectory(f"export DB_PASSWORD={PASSWORD}", {"error": "quota exhausted"})
    (tmp_path / "store.jsonl").write_text(json.dumps(sent) + "\n")

    def run(*arguments, token=token):
        environment = {**hub.environment, "HF_ENDPOINT": f"{hub.url}/hf", "HF_TOKEN": token, "HF_HOME": str(tmp_path)}
        command = [BIN / "agentdebug", "hub", *arguments]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    return run


def push(agentdebug, spec, **options):
    return agentdebug("push", "trace_1", "--to", spec, "--store-jsonl", "store.jsonl", **options)


def pull(agentdebug, spec, bundle_id, into):
    done = agentdebug("pull", spec, "--bundle", bundle_id, "--into", str(into))
    assert done.returncode == 0, done.stderr
    return unpack_bundle(into / bundle_id)


def test_a_run_pushed_twice_is_one_incident_and_is_pulled_redacted_under_either_id(
    hub, token, project, agentdebug, tmp_path
):
    specs = [f"hf:{project}", f"hf:{project}#nightly/runs"]
    ids = [push(agentdebug, spec).stdout.split()[2] for spec in specs]
    [incident] = hub.send(token, "GET", "incidents")[1]["results"]
    assert (incident["diagnosis"], incident["fixes"]) == (None, [])
    for spec, bundle_id in zip(specs, ids, strict=True):
        assert agentdebug("list", spec).stdout.split() == [bundle_id]
        bundle = pull(agentdebug, spec, bundle_id, tmp_path / "pulled")
        assert bundle.manifest.bundle_id == bundle_id
        assert bundle.trajectory.events[0].output.startswith("export DB_PASSWORD=<SECRET_")
        assert bundle.trajectory.events[1].error == "quota exhausted"
        assert PASSWORD not in bundle.model_dump_json()


def test_a_second_pull_gets_what_changed_and_fails_once_the_incident_is_gone(hub, token, project, agentdebug, tmp_path):
    files = {"manifest.json": {"bundle_id": "b1"}, "trajectory.json": trajectory(), "report.json": report("First.")}
    incident = hub.upload(token, zipped(files | {"artifacts/a log.txt": b"started", "artifacts/screen.png": png()}))
    first = pull(agentdebug, f"hf:{project}", "b1", tmp_path / "first")
    assert (first.report.summary, list(first.artifact_paths)) == ("First.", ["a log.txt"])

    hub.send(token, "POST", f"incidents/{incident}/diagnoses", {"explanation": "Second."})
    assert pull(agentdebug, f"hf:{project}", "b1", tmp_path / "second").report.summary == "Second."

    revoked = agentdebug("pull", f"hf:{project}", "--bundle", "b1", "--into", "third", token="wrong")
    assert revoked.returncode
    assert "missing, wrong or revoked" in revoked.stderr

    hub.send(token, "DELETE", f"incidents/{incident}")
    assert agentdebug("pull", f"hf:{project}", "--bundle", "b1", "--into", "third").returncode


def test_a_refused_push_shows_the_hubs_sentence(hub, project, agentdebug):
    read_only = hub.output("token", project, "--read-only")
    assert "This token is read-only." in push(agentdebug, f"hf:{project}", token=read_only).stderr
    assert f"this token is for {project}" in push(agentdebug, "hf:no-such/project").stderr
