"""The part of `Client` that is about regression cases and test runs. A newer hub may add keys to what it returns."""

import uuid
from collections.abc import Iterator, Sequence
from typing import Literal, NotRequired, TypedDict, cast

from errorhub_client.connection import Connection, as_id, given
from errorhub_client.shapes import JsonObject

CaseStatus = Literal["passed", "regressed", "crashed", "undecided"]


class Case(TypedDict):
    """All that it takes to run a case. These keys change only when the case does, so a pulled file holds just them."""

    format: int
    id: str
    title: str
    url: str
    project: str
    incident: str | None  # None once it is deleted
    problem: str | None
    fix: str | None
    on: bool
    input: str  # with its stand-ins filled in
    later_turns: list[str]  # what the user said after the input and before the failure, filled in likewise
    raw_input: str  # this and the next keep their placeholders
    raw_later_turns: list[str]
    anchor: int | None
    rule: JsonObject  # a run that breaks it has had the failure again
    rule_sentence: str
    redacted: list[str]
    stand_ins: dict[str, str]
    tolerated_rate: float
    cannot_run: str | None  # why, once it has lost its input or some of its rule; then it must be edited


class CaseResult(TypedDict):
    case: str
    status: CaseStatus
    trials: int  # all that ran, the crashed ones among them
    recurred: int
    crashed: int


class TestRun(TypedDict):
    id: str
    url: str
    project: str
    release: str | None
    commit: str | None
    author: str
    created_at: str
    status: CaseStatus  # the worst of its results
    counts: dict[CaseStatus, int]
    results: NotRequired[list[JsonObject]]  # not in a list of test runs
    unknown_cases: NotRequired[list[str]]  # in the reply to a post: ids that the project has no case for


class CaseRoutes(Connection):
    def cases(self, project: str | None = None) -> Iterator[Case]:
        """Of the token's project unless another is named, newest first, those that are off too."""
        return self._pages("cases", project=project)

    def case(self, case: str) -> Case:
        return cast(Case, self.request("GET", f"cases/{as_id(case)}"))

    def add_test_run(
        self,
        results: Sequence[CaseResult],
        *,
        release: str | None = None,
        commit: str | None = None,
        idempotency_key: str | None = None,
    ) -> TestRun:
        """Unless it is given a key it gets a new one, so that a retry does not count twice."""
        body = given(results=list(results), release=release, commit=commit)
        return cast(
            TestRun, self.request("POST", "test-runs", body | {"idempotency_key": idempotency_key or uuid.uuid4().hex})
        )
