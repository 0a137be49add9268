"""/healthz and /metrics. Both are read from the database, so any web process gives the whole hub's."""

import hmac
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError
from django.db.models import Count, F, Min, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from apps.alerts.models import Delivery
from apps.core import disk, replicas
from apps.incidents.models import Incident
from apps.ingest.models import OpenTrace, Piece, Shedding
from apps.jobs import health
from apps.jobs.models import Job, Lane
from apps.llm.models import Usage
from apps.teams.models import Team, Traffic


def healthz(request: HttpRequest) -> HttpResponse:
    if (room := disk.room()) and room.is_full:
        return JsonResponse({"code": "disk_full", "detail": room.trouble}, status=503)
    try:
        is_stuck = any(map(health.is_stuck, Lane))
    except (DatabaseError, InterfaceError):
        return JsonResponse({"code": "database", "detail": "The database does not answer."}, status=503)
    if is_stuck:
        return JsonResponse({"code": "queue", "detail": "Jobs are waiting, and no worker takes them."}, status=503)
    return JsonResponse({"status": "ok"} | ({"warning": room.trouble} if room and room.is_low else {}))


def metrics(request: HttpRequest) -> HttpResponse:
    """They name teams, so a team's token does not open them."""
    sent, wanted = request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"
    if not (settings.METRICS_TOKEN and hmac.compare_digest(sent.encode(), wanted.encode())):
        detail = "Send the token that the operator set in ERRORHUB_METRICS_TOKEN."
        return JsonResponse(
            {"code": "unauthorized", "detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"}
        )
    return HttpResponse(generate_latest(HubCollector()), CONTENT_TYPE_LATEST)


class HubCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        due = Job.objects.filter(due_at__lte=now).values_list("lane").annotate(Min("due_at"))
        jobs = Job.objects.values_list("lane").annotate(Count("pk"))
        lanes = ("lane", {lane.value: lane.name.lower() for lane in Lane})
        yield _metric("jobs", "Queued or running.", lanes, jobs)
        waited = ((lane, (now - at).total_seconds()) for lane, at in due)
        yield _metric("oldest_job_seconds", "How long a job has been due.", lanes, waited)
        stuck = ((lane, health.is_stuck(lane)) for lane in Lane)
        yield _metric("queue_stuck", "Jobs wait, and no worker takes them.", lanes, stuck)

        queued = Delivery.objects.filter(status=Delivery.Status.QUEUED)
        yield GaugeMetricFamily("errorhub_deliveries", "Alerts and mail that have yet to be sent.", queued.count())

        if room := disk.room():
            yield GaugeMetricFamily("errorhub_disk_free_bytes", "Under the embedded Postgres.", room.free)
        names = ("replica", {name: name.split()[-1] for name in settings.REPLICAS})
        current = ((name, replicas.is_current(name)) for name in settings.REPLICAS)
        yield _metric("replica_current", "It answers, and has what was just committed.", names, current)

        teams = ("team", dict(Team.objects.values_list("pk", "slug")))
        yield _metric("incidents", "Stored.", teams, Incident.objects.values_list("team").annotate(Count("pk")))
        held = Piece.objects.filter(state="held").values_list("team").annotate(Count("pk"))
        yield _metric("held_runs", "Could not be processed.", teams, held)
        traces = OpenTrace.objects.filter(closed_at=None).values_list("project__team").annotate(Count("pk"))
        yield _metric("open_traces", "Still arriving over OTLP.", teams, traces)
        shed = Shedding.objects.values_list("team_id", "runs")
        yield _metric("shed_runs", "Counted without their steps, under overload.", teams, shed, CounterMetricFamily)
        requests = Traffic.objects.values_list("team_id", "total")
        yield _metric("requests", "With a token or a session.", teams, requests, CounterMetricFamily)
        tokens = Usage.objects.values_list("team").annotate(n=Sum(F("prompt_tokens") + F("completion_tokens")))
        yield _metric("llm_tokens", "Sent and received.", teams, tokens, CounterMetricFamily)


def _metric(
    name: str, meaning: str, label: tuple[str, dict[Any, str]], rows: Any, kind: Any = GaugeMetricFamily
) -> Any:
    """`label` is its name and its values by key, and `rows` are pairs of a key and a number."""
    metric, numbers = kind(f"errorhub_{name}", meaning, labels=[label[0]]), dict(rows)
    for key, value in label[1].items():
        metric.add_metric([value], numbers.get(key, 0))
    return metric
