"""Going over what is stored: hiding text that slipped through, and redacting again under newer rules or terms."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from apps.incidents import policies, privacy, storage
from apps.incidents.models import Incident
from apps.ingest import duplicates, labels, layer_texts
from apps.jobs.queue import JobKind
from apps.redaction import redactor
from apps.redaction.policy import RULES_VERSION
from apps.teams.access import Actor
from apps.teams.models import Project, Team

# Changes, in place, the shapes that one team wrote.
Change = Callable[[Sequence[BaseModel], Team], None]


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
    return stored.rewrite(change)


def redact_again(incident_id: int) -> None:
    incident = Incident.objects.select_for_update().filter(pk=incident_id).first()
    if incident is None:
        return
    stored = Stored(incident)
    exposed = stored.exposed(policies.policy_of(incident.project).deny)

    def change(shapes: Sequence[BaseModel], team: Team) -> None:
        privacy.redact(shapes, incident, Actor.operator(team))
        if exposed and team.pk != incident.team_id:
            privacy.hide(shapes, incident, team, exposed)

    labels.hide_in_category_names(incident, [], exposed)
    stored.rewrite(change)
    incident.rules_version = RULES_VERSION
    incident.save(update_fields=["rules_version", "updated_at"])


def redact_outside_incidents(project_id: int) -> None:
    """The rest of what the project's team wrote: its labels, and its layers on other teams' incidents."""
    project = Project.objects.filter(pk=project_id).first()
    if project is None:
        return
    team = project.team
    policies.lock_team_terms(team, shared=False)
    labels.redact_again(project)
    if policies.policy_of(project).deny:
        REDACT_GUEST_LAYERS.enqueue(team.pk, layer_texts.other_teams_incidents_written_on(team))


def redact_guest_layers(incident_id: int) -> None:
    """Hides each team's deny terms in what it added to another's incident."""
    incident = Incident.objects.select_for_update().filter(pk=incident_id).first()
    if incident is None:
        return

    def change(shapes: Sequence[BaseModel], team: Team) -> None:
        if team.pk != incident.team_id:
            privacy.hide(shapes, incident, team, policies.team_deny_terms(team))

    Stored(incident).rewrite(change)


REDACT_AGAIN = JobKind("redact_again", redact_again, background=True)
REDACT_OUTSIDE = JobKind("redact_outside_incidents", redact_outside_incidents, background=True)
REDACT_GUEST_LAYERS = JobKind("redact_guest_layers", redact_guest_layers, background=True)


class Stored:
    """All the text of a locked incident."""

    def __init__(self, incident: Incident) -> None:
        self.incident = incident
        self.trajectory, self.manifest = storage.read_trajectory(incident), storage.read_manifest(incident)
        self.run: list[BaseModel] = [self.trajectory, self.manifest]
        self.layers = layer_texts.of(incident)
        self.shared = [text.shape for text in self.layers if text.is_shared]

    def exposed(self, terms: Sequence[str]) -> list[str]:
        """The terms that other teams could read in the incident, and may have quoted.

        Only these are hidden in their text. Otherwise they could learn the rest from what happens to their guesses.
        """
        if not terms:
            return []
        shown = privacy.free_fields([*self.run, *self.shared])
        return redactor.terms_in([redactor.Field(name, getattr(shape, name)) for shape, name in shown], terms)

    def rewrite(self, change: Change) -> bool:
        """Writes back what changed; the hooks rebuild what was drawn from it. Returns whether the owner sees that."""
        incident = self.incident
        occurrences = list(incident.occurrences.all())
        names = Names(trace_id=[o.trace_id for o in occurrences], path=[n.path for n in incident.bundle_names.all()])
        by_team: dict[Team, list[BaseModel]] = {incident.team: [*self.run, names]}
        for text in self.layers:
            by_team.setdefault(text.layer.team, []).append(text.shape)
        changed: set[int] = set()
        for team, shapes in by_team.items():
            before = [shape.model_dump() for shape in shapes]
            change(shapes, team)
            changed |= {id(shape) for shape, old in zip(shapes, before, strict=True) if shape.model_dump() != old}

        if any(id(shape) in changed for shape in self.run):
            storage.write(incident, self.trajectory, self.manifest)
            duplicates.remember(incident, duplicates.digest(self.trajectory, incident.project))
        for occurrence, trace_id in zip(occurrences, names.trace_id, strict=True):
            if occurrence.trace_id != trace_id:
                incident.occurrences.filter(pk=occurrence.pk).update(trace_id=trace_id)
        incident.bundle_names.exclude(path__in=names.path).delete()
        for text in self.layers:
            if id(text.shape) in changed:
                text.write_back()
        return any(id(shape) in changed for shape in (*by_team[incident.team], *self.shared))
