"""Spans that arrive a few at a time wait here, sealed, until their trace goes idle. Only a failed trace is kept."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from django.db import transaction
from django.utils import timezone
from pydantic import TypeAdapter

from apps.core import keys, limits
from apps.core.errors import Invalid, Refusal, TooLarge
from apps.ingest.formats.readers import otlp
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans import logs, traces
from apps.ingest.formats.spans.span import Span
from apps.ingest.models import OpenTrace, SpanBatch
from apps.jobs import kinds
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases.uploads import accept_upload, require_room

NAME = "A failed trace"
TOO_LARGE = f"A trace is held to {limits.MAX_SPANS:,} spans and log records, and {limits.MAX_INFLATED_MB} MB."

_batch = TypeAdapter(list[Span])


def receive_spans(actor: Actor, project: Project, spans: Iterable[Span]) -> int:
    """Returns how many spans were turned away because their trace is full."""
    actor.require(Right.WRITE, project)
    by_digest: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_digest[keys.keyed_digest(span.trace_id.encode(), "trace", project.pk)].append(span)
    if len(by_digest) > limits.MAX_ARCHIVE_MEMBERS:
        raise TooLarge(f"The request holds more traces than the limit of {limits.MAX_ARCHIVE_MEMBERS:,}.")
    require_room(actor.team, len(by_digest))
    with transaction.atomic():
        projects.lock(project, shared=True)
        # In one order, so that two requests cannot wait for each other's locks.
        return sum(len(batch) for digest, batch in sorted(by_digest.items()) if not _add(actor, project, digest, batch))


def _add(actor: Actor, project: Project, digest: str, spans: list[Span]) -> bool:
    payload = _batch.dump_json(spans, exclude_defaults=True)
    locked = OpenTrace.objects.select_for_update()
    trace, is_new = locked.get_or_create(project=project, digest=digest, defaults={"author": actor.name})
    if is_new:
        kinds.CLOSE_TRACE.enqueue(project.team_id, [trace.pk], limits.TRACE_IDLE_SECONDS)
    trace.span_count += len(spans)
    trace.size += len(payload)
    if trace.span_count > limits.MAX_SPANS or trace.size > limits.MAX_INFLATED_MB * limits.MB:
        return False
    trace.has_root |= _has_root(spans)
    trace.save()
    SpanBatch.objects.create(trace=trace, sealed=keys.seal(payload))
    return True


def close_if_idle(trace_id: int) -> None:
    trace = OpenTrace.objects.select_for_update().filter(pk=trace_id).first()
    if trace is None:
        return
    if _waits_on(trace):
        return
    payloads = dict.fromkeys(keys.unseal(batch.sealed) for batch in trace.batches.all())  # an exporter may retry
    received = [span for payload in payloads for span in _batch.validate_json(payload)]
    if trace.has_root and not _has_root(received):  # it was a server that the agent called, and the agent goes on
        trace.has_root = False
        trace.save(update_fields=["has_root"])
        if _waits_on(trace):
            return
    spans = logs.joined(received)
    if traces.has_failed(spans):
        try:
            reading = Reading()
            with reading.read_as(otlp.NAME):
                traces.read_trace(spans, NAME, reading)
            _upload(trace, reading)
        except Refusal as refusal:
            _upload(trace, Reading(refusals=[refusal]))
    trace.delete()


def _waits_on(trace: OpenTrace) -> bool:
    patience = limits.TRACE_IDLE_SECONDS if trace.has_root else limits.ROOTLESS_TRACE_IDLE_SECONDS
    left = patience - (timezone.now() - trace.heard_at).total_seconds()
    if left > 0:  # look again soon, since the root may come meanwhile
        kinds.CLOSE_TRACE.enqueue(trace.project.team_id, [trace.pk], min(left, limits.TRACE_IDLE_SECONDS))
    return left > 0


def _has_root(received: list[Span]) -> bool:
    spans = {span.span_id: span for span in received if not span.is_log}
    return any(span.parent_id is None or (span.is_entry and span.parent_id not in spans) for span in spans.values())


def give_up(trace_id: int) -> None:
    if trace := OpenTrace.objects.select_for_update().filter(pk=trace_id).first():
        _upload(trace, Reading(refusals=[Invalid("A trace failed in every attempt to read it.")]))
        trace.delete()


def _upload(trace: OpenTrace, reading: Reading) -> None:
    """The exporter has long had its answer, so the list of uploads is where a fault can be seen."""
    project = trace.project
    with suppress(projects.ProjectDeleted):  # the trace goes with it
        accept_upload(Actor.of_job(project.team, trace.author, project), project, reading, was_counted=True)
