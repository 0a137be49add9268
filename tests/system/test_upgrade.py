"""A data folder that a released commit made, opened by today's code."""

import os
import subprocess
from pathlib import Path

import httpx
import pytest

from errorhub_client import Client
from tests.support import exports
from tests.support.causes import KINDS, case
from tests.support.hub import Ehub, Hub, eventually
from tests.support.runs import report, run
from tests.support.trials import WORKS

RELEASES = ["a3fda8268f71c87ff90452a06cd6ff6901c4e598"]

WAITING = """
from apps.jobs.models import Job
from django_q.models import OrmQ
print(*sorted({job.kind for job in Job.objects.all()} | {task.func() for task in OrmQ.objects.all()}))
"""


def checked_out(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip("this checkout does not have the project's history")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return str(folder)


def without_new_fields(now, then):
    """A later release may add fields, and may change none."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_new_fields(now[name], then[name]) for name in then}
    if isinstance(now, list) and isinstance(then, list):
        return [without_new_fields(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.mark.parametrize("commit", RELEASES)
def test_what_a_release_stored_is_whole_and_its_waiting_jobs_are_finished(postgres, hubs_model, tmp_path, commit):
    llm = {"ERRORHUB_LLM_MODEL": "openai/scripted", "ERRORHUB_LLM_API_BASE": hubs_model.url}
    with Hub(ERRORHUB_TRACE_IDLE_SECONDS="1", **llm) as hub:
        today = hub.environment
        hub.environment = today | {"PYTHONPATH": checked_out(commit, tmp_path)}
        token, doomed = hub.output("token", "acme/runs"), hub.output("token", "acme/doomed")
        old = Client(hub.start().url, token)
        stored = old.push([case(kind, number) for kind in KINDS for number in range(3)])["incidents"]
        [leaky] = old.push(run("The bluebird valve.", report=report()))["incidents"]
        old.add_experiment(old.add_fix(stored[0], "Ask first.")["id"], **WORKS)
        old.request("PATCH", f"problems/{old.incident(leaky)['problem']}", {"state": "resolved"})
        merged = old.incident(stored[-1])["problem"]
        old.request("POST", f"problems/{old.incident(stored[0])['problem']}/merge", {"problems": [merged]})
        grouped = {uid: old.incident(uid)["problem"] for uid in (*stored, leaky)}
        Client(hub.url, doomed).push(run())
        bundle, found = old.bundle(stored[0]), old.retrieve("rate limit", k=1)["results"][0]["incident"]
        hub.stop()

        old = Client(hub.start("web").url, token)  # no workers, so all that follows waits
        upload = old.upload(run("It waited, sealed."))["id"]
        old.review(old.incident(leaky)["diagnosis"]["id"], "confirmed")
        old.request("PATCH", "redaction/policy", {"deny": ["bluebird"]})
        analysis = old.request("POST", f"incidents/{stored[1]}/diagnoses", {"method": "all_at_once"})["id"]
        induction = old.request("POST", "inductions", {"llm": False})["id"]
        spans, bearer = exports.otlp(exports.otlp_spans(exports.gen_ai())), {"Authorization": f"Bearer {token}"}
        httpx.post(f"{hub.url}/otlp/v1/traces", json=spans, headers=bearer, trust_env=False).raise_for_status()
        hub.output("redact-again", "acme/runs")
        hub.output("delete", "acme/doomed", "--yes")
        kinds = "ask_model close_trace delete_project induce ingest redact_again train_locator"
        assert hub.output("manage", "shell", "-v0", "-c", WAITING) == f"apps.jobs.runner.work {kinds}"
        hub.stop()

        hubs_model.script = lambda prompt: {"step": 0, "explanation": "It never looked.", "fix": "Look."}
        hub.environment = today
        new = Client(hub.start().url, token)
        eventually(lambda: new.status()["pending_jobs"] == 0)
        assert (new.status()["token"]["kind"], new.wait_for(upload)["status"]) == ("legacy", "ready")
        assert new.request("GET", f"diagnoses/{analysis}")["explanation"] == "It never looked."
        assert new.request("GET", f"inductions/{induction}")["status"] == "ready"
        assert len(list(new.incidents())) == len(stored) + 3  # the upload and the trace came, and the project went
        assert "bluebird" not in str(new.bundle(leaky))
        kept = bundle | {"manifest": {}}  # it names newer rules
        assert without_new_fields(new.bundle(stored[0]), kept) == kept
        assert new.retrieve("rate limit", k=1)["results"][0]["incident"] == found
        past = new.request("GET", "events", target=new.incident(leaky)["problem"])["results"]
        assert [event["action"] for event in past] == ["problem.resolved", "problem.opened"]
        assert {uid: new.incident(uid)["problem"] for uid in grouped} == grouped
        assert new.request("GET", f"problems/{merged}")["id"] == grouped[stored[0]]
        ehub = Ehub(hub, token, tmp_path)
        offer = ehub.json("problems", "regroup")
        assert (offer["kept"], len(offer["groups"]) < offer["problems"]) == (2, True)
        declined = ehub("problems", "regroup", stdin="n\n", code=1).stdout
        assert f"{offer['problems']} problems would become {len(offer['groups'])}." in declined
        assert new.regrouping() == offer
        ehub("problems", "regroup", stdin="y\n")
        assert new.regrouping()["problems"] == 0
        assert "stay as they are" in ehub("problems", "regroup", "--keep").stderr
        assert new.request("GET", f"problems/{grouped[leaky]}")["state"] == "resolved"
        total = new.request("GET", "rates")["total"]
        assert (total["runs"], total["failed"], total["rate"]) == (len(stored) + 3, len(stored) + 3, None)
        assert new.request("GET", "project")["keep_runs"] is False
        [old_run] = new.request("GET", "runs", incident=leaky)["results"]
        for outcome, listed in (("passed", 2), ("failed", 3)):
            new.request("POST", "outcomes", {"run": old_run["id"], "outcome": outcome})
            assert len(list(new.incidents())) == len(stored) + listed
        assert "Traceback" not in hub.log.read_text()
