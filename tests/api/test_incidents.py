import base64

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.api import Api
from tests.support.runs import report, run


def ids(api, query=""):
    return [incident["id"] for incident in api.listed(f"incidents{query}")]


def test_the_list_is_newest_first_and_paged_by_cursor(ours):
    uploaded = [ours.upload(run(name)) for name in "abc"]
    first = ours.get("incidents?limit=2")
    second = ours.get(first["next"])
    assert [incident["id"] for incident in first["results"] + second["results"]] == uploaded[::-1]
    assert second["next"] is None


def test_the_list_can_be_filtered(ours):
    crew, other = ours.upload(run("a", framework="crewai")), Api("acme/other").upload(run("b"), "?visibility=hub")
    assert ids(ours, "?framework=crewai") == [crew]
    assert ids(ours, "?project=acme/other") == ids(ours, "?visibility=hub") == [other]
    assert ids(ours, "?project=acme/none") == ids(ours, "?since=2999-01-01T00:00:00Z") == []


@pytest.mark.parametrize(
    "query",
    [
        "since=noon",
        "visibilty=hub",
        "limit=abc",
        "framework=%00",
        "project=acme",
        "cursor=x",
        f"cursor={base64.b64encode(b'p=x').decode()}",
    ],
)
def test_a_bad_filter_or_cursor_is_refused(ours, query):
    response = ours.send("GET", f"incidents?{query}")
    assert (response.status_code, response.json()["code"]) == (422, "invalid")


def test_the_lists_queries_do_not_grow_with_its_rows(ours):
    counts = []
    for name in "abc":
        ours.upload(run(name, report=report(suggestions=["Ask first."])))
        with CaptureQueriesContext(connection) as queries:
            ours.get("incidents")
        counts.append(len(queries))
    assert len(set(counts)) == 1


def test_steps_are_addressed_by_position_whatever_their_ids(ours):
    incident = ours.upload(run(*({"output": n, "event_id": "same", "step_index": 7} for n in range(3))))
    first = ours.get(f"incidents/{incident}/steps?limit=2")
    steps = first["results"] + ours.get(first["next"])["results"]
    assert [(step["position"], step["output"], step["step_index"]) for step in steps] == [
        (0, 0, 7),
        (1, 1, 7),
        (2, 2, 7),
    ]


@pytest.mark.parametrize("path", ["", "/steps", "/bundle", "/diagnoses", "/fixes"])
def test_another_team_reads_an_incident_only_while_it_is_shared(ours, theirs, path):
    incident = ours.upload(run())
    statuses = [theirs.send("GET", f"incidents/{incident}{path}").status_code]
    for visibility in ("hub", "team"):
        assert ours.call("PATCH", f"incidents/{incident}", {"visibility": visibility})["visibility"] == visibility
        statuses.append(theirs.send("GET", f"incidents/{incident}{path}").status_code)
    assert statuses == [404, 200, 404]
    assert ids(theirs) == []


def test_only_its_team_changes_or_deletes_a_shared_incident(ours, theirs):
    incident = ours.upload(run(), "?visibility=hub")
    assert theirs.send("PATCH", f"incidents/{incident}", {"visibility": "team"}).status_code == 403
    assert theirs.send("DELETE", f"incidents/{incident}").status_code == 403


def test_deleting_leaves_nothing_of_an_incident_but_a_line_in_the_audit_log(ours, theirs):
    incident = ours.upload(
        run(report=report(suggestions=["Ask."])) | {"manifest": {"bundle_id": "b"}}, "?visibility=hub"
    )
    theirs.post(f"incidents/{incident}/diagnoses", {"explanation": "Ours."})
    assert ours.send("DELETE", f"incidents/{incident}").status_code == 204
    models = [m for app in ("incidents", "fixes", "retrieval") for m in apps.get_app_config(app).get_models()]
    assert not [m for m in models if any(f.name == "incident" for f in m._meta.fields) and m.objects.exists()]
    assert ids(ours) == []
    assert ours.team.audit_events.filter(action="incident.deleted", target=incident).exists()
