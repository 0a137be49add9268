"""What one search may return."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from apps.core import replicas
from apps.incidents.models import Incident
from apps.retrieval.models import Space
from apps.teams.models import Team

# The numbers of candidates were measured for this many results.
USUAL_K = 10

# Equals beyond the k-th result that get a chance to move up.
MAX_EXTRA_EQUALS = 20


@dataclass(frozen=True)
class Scope:
    """Visibility and filters apply inside each query, so a small team in a large hub still gets its k results."""

    team: Team
    space: Space
    only: QuerySet[Incident] | None = None
    k: int = USUAL_K
    min_score: float = 0
    without: int | None = None  # the incident that is the query

    @property
    def extra(self) -> int:
        return max(0, self.k - USUAL_K)

    def rows(self, sql: str, values: dict[str, Any], *planner_settings: str) -> list[tuple[Any, ...]]:
        """Runs SQL on a table with an `incident_id`, with the filters in place of `{only}`."""
        only = "true"
        if self.only is not None:
            subquery, parameters = self.only.values("pk").query.sql_with_params()
            names = [f"only_{number}" for number in range(len(parameters))]
            only = f"incident_id IN ({subquery % tuple(f'%({name})s' for name in names)})"
            values = values | dict(zip(names, parameters, strict=True))
        with replicas.connection().cursor() as cursor:  # statements that are sent together are one transaction
            settings = [f"SET LOCAL {setting}" for setting in planner_settings]
            cursor.execute("; ".join([*settings, sql.replace("{only}", only)]), values)
            for _ in settings:
                cursor.nextset()
            return list(cursor.fetchall())
