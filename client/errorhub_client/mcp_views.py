"""The hub's things as the MCP tools return them: short, because the reader's context is scarce."""

import json
from collections.abc import Mapping

from errorhub_client.problem_shapes import Example, Problem, ProblemDetails
from errorhub_client.problems import VAGUE, VAGUE_NOTE
from errorhub_client.shapes import Fix, Incident, Json, JsonObject, Lesson, Overview, Pitfall, Result, Step

STEP_LENGTH = 1500  # a step can hold a whole web page
MAX_RELEASES = 10
MAX_DIAGNOSES = 3


def in_brief(seen: Overview) -> JsonObject:
    diagnosis: Json = seen["diagnosis"]
    return {
        "title": seen["title"],
        "url": seen["url"],
        "project": seen["project"],
        "cause": diagnosis and {name: diagnosis[name] for name in ("explanation", "state", "agent", "position")},
        "fixes": [*map(_fix, seen["fixes"])],
    }


def result_in_brief(result: Result) -> JsonObject:
    other, fix = result.get("problem_diagnosis"), result.get("problem_fix")
    told = {"incident": result["incident"], "score": result["score"], "match": result["snippet"]["text"]}
    told |= {"cause_in_the_same_problem": _only(other, "explanation", "state", "incident")} if other else {}
    return told | ({"fix_in_the_same_problem": _fix(fix)} if fix else {}) | in_brief(result)


def lesson_in_brief(lesson: Lesson) -> JsonObject:
    diagnosis, fix = lesson["diagnosis"], lesson["fix"]
    told = {
        "lesson": lesson["id"],
        "same_fault": lesson["score"],
        **_only(lesson, "reasons", "project", "seen", "sign", "observed", "step"),
        "cause": diagnosis and _only(diagnosis, "explanation", "state"),
        "other_causes": [shortened(other["explanation"]) for other in lesson["other_causes"]],
        "fix": fix and _fix(fix),
        "do_not_try": [*map(_fix, lesson["do_not_try"])],
    }
    return {name: value for name, value in told.items() if value}


def pitfall_in_brief(pitfall: Pitfall) -> JsonObject:
    taught = lesson_in_brief(pitfall["lesson"]) if pitfall["lesson"] else {}
    kept = {name: taught[name] for name in ("lesson", "project", "cause", "fix", "do_not_try") if name in taught}
    return _only(pitfall, "title", "seen", "reason", "problem") | kept


def step_in_brief(step: Step) -> JsonObject:
    said = {"input": step["input"], "output": step["output"], "error": step["error"]}
    where = {"position": step["position"], "agent": step["agent_name"], "type": step["event_type"]}
    return where | {name: shortened(value) for name, value in said.items() if value is not None}


def problem_in_brief(problem: Problem, hub_url: str) -> JsonObject:
    facts = _only(problem, "title", "kind", "state", "occurrences", "users", "first_seen", "last_seen")
    releases = _only(problem, "first_release", "last_release", "resolved_in")
    facts |= {name: value for name, value in _only(problem, "assignee", "ticket").items() if value}
    note = {"note": VAGUE_NOTE} if problem["kind"] in VAGUE else {}
    return {"problem": problem["id"], "url": f"{hub_url}/problems/{problem['id']}"} | facts | releases | note


def problem_in_full(details: ProblemDetails, hub_url: str) -> JsonObject:
    """Without its examples."""
    diagnoses = [details["diagnosis"]] if details["diagnosis"] else details["diagnoses"][:MAX_DIAGNOSES]
    return problem_in_brief(details["problem"], hub_url) | {
        "rate": _only(details["rate"], "runs", "failed", "rate", "interval"),
        "by_release": [_only(rate, "value", "runs", "failed") for rate in details["by_release"][:MAX_RELEASES]],
        "tied_tags": [_only(tag, "name", "value", "share", "base_share") for tag in details["tags"] if tag["is_tied"]],
        "regression": details["regression"],
        "shared_by_its_runs": details["traits"],
        "diagnoses": [
            _only(each, "explanation", "state", "incident", "position")
            | {"is_of_whole_problem": bool(details["diagnosis"])}
            for each in diagnoses
        ],
        "fixes": [*map(_fix, details["fixes"])],
        "verified_by_other_teams": [*map(_fix, details["shared_fixes"])],
    }


def from_its_problem(incident: Incident) -> JsonObject:
    """What is known of the other runs with its fault."""
    diagnosis, fix = incident.get("problem_diagnosis"), incident.get("problem_fix")
    return {"problem_cause": diagnosis and diagnosis["explanation"], "problem_fix": fix and _fix(fix)}


def example_in_brief(example: Example, guilty: Step | None) -> JsonObject:
    told = _only(example, "incident", "title", "cause", "is_omission", "nearest_passed_run")
    return told | {"step": guilty and step_in_brief(guilty)}


def shortened(value: Json) -> Json:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= STEP_LENGTH else f"{text[:STEP_LENGTH]} [{len(text) - STEP_LENGTH:,} more characters]"


def _fix(fix: Fix) -> JsonObject:
    told = {"fix": fix["id"]} | _only(fix, "summary", "verdict")
    lost = fix["assessment"].get("lost_since")
    return told | {"no_longer_verified_since": lost["at"]} if lost else told


def _only(shape: Mapping[str, Json], *names: str) -> JsonObject:
    return {name: shortened(shape[name]) for name in names}
