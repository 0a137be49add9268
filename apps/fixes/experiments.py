"""What a fix's stored experiments show, for its own team and for each team that replicated it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from apps.fixes import verdicts
from apps.fixes.drafts import ExperimentDraft
from apps.fixes.models import Experiment, Fix
from apps.incidents.models import Diagnosis
from apps.teams.models import Team


@dataclass(frozen=True)
class Replication:
    team: str
    assessment: verdicts.Assessment


def replications(fix: Fix, reader: Team) -> list[Replication]:
    groups: dict[tuple[int, str], list[Experiment]] = {}
    for experiment in fix.experiments.visible_to(reader):
        if experiment.replicator is not None:
            groups.setdefault((experiment.team_id, _credit(experiment, fix)), []).append(experiment)
    return [Replication(name, assess(rows)) for (_, name), rows in groups.items()]


def assessment_with(experiment: Experiment) -> verdicts.Assessment:
    """Of all that the same team ran on the same fix."""
    if experiment.replicator is None:
        return assessment_of(experiment.fix)
    ours = experiment.fix.experiments.filter(team=experiment.team, replicator=experiment.replicator)
    return assess(ours)


def assess(rows: Iterable[Experiment]) -> verdicts.Assessment:
    return verdicts.assess(
        [verdicts.Record(as_draft(row), row.uid, row.created_at, row.attempt_number, row.withdrawn_at) for row in rows]
    )


def assessment_of(fix: Fix) -> verdicts.Assessment:
    return verdicts.Assessment(**fix.assessment | {"verdict": fix.verdict})


def mark_verified(diagnoses: Iterable[Diagnosis], visible_fixes: Sequence[Fix]) -> None:
    """A diagnosis is borne out when a certified replay from its step verifies a fix of its team, or the incident's."""
    for diagnosis in diagnoses:
        diagnosis.intervention_verified = diagnosis.names_a_cause and any(
            fix.team_id in (diagnosis.team_id, diagnosis.incident.team_id)
            and diagnosis.position in fix.assessment.get("verified_at", [])
            for fix in visible_fixes
        )


def as_draft(experiment: Experiment) -> ExperimentDraft:
    return ExperimentDraft(**{name: getattr(experiment, name) for name in ExperimentDraft.model_fields})


def _credit(experiment: Experiment, fix: Fix) -> str:
    """A bundle can name any team, and must not pass for this hub's team of that name."""
    return f"{experiment.replicator} (imported)" if experiment.team_id == fix.team_id else str(experiment.replicator)
