"""The one rule for who may read what. Every read of an incident, or of anything drawn from one, goes through it."""

from typing import Self, TypeVar

from django.db import models

from apps.teams.models import Team, Visibility

Row = TypeVar("Row", bound=models.Model)


def _readable_by(team: Team, through: str = "") -> models.Q:
    return models.Q(**{f"{through}team": team}) | models.Q(**{f"{through}visibility": Visibility.HUB})


class Visible(models.QuerySet[Row]):
    """For rows with a team and a visibility."""

    def visible_to(self, team: Team) -> Self:
        return self.filter(_readable_by(team))


class VisibleLayers(Visible[Row]):
    """A diagnosis or a fix is never seen more widely than its incident."""

    def visible_to(self, team: Team) -> Self:
        return super().visible_to(team).filter(_readable_by(team, through="incident__"))
