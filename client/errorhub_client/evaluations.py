"""The part of `Client` that is about evaluations. A newer hub may add keys to what it returns."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict, Unpack, cast

from errorhub_client.connection import Connection, as_id, given
from errorhub_client.shapes import JsonObject


class EvaluationOptions(TypedDict, total=False):
    project: str | None
    cases: int | None
    leave_out: Literal["copies", "task", "problem"] | None
    lessons: Sequence[Literal["none", "random", "retrieved"]] | None
    suspects: bool | None
    runs: bool | None
    max_tokens: int | None


class EvaluationPlan(TypedDict):
    cases: int
    confirmed: int
    verified: int
    model: str
    calls: int
    tokens: int
    cost: float | None
    max_tokens: int
    tokens_left: int
    fits_budget: bool
    sentences: list[str]


class Accuracy(TypedDict):
    right: int
    cases: int
    share: float
    interval: list[float]


class AccuracyRow(TypedDict):
    name: str
    title: str
    step: Accuracy
    near: float
    agent: float
    failed: int | None  # this and the rest are for the model alone
    lessons: float | None
    tokens: float | None
    cost: float | None


class PairedDifference(TypedDict):
    first: str
    second: str
    title: str
    won: int
    lost: int
    difference: float
    interval: list[float]
    verdict: Literal["better", "worse", "unclear"]


class Agreement(TypedDict):
    lessons: str
    title: str
    agreeing: Accuracy | None
    differing: Accuracy | None


class Figures(TypedDict):
    cases: int
    rows: list[AccuracyRow]
    comparisons: list[PairedDifference]
    agreement: list[Agreement]


class Progress(TypedDict):
    stage: Literal["preparing", "asking"]
    done: int
    total: int
    sentence: str


class Failure(TypedDict):
    error: str
    diagnoses: int


class Evaluation(TypedDict):
    id: str
    status: Literal["running", "stopped", "ready"]
    message: str
    author: str
    created_at: str
    method: str
    model: str
    project: str | None
    leave_out: str
    lessons: list[str]
    suspects: bool
    runs: bool
    max_tokens: int
    estimated_tokens: int
    calls: int
    tokens: int
    cost: float | None


class EvaluationReport(Evaluation):
    progress: Progress
    can_resume: bool
    overall: Figures | None
    verified: Figures | None
    failures: list[Failure]
    notes: list[str]


class EvaluationRoutes(Connection):
    def plan_evaluation(self, method: str = "memory", **options: Unpack[EvaluationOptions]) -> EvaluationPlan:
        """What `start_evaluation` would judge and cost."""
        return cast(EvaluationPlan, self.request("POST", "evaluations/plan", given(method=method, **options)))

    def start_evaluation(self, method: str = "memory", **options: Unpack[EvaluationOptions]) -> EvaluationReport:
        """Measures a method on the team's confirmed incidents. This returns at once."""
        return cast(EvaluationReport, self.request("POST", "evaluations", given(method=method, **options)))

    def evaluation(self, evaluation: str, wait: float = 0) -> EvaluationReport:
        """With its figures so far. While it runs, the hub holds the reply for up to `wait` seconds."""
        return cast(EvaluationReport, self.request("GET", _path(evaluation), wait=wait))

    def wait_for_evaluation(self, evaluation: str, timeout: float | None = None) -> EvaluationReport:
        """Until it is `ready` or `stopped`."""
        return cast(EvaluationReport, self._follow(_path(evaluation), timeout))

    def evaluations(self) -> Iterator[Evaluation]:
        return self._pages("evaluations")

    def evaluation_cases(self, evaluation: str) -> Iterator[JsonObject]:
        """Each finished case, with its confirmed `position` and all `answers`."""
        return self._pages(f"{_path(evaluation)}/cases")

    def stop_evaluation(self, evaluation: str) -> EvaluationReport:
        return cast(EvaluationReport, self.request("POST", f"{_path(evaluation)}/stop"))

    def resume_evaluation(self, evaluation: str, *, max_tokens: int | None = None) -> EvaluationReport:
        return cast(EvaluationReport, self.request("POST", f"{_path(evaluation)}/resume", given(max_tokens=max_tokens)))

    def delete_evaluation(self, evaluation: str) -> None:
        self.request("DELETE", _path(evaluation))


def _path(evaluation: str) -> str:
    return f"evaluations/{as_id(evaluation)}"
