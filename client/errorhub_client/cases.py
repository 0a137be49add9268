"""The part of `Client` that is about regression cases and test runs. A newer hub may add keys to what it returns."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NotRequired, TypedDict, Unpack, cast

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


class CaseStanding(Case):
    """A case as the hub gives it."""

    failing_since: JsonObject | None  # the test run in which it began to fail
    history: list[JsonObject]  # its latest results, newest first
    author: str
    created_at: str


class CaseFields(TypedDict, total=False):
    title: str
    input: str
    later_turns: Sequence[str]
    anchor: int | None
    rule: JsonObject
    stand_ins: Mapping[str, str | None]  # None takes one away
    tolerated_rate: float
    on: bool
    force: bool  # save a check that does not fire on the case's own incident


class CasePreview(TypedDict):
    case: JsonObject
    reason: str | None
    trial: JsonObject | None
    objection: str | None  # why saving it needs `force`
    warnings: list[str]
    candidates: list[JsonObject]
    existing: list[JsonObject]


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
    def cases(
        self, project: str | None = None, *, incident: str | None = None, problem: str | None = None
    ) -> Iterator[CaseStanding]:
        """Of the token's project unless another is named, newest first, those that are off too."""
        return self._pages("cases", project=project, **_source(incident, problem))

    def case(self, case: str) -> CaseStanding:
        return cast(CaseStanding, self.request("GET", _path(case)))

    def preview_case(
        self, incident: str | None = None, *, problem: str | None = None, **fields: Unpack[CaseFields]
    ) -> CasePreview:
        """What `add_case` would save, and on which runs its check fires."""
        return cast(CasePreview, self.request("POST", "cases/preview", {**_source(incident, problem), **fields}))

    def add_case(
        self,
        incident: str | None = None,
        *,
        problem: str | None = None,
        another: bool = False,
        **fields: Unpack[CaseFields],
    ) -> CaseStanding:
        """What is left out comes from the incident. If that has a case already, it is returned."""
        body = {**_source(incident, problem), **fields, "another": another}
        return cast(CaseStanding, self.request("POST", "cases", body))

    def preview_case_change(self, case: str, **fields: Unpack[CaseFields]) -> CasePreview:
        return cast(CasePreview, self.request("POST", f"{_path(case)}/preview", fields))

    def change_case(self, case: str, was: JsonObject | None = None, **fields: Unpack[CaseFields]) -> CaseStanding:
        """`was` has fields as you last read them. The hub refuses to overwrite one that has changed since."""
        return cast(CaseStanding, self.request("PATCH", _path(case), {**fields, "was": was or {}}))

    def delete_case(self, case: str) -> None:
        self.request("DELETE", _path(case))

    def try_case(self, case: str) -> JsonObject:
        """On which failed and passed runs its check fires today."""
        return cast(JsonObject, self.request("GET", f"{_path(case)}/trial"))

    def inspect_samples(self, project: str | None = None) -> list[JsonObject]:
        """The cases that are on, with the fields that Inspect's `json_dataset` reads."""
        return cast(list[JsonObject], self.request("GET", "cases/export", project=project, form="json")["results"])

    def test_runs(self, project: str | None = None) -> Iterator[TestRun]:
        """Newest first."""
        return self._pages("test-runs", project=project)

    def test_run(self, test_run: str) -> TestRun:
        return cast(TestRun, self.request("GET", f"test-runs/{as_id(test_run)}"))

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


def _path(case: str) -> str:
    return f"cases/{as_id(case)}"


def _source(incident: str | None, problem: str | None) -> JsonObject:
    return given(incident=incident and as_id(incident), problem=problem and as_id(problem))
