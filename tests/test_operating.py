import gzip
import json
import logging
import os
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from prometheus_client.parser import text_string_to_metric_families

from apps.core import limits
from apps.core.logs import JsonFormatter
from apps.jobs.models import Job, Turn
from apps.teams.models import Traffic
from apps.usecases import uploads
from tests.support import exports
from tests.support.api import run_jobs
from tests.support.runs import run


def test_the_rate_limit_is_a_teams_over_every_way_in(ours, theirs, member, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_PER_MINUTE", 1)
    ours.get("status")
    Traffic.objects.update(minute=F("minute") + 1)  # so that the minute cannot end during the test
    replies = [ours.send("GET", "status"), member.get("/"), ours.send("POST", "/otlp/v1/traces", {})]
    replies.append(ours.send("GET", "/hf/api/datasets/acme/runs/tree/main"))
    assert [(reply.status_code, 0 < int(reply["Retry-After"]) <= 60) for reply in replies] == [(429, True)] * 4
    assert theirs.send("GET", "status").status_code == 200
    Traffic.objects.update(minute=F("minute") - 2)
    assert ours.send("GET", "status").status_code == 200


def test_a_full_backlog_refuses_only_that_team_until_it_drains(ours, theirs, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BACKLOG_RUNS", 2)
    ours.post("uploads", [run("a"), run("b")])
    refused = ours.send("POST", "uploads", run("c"))
    assert (refused.status_code, refused["Retry-After"], "limit of 2" in refused.json()["detail"]) == (429, "30", True)
    assert ours.send("POST", "/otlp/v1/traces", exports.otlp(exports.otlp_spans([]))).status_code == 429
    theirs.post("uploads", run("c"))
    run_jobs()
    ours.post("uploads", run("c"))


def test_healthz_tells_a_stuck_queue_from_a_long_one(ours, client):
    ours.upload(run("a"))
    ours.post("uploads", run("b"))
    Job.objects.update(due_at=F("due_at") - timedelta(hours=1))
    assert client.get("/healthz").status_code == 200
    Turn.objects.update(served_at=F("served_at") - timedelta(hours=1))
    assert client.get("/healthz").json()["code"] == "queue"


def test_metrics_need_their_own_token(ours, client, settings):
    ours.upload(run())
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 401
    settings.METRICS_TOKEN = "scrape"
    assert ours.send("GET", "/metrics").status_code == 401
    families = text_string_to_metric_families(client.get("/metrics", headers={"Authorization": "Bearer scrape"}).text)
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert (values["errorhub_incidents", "acme"], values["errorhub_requests_total", "acme"]) == (1, 2)
    assert values["errorhub_queue_stuck", "main"] == 0


def test_a_json_log_line_has_its_fields_and_no_exception_message():
    said = " ".join(["private", "words"])
    try:
        raise ValueError(said)
    except ValueError:
        record = logging.makeLogRecord(
            {"name": "apps", "msg": "It failed.", "exc_info": sys.exc_info(), "fields": {"status": 500}}
        )
    line = JsonFormatter().format(record)
    entry = json.loads(line)
    assert (entry["message"], entry["status"], entry["traceback"].endswith("ValueError")) == ("It failed.", 500, True)
    assert said not in line


def test_djangos_deployment_check_is_clean_behind_a_proxy():
    proxied = {
        "ERRORHUB_URL": "https://hub.example.com",
        "ERRORHUB_PROXIES": "1",
        "DJANGO_SETTINGS_MODULE": "errorhub.settings",
    }
    command = [sys.executable, "-m", "django", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=os.environ | proxied, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_disk_that_fills_is_warned_of_then_refuses_only_new_runs_and_recovers(ours, client, monkeypatch, settings):
    ours.upload(run("The ferry was overbooked."))
    usage = shutil.disk_usage(settings.DATA_DIR)

    def with_free(megabytes):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(total=10**11, free=megabytes * limits.MB))
        return client.get("/healthz")

    assert with_free(50_000).json() == {"status": "ok"}
    assert "nearly full" in with_free(5000).json()["warning"]
    ours.post("uploads", run("Still taken."))
    assert (with_free(500).status_code, client.get("/healthz").json()["code"]) == (503, "disk_full")
    refused = ours.send("POST", "uploads", run("Not taken."))
    assert (refused.status_code, refused.json()["code"], refused["Retry-After"]) == (503, "disk_full", "60")
    spans = ours.send("POST", "/otlp/v1/traces", exports.otlp(exports.otlp_spans([])))
    assert (spans.status_code, "disk is full" in spans.json()["message"]) == (503, True)
    run_jobs()
    assert (len(ours.found(text="ferry overbooked")), len(ours.listed("incidents"))) == (1, 2)
    assert with_free(50_000).status_code == 200
    ours.upload(run("Not taken."))


def test_a_database_that_says_its_disk_is_full_is_believed(ours, monkeypatch):
    def fail(*arguments, **options):
        connection.cursor().execute("DO $$ BEGIN RAISE disk_full; END $$")

    monkeypatch.setattr(uploads, "record_upload", fail)
    assert ours.send("POST", "uploads", run()).json()["code"] == "disk_full"


@pytest.mark.parametrize("field", ["text", "query"])
def test_a_query_that_is_too_long_gets_413(ours, field):
    reply = ours.send("POST", "retrieve", {field: "a " * limits.MAX_TEXT_KB * 1024})
    assert (reply.status_code, reply.json()["detail"]) == (413, "The text is longer than the limit of 256 KB.")


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_a_body_past_its_routes_limit_is_refused_unread(ours, packed):
    reply = ours.send("POST", "outcomes", packed(b"not JSON " * 100_000))
    assert (reply.status_code, "route's limit of 256 KB" in reply.json()["detail"]) == (413, True)
