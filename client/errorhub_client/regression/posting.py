"""Sends a run's results to the hub."""

import json
import uuid
from collections.abc import Sequence
from pathlib import Path

from errorhub_client.cases import CaseResult, TestRun
from errorhub_client.client import Client
from errorhub_client.connection import given
from errorhub_client.errors import HubError
from errorhub_client.regression.results import worst


def check_rights(hub: Client, project: str | None) -> None:
    status = hub.status()
    advice = "Use another token, or turn posting off with --no-post (in pytest, --errorhub-no-post)."
    if status["read_only"]:
        raise HubError(f"This token is read-only, so it could not post the results. {advice}")
    if project and project not in (status["project"], status["project"].partition("/")[2]):
        raise HubError(f"This token posts to {status['project']}, and not to {project}. {advice}")


def post(results: Sequence[CaseResult], release: str | None, commit: str | None) -> TestRun:
    """If the hub does not take them, they are kept in a file, and the error says where."""
    merged, key = _one_for_each_case(results), uuid.uuid4().hex
    try:
        with Client() as hub:
            return hub.add_test_run(merged, release=release, commit=commit, idempotency_key=key)
    except HubError as error:
        kept = Path(f"test-run-{key[:8]}.json")
        try:
            kept.write_text(json.dumps(given(release=release, commit=commit, results=merged, idempotency_key=key)))
            advice = f"They are kept in {kept}, which can be posted to /api/v1/test-runs."
        except OSError as fault:
            advice = f"Nor could they be kept in {kept}: {fault.strerror}."
        error.args = (f"The results were not posted. {str(error).rstrip('.')}. {advice}",)
        raise


def receipt(run: TestRun) -> list[str]:
    unknown = run.get("unknown_cases")
    left_out = [f"Not posted, since {run['project']} has no such case: {', '.join(unknown)}"] if unknown else []
    return [f"Posted: {run['url']}", *left_out]


def _one_for_each_case(results: Sequence[CaseResult]) -> list[CaseResult]:
    """Several pytest functions may run the same case."""
    merged: dict[str, CaseResult] = {}
    for result in results:
        if (total := merged.get(result["case"])) is None:
            merged[result["case"]] = result.copy()
            continue
        total["status"] = worst([total["status"], result["status"]])
        for count in ("trials", "recurred", "crashed"):
            total[count] += result[count]
    return list(merged.values())
