"""Calls every route as each role and each kind of token, and holds the answer to the manual's table."""

import base64
import json
import re
import traceback
from pathlib import Path

import pytest
from django.db import connection, transaction

from apps.core import keys
from apps.incidents.groups import Problem
from apps.ingest.models import Piece
from apps.teams.models import Invitation, Membership, Role, Token, TokenKind
from apps.teams.rights import Right
from apps.usecases import members
from tests.support import exports
from tests.support.api import Api
from tests.support.people import join, signed_in
from tests.support.routes import LENIENT, PRIVATE, everything, filled_paths, name_of, routes
from tests.support.runs import run
from tests.support.trials import WORKS

MANUAL = Path(__file__).parents[2] / "docs" / "access.md"
READ = None
AUTHOR = "that of its author, who is none of the callers"
PERSON = "that of being a person, or a person's token"
WRITING_PERSON = "that, and write"
ADMINISTRATOR = "that of the hub's administrator, who is none of the callers"
WITH_TOKENS = ("api/", "hf/", "otlp/")

WRITE = re.compile(r'\s*(?:INSERT INTO|UPDATE|DELETE FROM) "?(\w+)')
BOOKKEEPING = {"teams_traffic", "django_session"}

# It takes a release of traffic until the hub offers this.
NOT_OFFERED = "shipments/{}/resolve"

# These act for no team.
OUTSIDE = """healthz metrics api/schema api/docs api/ ^hf/ ^otlp/ sign-in sign-out password join/{} oidc/{}/login/
    oidc/{}/login/callback/ teams/{}/switch forgot-password reset/{}/{}"""


def documented(column):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in MANUAL.read_text().splitlines()]
    index = next(row for row in rows if row[:1] == ["Right"]).index(column)
    return {row[0].strip("`") for row in rows if len(row) > index and row[0].startswith("`") and row[index]}


def requests(ours, paths):
    """(route, method, body, the right that it needs)"""
    problem = paths["problems/{}"].rpartition("/")[2]
    extra, parted = (ours.get(f"incidents/{ours.upload(run({'error': f'{name}Error: no luck'}))}") for name in "AB")
    ours.post(f"problems/{problem}/merge", {"problems": [extra["problem"], parted["problem"]]})
    other_problem = ours.post(f"problems/{problem}/split", {"incidents": [parted["id"]]})["id"]
    Problem.objects.filter(uid=problem).update(split_from=Problem.objects.get(uid=other_problem))
    ours.call("PUT", f"problems/{problem}/diagnosis", {"explanation": "It bolts."})
    for state in ("ignored", "open"):  # a decision to undo
        ours.call("PATCH", f"problems/{problem}", {"state": state})
    Piece.objects.filter(upload__uid=paths["api/v1/uploads/{}"].rpartition("/")[2]).update(state=Piece.State.HELD)
    members.invite(ours.actor, Role.MEMBER)
    trace, leaver = run("Something new."), "leaver@example.com"
    file = {"key": "file", "value": {"path": "bundles/b/trajectory.json", "encoding": "base64"}}
    file["value"]["content"] = base64.b64encode(json.dumps(trace["trajectory"]).encode()).decode()
    pages = """(home) overview incidents/{} incidents/{}/leads incidents/{}/similar incidents/{}/bundle
        incidents/{}/compare/{} incidents/{}/share analyses/{} problems problems/{} taxonomy inductions/{} categories/{}
        runs runs/{} runs/{}/bundle review problems/{}/evidence problems/regroup incidents/{}/beside-passed
        evaluations evaluations/{} evaluations/{}/progress
        incidents/{}/lessons pitfalls
        cases cases/export cases/{} cases/{}/trial test-runs test-runs/{}
        shipments/{} branches/{} branches/{}/progress branches/{}/bundle
        recovery recovery/manual recoveries/{}
        taxonomy/map taxonomy/doubts compare uploads/first uploads/{}
        uploads uploads/list settings/members settings/projects settings/projects/{} settings/tokens
        problems/{}/ticket problems/{}/brief settings/channels settings/channels/{} settings/channels/{}/deliveries
        settings/mail settings/projects/{}/checks"""
    api = """uploads uploads/{} incidents incidents/{} incidents/{}/steps incidents/{}/bundle incidents/{}/diagnoses
        incidents/{}/comparison incidents/{}/suspects incidents/{}/fixes incidents/{}/category incidents/{}/notes
        incidents/{}/compare/{} diagnoses/{} fixes/{} fixes/{}/experiments fixes/{}/replications categories
        categories/{} inductions/{} trends problems problems/{} redaction/policy status project tokens events
        evaluations evaluations/{} evaluations/{}/cases
        lessons/{} incidents/{}/steps/{}/prompt searches searches/{}
        doubts map categories/{}/members compare diagnoses/{}/revisions fixes/{}/revisions notes/{}/revisions
        cases cases/export cases/{} cases/{}/trial cases/{}/results test-runs test-runs/{}
        shipments shipments/{} branches branches/{} branches/{}/bundle branches/{}/comparison
        incidents/{}/recoveries recoveries/{} strategies manual
        runs runs/{} runs/{}/bundle review detect rates rates/comparison
        problems/{}/comments problems/{}/timeline problems/{}/brief
        channels channels/{} channels/{}/deliveries deliveries/{}
        checks checks/{} checks/{}/trial tools rubric problems/{}/details regrouping"""
    gateway = "hf/api/datasets/{}/{}/revision/{} hf/api/datasets/{}/{}/tree/{} hf/datasets/{}/{}/resolve/{}/{}"
    reads = [*pages.split(), *(f"api/v1/{route}" for route in api.split()), *gateway.split()]
    hook = {"kind": "webhook", "url": "http://127.0.0.1:9/"}
    rule = {"kind": "max_calls", "limit": 3}
    case, fix = (paths[f"api/v1/{kind}/{{}}"].rpartition("/")[2] for kind in ("cases", "fixes"))
    new_case = {"incident": extra["id"], "input": "Bolt.", "rule": LENIENT, "force": True}
    case_form = {"title": "It bolts", "input": "Bolt.", "percent": 5, "force": "on", **LENIENT}
    paths["cases/new"] += f"?incident={extra['id']}"
    through_api = [
        ("convert", "POST", trace, READ),
        ("retrieve", "POST", {"text": "valve"}, READ),
        ("searches", "POST", {"query": "valve"}, "write"),
        ("searches/{}", "DELETE", None, "write"),
        ("pitfalls", "POST", {"task": "valve"}, READ),
        ("lessons/{}/mark", "PUT", {"helpful": True}, "write"),
        ("lessons/{}/mark", "DELETE", None, "write"),
        ("locate", "POST", {"trajectory": trace["trajectory"]}, READ),
        ("detect", "POST", {"trajectory": trace["trajectory"]}, READ),
        ("outcomes", "POST", {"trace_id": "trace_1", "outcome": "passed"}, "write"),
        ("runs/{}", "DELETE", None, "write"),
        ("runs/{}/hide", "POST", {"text": "valve"}, "write"),
        ("checks", "POST", {"rule": rule}, "write"),
        ("checks/trial", "POST", {"rule": rule}, "write"),
        ("checks/{}", "PATCH", {"on": False}, "write"),
        ("checks/{}", "DELETE", None, "write"),
        ("rubric", "PATCH", {"text": "Be brief."}, "change_project"),
        ("uploads", "POST", trace, "write"),
        ("uploads/{}/retry", "POST", None, "write"),
        ("incidents/{}", "PATCH", {"visibility": "hub"}, "write"),
        ("incidents/{}", "DELETE", None, "write"),
        ("incidents/{}/diagnoses", "POST", {"explanation": "It guessed."}, "write"),
        ("incidents/{}/fixes", "POST", {"summary": "Check."}, "write"),
        ("incidents/{}/notes", "POST", {"text": "Seen."}, "write"),
        ("incidents/{}/hide", "POST", {"text": "valve", "everywhere": True}, "write"),
        ("incidents/{}/category", "PUT", {"category": None}, "write"),
        ("diagnoses/{}", "PATCH", {"state": "rejected"}, "write"),
        ("diagnoses/{}", "DELETE", None, "write"),
        ("diagnoses/{}/correction", "POST", {"explanation": "It guessed."}, "write"),
        ("incidents/{}/recoveries", "POST", {"strategy": "critic"}, "write"),
        ("fixes/{}", "PATCH", {"visibility": "team"}, "write"),
        ("fixes/{}", "DELETE", None, "write"),
        ("fixes/{}/experiments", "POST", WORKS, "write"),
        ("experiments/{}/withdrawal", "POST", {"reason": "Wrong branch."}, "write"),
        ("experiments/{}/branches", "POST", trace, "write"),
        ("branches/{}", "DELETE", None, "write"),
        ("fixes/{}/shipments", "POST", {"release": "9.0"}, "write"),
        ("shipments/{}", "DELETE", None, "write"),
        ("shipments/{}/resolve", "POST", None, "write"),
        ("cases", "POST", new_case, "write"),
        ("cases/preview", "POST", new_case, "write"),
        ("cases/{}", "PATCH", {"title": "It bolts"}, "write"),
        ("cases/{}/preview", "POST", {"title": "It bolts"}, "write"),
        ("cases/{}", "DELETE", None, "write"),
        ("test-runs", "POST", {"results": [{"case": case, "status": "passed", "trials": 5}]}, "write"),
        ("fixes/{}/replications", "PATCH", {"visibility": "hub"}, "write"),
        ("categories/{}", "PATCH", {"state": "accepted"}, "write"),
        ("inductions", "POST", {}, "write"),
        ("evaluations/plan", "POST", {}, READ),
        ("evaluations", "POST", {}, "write"),
        ("evaluations/{}/stop", "POST", None, "write"),
        ("evaluations/{}/resume", "POST", {}, "write"),
        ("evaluations/{}", "DELETE", None, "write"),
        ("problems/{}", "PATCH", {"state": "resolved"}, "write"),
        ("problems/{}/merge", "POST", {"problems": [other_problem]}, "write"),
        ("problems/{}/split", "POST", {"incidents": [extra["id"]]}, "write"),
        ("problems", "PATCH", {"problems": [problem], "state": "ignored"}, "write"),
        ("problems/{}/decision", "DELETE", None, "write"),
        ("problems/{}/split", "DELETE", None, "write"),
        ("problems/{}/merges/{}", "DELETE", None, "write"),
        ("problems/{}/diagnosis", "PUT", {"explanation": "It guessed."}, "write"),
        ("problems/{}/diagnosis", "DELETE", None, "write"),
        ("regrouping", "POST", None, "write"),
        ("regrouping", "DELETE", None, "write"),
        ("redaction/preview", "POST", trace, "write"),
        ("notes/{}", "PATCH", {"text": "Seen."}, AUTHOR),
        ("notes/{}", "DELETE", None, "delete_any_note"),
        ("redaction/policy", "PATCH", {"profile": "secrets"}, "change_redaction"),
        ("project", "PATCH", {"name": "bot"}, "change_project"),
        ("problems/{}", "PATCH", {"assignee": leaver, "ticket": "https://example.com/1"}, "write"),
        ("problems/{}/comments", "POST", {"text": "Seen."}, "write"),
        ("comments/{}", "PATCH", {"text": "Seen."}, AUTHOR),
        ("comments/{}", "DELETE", None, "delete_any_note"),
        ("channels", "POST", hook, "manage_alerts"),
        ("channels/{}", "PATCH", {"on": False}, "manage_alerts"),
        ("channels/{}", "DELETE", None, "manage_alerts"),
        ("channels/{}/test", "POST", None, "manage_alerts"),
        ("deliveries/{}/retry", "POST", None, "manage_alerts"),
        ("mail", "GET", None, PERSON),
        ("mail", "PATCH", {"digest": "daily"}, WRITING_PERSON),
        ("tokens/{}", "DELETE", None, "manage_tokens"),
        ("audit", "GET", None, "read_audit_log"),
    ]
    forms = [
        ("(home)", {"q": "valve"}, READ),
        ("searches/new", {"q": "valve", "link": "1"}, "write"),
        ("searches/{}/delete", {}, "write"),
        ("similar", json.dumps(trace), READ),
        ("pitfalls", {"task": "valve"}, READ),
        ("lessons/{}/mark", {"mark": "helpful"}, "write"),
        ("uploads/new", json.dumps(trace), "write"),
        ("uploads/{}/retry", {}, "write"),
        ("incidents/{}/hide", {"text": "valve", "everywhere": "on"}, "write"),
        ("incidents/{}/visibility", {"visibility": "hub"}, "write"),
        ("incidents/{}/delete", {}, "write"),
        ("incidents/{}/blame", {"position": 0}, "write"),
        ("incidents/{}/diagnoses", {"explanation": "It guessed."}, "write"),
        ("incidents/{}/analyses", {"method": "memory"}, "write"),
        ("incidents/{}/fixes", {"summary": "Check."}, "write"),
        ("incidents/{}/notes", {"text": "Seen."}, "write"),
        ("incidents/{}/category", {}, "write"),
        ("diagnoses/{}/undo", {"was": "proposed"}, "write"),
        ("diagnoses/{}/edit", {"text": "It guessed."}, "write"),
        ("fixes/{}/edit", {"summary": "Check."}, "write"),
        ("notes/{}/edit", {"text": "Seen."}, AUTHOR),
        ("diagnoses/{}", {"action": "delete"}, "write"),
        ("incidents/{}/recoveries", {"strategy": "critic"}, "write"),
        ("fixes/{}", {"action": "delete"}, "write"),
        ("fixes/{}/experiments", {"control_trials": 15, "control_recurred": 10}, "write"),
        ("experiments/{}/withdrawal", {"reason": "Wrong branch."}, "write"),
        ("experiments/{}/branches", json.dumps(trace), "write"),
        ("branches/{}/delete", {}, "write"),
        ("shipments", {"fix": fix, "release": "9.0"}, "write"),
        ("shipments/{}/delete", {}, "write"),
        ("shipments/{}/resolve", {}, "write"),
        ("cases/new", case_form, "write"),
        ("cases/{}/edit", case_form, "write"),
        ("cases/{}/change", {"action": "off"}, "write"),
        ("runs/{}/outcome", {"outcome": "passed"}, "write"),
        ("runs/{}/hide", {"text": "valve"}, "write"),
        ("runs/{}/delete", {}, "write"),
        ("incidents/{}/outcome", {"outcome": "passed"}, "write"),
        ("problems/merge", {"problem": [problem, other_problem]}, "write"),
        ("problems/{}/change", {}, "write"),
        ("problems/change", {"problem": [problem, other_problem], "action": "ignore"}, "write"),
        ("problems/regroup", {"project": "runs"}, "write"),
        ("problems/regroup", {"project": "runs", "action": "keep"}, "write"),
        ("problems/{}/title", {"title": "It bolts"}, "write"),
        ("problems/{}/diagnosis", {"explanation": "It guessed."}, "write"),
        ("problems/{}/diagnosis", {"action": "take_back"}, "write"),
        ("problems/{}/merges/{}/undo", {}, "write"),
        ("problems/{}/split", {"incident": extra["id"]}, "write"),
        ("problems/{}/split/undo", {}, "write"),
        ("inductions", {}, "write"),
        ("evaluations/start", {"method": "memory"}, "write"),
        ("evaluations/{}/change", {"action": "resume"}, "write"),
        ("categories/{}/review", {"state": "accepted"}, "write"),
        ("settings/projects/{}/checks", rule, "write"),
        ("settings/projects/{}/checks", rule | {"action": "try"}, "write"),
        ("settings/projects/{}/checks", {"action": "rubric", "text": "Be brief."}, "change_project"),
        ("problems/{}/assignee", {"assignee": leaver}, "write"),
        ("problems/{}/ticket", {"ticket": "https://example.com/1"}, "write"),
        ("problems/{}/comments", {"text": "Seen."}, "write"),
        ("comments/{}", {"text": "Seen."}, AUTHOR),
        ("comments/{}", {"action": "delete"}, "delete_any_note"),
        ("settings/channels", hook | {"project": "runs"}, "manage_alerts"),
        *(("settings/channels/{}", {"action": act}, "manage_alerts") for act in ("test", "off", "delete", "save")),
        ("settings/mail", {"digest": "daily"}, READ),
        ("admin", {"name": "initech"}, ADMINISTRATOR),
        ("admin/teams/{}", {"action": "join"}, ADMINISTRATOR),
        ("admin/people", {"action": "reset", "email": leaver}, ADMINISTRATOR),
        ("settings/tokens", {"project": "runs"}, "make_own_tokens"),
        ("notes/{}/delete", {}, "delete_any_note"),
        ("settings/projects/{}", {"action": "redaction", "profile": "secrets"}, "change_redaction"),
        ("settings/projects/{}", {"action": "again"}, "change_redaction"),
        ("settings/projects/{}", {"action": "remove_all_terms", "denied": 0}, "change_redaction"),
        ("settings/projects/{}", {"visibility": "hub"}, "change_project"),
        ("settings/tokens", {"revoke": paths["api/v1/tokens/{}"].rpartition("/")[2]}, "manage_tokens"),
        ("settings/tokens", {"project": "runs", "kind": "project"}, "manage_team"),
        ("settings/projects", {"name": "bot"}, "manage_team"),
        ("settings/projects/{}", {"action": "delete", "name": "runs"}, "manage_team"),
        ("settings/members", {"action": "invite"}, "manage_team"),
        ("settings/members", {"action": "withdraw", "invitation": Invitation.objects.get().pk}, "manage_team"),
        ("settings/members", {"email": leaver, "role": "owner"}, "manage_team"),
        ("settings/members", {"email": leaver, "action": "remove"}, "manage_team"),
    ]
    return [
        *((route, "GET", None, READ) for route in reads),
        *((f"api/v1/{route}", *rest) for route, *rest in through_api),
        *((route, "POST", *rest) for route, *rest in forms),
        *(
            (route, "GET", None, "write")
            for route in ("incidents/{}/blame", "problems/merge", "cases/new", "cases/{}/edit")
        ),
        *((route, "GET", None, ADMINISTRATOR) for route in ("admin", "admin/teams/{}", "admin/people")),
        ("settings/audit", "GET", None, "read_audit_log"),
        ("settings/members/{}/remove", "GET", None, "manage_team"),
        ("otlp/v1/traces", "POST", exports.otlp(exports.otlp_spans(exports.gen_ai())), "write"),
        ("otlp/v1/logs", "POST", exports.otlp_logs(exports.logged()[1]), "write"),
        ("hf/api/datasets/{}/{}/preupload/{}", "POST", {"files": []}, "write"),
        ("hf/api/datasets/{}/{}/commit/{}", "POST", file, "write"),
    ]


def callers():
    """By name: a client, and what the manual says that it may do."""
    people = {role: join("acme", f"{role}@example.com", role) for role in Role.values}
    demoted = join("acme", "demoted@example.com", Role.OWNER)
    tokens = {
        "an owner's": (Api("acme/runs", maker=people["owner"]), documented("Owner") & documented("Personal token")),
        "a member's": (Api("acme/runs", maker=people["member"]), documented("Member") & documented("Personal token")),
        "now a viewer's": (Api("acme/runs", maker=demoted), documented("Viewer")),
        "read-only": (Api("acme/runs", read_only=True, maker=people["owner"]), set()),
        "project": (Api("acme/runs", maker=demoted, for_team=True), documented("Project token")),
        "operator": (Api("acme/runs"), documented("Operator token")),
        "legacy": (legacy := Api("acme/runs"), documented("Operator token")),
    }
    Token.objects.filter(digest=keys.secret_digest(legacy.token)).update(kind=TokenKind.LEGACY)
    Membership.objects.filter(user=demoted).update(role=Role.VIEWER)
    for api, rights in tokens.values():
        assert set(api.get("status")["rights"]) == rights
        if Token.objects.get(digest=keys.secret_digest(api.token)).kind == TokenKind.PERSONAL:
            rights |= {PERSON, WRITING_PERSON} if "write" in rights else {PERSON}
    return (
        {role: (signed_in(user), documented(role.capitalize())) for role, user in people.items()},
        {name: (api.client, rights) for name, (api, rights) in tokens.items()},
    )


def send(client, method, path, body, takes_a_token):
    if method == "GET":
        return client.get(path)
    if takes_a_token or isinstance(body, str):
        return client.generic(method, path, body if isinstance(body, str) else json.dumps(body), "application/json")
    return client.post(path, body)


@pytest.fixture
def paths(ours, theirs, monkeypatch, request, settings):
    settings.ALERT_HOSTS, settings.EMAIL_HOST = ["127.0.0.1"], "127.0.0.1"  # nothing sends here
    monkeypatch.setattr("apps.gateways.hf.views.COMMIT_WAIT_SECONDS", 0)  # no worker runs here
    fix = theirs.post(f"incidents/{theirs.upload(run('Theirs.'), '?visibility=hub')}/fixes", {"summary": "Wait."})
    paths = filled_paths(ours)
    request.getfixturevalue("model")  # a recovery needs one, though no job runs from here on
    paths["api/v1/rates/comparison"] += f"?by=framework&baseline={PRIVATE}&candidate={PRIVATE}"
    for route in ("experiments/{}/branches", "api/v1/experiments/{}/branches"):
        paths[route] += "?arm=treatment&index=0"
    return paths | {"api/v1/fixes/{}/replications": f"/api/v1/fixes/{fix['id']}/replications"}


def test_the_manual_has_every_right_of_a_team():
    assert documented("Right") == set(Right) - {Right.REVIEW_HUB_CATEGORIES}


def test_only_use_cases_write(ours, paths):
    """import-linter keeps the writing modules from pages and endpoints, but it cannot see a call to the ORM."""
    cases, (people, tokens), strays, writes = requests(ours, paths), callers(), set(), 0

    def watch(execute, sql, *rest):
        nonlocal writes
        if (written := WRITE.match(sql)) and not (written[1] in BOOKKEEPING or "last_used_at" in sql):
            writes += 1
            if not any("/apps/usecases/" in frame.filename for frame in traceback.extract_stack()):
                strays.add((route, method, written[1]))
        return execute(sql, *rest)

    for route, method, body, _ in cases:
        takes_a_token = route.startswith(WITH_TOKENS)
        client, _ = tokens["an owner's"] if takes_a_token else people["owner"]
        with transaction.atomic(), connection.execute_wrapper(watch):
            send(client, method, paths[route], body, takes_a_token)
            transaction.set_rollback(True)
    assert (strays, writes > len(cases)) == (set(), True)


def test_each_role_and_each_kind_of_token_may_do_what_the_manual_says_and_no_more(ours, paths):
    cases, (people, tokens), wrong = requests(ours, paths), callers(), []
    assert {route for route, *_ in cases} | set(OUTSIDE.split()) == set(map(name_of, routes()))
    in_schema = ours.get("/api/schema")["paths"]
    methods = {(re.sub(r"{\w+}", "{}", path[1:]), m.upper()) for path in in_schema for m in in_schema[path]}
    assert methods - {(route, method) for route, method, *_ in cases} == set()

    before = everything()
    for route, method, body, right in cases:
        takes_a_token = route.startswith(WITH_TOKENS)
        for name, (client, rights) in (tokens if takes_a_token else people).items():
            with transaction.atomic():
                status = send(client, method, paths[route], body, takes_a_token).status_code
                if right is READ or right in rights:
                    is_right = status < 400 or (status == 409 and route.endswith(NOT_OFFERED))
                else:
                    is_right = status == 403 and everything() == before
                if not is_right:
                    wrong.append((name, method, route, body, status))
                transaction.set_rollback(True)
    assert wrong == []
