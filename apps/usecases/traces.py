"""Spans that arrive a few at a time wait here, sealed, until their trace goes idle and becomes a run."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.core import keys, limits, prepared
from apps.core.errors import Invalid, Refusal
from apps.incidents.shapes import EventType
from apps.ingest import open_traces, span_batches
from apps.ingest.bundle import Bundle
from apps.ingest.formats.readers import otlp
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans import logs, traces
from apps.ingest.formats.spans.span import Span
from apps.ingest.formats.spans.steps import EVALUATOR
from apps.ingest.models import OpenTrace, Piece, SpanBatch
from apps.ingest.span_batches import Batch
from apps.jobs import kinds
from apps.runs import identity
from apps.runs.models import WaitingOutcome
from apps.runs.outcomes import Outcome
from apps.teams import projects
from apps.teams.access import HUB, Actor
from apps.teams.models import Project, Visibility
from apps.teams.rights import Right
from apps.usecases.arrivals import receive_run, word_of_file
from apps.usecases.ingest import finish
from apps.usecases.outcomes import judge_trace
from apps.usecases.run_retention import delete_run
from apps.usecases.uploads import accept_upload, record_upload, require_room, require_size, settle_outcome

NAME = "A trace"
TOO_LARGE = f"A trace is held to {limits.MAX_SPANS:,} spans and log records, and {limits.MAX_INFLATED_MB} MB."

PURGE_BATCH = 2000

logger = logging.getLogger(__name__)


def receive_spans(actor: Actor, project: Project, batches: Iterable[Batch]) -> int:
    """Returns how many spans were turned away because their trace is full."""
    actor.require(Right.WRITE, project)
    by_key = {identity.key_of(project.pk, batch.trace_id): batch for batch in batches}
    require_room(actor.team, len(by_key))
    with transaction.atomic():
        projects.lock(project, shared=True)
        added = open_traces.add(project, actor.name, by_key)
        kinds.CLOSE_TRACE.enqueue(project.team_id, added.opened, limits.TRACE_IDLE_SECONDS)
    return added.turned_away


def close_if_idle(trace_id: int) -> None:
    trace = _locked.first(trace_id)
    if trace is None or trace.closed_at or _waits_on(trace):
        return
    payloads = dict.fromkeys(map(keys.unseal, _sealed_batches(trace)))  # an exporter may retry
    received = [span for payload in payloads for span in span_batches.spans_in(payload)]
    if (
        trace.has_root
        and not span_batches.has_root(received)
        and not trace.project.runs.filter(key=trace.digest).exists()
    ):
        trace.has_root = False  # it was a server that the agent called, and the agent goes on
        trace.save(update_fields=["has_root"])
        if _waits_on(trace):
            return
    with suppress(projects.ProjectDeleted), transaction.atomic():  # the trace goes with it
        try:
            if any(span.is_of_a_trial for span in received):
                _forget_trial(trace, received)
            elif spans := logs.joined(received, is_live=True):
                _receive(trace, spans)
        except traces.NoAgent:
            pass
        except Refusal as refusal:
            _report(trace, refusal)
    trace.closed_at = timezone.now()
    trace.save(update_fields=["closed_at"])


@prepared.query
def _locked(pk: int) -> QuerySet[OpenTrace]:
    return OpenTrace.objects.select_for_update(of=["self"]).select_related("project__team").filter(pk=pk)


@prepared.query
def _sealed_batches(trace: OpenTrace) -> QuerySet[SpanBatch, bytes | memoryview]:
    return SpanBatch.objects.filter(trace=trace).values_list("sealed", flat=True)


def _receive(trace: OpenTrace, spans: list[Span]) -> None:
    """Most runs pass, so only one that is filed, or that cannot be stored at once, becomes an upload."""
    project, reading = trace.project, _read(trace, spans)
    actor, [sent] = _actor(trace), reading.runs
    if _is_only_a_verdict(sent.bundle):
        judge_trace(actor, project, spans[0].trace_id, word_of_file(sent))
        return
    require_size(project, sent)
    try:
        with transaction.atomic():
            received = receive_run(actor, project, sent, Visibility(project.default_visibility), confirmed=False)
    except projects.ProjectDeleted:
        raise
    except Exception:  # an upload is tried again, and then held where the team sees it
        logger.exception("A trace could not be stored, and waits as an upload.")
        accept_upload(actor, project, _read(trace, spans), was_counted=True)
        return
    if received.was_filed_now:
        finish(Piece(team=project.team, upload=record_upload(actor, project, reading)), received)


def _forget_trial(trace: OpenTrace, received: list[Span]) -> None:
    """Its spans stay sealed like any others, so that a late one from a service that it called is known by them.

    Such a service bears no mark, and its spans may have become a run before the trial's own came. A run that has a
    root of its own stays, since an agent that seeds `random` can repeat the trace id of a real run.
    """
    identity.lock(trace.digest)
    WaitingOutcome.objects.filter(key=trace.digest).delete()
    if all(span.is_of_a_trial or span.parent_id or span.is_log for span in received):
        for run in trace.project.runs.filter(key=trace.digest, created_at__gte=trace.created_at):
            delete_run(Actor.of_job(trace.project.team, HUB), run)


def _read(trace: OpenTrace, spans: list[Span]) -> Reading:
    reading = Reading(keep_passed=True)
    with reading.read_as(otlp.NAME):
        traces.read_trace(spans, NAME, reading)
    reading.runs[0].spans_since = trace.created_at
    settle_outcome(reading.runs[0], trace.project, None, otherwise=Outcome.UNKNOWN)
    return reading


def _is_only_a_verdict(bundle: Bundle) -> bool:
    """Such as a thumbs-down that is sent as a span, long after its run."""
    run = bundle.trajectory
    steps = [step for step in run.events if step.agent_name != EVALUATOR]
    shows_work = any(s.input or s.output or s.error or s.event_type is not EventType.AGENT_STEP for s in steps)
    return not (run.goal or shows_work) and (bundle.outcome is not Outcome.UNKNOWN or "scores" in run.metadata)


def _waits_on(trace: OpenTrace) -> bool:
    patience = limits.TRACE_IDLE_SECONDS if trace.has_root else limits.ROOTLESS_TRACE_IDLE_SECONDS
    left = patience - (timezone.now() - trace.heard_at).total_seconds()
    if left > 0:  # look again soon, since the root may come meanwhile
        kinds.CLOSE_TRACE.enqueue(trace.project.team_id, [trace.pk], min(left, limits.TRACE_IDLE_SECONDS))
    return left > 0


def give_up(trace_id: int) -> None:
    if trace := _locked.first(trace_id):
        with suppress(projects.ProjectDeleted):
            _report(trace, Invalid("A trace failed in every attempt to read it."))
        trace.delete()


def purge_closed() -> None:
    closed = OpenTrace.objects.filter(closed_at__lt=timezone.now() - timedelta(minutes=limits.LATE_SPAN_MINUTES))
    while True:
        with transaction.atomic():
            batch = list(closed.select_for_update(skip_locked=True).values_list("pk", flat=True)[:PURGE_BATCH])
            if not OpenTrace.objects.filter(pk__in=batch).delete()[0]:
                return


def _report(trace: OpenTrace, refusal: Refusal) -> None:
    """The exporter has long had its answer, so the list of uploads is where a fault can be seen."""
    accept_upload(_actor(trace), trace.project, Reading(refusals=[refusal]), was_counted=True)


def _actor(trace: OpenTrace) -> Actor:
    return Actor.of_job(trace.project.team, trace.author, trace.project)
