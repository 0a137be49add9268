"""The one rule for who may read what. Every read of an incident, or of anything drawn from one, goes through it."""

from typing import Protocol, Self, TypeVar

from django.db import models

from apps.teams.models import Team, Visibility

Row = TypeVar("Row", bound=models.Model)


def _readable_by(team: Team | None, through: str = "") -> models.Q:
    shared = models.Q(**{f"{through}visibility": Visibility.HUB})
    return shared | models.Q(**{f"{through}team": team}) if team else shared


class Visible(models.QuerySet[Row]):
    """For rows with a team and a visibility."""

    def visible_to(self, team: Team | None) -> Self:
        """With None, what every team sees."""
        return self.filter(_readable_by(team))


class VisibleLayers(Visible[Row]):
    """A diagnosis or a fix is never seen more widely than its incident."""

    def visible_to(self, team: Team | None) -> Self:
        return super().visible_to(team).filter(_readable_by(team, through="incident__"))


# An index is scanned too often to afford a join, so its rows hold the rule's outcome as one number: a team's id, or:
EVERY_TEAM = 0
NO_TEAM = -1


class Owned(Protocol):
    team_id: int
    visibility: str


def audience_of(*owned: Owned) -> int:
    """Who may read all of these: an incident, or an incident and one of its layers."""
    teams = {row.team_id for row in owned if row.visibility != Visibility.HUB}
    return NO_TEAM if len(teams) > 1 else next(iter(teams), EVERY_TEAM)


def seen_by_all(*owned: Owned) -> bool:
    return audience_of(*owned) == EVERY_TEAM


def audiences(team: Team) -> list[int]:
    return [team.pk, EVERY_TEAM]
