from collections.abc import Collection

from django.db import connection
from django.db.models import Count

from apps.core import prepared
from apps.incidents.models import Incident, Occurrence
from tests.support.runs import run


def titled(team, title, among: Collection[int]):
    rows = Incident.objects.visible_to(team).filter(title=title, pk__in=among).exclude(framework__contains="100%")
    return rows.select_related("project__team").defer("manifest").annotate(seen=Count("occurrences")).order_by("pk")


def test_it_gives_what_the_orm_gives_for_each_call(ours, theirs, django_assert_num_queries):
    title = "50% of $1'); DROP TABLE incidents_incident; --"
    for api in (ours, theirs):
        api.upload(run(title, metadata={"b": 1, "a": [2]}))
        api.upload(run("Another."))
    everything, query = list(Incident.objects.values_list("pk", flat=True)), prepared.query(titled)

    def shown(rows):
        return [
            (row.pk, row.metadata, row.created_at, row.seen, str(row.project), row.get_deferred_fields())
            for row in rows
        ]

    for team in (ours.team, theirs.team, ours.team):
        with django_assert_num_queries(1):
            found = shown(query(team, title, everything))
        assert (found, len(found)) == (shown(titled(team, title, everything)), 1)
    with django_assert_num_queries(0):
        assert query(ours.team, title, []) == []


def test_postgres_keeps_its_plan_and_no_other_querys(db):
    for number in range(3):
        assert prepared.execute("SELECT $1::int AS planned_once", number) == [(number,)]
    with connection.cursor() as cursor:
        for _ in range(10):
            cursor.execute("SELECT 'never planned'")
        cursor.execute("SELECT statement, generic_plans FROM pg_prepared_statements WHERE statement ~ 'planned'")
        assert cursor.fetchall() == [("SELECT $1::int AS planned_once", 3)]


def test_an_inserted_row_is_as_if_it_had_been_saved(ours):
    incident = Incident.objects.get(uid=ours.upload(run()))
    prepared.insert(row := Occurrence(team=ours.team, incident=incident, trace_id="a'b"))
    row.save()
    assert list(incident.occurrences.filter(trace_id="a'b").values_list("pk", "created_at")) == [
        (row.pk, row.created_at)
    ]
