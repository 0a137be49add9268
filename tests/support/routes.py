"""Every route of the hub, with real ids filled in."""

import re

from django.apps import apps
from django.test import override_settings
from django.urls import URLResolver, get_resolver

from apps.core import keys
from apps.diagnosis.models import Analysis
from apps.incidents.models import Incident
from apps.teams.models import Token
from tests.support.api import Api, run_all_jobs
from tests.support.causes import upload_kinds
from tests.support.people import join
from tests.support.runs import report, run
from tests.support.trials import WORKS

PRIVATE = "zebra"
LENIENT = {"kind": "max_calls", "limit": 50}

# Tables that reading may change.
BOOKKEEPING = {"Traffic", "Token", "Session", "User"}


def routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def name_of(route):
    return re.sub("<[^>]+>", "{}", route) or "(home)"


def everything():
    models = [model for model in apps.get_models() if model.__name__ not in BOOKKEEPING]
    return {model.__name__: repr(list(model.objects.order_by("pk").values_list())) for model in models}


def _failed_recovery(ours, incident):
    asked = {"team": ours.team, "strategy": "critic", "status": "failed", "error": PRIVATE}
    return Incident.objects.get(uid=incident).recoveries.create(**asked).uid


def filled_paths(ours):
    """A path for each route, naming private things of the team acme."""
    upload_kinds(ours, wordings={"zebra": ["The zebra valve jammed again in the {}."]}, numbers=range(8))
    induction = ours.post("inductions", {})["id"]
    steps, found = [{"agent_name": "user", "output": PRIVATE}, PRIVATE], report(PRIVATE, suggestions=[PRIVATE])
    upload = ours.ingest(run(*steps, goal=PRIVATE, framework=PRIVATE, report=found), "?confirmed=true")
    run_all_jobs()
    incident = ours.get(f"incidents/{upload['incidents'][0]}")
    fix = incident["fixes"][0]["id"]
    experiment = ours.post(f"fixes/{fix}/experiments", WORKS)["id"]
    branch = ours.post(f"experiments/{experiment}/branches?arm=control&index=0", run(PRIVATE, "Again."))["id"]
    case = ours.post("cases", {"incident": incident["id"], "input": PRIVATE, "rule": LENIENT, "force": True})["id"]
    results = [{"case": case, "status": "passed", "trials": 5}]
    run_all_jobs()
    ours.post(f"incidents/{incident['id']}/diagnoses", {"method": "rules"})
    merged = ours.get(f"incidents/{ours.upload(run({'error': 'ZebraError: it bolted'}))}")["problem"]
    ours.post(f"problems/{incident['problem']}/merge", {"problems": [merged]})
    evaluation = ours.post("evaluations", {"method": "rules"})["id"]
    ours.post(f"evaluations/{evaluation}/stop")
    with override_settings(ALERT_HOSTS=["127.0.0.1"]):
        channel = ours.post("channels", {"kind": "webhook", "url": "http://127.0.0.1:9/", "name": PRIVATE})["id"]
    ids = {
        "channels": channel,
        "deliveries": ours.post(f"channels/{channel}/test")["id"],
        "comments": ours.post(f"problems/{incident['problem']}/comments", {"text": PRIVATE})["id"],
        "reset": "1",
        "1": "x",
        "evaluations": evaluation,
        "searches": ours.post("searches", {"name": PRIVATE, "query": PRIVATE})["id"],
        "merges": ours.get(f"problems/{incident['problem']}/details")["merges"][0]["id"],
        **dict.fromkeys(["incidents", "compare", "lessons"], incident["id"]),
        "uploads": upload["id"],
        "runs": upload["run_ids"][0],
        "checks": ours.post("checks", {"rule": {"kind": "answer_lacks", "text": PRIVATE}})["id"],
        "diagnoses": incident["diagnosis"]["id"],
        "fixes": fix,
        "steps": "1",
        "experiments": experiment,
        "branches": branch,
        "shipments": ours.post(f"fixes/{fix}/shipments", {"release": PRIVATE})["id"],
        "cases": case,
        "test-runs": ours.post("test-runs", {"release": PRIVATE, "results": results})["id"],
        "notes": ours.post(f"incidents/{incident['id']}/notes", {"text": PRIVATE})["id"],
        "recoveries": _failed_recovery(ours, incident["id"]),
        "analyses": Analysis.objects.get().uid,
        "problems": incident["problem"],
        "categories": ours.listed("categories")[-1]["id"],
        "inductions": induction,
        "members": str(join("acme", "leaver@example.com").memberships.get().pk),
        "tokens": Token.objects.get(digest=keys.secret_digest(Api("acme/runs").token)).uid,
        "projects": "runs",
        "teams": "acme",
        "datasets": "acme",
        "acme": "runs",
        "join": "x",
        "oidc": "sso",
        **dict.fromkeys(["preupload", "commit", "revision", "tree", "resolve"], "main"),
        "main": f"bundles/bundle_{incident['id']}/trajectory.json",
    }

    def filled(route):
        parts = [""]
        for part in route.removeprefix("^").split("/"):
            parts.append(ids[parts[-1]] if part.startswith("<") else part)
        return "/".join(parts)

    queries = dict.fromkeys(["compare", "api/v1/compare"], f"?left={ids['runs']}&right={ids['incidents']}")
    queries["incidents/{}/blame"] = "?position=1"
    return {name_of(route): filled(route) + queries.get(name_of(route), "") for route in routes()}
