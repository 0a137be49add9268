"""Going over what is stored: hiding text that slipped through, and redacting again under newer rules or terms."""

from collections.abc import Callable, Sequence

from django.db import transaction
from pydantic import BaseModel, Field

from apps.core.text import as_text
from apps.fixes.drafts import FixDraft
from apps.incidents import changes, diagnoses, policies, privacy, storage
from apps.incidents.drafts import Strict
from apps.incidents.models import Incident
from apps.ingest import duplicates
from apps.jobs.queue import JobKind
from apps.redaction.policy import RULES_VERSION
from apps.teams.access import Actor
from apps.teams.models import Project, Team, Visibility

# Changes, in place, the shapes that one team wrote.
Change = Callable[[Sequence[BaseModel], Team], None]


class Names(BaseModel):
    """The rest of an incident's text: its occurrences' trace ids and the paths that it was pushed as."""

    trace_id: list[str | None]
    path: list[str]


class Hide(Strict):
    text: policies.Term = Field(description="Matched in any case, also inside longer words.")
    everywhere: bool = Field(False, description="Also deny it in the project, and redact its other incidents again.")


@transaction.atomic
def hide(actor: Actor, incident: Incident, asked: Hide) -> bool:
    """Returns whether the incident held the text."""
    actor.require_write_to(incident.project)
    if asked.everywhere:
        policies.change(actor, incident.project, policies.PolicyChange(), also_deny=[asked.text])
        queue_project(actor, incident.project)
    incident = changes.lock(incident)
    exposed = _exposed(incident, [asked.text])

    def change(shapes: Sequence[BaseModel], team: Team) -> None:
        privacy.hide(shapes, incident, team, [asked.text] if team.pk == incident.team_id else exposed)

    found = _rewrite(incident, change)
    actor.record("incident.text_hidden", incident.uid, found=found, everywhere=asked.everywhere)
    return found


@transaction.atomic
def queue_project(actor: Actor, project: Project) -> int:
    actor.require_write_to(project)
    incidents = list(project.incidents.order_by("-pk").values_list("pk", flat=True))
    REDACT_AGAIN.enqueue(project.team_id, incidents)
    actor.record("project.redacted_again", project.slug, incidents=len(incidents), rules_version=RULES_VERSION)
    return len(incidents)


def redact_again(incident_id: int) -> None:
    incident = Incident.objects.select_for_update().filter(pk=incident_id).first()
    if incident is None:
        return
    exposed = _exposed(incident, policies.policy_of(incident.project).deny)

    def change(shapes: Sequence[BaseModel], team: Team) -> None:
        privacy.redact(shapes, incident, Actor.operator(team))
        if exposed and team.pk != incident.team_id:
            privacy.hide(shapes, incident, team, exposed)

    _rewrite(incident, change)
    incident.rules_version = RULES_VERSION
    incident.save(update_fields=["rules_version", "updated_at"])


REDACT_AGAIN = JobKind("redact_again", redact_again, background=True)


def _exposed(incident: Incident, terms: Sequence[str]) -> list[str]:
    """The terms that other teams could read in the incident, and may have quoted.

    Only these are hidden in their text. Otherwise they could learn the rest from what happens to their guesses.
    """
    if not terms:
        return []
    shown = [
        *(
            shape.model_dump(mode="json")
            for shape in (storage.read_trajectory(incident), storage.read_manifest(incident))
        ),
        *incident.diagnoses.filter(visibility=Visibility.HUB).values_list("explanation", "evidence", "agent", "report"),
        *incident.fixes.filter(visibility=Visibility.HUB).values_list("summary", "change"),
    ]
    text = as_text(shown).casefold()
    return [term for term in terms if as_text([term])[2:-2].casefold() in text]


def _rewrite(incident: Incident, change: Change) -> bool:
    """Writes back what changed; the hooks rebuild what was drawn from it. Returns whether the owner sees a change."""
    trajectory, manifest = storage.read_trajectory(incident), storage.read_manifest(incident)
    occurrences, bundle_names = list(incident.occurrences.all()), list(incident.bundle_names.all())
    names = Names(trace_id=[o.trace_id for o in occurrences], path=[name.path for name in bundle_names])
    causes = [(row, diagnoses.as_draft(row)) for row in incident.diagnoses.select_related("team")]
    fixes = [
        (row, FixDraft.model_construct(summary=row.summary, change=row.change))
        for row in incident.fixes.select_related("team")
    ]

    by_team: dict[Team, list[BaseModel]] = {incident.team: [trajectory, manifest, names]}
    for layer, draft in (*causes, *fixes):
        by_team.setdefault(layer.team, []).append(draft)
    changed: set[int] = set()
    for team, shapes in by_team.items():
        before = [shape.model_dump() for shape in shapes]
        change(shapes, team)
        changed |= {id(shape) for shape, old in zip(shapes, before, strict=True) if shape.model_dump() != old}

    if changed & {id(trajectory), id(manifest)}:
        storage.write(incident, trajectory, manifest)
        duplicates.remember(incident, duplicates.digest(trajectory, incident.project))
    for occurrence, trace_id in zip(occurrences, names.trace_id, strict=True):
        if occurrence.trace_id != trace_id:
            incident.occurrences.filter(pk=occurrence.pk).update(trace_id=trace_id)
    incident.bundle_names.exclude(path__in=names.path).delete()
    for diagnosis, cause in causes:
        if id(cause) in changed:
            diagnoses.write(diagnosis, cause)
    for fix, proposal in fixes:
        if id(proposal) in changed:
            fix.summary, fix.change = proposal.summary, proposal.change
            fix.save(update_fields=["summary", "change", "updated_at"])
    shared = (draft for layer, draft in (*causes, *fixes) if layer.visibility == Visibility.HUB)
    return any(id(shape) in changed for shape in (*by_team[incident.team], *shared))
