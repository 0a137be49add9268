"""What a team's readers have said of its lessons."""

from collections.abc import Collection
from dataclasses import dataclass, field

from django.db.models import QuerySet

from apps.core import prepared
from apps.incidents.models import Incident
from apps.lessons import teachers
from apps.lessons.models import Mark
from apps.lessons.teachers import Kin
from apps.teams.models import Team

# Each mark that no other cancels multiplies or divides a lesson's odds by this, up to so many marks.
ODDS_FACTOR, MOST_COUNTED = 3, 4


@dataclass(frozen=True)
class Marks:
    by_reader: dict[str, bool] = field(default_factory=dict)  # whether it helped

    @property
    def helpful(self) -> int:
        return sum(self.by_reader.values())

    @property
    def not_helpful(self) -> int:
        return len(self.by_reader) - self.helpful

    @property
    def factor(self) -> float:
        return float(ODDS_FACTOR) ** max(-MOST_COUNTED, min(MOST_COUNTED, self.helpful - self.not_helpful))

    def weigh(self, chance: float) -> float:
        return chance if self.factor == 1 else chance * self.factor / (chance * self.factor + 1 - chance)


def of_each(kins: Collection[Kin], team: Team) -> dict[Kin, Marks]:
    """When problems have merged, a reader may have several marks in one. The latest holds."""
    found = {kin: Marks() for kin in kins}
    if kins and _any_by(team) and (rows := list(on(kins, team).order_by("pk"))):
        faults = teachers.faults_of({mark.incident_id for mark in rows}, team)
        for mark in rows:
            found.get(faults[mark.incident_id].kin, Marks()).by_reader[mark.reader] = mark.is_helpful
    return found


def on(kins: Collection[Kin], team: Team) -> QuerySet[Mark]:
    return Mark.objects.filter(team=team, incident__in=teachers.within(Incident.objects.listed_for(team), kins))


@prepared.query
def _any_by(team: Team) -> QuerySet[Mark]:
    return Mark.objects.filter(team=team)[:1]
