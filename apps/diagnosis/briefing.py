"""What a model is told of an incident, and how its answer joins the locator's. Nothing here stores anything."""

from collections.abc import Mapping, Sequence

from django.conf import settings

from apps.contrast import explaining
from apps.detection.outline import Outline, outline
from apps.diagnosis import leads, prior
from apps.diagnosis.agreement import Agreement, Combined
from apps.diagnosis.background import Background
from apps.diagnosis.prompts import Brief
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.llm import client
from apps.runs.models import Run
from apps.runs.outcomes import TEACHERS, Outcome
from apps.teams.models import Team

# The model's step has this weight, and the locator's probabilities share the rest. So the locator overrules the model
# only when it gives its own step two thirds more. A product would count it twice, as the model is told its suspects.
MODEL_WEIGHT = 0.4


def full_room() -> int:
    """For a whole prompt, in bytes."""
    return (settings.LLM_CONTEXT_TOKENS - settings.LLM_REPLY_TOKENS) * client.BYTES_PER_TOKEN


def brief(
    team: Team,
    incident: Incident,
    trajectory: Trajectory,
    suspects: Sequence[int],
    lessons: str,
    room: int,
    *,
    runs: bool = True,
) -> Brief:
    """As `team` may see it. `trajectory` is the incident's, and none of the incident's diagnoses is read.

    `runs` adds what was expected, the outcome's reason, the contrast and the nearest passed run, if the incident is the
    team's own. With neither that nor `suspects`, nothing says where the run went wrong.
    """
    own = explaining.alone(trajectory).findings if suspects else []
    signs = [finding for finding in own if finding.kind not in prior.NO_CAUSE]
    if not runs or team.pk != incident.team_id:
        return Brief(trajectory, suspects, lessons, room, Background(findings=signs))
    remarks, explanation = explaining.remarks_of(incident), leads.explain(team, incident, trajectory)
    findings = [f for f in explanation.findings if f.kind not in prior.NO_CAUSE and (suspects or f.uses_other_runs)]
    reasons = [reason for source in TEACHERS for reason in remarks.explanations if reason.source == source]
    passed = _passed_run(incident, explanation.nearest_run)
    draws_on_runs = bool(remarks.expected is not None or reasons or passed or findings != signs)
    background = Background(remarks.expected, reasons, findings, passed, draws_on_runs)
    return Brief(trajectory, suspects, lessons, room, background)


def combine(position: int, suspects: Mapping[int, float]) -> Combined:
    """The model's step, pooled with the locator's probabilities by position. There is at least one suspect."""
    first = max(suspects, key=suspects.__getitem__)
    overrules = (1 - MODEL_WEIGHT) * (suspects[first] - suspects.get(position, 0)) > MODEL_WEIGHT
    agreement = Agreement.PARTLY if position in suspects else Agreement.DISAGREE
    return Combined(
        position=first if overrules else position,
        agreement=Agreement.AGREE if position == first else agreement,
        model_position=position,
        locator_position=first,
        locator_probability=suspects[first],
    )


def _passed_run(incident: Incident, run_id: int | None) -> Outline | None:
    """The baseline is built a little later than outcomes change, so its run may have failed since."""
    if run_id is None or Run.objects.filter(pk=run_id, outcome=Outcome.FAILED).exists():
        return None
    trajectory = explaining.reader(incident.project)(run_id)
    return outline(trajectory) if trajectory else None
