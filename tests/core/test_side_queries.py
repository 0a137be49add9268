from django.db import connection

from apps.core import side_queries
from apps.teams.models import Team
from tests.support.database import end_other_connections


def backend():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return cursor.fetchone()[0]


def test_a_side_query_has_a_connection_of_its_own_and_replaces_a_lost_one(transactional_db):
    first = side_queries.start(backend).result()
    assert end_other_connections() >= 1
    assert len({backend(), first, side_queries.start(backend).result()}) == 3


def test_in_a_transaction_it_sees_what_that_has_written(db):
    Team.objects.create(slug="acme")
    assert side_queries.start(Team.objects.count).result() == 1
