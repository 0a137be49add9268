"""Storing what came of a project's cases, and noticing which began to fail or pass again."""

import secrets
from collections import Counter
from dataclasses import dataclass

from django.db import transaction

from apps.core import keys, limits
from apps.core.errors import Conflict, Invalid
from apps.history import events
from apps.regression.drafts import TestRunDraft
from apps.regression.models import Case, CaseStatus, Result, TestRun
from apps.runs import tags
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases.cases import lock_cases


@dataclass(frozen=True)
class Recorded:
    test_run: TestRun
    unknown_cases: list[str]


@transaction.atomic
def add_test_run(actor: Actor, project: Project, draft: TestRunDraft, idempotency_key: str | None = None) -> Recorded:
    """A pulled case may have been deleted since. Its result is left out, and the others are kept."""
    actor.require(Right.WRITE, project)
    project = projects.lock(project, shared=True)
    lock_cases(project.pk)
    key, digest = (
        keys.keyed_digest(text.encode(), "test run", project.pk)[:32]
        for text in (idempotency_key or secrets.token_hex(), draft.model_dump_json())
    )
    test_run = project.test_runs.filter(key=key).first() or _store(actor, project, draft, key, digest)
    if test_run.digest != digest:
        raise Conflict("This idempotency key belongs to another test run; a new one needs a new key.")
    stored = set(test_run.results.values_list("case_uid", flat=True))
    return Recorded(test_run, [result.case for result in draft.results if result.case not in stored])


def _store(actor: Actor, project: Project, draft: TestRunDraft, key: str, digest: str) -> TestRun:
    named = project.cases.only("uid", "project", "failing_since", "incident", "problem")
    cases = named.in_bulk([result.case for result in draft.results], field_name="uid")
    if not (results := [result for result in draft.results if result.case in cases]):
        raise Invalid(f"{project} has none of these cases. Results need a token of the project that the cases are in.")
    counts = Counter(result.status for result in results)
    version = {name: value for name, value in {"release": draft.release, "commit": draft.commit}.items() if value}
    test_run = project.test_runs.create(
        key=key,
        digest=digest,
        counts={status: counts[status] for status in CaseStatus},
        author=actor.name,
        **dict(zip(version, tags.redacted(project, version).values(), strict=True)),
    )
    Result.objects.bulk_create(
        Result(test_run=test_run, case=cases[each.case], case_uid=each.case, **each.model_dump(exclude={"case"}))
        for each in results
    )
    for result in results:
        _follow(actor, cases[result.case], result.status, test_run)
    _prune(project)
    return test_run


def _follow(actor: Actor, case: Case, status: CaseStatus, test_run: TestRun) -> None:
    """A crash or too few trials say nothing about the failure, so they change nothing."""
    if status != (CaseStatus.PASSED if case.failing_since_id else CaseStatus.REGRESSED):
        return
    case.failing_since = test_run if status == CaseStatus.REGRESSED else None
    case.save(update_fields=["failing_since"])
    action = "case.regressed" if case.failing_since else "case.passed_again"
    events.record(actor, action, case.uid, case.current_problem or test_run.project, test_run=test_run.uid)


def _prune(project: Project) -> None:
    """One in which a case began to fail is kept for as long as it fails."""
    newest = project.test_runs.order_by("-pk").values("pk")[: limits.MAX_TEST_RUNS]
    project.test_runs.exclude(pk__in=newest).filter(first_failures=None).delete()
