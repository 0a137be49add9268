"""Going over what is stored: hiding text that slipped through, and redacting again under newer rules or terms."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import BaseModel

from apps.contrast import baselines
from apps.core import locks
from apps.core.errors import Conflict
from apps.detection import training as detection
from apps.detection import wording
from apps.fixes.drafts import Certificate, FixDraft
from apps.fixes.models import Experiment, Fix
from apps.history.models import Revision
from apps.incidents import policies, privacy, storage
from apps.incidents.drafts import NoteDraft
from apps.incidents.models import Diagnosis, Incident, Layer, Note, Occurrence
from apps.incidents.visibility import seen_by_all
from apps.ingest import duplicates, labels
from apps.jobs import kinds
from apps.jobs.models import UNFINISHED, Status
from apps.problems import wording as problem_wording
from apps.redaction import redactor
from apps.redaction.policy import RULES_VERSION
from apps.runs import tags, texts
from apps.runs.models import DUE, RunText
from apps.teams.access import Actor
from apps.teams.models import Project, Team
from apps.usecases import branches, cases, channels, checks, fixes, rubrics, shipping
from apps.usecases.diagnoses import propagate
from apps.usecases.incidents import store_run
from apps.usecases.locking import lock_incident
from apps.usecases.runs import lock_run

# Changes, in place, the shapes that one team wrote.
Change = Callable[[Sequence[BaseModel], Team], None]

# Each kind of layer, with the way to its incident.
LAYERS: dict[Any, str] = {
    Diagnosis: "incident",
    Fix: "incident",
    Experiment: "fix__incident",
    Note: "incident",
    Revision: "incident",
}


class ExperimentText(BaseModel):
    note: str | None
    certificate: Certificate | None
    release: str | None
    commit: str | None
    withdrawal_reason: str | None
    replicator: str | None = None  # only if a bundle named it


class RevisionText(BaseModel):
    text: str
    change: Any


class Names(BaseModel):
    """The rest of an incident's text: its occurrences' trace ids and the paths that it was pushed as."""

    trace_id: list[str | None]
    path: list[str]


def hide(incident: Incident, text: str) -> bool:
    """In a locked incident. Returns whether it held the text."""
    stored = Stored(incident)
    exposed = stored.exposed([text])

    def change(shapes: Sequence[BaseModel], team: Team) -> None:
        privacy.hide(shapes, incident, team, [text] if team.pk == incident.team_id else exposed)

    labels.hide_in_category_names(incident, [text], exposed)
    return stored.rewrite(change) | branches.rewrite(incident, change)


def redact_again(incident_id: int) -> None:
    incident = lock_incident(incident_id)
    if incident is None:
        return
    stored = Stored(incident)
    exposed = stored.exposed(policies.policy_of(incident.project).deny)

    def hide_exposed(shapes: Sequence[BaseModel], team: Team) -> None:
        if exposed and team.pk != incident.team_id:
            privacy.hide(shapes, incident, team, exposed)

    def change(shapes: Sequence[BaseModel], team: Team) -> None:
        privacy.redact(shapes, incident, Actor.operator(team))
        hide_exposed(shapes, team)

    labels.hide_in_category_names(incident, [], exposed)
    stored.rewrite(change)
    if exposed:
        branches.rewrite(incident, hide_exposed)
    branches.queue_again(incident)
    incident.rules_version = RULES_VERSION
    incident.save(update_fields=["rules_version", "updated_at"])


def hide_in_run(text: RunText, term: str) -> bool:
    """In a locked run that has no incident. Returns whether it held the term."""
    return _rewrite_run(text, lambda shapes, team: privacy.hide(shapes, text, team, [term]))


def redact_runs_again(project_id: int) -> None:
    """The project's runs that are marked for it, one in each job."""
    marked = RunText.objects.filter(project=project_id, rules_version=DUE).select_related("run__project__team")
    if (found := marked.order_by("-pk").first()) is None:
        return
    actor = Actor.operator(found.run.project.team)
    with suppress(Conflict):  # it was deleted meanwhile
        opened = lock_run(actor, found.run)
        if opened.text.pk and not opened.run.incident:
            _rewrite_run(opened.text, lambda shapes, _: privacy.redact(shapes, opened.text, actor))
    RunText.objects.filter(pk=found.pk).update(rules_version=RULES_VERSION)
    kinds.REDACT_RUNS_AGAIN.enqueue(found.team_id, [project_id])


def _rewrite_run(text: RunText, change: Change) -> bool:
    remarks, contents = texts.remarks_of(text), texts.own_contents(text)
    before = (text.remarks, text.contents)
    change([remarks, *filter(None, [contents])], text.project.team)
    texts.set_remarks(text, remarks)
    texts.set_contents(text, contents)
    if is_changed := (text.remarks, text.contents) != before:
        text.save(update_fields=["remarks", "contents", "size", "shape", "agents"])
        if text.teaches:
            detection.queue(text.team_id, text.project_id)
        baselines.queue(text.team_id, text.project_id)
    return is_changed


def redact_outside_incidents(project_id: int) -> None:
    """The rest of what the project's team wrote: its labels, its runs, and its layers on other teams' incidents."""
    locks.lock("project", project_id, shared=True)  # hiding goes through the same tables, in another order
    project = Project.objects.filter(pk=project_id).first()
    if project is None:
        return
    team = project.team
    policies.lock_team_terms(team, shared=False)
    labels.redact_again(project)
    tags.redact_again(project)
    redact_checks_and_rubric(Actor.operator(team), project, wording.redactor_of(project))
    if project.run_texts.filter(run__incident=None).update(rules_version=DUE):
        kinds.REDACT_RUNS_AGAIN.debounce(team.pk, project.pk, 0)
    if policies.policy_of(project).deny:
        kinds.REDACT_GUEST_LAYERS.enqueue(team.pk, guest_incidents(team))
    problem_wording.rewrite_texts(project, wording.redactor_of(project))
    hide = partial(privacy.hide_texts, terms=policies.policy_of(project).deny)
    problem_wording.drop_links(project, hide)
    channels.rewrite_texts(project, hide, problem_wording.as_tags(project, "environment"))
    shipping.rewrite_releases(project, problem_wording.as_tags(project))


def redact_checks_and_rubric(actor: Actor, project: Project, redact: wording.Redact) -> None:
    checks.redact_checks(actor, project, redact)
    rubrics.redact_rubric(project, redact)
    cases.redact_cases(actor, project, redact)


def redact_guest_layers(incident_id: int) -> None:
    """Hides each team's deny terms in what it added to another's incident."""
    incident = lock_incident(incident_id)
    if incident is None:
        return

    def change(shapes: Sequence[BaseModel], team: Team) -> None:
        if team.pk != incident.team_id:
            privacy.hide(shapes, incident, team, policies.team_deny_terms(team))

    Stored(incident).rewrite(change)
    branches.rewrite(incident, change)


class Stored:
    """All the text of a locked incident."""

    def __init__(self, incident: Incident) -> None:
        self.incident = incident
        self.trajectory, self.manifest = storage.read_trajectory(incident), storage.read_manifest(incident)
        self.run: list[BaseModel] = [self.trajectory, self.manifest]
        self.layers = {
            layer: _text_of(layer)
            for model, path in LAYERS.items()
            for layer in model.objects.filter(**{path: incident})
        }
        self.shared = [
            text for layer, text in self.layers.items() if seen_by_all(layer, getattr(layer, "fix", None) or layer)
        ]

    def exposed(self, terms: Sequence[str]) -> list[str]:
        """The terms that other teams could read in the incident, and may have quoted.

        Only these are hidden in their text. Otherwise they could learn the rest from what happens to their guesses.
        """
        if not terms:
            return []
        shown = privacy.free_fields([*self.run, *self.shared])
        return redactor.terms_in([redactor.Field(name, getattr(shape, name)) for shape, name in shown], terms)

    def rewrite(self, change: Change) -> bool:
        """Writes back what changed, and rebuilds what was drawn from it. Returns whether the owner sees that."""
        incident = self.incident
        occurrences = list(incident.occurrences.all())
        names = Names(trace_id=[o.trace_id for o in occurrences], path=[n.path for n in incident.bundle_names.all()])
        remarks = {text: texts.remarks_of(text) for text in RunText.objects.filter(run__incident=incident)}
        by_team: dict[Team, list[BaseModel]] = {incident.team: [*self.run, names, *remarks.values()]}
        for layer, text in self.layers.items():
            worded = layer.diagnosis if isinstance(layer, Revision) else layer
            for team in filter(None, [layer.team, getattr(worded, "words_from", None)]):
                by_team.setdefault(team, []).append(text)
        changed: set[int] = set()
        for team, shapes in by_team.items():
            before = [shape.model_dump() for shape in shapes]
            change(shapes, team)
            changed |= {id(shape) for shape, old in zip(shapes, before, strict=True) if shape.model_dump() != old}

        if any(id(shape) in changed for shape in self.run):
            store_run(incident, self.trajectory, self.manifest)
            detection.queue(incident.team_id, incident.project_id)
            # Another team's model may be about to quote it, and that team's text is not checked against it.
            for asked in (incident.analyses, incident.recoveries):
                asked.filter(status__in=UNFINISHED).exclude(team=incident.team).update(
                    status=Status.FAILED, error="Text in the run was hidden meanwhile; ask again.", sealed=None
                )
            duplicates.remember(incident, duplicates.digest(self.trajectory, incident.project))
        _write_names(incident, occurrences, names)
        for run_text, own in remarks.items():
            if id(own) in changed:
                texts.set_remarks(run_text, own)
                run_text.save(update_fields=["remarks"])
        for layer, text in self.layers.items():
            if id(text) in changed:
                _write_back(layer, text)
        return any(id(shape) in changed for shape in (*by_team[incident.team], *self.shared))


def _write_names(incident: Incident, occurrences: Sequence[Occurrence], names: Names) -> None:
    for occurrence, trace_id in zip(occurrences, names.trace_id, strict=True):
        if occurrence.trace_id != trace_id:
            incident.occurrences.filter(pk=occurrence.pk).update(trace_id=trace_id)
    incident.bundle_names.exclude(path__in=names.path).delete()


def _text_of(layer: Diagnosis | Fix | Experiment | Note | Revision) -> BaseModel:
    match layer:
        case Diagnosis():
            return layer.as_draft()
        case Fix():
            return FixDraft.model_construct(summary=layer.summary, change=layer.change)
        case Revision():
            return RevisionText(text=layer.text, change=layer.change)
        case Experiment():
            imported = {"replicator": layer.replicator} if layer.team_id == layer.fix.team_id else {}
            own = {name: getattr(layer, name) for name in ExperimentText.model_fields if name != "replicator"}
            return ExperimentText(**own, **imported)
    return NoteDraft.model_construct(text=layer.text)


def _write_back(layer: Layer, text: BaseModel) -> None:
    for name, value in text.model_dump(mode="json", include=text.model_fields_set).items():
        setattr(layer, name, value)
    layer.save()
    if isinstance(layer, Diagnosis):
        propagate(layer, text_changed=True)
    elif isinstance(layer, Experiment):  # the fix's assessment quotes its release and commit
        fixes.reassess(Actor.operator(layer.fix.team), layer.fix)


def guest_incidents(team: Team) -> list[int]:
    """Other teams' incidents that this one has added to."""
    theirs = (
        (model.objects.filter(team=team).exclude(**{f"{path}__team": team}), path) for model, path in LAYERS.items()
    )
    return sorted({incident for rows, path in theirs for incident in rows.values_list(path, flat=True)})
