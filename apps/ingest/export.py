"""An incident, or a run, as a bundle that AgentDebugX opens and that any hub takes back."""

from datetime import timedelta

from apps.core.text import one_line
from apps.core.types import JsonObject
from apps.fixes import experiments
from apps.fixes.models import Experiment
from apps.fixes.overview import Overview, overview
from apps.incidents import storage
from apps.incidents.drafts import State
from apps.incidents.models import Incident
from apps.incidents.shapes import Report, Trajectory, event_id_at
from apps.ingest import reports
from apps.ingest.bundle import Bundle, BundledExperiment, BundledFix, BundledWithdrawal
from apps.runs import texts
from apps.runs.models import Run
from apps.runs.overview import overviews
from apps.teams.models import Team

SCHEMA_VERSION = "1.0.0"
GOAL_SUMMARY_LENGTH = 200
LONGEST = timedelta(days=36_500)  # a wrong clock must not carry the end of a run past the year 9999

# AgentDebugX fills these in when they are absent, but refuses null.
NEVER_NULL = ("started_at", "timestamp", "finding_id")


def bundle(incident: Incident, team: Team, bundle_id: str | None = None) -> JsonObject:
    """The same bytes for the same state, since pull caches by content."""
    seen, trajectory = overview(incident, team), storage.read_trajectory(incident)
    trajectory.trace_id = trajectory.trace_id or storage.stand_in_trace_id(incident)
    for position, event in enumerate(trajectory.events):
        event.trace_id = event.trace_id or trajectory.trace_id
        event.event_id = event.event_id or event_id_at(position)
    report = _report(seen, trajectory)
    return {
        "manifest": _manifest(incident, trajectory, report, bundle_id),
        "trajectory": _with_children(trajectory.model_dump(mode="json"), "events"),
        "report": report and _with_children(report.model_dump(mode="json"), "findings"),
        **layers(seen, team),
    }


def run_bundle(run: Run) -> JsonObject | None:
    """For the run's own team. None once its steps have gone."""
    if (contents := texts.contents_of(run, texts.text_of(run))) is None:
        return None
    [seen] = overviews([run])
    whole = (
        bundle(run.incident, run.project.team) if run.incident else contents.model_dump(mode="json", exclude_none=True)
    )
    # Runs of one incident share their steps, so each needs an id of its own to count elsewhere.
    trace_id = seen.remarks.trace_id or f"run_{run.uid}"
    ended_at = (
        None if run.duration_ms is None else run.happened_at + min(timedelta(milliseconds=run.duration_ms), LONGEST)
    )
    times = {"started_at": run.happened_at.isoformat(), "ended_at": ended_at and ended_at.isoformat()}
    whole["trajectory"] |= {"trace_id": trace_id, **times}
    return whole | {
        "outcome": run.outcome,
        "tags": seen.tags,
        "expected": seen.remarks.expected,
        "exported_run": run.uid,
    }


def drop_what_it_repeats(returned: Bundle, run: Run) -> None:
    """For a run's export that comes back. Its outcome may have been anyone's word, and must not become the file's."""
    [seen] = overviews([run])
    returned.trajectory.trace_id = seen.remarks.trace_id
    if returned.outcome == run.outcome:
        returned.outcome = None
    if returned.tags == seen.tags:
        returned.tags = None


def layers(seen: Overview, team: Team) -> JsonObject:
    """The parts of a bundle that need none of its steps."""
    return {
        "diagnoses": [{"id": d.uid, **d.as_draft().model_dump(mode="json")} for d in seen.diagnoses[::-1]],
        "fixes": _fixes(seen, team),
    }


def _fixes(seen: Overview, team: Team) -> list[JsonObject]:
    uids = {diagnosis.pk: diagnosis.uid for diagnosis in seen.diagnoses}
    bundled = {
        fix.pk: BundledFix(
            summary=fix.summary,
            change=fix.change,
            strategy=fix.strategy,
            verdict=fix.verdict,
            diagnosis=uids.get(fix.diagnosis_id or 0),
        )
        for fix in seen.fixes
    }
    for row in Experiment.objects.visible_to(team).filter(fix__in=bundled):
        bundled[row.fix_id].experiments.append(_experiment(row))
    return [fix.model_dump(mode="json") for fix in bundled.values()]


def _experiment(row: Experiment) -> BundledExperiment:
    reason = row.withdrawal_reason
    return BundledExperiment(
        **dict(experiments.as_draft(row)),
        id=row.key,
        replicator=row.replicator,
        created_at=row.created_at,
        attempt_number=row.attempt_number,
        withdrawn=BundledWithdrawal(reason=reason, at=row.withdrawn_at) if reason else None,
    )


def _report(seen: Overview, trajectory: Trajectory) -> Report | None:
    diagnosis = next((d for d in seen.diagnoses if d.state != State.REJECTED), None)
    if diagnosis is None:
        return None
    draft, events = diagnosis.as_draft(), trajectory.events
    suggestions = [fix.summary for fix in seen.fixes if fix.diagnosis_id in (None, diagnosis.pk)]
    report = draft.report or reports.as_report(draft, events, suggestions)
    report.trace_id = trajectory.trace_id
    report.report_id = report.report_id or f"report_{diagnosis.uid}"
    report.generated_at = report.generated_at or diagnosis.created_at
    report.metadata[reports.REPEATS] = diagnosis.uid
    return report


def _manifest(incident: Incident, trajectory: Trajectory, report: Report | None, bundle_id: str | None) -> JsonObject:
    manifest = storage.read_manifest(incident)
    manifest.bundle_id = bundle_id or manifest.bundle_id or f"bundle_{incident.uid}"
    manifest.created_at = manifest.created_at or incident.created_at
    modes = [finding.failure_mode for finding in report.findings] if report else []
    return {
        "schema_version": SCHEMA_VERSION,
        **manifest.model_dump(mode="json", exclude_none=True),
        "trace_id": trajectory.trace_id,
        "framework": trajectory.framework,
        "goal_summary": trajectory.goal and one_line(trajectory.goal, GOAL_SUMMARY_LENGTH),
        "failure_families": sorted({mode.family for mode in modes}),
        "failure_mode_ids": sorted({mode.mode_id for mode in modes}),
        "root_cause_step_index": report and report.root_cause_step_index,
        "root_cause_agent": report and report.root_cause_agent,
        "n_events": len(trajectory.events),
        "has_report": report is not None,
        "has_artifacts": bool(manifest.artifacts),
        "scrubbed": True,
        "scrubber_version": f"errorhub-{incident.rules_version}",
    }


def _with_children(shape: JsonObject, children: str) -> JsonObject:
    return _without_nulls(shape) | {children: [_without_nulls(child) for child in shape[children]]}


def _without_nulls(shape: JsonObject) -> JsonObject:
    return {name: value for name, value in shape.items() if value is not None or name not in NEVER_NULL}
