"""Proposes the check of a regression case, and tries one on a project's runs. It only reads."""

from collections.abc import Sequence
from itertools import islice

from apps.contrast import baselines, explaining
from apps.contrast.peers import Peers
from apps.detection import past_runs, wording
from apps.detection.checked_run import CheckedRun
from apps.detection.outline import outline
from apps.detection.rules import AnyRule
from apps.incidents import storage
from apps.incidents.drafts import State
from apps.incidents.groups import Recurrence
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Trajectory
from apps.regression import rule_ranking
from apps.regression.rule_candidates import Candidates
from apps.regression.rule_evidence import Evidence, Sample, weigh
from apps.regression.rule_ranking import Blame, Proposal
from apps.runs.outcomes import Outcome
from apps.runs.shapes import Remarks
from apps.teams.models import Project

# Someone waits for these.
MAX_FAILED, MAX_PASSED, READING_SECONDS = 20, 300, 3
MAX_PROPOSALS = 5


def propose(incident: Incident, project: Project | None = None) -> list[Proposal]:
    """The best first. `project` is the case's. Of another team's incident, only what that team shared is used."""
    project = project or incident.project
    failed = _failed(failed_runs(incident, project))
    trajectory = failed[0].run.trajectory
    remarks = explaining.remarks_of(incident) if incident.team_id == project.team_id else Remarks()
    peers = _peers(project, trajectory)
    passed = _passed(project, trajectory, peers)
    like = [sample.run for sample in passed if sample.is_like]
    if not like:  # runs with no outcome can suggest a rule, though they cannot speak for it
        like = [run for _, run in past_runs.read(project, peers, READING_SECONDS)]
    candidates = Candidates(failed[0].run, remarks.expected, baselines.of_project(project.pk), like)
    findings = explaining.in_project(project, trajectory, remarks).findings
    checks = {check.uid: check.rule for check in project.checks.filter(is_on=True)}
    leads = rule_ranking.leads(candidates, findings, checks, _blame(incident, project))
    redact = wording.redactor_of(project)
    ranked = rule_ranking.ranked(leads, failed, passed)
    return list(islice((each for each in ranked if not wording.hidden_in(each.rule, redact)), MAX_PROPOSALS))


def try_rule(project: Project, rule: AnyRule, failed: Sequence[Incident]) -> Evidence:
    """The first incident is the case's own."""
    samples = _failed(failed)
    trajectory = samples[0].run.trajectory
    return weigh(rule, samples, _passed(project, trajectory, _peers(project, trajectory)))


def failed_runs(incident: Incident, project: Project) -> list[Incident]:
    """It, and then the latest of its problem, which only its own team may know of."""
    if incident.team_id != project.team_id:
        return [incident]
    problem = Recurrence.objects.filter(incident=incident).values("problem")
    others = Incident.objects.filter(recurrence__problem__in=problem, withdrawn_at=None).exclude(pk=incident.pk)
    return [incident, *others.filter(step_count__lte=past_runs.MAX_RUN_STEPS).order_by("-pk")[: MAX_FAILED - 1]]


def _blame(incident: Incident, project: Project) -> Blame | None:
    diagnoses = Diagnosis.objects.visible_to(project.team).filter(incident=incident, position__lt=incident.step_count)
    if (best := diagnoses.causes().best_first().first()) and best.position is not None:
        return Blame(best.position, best.explanation, best.state == State.CONFIRMED)
    return None


def _failed(incidents: Sequence[Incident]) -> list[Sample]:
    return [Sample(CheckedRun(storage.read_trajectory(each)), each.get_absolute_url()) for each in incidents]


def _peers(project: Project, trajectory: Trajectory) -> list[int]:
    return [peer.run.id for peer in Peers.of(outline(trajectory), baselines.of_project(project.pk)).closest]


def _passed(project: Project, trajectory: Trajectory, peers: list[int]) -> list[Sample]:
    """Those of like tasks, and the latest. Where runs state their task's id, that decides which are alike."""
    known = project.run_texts.filter(teaches=True, outcome=Outcome.PASSED).order_by("-pk").values_list("pk", flat=True)
    ids = list(dict.fromkeys([*known.filter(pk__in=peers), *known[:MAX_PASSED]]))
    found = list(past_runs.read(project, ids, READING_SECONDS))
    same = [run.pk for run, each in found if trajectory.task_id and each.trajectory.task_id == trajectory.task_id]
    return [Sample(each, run.get_absolute_url(), run.pk in (same or peers)) for run, each in found]
