"""A run or an incident, from whatever a person has of it."""

import re
from dataclasses import dataclass

from django.http import Http404

from apps.core.errors import Gone
from apps.core.fields import UID_PATTERN
from apps.incidents import storage
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.runs import identity, texts
from apps.runs.models import Run
from apps.runs.outcomes import Outcome
from apps.teams.models import Team

LINK = re.compile(rf"(?:\S*/)?({UID_PATTERN})(?:[/?#]\S*)?")


@dataclass(frozen=True)
class Found:
    row: Run | Incident
    trajectory: Trajectory

    @property
    def title(self) -> str:
        return storage.title_of(self.trajectory)

    @property
    def outcome(self) -> str:
        if isinstance(self.row, Run):
            return self.row.outcome
        return "withdrawn" if self.row.withdrawn_at else Outcome.FAILED


def with_steps(team: Team, given: str) -> Found:
    """By its id, its link, or the trace id of one of the team's runs."""
    uid = match[1] if (match := LINK.fullmatch(given)) else ""
    if incident := Incident.objects.visible_to(team).select_related("project__team").filter(uid=uid).first():
        return Found(incident, storage.read_trajectory(incident))
    runs = Run.objects.filter(team=team).select_related("project__team")
    keys = [identity.key_of(project, given) for project in team.projects.values_list("pk", flat=True)]
    if (run := runs.filter(uid=uid).first() or runs.filter(key__in=keys).order_by("-pk").first()) is None:
        raise Http404
    if (contents := texts.contents_of(run, texts.text_of(run))) is None:
        raise Gone(f"The steps of the run {run.uid} are not kept; only its counts are.")
    return Found(run, contents.trajectory)
