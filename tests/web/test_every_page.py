import re
from urllib.parse import urlencode

from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.incidents.models import Incident
from apps.usecases.projects import ProjectChange, change_project
from apps.usecases.teams import ensure_project
from apps.usecases.tokens import issue_token
from errorhub.demo import loading
from tests.support.api import run_all_jobs
from tests.support.causes import upload_kinds
from tests.support.people import join
from tests.support.runs import finding, report, run, zipped
from tests.support.trials import WORKS

MARKUP = '"><script>alert(1)</script>{{ 7|add:"7" }}[a](javascript:b)'
LISTS = ["/", "/?q=rate+limit", "/overview", "/problems", "/taxonomy", "/uploads", "/categories/system.llm_limit"]
LISTS += ["/taxonomy/map", "/taxonomy/doubts", "/compare", "/runs", "/review", "/evaluations"]
LISTS += [f"/settings/{page}" for page in ("members", "projects", "tokens", "audit")]


def test_markup_in_any_field_name_or_model_output_stays_text(client, ours, model):
    client.force_login(join("acme", "ana@example.com", "owner"))
    findings = [finding(step_index=0, evidence=[MARKUP]) | {"failure_mode": {"mode_id": MARKUP}}]
    event = dict.fromkeys(["agent_name", "module", "input", "output", "error"], MARKUP)
    call = {"event_type": "tool.call", "input": {"tool": MARKUP, "arguments": {MARKUP: MARKUP}}}
    sent = run(
        event, call, goal=MARKUP, framework=MARKUP, report=report(MARKUP, suggestions=[MARKUP], findings=findings)
    )
    incident = ours.upload(
        zipped({f"{part}.json": value for part, value in sent.items()} | {"artifacts/<script>": MARKUP.encode()})
    )
    model.script = [dict.fromkeys(["explanation", "quote", "fix", "reason"], MARKUP) | {"step": 0}]
    ours.post(f"incidents/{incident}/diagnoses", {"method": "all_at_once"})
    ours.post(f"incidents/{incident}/notes", {"text": MARKUP})
    issue_token(ours.actor, ours.project, name=MARKUP)
    upload_kinds(ours)
    ours.post("inductions", {"llm": False})
    run_all_jobs()
    category = ours.listed("categories")[-1]["id"]
    ours.call("PATCH", f"categories/{category}", {"name": MARKUP, "description": MARKUP})

    here, problem = f"/incidents/{incident}", ours.get(f"incidents/{incident}")["problem"]
    ours.call("PATCH", f"problems/{problem}", {"title": f"`{MARKUP}` {MARKUP}"})
    paths = [
        here,
        f"{here}/share",
        f"{here}/leads",
        f"{here}/compare/{incident}",
        f"{here}/beside-passed",
        f"/problems/{problem}",
        f"/problems/{problem}/evidence",
        f"/problems/merge?problem={problem}",
        "/overview",
        "/?q=script+alert",
    ]
    paths += [f"{here}?find=script", f"/compare?left={incident}", "/taxonomy/map"]
    paths += ["/", "/problems", "/taxonomy", f"/categories/{category}", "/uploads", "/settings/tokens"]
    for page in [
        *map(client.get, paths),
        client.post("/similar", zipped({"a.json": sent}), "application/octet-stream"),
    ]:
        body = re.sub("</?mark>", "", page.text.rpartition("</head>")[2])
        assert "&quot;&gt;&lt;script&gt;alert(1)" in body, page.request
        assert ("<script" in body, 'href="javascript' in body) == (False, False)
        assert "default-src 'self'" in page["Content-Security-Policy"]


def test_markup_in_a_runs_tags_scores_and_reasons_stays_text(client, ours):
    client.force_login(join("acme", "ana@example.com", "owner"))
    change_project(ours.actor, ours.project, ProjectChange(score_rules=[{"name": MARKUP, "at_least": 1}]))
    sent = [
        run(MARKUP, str(n), goal=MARKUP, trace_id=f"{MARKUP}{n}", metadata={"scores": {MARKUP: MARKUP}})
        | {"expected": MARKUP, "tags": {"release": f"{MARKUP}{n}", MARKUP: f"{MARKUP}{n}"}}
        for n in range(2)
    ]
    first, second = ours.ingest(sent, "?outcome=unknown")["run_ids"]
    incident = ours.post("outcomes", {"run": first, "outcome": "failed", "reason": MARKUP})["run"]["incident"]
    paths = ["/runs", f"/runs?{urlencode(dict.fromkeys(['by', 'user', MARKUP], MARKUP))}", f"/runs/{first}"]
    paths += ["/problems", f"/problems/{ours.get(f'incidents/{incident}')['problem']}"]
    paths += [f"/review?run={second}&behind={first}", f"/incidents/{incident}", "/settings/projects/runs"]
    for path in paths:
        body = client.get(path).text.rpartition("</head>")[2]
        assert ("&quot;&gt;&lt;script&gt;alert(1)" in body, "<script" in body) == (True, False), path


def test_no_list_makes_more_queries_for_more_rows(client, ours):
    def queries():
        counts = {}
        for path in [*LISTS, f"/incidents/{first}"]:
            client.get(path)
            with CaptureQueriesContext(connection) as made:
                assert client.get(path).status_code == 200
            counts[path] = len(made)
        return counts

    def add_rows(numbers):
        for incident in upload_kinds(ours, numbers=numbers)["throttled"]:
            ours.post(f"fixes/{ours.post(f'incidents/{first}/fixes', {'summary': incident})['id']}/experiments", WORKS)
            ours.post(f"incidents/{first}/diagnoses", {"explanation": f"Like {incident}."})
            ours.post(f"incidents/{first}/notes", {"text": incident})
            join("acme", f"{incident}@example.com")
            issue_token(ours.actor, ensure_project(f"acme/{incident}"))
        ours.post("inductions", {})
        run_all_jobs()

    client.force_login(join("acme", "ana@example.com", "owner"))
    first = ours.upload(run())
    add_rows(range(3))
    few = queries()
    few["/?q=rate+limit"] += 4  # once each, and only if some result needs it: collapsing, and snippets from steps
    add_rows(range(3, 9))
    assert {path: count for path, count in queries().items() if count > few[path]} == {}


def test_the_demo_is_labelled_has_only_earned_verdicts_and_loads_once(ours):
    assert loading.load(ours.team) == loading.load(ours.team) == Incident.objects.count() > 30
    listed = ours.listed("incidents")
    assert all(incident["project"].startswith("acme/synthetic-") for incident in listed)
    tried = [
        (fix["verdict"], fix["assessment"]["experiments"])
        for i in listed
        for fix in i["fixes"]
        if fix["verdict"] != "untested"
    ]
    assert (tried[0], tried[1][0] != "verified", len(tried)) == (("verified", 1), True, 2)

    shop = "project=acme/synthetic-shop"
    run_all_jobs()
    problems = ours.listed(f"problems?{shop}&order=occurrences")
    assert [(problem["kind"], problem["state"]) for problem in problems] == [
        ("wrong_argument", "open"),
        ("false_success", "regressed"),
        ("loop", "open"),
        ("error", "resolved"),
    ]
    tags = ours.get(f"problems/{problems[0]['id']}/details")["tags"]
    assert [(tag["name"], tag["value"]) for tag in tags if tag["is_tied"]] == [("release", "1.5.0")]
    assert len(ours.listed("problems?state=unresolved")) < 10
    assert (len(ours.listed(f"cases?{shop}")), len(ours.listed("shipments"))) == (3, 2)

    assert ours.get(f"rates/comparison?{shop}&baseline=1.4.0&candidate=1.5.0")["verdict"] == "worse"
    by_model = ours.get(f"rates?{shop}&by=model")
    assert (by_model["total"]["runs"], len(by_model["results"])) == (200, 2)
    assert all(rate["passed"] and rate["unknown"] and rate["tokens"] for rate in by_model["results"])
    failed = ours.listed(f"runs?{shop}&outcome=failed")
    assert {(run["outcomes"][0]["source"], bool(run["expected"])) for run in failed} == {
        ("file", True),
        ("errors", False),
    }
    assert ours.get(f"review?{shop}")["results"]
