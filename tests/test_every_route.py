"""Tries every route as every kind of outsider. A route that is not listed here fails the first test."""

import json
import re

import pytest
from django.test import Client

from tests.support import exports, people
from tests.support.api import Api
from tests.support.routes import PRIVATE, everything, filled_paths, name_of, routes
from tests.support.runs import run

METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]

# Anyone may call these. They hold nothing of a team's.
PUBLIC = "healthz api/schema api/docs api/ ^hf/ ^otlp/ sign-in sign-out join/{} oidc/{}/login/ oidc/{}/login/callback/"
PUBLIC += " forgot-password reset/{}/{}"
# These are about the caller, and need a token or a session.
OWN = """metrics password otlp/v1/traces otlp/v1/logs
    api/v1/uploads api/v1/convert api/v1/incidents api/v1/categories api/v1/inductions api/v1/trends api/v1/problems
    api/v1/redaction/policy api/v1/redaction/preview api/v1/retrieve api/v1/locate api/v1/status
    api/v1/project api/v1/tokens api/v1/audit api/v1/events
    api/v1/runs api/v1/outcomes api/v1/review api/v1/detect api/v1/rates api/v1/rates/comparison
    api/v1/evaluations api/v1/evaluations/plan evaluations evaluations/start
    api/v1/cases api/v1/cases/preview api/v1/cases/export api/v1/test-runs cases cases/new cases/export test-runs
    api/v1/shipments api/v1/branches shipments
    api/v1/searches searches/new api/v1/compare compare uploads/first
    api/v1/doubts api/v1/map taxonomy/map taxonomy/doubts
    api/v1/channels api/v1/mail settings/channels settings/mail
    runs review pitfalls api/v1/pitfalls
    api/v1/strategies api/v1/manual recovery recovery/manual
    api/v1/checks api/v1/checks/trial api/v1/tools api/v1/rubric api/v1/regrouping
    (home) similar overview problems taxonomy inductions uploads uploads/list uploads/new
    problems/change problems/merge problems/regroup
    settings/members settings/projects settings/tokens settings/audit"""
# These name something, which another team must not find.
OF_A_TEAM = """
    api/v1/uploads/{} api/v1/uploads/{}/retry api/v1/incidents/{} api/v1/incidents/{}/steps api/v1/incidents/{}/bundle
    api/v1/incidents/{}/diagnoses api/v1/incidents/{}/comparison api/v1/incidents/{}/suspects api/v1/incidents/{}/fixes
    api/v1/incidents/{}/hide api/v1/incidents/{}/category api/v1/incidents/{}/notes api/v1/incidents/{}/compare/{}
    api/v1/diagnoses/{} api/v1/diagnoses/{}/correction api/v1/fixes/{} api/v1/fixes/{}/experiments
    api/v1/fixes/{}/replications api/v1/notes/{} api/v1/categories/{} api/v1/inductions/{} api/v1/problems/{}
    api/v1/searches/{} searches/{}/delete uploads/{} diagnoses/{}/undo diagnoses/{}/edit fixes/{}/edit notes/{}/edit
    api/v1/categories/{}/members api/v1/diagnoses/{}/revisions api/v1/fixes/{}/revisions api/v1/notes/{}/revisions
    api/v1/runs/{} api/v1/runs/{}/bundle api/v1/runs/{}/hide
    api/v1/incidents/{}/steps/{}/prompt api/v1/experiments/{}/withdrawal fixes/{}/experiments experiments/{}/withdrawal
    api/v1/cases/{} api/v1/cases/{}/preview api/v1/cases/{}/trial api/v1/cases/{}/results api/v1/test-runs/{}
    cases/{} cases/{}/trial cases/{}/edit cases/{}/change test-runs/{}
    api/v1/fixes/{}/shipments api/v1/shipments/{} api/v1/shipments/{}/resolve
    shipments/{} shipments/{}/delete shipments/{}/resolve
    api/v1/experiments/{}/branches api/v1/branches/{} api/v1/branches/{}/bundle api/v1/branches/{}/comparison
    experiments/{}/branches branches/{} branches/{}/progress branches/{}/bundle branches/{}/delete
    api/v1/lessons/{} api/v1/lessons/{}/mark incidents/{}/lessons lessons/{}/mark
    api/v1/checks/{} api/v1/checks/{}/trial settings/projects/{}/checks
    api/v1/problems/{}/merge api/v1/problems/{}/split api/v1/problems/{}/details api/v1/problems/{}/diagnosis
    api/v1/problems/{}/merges/{} api/v1/problems/{}/decision
    api/v1/evaluations/{} api/v1/evaluations/{}/cases api/v1/evaluations/{}/stop api/v1/evaluations/{}/resume
    evaluations/{} evaluations/{}/progress evaluations/{}/change
    api/v1/incidents/{}/recoveries api/v1/recoveries/{} incidents/{}/recoveries recoveries/{}
    hf/api/datasets/{}/{}/preupload/{} hf/api/datasets/{}/{}/commit/{} hf/api/datasets/{}/{}/revision/{}
    hf/api/datasets/{}/{}/tree/{} hf/datasets/{}/{}/resolve/{}/{}
    incidents/{} incidents/{}/leads incidents/{}/similar incidents/{}/bundle incidents/{}/compare/{} incidents/{}/hide
    incidents/{}/share incidents/{}/visibility incidents/{}/delete incidents/{}/blame incidents/{}/diagnoses
    incidents/{}/analyses incidents/{}/fixes incidents/{}/notes incidents/{}/category analyses/{} diagnoses/{} fixes/{}
    notes/{}/delete problems/{} problems/{}/change inductions/{} categories/{} categories/{}/review uploads/{}/retry
    runs/{} runs/{}/outcome runs/{}/bundle runs/{}/hide runs/{}/delete incidents/{}/outcome
    problems/{}/evidence problems/{}/diagnosis problems/{}/title problems/{}/merges/{}/undo problems/{}/split
    problems/{}/split/undo incidents/{}/beside-passed
    api/v1/problems/{}/comments api/v1/problems/{}/timeline api/v1/problems/{}/brief api/v1/comments/{} comments/{}
    problems/{}/assignee problems/{}/ticket problems/{}/brief problems/{}/comments
    api/v1/channels/{} api/v1/channels/{}/test api/v1/channels/{}/deliveries api/v1/deliveries/{}
    api/v1/deliveries/{}/retry settings/channels/{} settings/channels/{}/deliveries
    settings/projects/{} settings/members/{}/remove api/v1/tokens/{} teams/{}/switch"""
# These are the administrator's alone.
ADMINISTRATION = "admin admin/teams/{} admin/people"
RULES = {
    route: rule
    for rule, listed in {"PUBLIC": PUBLIC, "OWN": OWN, "OF_A_TEAM": OF_A_TEAM, "ADMINISTRATION": ADMINISTRATION}.items()
    for route in listed.split()
}

# One form that every page can act on, so that a refusal is for lack of rights and not of fields.
FORM = {"q": PRIVATE + "1", "text": "jammed", "position": 0, "explanation": "x", "summary": "x", "method": "rules"}
FORM |= {"state": "rejected", "visibility": "hub", "name": "x", "project": "runs", "role": "owner"}
FORM |= {"outcome": "passed", "mark": "helpful", "task": "jammed"}


@pytest.fixture
def paths(ours):
    return filled_paths(ours)


def attempts(client, paths):
    for route, path in paths.items():
        for method in METHODS:
            if method == "POST" and not path.startswith(("/api", "/hf", "/otlp")):
                yield route, method, client.post(path, FORM)
            else:
                body = (
                    exports.otlp(exports.otlp_spans(exports.gen_ai()))
                    if "otlp" in path
                    else {"text": PRIVATE, "min_score": 0}
                )
                yield route, method, client.generic(method, path, json.dumps(body), "application/json")


def signed_in(team, role):
    return people.signed_in(people.join(team, f"{role}@{team}.example.com", role))


def test_every_route_has_a_rule():
    assert set(map(name_of, routes())) == RULES.keys()


def test_the_paths_are_real_to_their_own_team(ours, paths):
    owner = signed_in("acme", "owner")
    statuses = {
        route: (ours.client if path.startswith(("/api", "/hf")) else owner).get(path).status_code
        for route, path in paths.items()
        if RULES[route] == "OF_A_TEAM"
    }
    assert {route: status for route, status in statuses.items() if status not in (200, 204, 405)} == {}


def test_anonymous_callers_get_nothing_and_change_nothing(paths):
    before = everything()
    for route, method, reply in attempts(Client(), paths):
        assert PRIVATE not in reply.text.lower(), (route, method)
        if RULES[route] != "PUBLIC":
            assert reply.status_code in (401, 403, 405) or reply["Location"].startswith("/sign-in"), (route, method)
    assert everything() == before


def test_another_team_finds_nothing(ours, paths):
    outsiders, before = Api("globex/other"), ours.get("incidents")
    outsiders.upload(run("Something of their own."))
    del paths["sign-out"]
    for client in (outsiders.client, signed_in("globex", "owner")):
        for route, method, reply in attempts(client, paths):
            assert not re.search(f"{PRIVATE}(?!1)", reply.text.lower()), (route, method)
            assert reply.status_code < 500, (route, method)
            if RULES[route] in ("OF_A_TEAM", "ADMINISTRATION"):
                assert reply.status_code in (401, 403, 404, 405) or reply["Location"].startswith("/sign-in"), (
                    route,
                    method,
                )
    assert ours.get("incidents") == before


def test_an_administrator_who_has_not_joined_reads_nothing_of_a_team(paths):
    del paths["sign-out"]
    administrator = people.signed_in(people.administrator())
    for route, method, reply in attempts(administrator, paths):
        assert not re.search(f"{PRIVATE}(?!1)", reply.text.lower()), (route, method)
        assert reply.status_code < 500, (route, method)
        if method == "GET" and RULES[route] == "ADMINISTRATION":
            assert reply.status_code == 200


def test_a_viewer_and_a_read_only_token_change_nothing(paths):
    del paths["sign-out"]
    clients = [signed_in("acme", "viewer"), Api("acme/runs", read_only=True).client]
    before = everything()
    for client in clients:
        for route, method, reply in attempts(client, paths):
            assert reply.status_code < 500, (route, method)
    assert everything() == before
