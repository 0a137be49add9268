"""Keeps a large team's overview quick, by counting in the background."""

from datetime import timedelta

from django.utils import timezone

from apps.jobs import kinds
from apps.problems import snapshots
from apps.problems.models import Snapshot
from apps.problems.snapshots import Figures, Lists
from apps.teams.models import Team

# A visit has them counted again once they are this old, and so many times as old as counting them took.
FRESH_FOR = timedelta(minutes=1)
REST_FACTOR = 20


def figures_of(team: Team, shown: Lists) -> tuple[Figures, bool]:
    """And whether they were stored earlier."""
    if not snapshots.is_large(team):
        return snapshots.take(team, shown), False
    if (row := Snapshot.objects.filter(team=team).first()) is None:
        return _store(team), False
    figures = Figures.model_validate(row.figures)
    if timezone.now() - figures.taken_at > max(FRESH_FOR, REST_FACTOR * row.took):
        kinds.COUNT_OVERVIEW.debounce(team.pk, team.pk, 0)
    return figures, True


def count_again(team_id: int) -> None:
    for team in Team.objects.filter(pk=team_id):
        _store(team)


def queue_large_teams() -> None:
    """Hourly, so that the first visit of a day does not show yesterday's."""
    for team in filter(snapshots.is_large, Team.objects.all()):
        kinds.COUNT_OVERVIEW.debounce(team.pk, team.pk, 0)


def _store(team: Team) -> Figures:
    figures = snapshots.take(team, snapshots.lists(team))
    fields = {"figures": figures.model_dump(mode="json"), "took": timezone.now() - figures.taken_at}
    Snapshot.objects.update_or_create(team=team, defaults=fields)
    return figures
