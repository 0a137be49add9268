"""The first steps of a change to an incident: lock it, read it again, and check that the actor may."""

from typing import TypeVar

from apps.core.errors import Forbidden, NotFound
from apps.fixes.models import Fix
from apps.incidents.models import Diagnosis, Incident, Note
from apps.teams.access import Actor
from apps.teams.rights import Right

AnyLayer = TypeVar("AnyLayer", Diagnosis, Fix, Note)


def lock_incident(incident_id: int) -> Incident | None:
    """For jobs. Every change to an incident or to one of its layers holds this lock."""
    return Incident.objects.select_for_update().filter(pk=incident_id).first()


def lock_to_add(actor: Actor, incident_id: int) -> Incident:
    """Any writer may add to another team's incident. Within its own team, a token keeps to its project."""
    incident = Incident.objects.visible_to(actor.team).select_for_update().filter(pk=incident_id).first()
    if incident is None:
        raise NotFound("The incident was deleted or unshared a moment ago.")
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
        raise NotFound(f"The {layer._meta.model_name} was deleted or unshared a moment ago.")
    current.incident = incident
    return current


def lock_own_layer(actor: Actor, layer: AnyLayer) -> AnyLayer:
    layer = lock_layer(actor, layer)
    if layer.team_id != actor.team.pk:
        raise Forbidden("Another team wrote this, and only that team can change it.")
    return layer
