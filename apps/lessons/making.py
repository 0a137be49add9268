"""Makes lessons from incidents."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.fixes.models import Fix
from apps.fixes.overview import overviews
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.visibility import seen_by_all
from apps.teams.models import Team


@dataclass(frozen=True)
class Lesson:
    incident: Incident
    diagnosis: Diagnosis | None
    fixes: list[Fix]
    is_own: bool
    is_private: bool  # it says something that only its reader's team may see
    sources: list[int]  # the incidents whose words it holds; `from_incidents` makes it again from them


def from_incidents(team: Team, incidents: Sequence[int]) -> list[Lesson]:
    """In their order, as `team` may see them now. No diagnosis or fix of any other incident is read."""
    found = overviews(Incident.objects.visible_to(team).filter(pk__in=incidents), team)
    return [
        Lesson(
            seen.incident,
            seen.diagnosis,
            seen.fixes,
            is_own=seen.incident.team_id == team.pk,
            is_private=not seen_by_all(seen.incident, *seen.fixes, *filter(None, [seen.diagnosis])),
            sources=[seen.incident.pk],
        )
        for seen in sorted(found, key=lambda seen: incidents.index(seen.incident.pk))
        if seen.diagnosis or seen.fixes
    ]
