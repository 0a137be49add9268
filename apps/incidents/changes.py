"""What can happen to an incident after it is stored."""

from django.db import transaction

from apps.core.errors import Conflict, Forbidden
from apps.incidents import hooks
from apps.incidents.models import Incident, Layer
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.teams.rights import Right


def lock(incident: Incident) -> Incident:
    """The current row, locked. Every change to an incident or its layers takes this lock first."""
    locked = Incident.objects.select_for_update(of=["self"]).select_related("project").filter(pk=incident.pk).first()
    if locked is None:
        raise Conflict("The incident was deleted a moment ago.")
    return locked


@transaction.atomic
def set_visibility(actor: Actor, incident: Incident, visibility: Visibility) -> None:
    actor.require(Right.WRITE, incident.project)
    if lock(incident).visibility != visibility:
        incident.visibility = visibility
        incident.save(update_fields=["visibility", "updated_at"])
        hooks.visibility_changed.send(Incident, incident=incident)
        actor.record("incident.shared" if visibility == Visibility.HUB else "incident.unshared", incident.uid)


@transaction.atomic
def delete(actor: Actor, incident: Incident) -> None:
    actor.require(Right.WRITE, incident.project)
    erase(incident)
    actor.record("incident.deleted", incident.uid)


@transaction.atomic
def erase(incident: Incident) -> None:
    locked = lock(incident)
    hooks.deleting.send(Incident, incident=locked, layer=None)
    locked.delete()


@transaction.atomic
def delete_layer(actor: Actor, layer: Layer, incident: Incident) -> None:
    require_author(actor, layer, incident)
    hooks.deleting.send(Incident, incident=lock(incident), layer=layer)
    actor.record(f"{layer._meta.model_name}.deleted", layer.uid)
    layer.delete()


def default_layer_visibility(actor: Actor, incident: Incident) -> Visibility:
    """A team's layers go wherever its incident goes. What it adds to another's stays private until it is shared."""
    return Visibility.HUB if actor.team.pk == incident.team_id else Visibility.TEAM


def require_may_add(actor: Actor, incident: Incident) -> None:
    """Any writer may add to another team's incident. Within its own team, a token keeps to its project."""
    actor.require(Right.WRITE)
    if incident.team_id == actor.team.pk:
        actor.require(Right.WRITE, incident.project)


def require_author(actor: Actor, layer: Layer, incident: Incident) -> None:
    actor.require(Right.WRITE)
    if layer.team_id != actor.team.pk:
        raise Forbidden("Another team wrote this, and only that team can change it.")
    require_may_add(actor, incident)
