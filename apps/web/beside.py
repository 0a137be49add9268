"""What a page needs to show a failed run beside a passed one, or beside a trial."""

from collections import Counter
from typing import Any

from apps.detection.outline import FIRST_STEPS, LAST_STEPS
from apps.diagnosis import alignment
from apps.incidents.shapes import Trajectory
from apps.runs import texts
from apps.runs.models import Run
from apps.teams.models import Team


def context(team: Team, failed: Trajectory, passed_run: str | None) -> dict[str, Any]:
    """Empty if there is no such run, or its steps are no longer kept."""
    run = Run.objects.select_related("project__team").filter(team=team, uid=passed_run or "").first()
    if not (run and (contents := texts.contents_of(run, texts.text_of(run)))):
        return {}
    return aligned(failed, contents.trajectory, alignment.align(failed, contents.trajectory)) | {"passed_run": run}


def aligned(failed: Trajectory, other: Trajectory, rows: list[alignment.Row]) -> dict[str, Any]:
    is_long = max(len(failed.events), len(other.events)) > FIRST_STEPS + LAST_STEPS
    return {
        "goals": [failed.goal, other.goal],
        "aligned": rows,
        "shown_positions": {position for row in rows for position in row.left.positions},
        "differences": dict(Counter(row.difference.value for row in rows if row.difference)),
        "steps_read": (FIRST_STEPS, LAST_STEPS) if is_long else None,
    }
