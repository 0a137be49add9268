"""Loads the demo through the same functions that uploads, experiments and reviews go through."""

import importlib.util
import json
import runpy
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.contrast.findings import Kind
from apps.core.types import Json, JsonObject
from apps.fixes.drafts import ExperimentDraft, FixDraft
from apps.incidents.models import Incident
from apps.ingest import progress
from apps.ingest.formats import detect
from apps.jobs import kinds, runner
from apps.jobs.models import Lane
from apps.regression.drafts import NewCase
from apps.teams.access import Actor
from apps.teams.models import Project, Team
from apps.usecases.cases import create_case
from apps.usecases.fixes import add_experiment, add_fix
from apps.usecases.inductions import start_induction
from apps.usecases.problems import resolve_problem
from apps.usecases.teams import ensure_project
from apps.usecases.uploads import accept_upload
from errorhub.demo import traffic
from errorhub.demo.scenarios import SCENARIOS, Scenario

# It is in a checkout, and not in a wheel.
EXAMPLE = Path(__file__).parents[2] / "examples" / "refund_agent.py"
TRIALS = 15
WAIT_SECONDS, PAUSE_SECONDS = 30, 0.1
QUIET_DAYS = 5  # a problem that was last seen before then is resolved

SHIPPED: dict[str, str] = {
    Kind.ERROR: "Renew the carrier's key a week before it expires.",
    Kind.FALSE_SUCCESS: "Tell the customer when a refund fails.",
}
WITH_A_CASE = (Kind.FALSE_SUCCESS, Kind.LOOP, Kind.WRONG_ARGUMENT)


def load(team: Team) -> int:
    """Returns how many demo incidents the team has. Loading twice adds nothing."""
    actor = Actor.operator(team)
    before = _demo(team).count()
    for scenario in SCENARIOS:
        _upload(actor, scenario.project, list(_bundles(scenario)))
    if EXAMPLE.exists() and importlib.util.find_spec("errorhub_client"):
        _run_the_example(actor)
    if not before:
        _resolve_quiet_problems(actor)
        start_induction(actor, uses_model=False)
        _finish_jobs(team)
    _send_traffic(actor)
    return _demo(team).count()


def _demo(team: Team) -> QuerySet[Incident]:
    return team.incidents.filter(project__slug__startswith="synthetic-")


def _resolve_quiet_problems(actor: Actor) -> None:
    then = timezone.now() - timedelta(QUIET_DAYS)
    for problem in actor.team.problems.filter(
        recurrences__incident__in=_demo(actor.team), last_seen__lt=then
    ).distinct():
        resolve_problem(actor, problem, problem.recurrences.earliest("pk").incident.fixes.first(), at=then)


def _send_traffic(actor: Actor) -> None:
    """Between the two releases, the team ships fixes for two problems. One of them comes back."""
    shop, now = ensure_project(f"{actor.team}/synthetic-shop"), timezone.now()
    is_new = not shop.runs.exists()
    _send_release(actor, shop, traffic.OLD, now)
    for problem in shop.problems.live().filter(kind__in=SHIPPED) if is_new else ():
        fix = add_fix(actor, problem.recurrences.earliest("pk").incident, FixDraft(summary=SHIPPED[problem.kind]))
        resolve_problem(actor, problem, fix, traffic.NEW, at=now - timedelta(traffic.DAYS_A_RELEASE))
    _send_release(actor, shop, traffic.NEW, now)
    for problem in shop.problems.live().filter(kind__in=WITH_A_CASE) if is_new else ():
        create_case(actor, problem, NewCase(problem=problem.uid))


def _send_release(actor: Actor, shop: Project, release: str, now: datetime) -> None:
    _upload(actor, "shop", list(traffic.bundles(release, now)))
    kinds.BUILD_BASELINE.enqueue(shop.team_id, [shop.pk])  # the hub's own is not due for some seconds
    _finish_jobs(actor.team)


def _bundles(scenario: Scenario) -> Iterator[JsonObject]:
    for subject, days_ago in scenario.subjects.items():
        trajectory = {
            "trace_id": f"synthetic {scenario.goal}",
            "goal": scenario.goal,
            "framework": scenario.framework,
            "started_at": (timezone.now() - timedelta(days_ago)).isoformat(),
            "metadata": {"synthetic": True},
            "events": scenario.steps,
        }
        bundle = _bundle(trajectory, scenario.cause, scenario.guilty, scenario.quote, scenario.mode)
        fixes = [{"summary": fix} for fix in scenario.fixes]
        yield _filled(bundle | {"fixes": fixes, "expected": scenario.expected}, subject)


def _bundle(trajectory: JsonObject, cause: str, position: int, quote: str, mode: str | None) -> JsonObject:
    said = {
        "explanation": cause,
        "position": position,
        "failure_mode": mode,
        "source": "synthetic",
        "state": "confirmed",
    }
    evidence = [{"position": position, "quote": quote}]
    return {"trajectory": trajectory, "diagnoses": [said | {"evidence": evidence}] if cause else []}


def _filled(value: Json, subject: str) -> Json:
    if isinstance(value, dict):
        return {key: _filled(item, subject) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, subject) for item in value]
    return value.replace("{}", subject) if isinstance(value, str) else value


def _upload(actor: Actor, project: str, bundles: list[JsonObject]) -> list[str]:
    target: Project = ensure_project(f"{actor.team}/synthetic-{project}")
    upload = accept_upload(actor, target, detect.read_body(json.dumps(bundles).encode(), keep_passed=True))
    _finish_jobs(actor.team)
    return progress.follow(upload, wait_seconds=WAIT_SECONDS).incidents


def _finish_jobs(team: Team) -> None:
    """Here, so that it works whether or not the hub is running. If it is, its workers take some of them."""
    jobs, waited = team.jobs.filter(lane=Lane.MAIN), 0.0
    while waited < WAIT_SECONDS and jobs.filter(Q(attempts__gt=0) | Q(due_at__lte=timezone.now())).exists():
        if not runner.run_next(Lane.MAIN):
            time.sleep(PAUSE_SECONDS)
            waited += PAUSE_SECONDS


def _run_the_example(actor: Actor) -> None:
    """These verdicts are real: the example agent runs in every trial."""
    from errorhub_client.replay import Plan, Session

    example: dict[str, Any] = runpy.run_path(str(EXAMPLE))

    def run(plan: Plan | None = None) -> JsonObject:
        with Session(goal=example["GOAL"], agent="clerk", framework="example", plan=plan) as session:
            example["run"](session, 0)
        return session.tape.trajectory

    def arm(change: Json, seeds: range) -> list[JsonObject]:
        runs = (run(Plan("treatment" if change else "control", seed, change and {"change": change})) for seed in seeds)
        return [{"failure_recurred": bool(trajectory["events"][-1]["error"])} for trajectory in runs]

    cause = "The shop gives totals in cents. It took this one for dollars, and refunded a hundred times too much."
    bundle = _bundle(
        run() | {"trace_id": "example"}, cause, 3, "The total is 1999.0 dollars, I assume.", "observation.misread"
    )
    bundle["fixes"] = [
        {"summary": "Read the manual before the first refund.", "change": {"read_manual": True}},
        {"summary": "Tell the agent to be careful with money.", "change": {"tone": "careful"}},
    ]
    [uid] = _upload(actor, "support", [bundle])
    for number, fix in enumerate(Incident.objects.get(uid=uid).fixes.all()):
        seeds = [range(TRIALS * n, TRIALS * (n + 1)) for n in (2 * number, 2 * number + 1)]
        add_experiment(
            actor,
            fix,
            ExperimentDraft(control=arm(None, seeds[0]), treatment=arm(fix.change, seeds[1])),
            f"demo {number}",
        )
