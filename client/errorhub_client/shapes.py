"""What the hub returns. A newer hub may add keys."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
Visibility: TypeAlias = Literal["team", "hub"]
Outcome: TypeAlias = Literal["passed", "failed", "unknown"]


class Llm(TypedDict):
    model: str
    monthly_tokens: int
    tokens_used: int
    cost: float | None


class Token(TypedDict):
    id: str
    name: str
    kind: Literal["personal", "project", "operator", "legacy"]
    maker: str | None
    project: str
    read_only: bool
    created_at: str
    expires_at: str | None
    last_used_at: str | None


class Hidden(TypedDict):
    found: bool
    renamed_to: NotRequired[str]


class Status(TypedDict):
    project: str
    read_only: bool
    token: Token
    rights: list[str]
    pending_jobs: int
    held_runs: int
    max_request_bytes: int
    llm: Llm | None


class Upload(TypedDict):
    name: NotRequired[str]
    fates: NotRequired[dict[str, int]]  # its runs by new, repeat, duplicate, passed and so on
    id: str
    status: Literal["queued", "running", "ready", "held"]
    visibility: Visibility
    formats: dict[str, int]
    runs: int  # those that failed, or may yet turn out to have
    skipped_runs: int  # the passed and unknown ones
    run_ids: NotRequired[list[str]]  # of both kinds; an older hub has none
    refused_records: int
    incidents: list[str]
    warnings: list[str]
    redactions: dict[str, int]


class Conversion(TypedDict):
    bundles: list[JsonObject]
    formats: dict[str, int]
    warnings: list[str]


class Quote(TypedDict):
    position: int | None
    quote: str
    failure_mode: str | None


class Diagnosis(TypedDict):
    id: str
    incident: str
    team: str
    method: str
    state: Literal["proposed", "confirmed", "rejected"]
    position: int | None
    agent: str | None
    failure_mode: str | None
    explanation: str
    evidence: list[Quote]
    intervention_verified: bool


class Trial(TypedDict):
    failure_recurred: bool | None  # None if it crashed
    task_passed: NotRequired[bool | None]


class ArmSummary(TypedDict):
    trials: int
    recurred: int
    rate: float | None
    crashed: int
    detours: int


class Loss(TypedDict):
    """The first experiment in which a verified fix no longer held."""

    experiment: str
    at: str
    release: str | None
    commit: str | None


class Assessment(TypedDict):
    verdict: str
    sentence: str
    experiments: int
    control: ArmSummary
    treatment: ArmSummary
    difference: float | None
    interval: list[float] | None
    trials_needed: int | None
    replay_certified: bool | None
    e_value: float
    e_needed: NotRequired[float]  # an older hub has none from here on
    lost_since: NotRequired[Loss | None]
    attempt: NotRequired[int | None]
    step_only: NotRequired[bool]
    withdrawn: NotRequired[int]
    left_out: NotRequired[int]


class Experiment(TypedDict):
    id: str
    team: str
    replicator: str | None
    created_at: str
    control: list[Trial]
    treatment: list[Trial]
    anchor: int | None
    certificate: JsonObject | None
    intervention: str
    simulated: bool
    note: str | None
    author: NotRequired[str | None]  # an older hub has none from here on
    release: NotRequired[str | None]
    commit: NotRequired[str | None]
    attempt: NotRequired[bool]
    step_only: NotRequired[bool]
    withdrawn_at: NotRequired[str | None]
    withdrawn_by: NotRequired[str | None]
    withdrawal_reason: NotRequired[str | None]


class Recorded(TypedDict):
    id: str
    fix: str
    verdict: str
    sentence: str
    assessment: Assessment
    replication: bool


class Fix(TypedDict):
    id: str
    incident: str
    team: str
    summary: str
    change: Json
    strategy: NotRequired[str | None]  # an older hub names none
    verdict: str
    assessment: Assessment


class Usage(TypedDict):
    model: str
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None


class Combined(TypedDict):
    """An LLM's answer and the locator's, taken together."""

    position: int
    agreement: Literal["agree", "partly", "disagree"]
    model_position: int
    locator_position: int
    locator_probability: float
    sentence: str


class DetailedDiagnosis(Diagnosis):
    fixes: list[Fix]
    lessons: list[str]
    usage: Usage | None
    drew_on_runs: NotRequired[bool]
    combined: NotRequired[Combined | None]


class Suspect(TypedDict):
    position: int
    agent: str
    probability: float
    reasons: list[str]
    kind: NotRequired[str | None]  # of the fault found here, if any
    is_omission: NotRequired[bool]


class Cause(TypedDict):
    kind: str
    position: int
    probability: float
    text: str  # about this run, with the evidence quoted
    title: str  # the same for every run with this fault
    is_omission: bool  # something that was due at this step was left undone


class Located(TypedDict):
    suspects: list[Suspect]
    is_unsure: NotRequired[bool]  # an older hub has none of these four
    cause: NotRequired[Cause | None]
    like_runs: NotRequired[int]  # passed runs of similar requests
    nearest_passed_run: NotRequired[str | None]
    symptoms: list[Quote]
    learned_from: int
    basis: str


class Overview(TypedDict):
    title: str
    url: str
    project: str
    visibility: Visibility
    framework: str | None
    created_at: str
    diagnosis: Diagnosis | None
    fixes: list[Fix]


class Incident(Overview):
    id: str
    goal: str | None
    step_count: int
    occurrences: int
    suspects: NotRequired[list[Suspect]]  # a list of incidents has none of these four
    problem: NotRequired[str | None]
    problem_diagnosis: NotRequired[Diagnosis | None]
    problem_fix: NotRequired[Fix | None]


class Step(TypedDict):
    position: int
    agent_name: str
    event_type: str
    input: Json
    output: Json
    error: str | None


class Snippet(TypedDict):
    view: str
    text: str
    position: int | None


class Result(Overview):
    incident: str
    score: float
    matched_on: list[str]
    snippet: Snippet
    problem_diagnosis: NotRequired[Diagnosis | None]  # of another incident in its problem, if better than its own
    problem_fix: NotRequired[Fix | None]
    matches: NotRequired[int | None]


class GuiltyStep(TypedDict):
    position: int
    agent: str
    quote: str
    is_diagnosed: bool  # otherwise the hub only suspects it


class LessonMarks(TypedDict):
    helpful: int
    not_helpful: int
    yours: bool | None


class Lesson(TypedDict):
    id: str  # that of the incident which it is told by
    title: str
    url: str
    project: str
    problem: str | None
    score: float | None  # the chance that it is about the query's fault
    reasons: list[str]
    sign: str | None
    observed: str | None
    step: GuiltyStep | None
    diagnosis: Diagnosis | None
    other_causes: list[Diagnosis]
    fix: Fix | None
    do_not_try: list[Fix]
    seen: int
    marks: LessonMarks


class Pitfall(TypedDict):
    title: str
    seen: int
    reason: str
    problem: str | None
    lesson: Lesson | None


class Pitfalls(TypedDict):
    pitfalls: list[Pitfall]
    context: str


class SavedSearch(TypedDict):
    id: str
    name: str
    query: str
    is_text: bool
    filters: dict[str, str]
    url: str
    author: str
    created_at: str


class Retrieval(TypedDict):
    total: NotRequired[int]
    is_partial: NotRequired[bool]
    facets: NotRequired[list[JsonObject]]
    results: list[Result]
    lessons: NotRequired[list[Lesson]]  # an older hub sends none
    context: str


class Reason(TypedDict):
    position: int | None  # None if it is about the whole run
    text: str


class Mark(TypedDict):
    """One source's word on a run."""

    source: Literal["person", "evaluator", "file", "check", "errors", "detector"]
    outcome: Outcome
    by: str
    at: str
    reason: str | None
    position: int | None


class Run(TypedDict):
    id: str
    url: str
    project: str
    trace_id: str | None
    title: str | None
    happened_at: str
    created_at: str
    duration_ms: float | None
    step_count: int
    has_steps: bool
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    tags: dict[str, str]
    outcome: Outcome
    outcomes: list[Mark]  # the first decides
    expected: Json
    probability: float | None
    reasons: list[Reason]
    incident: str | None
    problem: str | None
    withdrawn_from: str | None


class RunBundle(TypedDict):
    manifest: JsonObject
    trajectory: JsonObject
    report: NotRequired[JsonObject | None]
    diagnoses: NotRequired[list[JsonObject]]
    fixes: NotRequired[list[JsonObject]]
    outcome: Outcome
    tags: dict[str, str]
    expected: Json
    exported_run: str


class Judged(TypedDict):
    status: Literal["applied", "waiting"]
    run: Run | None


class Selection(TypedDict, total=False):
    """Which runs a list or a rate is about. `since` and `before` are ISO dates or times."""

    project: str | None
    tags: Mapping[str, str] | None
    since: str | None
    before: str | None
    problem: str | None


class Rate(TypedDict):
    value: str | None
    runs: int
    failed: int
    passed: int
    unknown: int
    unrated: int
    rate: float | None  # None where only failures were sent
    interval: list[float] | None
    tokens: int
    cost: float
    first_seen: str | None


class Rates(TypedDict):
    results: list[Rate]
    total: Rate


class RateComparison(TypedDict):
    baseline: Rate
    candidate: Rate
    difference: float | None
    interval: list[float] | None
    verdict: Literal["worse", "better", "unclear"]


class Detector(TypedDict):
    learned_from: int
    passed: int
    failed: int
    auroc: float | None
    basis: str


class Detection(Detector):
    probability: float
    reasons: list[Reason]


class ToReview(TypedDict):
    run: Run
    at_random: bool


class Estimate(TypedDict):
    reviewed: int
    failed: int
    rate: float
    interval: list[float]


class ReviewQueue(TypedDict):
    results: list[ToReview]
    estimate: Estimate | None
