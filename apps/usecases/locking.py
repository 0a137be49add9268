"""The first steps of a change: lock, read again, and check that the actor may."""

from typing import TypeVar

from apps.core.errors import Conflict, Forbidden
from apps.fixes.models import Fix
from apps.incidents.models import Diagnosis, Incident, Note
from apps.teams.access import Actor
from apps.teams.models import Membership
from apps.teams.projects import ProjectDeleted
from apps.teams.rights import Right, member_rights

AnyLayer = TypeVar("AnyLayer", Diagnosis, Fix, Note)


def lock_members(actor: Actor, right: Right) -> list[Membership]:
    """For a change that lets someone in, which a person who has just lost the right must not slip through."""
    memberships = list(actor.team.memberships.select_for_update(of=["self"]).select_related("user").order_by("pk"))
    actor.require(right)
    if actor.user and not any(m.user == actor.user and right in member_rights(m) for m in memberships):
        raise Forbidden("Your role in the team changed a moment ago.")
    return memberships


def lock_incident(incident_id: int) -> Incident | None:
    """For jobs. Every change to an incident or to one of its layers holds this lock."""
    return Incident.objects.select_for_update().filter(pk=incident_id).first()


def lock_to_add(actor: Actor, incident_id: int) -> Incident:
    """Any writer may add to another team's incident. Within its own team, a token keeps to its project."""
    incident = Incident.objects.visible_to(actor.team).select_for_update().filter(pk=incident_id).first()
    if incident is None:
        raise Conflict("The incident was deleted or unshared a moment ago.")
    if incident.project.deleted_at:
        raise ProjectDeleted(incident.project)
    actor.require(Right.WRITE, incident.project if incident.team_id == actor.team.pk else None)
    return incident


def lock_to_change(actor: Actor, incident_id: int) -> Incident:
    incident = lock_to_add(actor, incident_id)
    actor.require(Right.WRITE, incident.project)
    return incident


def lock_layer(actor: Actor, layer: AnyLayer) -> AnyLayer:
    """The layer as it is now, with its incident locked."""
    incident = lock_to_add(actor, layer.incident_id)
    current = type(layer).objects.visible_to(actor.team).filter(pk=layer.pk).first()
    if current is None:
        raise Conflict(f"The {layer._meta.model_name} was deleted or unshared a moment ago.")
    current.incident = incident
    return current


def lock_own_layer(actor: Actor, layer: AnyLayer) -> AnyLayer:
    layer = lock_layer(actor, layer)
    if layer.team_id != actor.team.pk:
        raise Forbidden("Another team wrote this, and only that team can change it.")
    return layer
