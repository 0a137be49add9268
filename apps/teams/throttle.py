"""The limit on a team's requests. It is counted in Postgres, by Postgres's clock, so it holds across processes."""

from django.db import connection

from apps.core import limits, prepared
from apps.core.errors import TooMany
from apps.teams.models import Team, Traffic

# By itself it does not wait for the disk, which would hold up the team's other requests.
COUNT = f"""
    INSERT INTO {Traffic._meta.db_table} AS seen (team_id, minute, in_minute, total)
    VALUES ($1, floor(extract(epoch FROM now()) / 60), 1, 1)
    ON CONFLICT (team_id) DO UPDATE SET
        in_minute = CASE WHEN seen.minute >= excluded.minute THEN seen.in_minute + 1 ELSE 1 END,
        minute = greatest(seen.minute, excluded.minute),
        total = seen.total + 1
    RETURNING in_minute, 60 - floor(extract(second FROM now()))::int,
        CASE WHEN $2 THEN set_config('synchronous_commit', 'off', true) END
"""


def count_request(team: Team) -> None:
    [(requests, seconds_left, _)] = prepared.execute(COUNT, team.pk, not connection.in_atomic_block)
    if requests > limits.REQUESTS_PER_MINUTE:
        raise TooMany(
            f"Your team has passed the limit of {limits.REQUESTS_PER_MINUTE:,} requests a minute.", seconds_left
        )
