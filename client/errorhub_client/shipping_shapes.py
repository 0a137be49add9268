"""What the hub answers about trials' traces, and about fixes in production."""

from typing import Literal, TypedDict

Arm = Literal["control", "treatment"]
Finding = Literal["waiting", "unrated", "no_baseline", "unclear", "improved", "worsened", "came_back"]


class Branch(TypedDict):
    id: str
    url: str
    status: Literal["queued", "ready", "failed"]
    incident: str
    fix: str
    experiment: str
    arm: Arm
    index: int
    failure_recurred: bool | None
    task_passed: bool | None
    step_count: int
    author: str
    created_at: str


class AlignedCall(TypedDict):
    position: int
    tool: str
    failed: bool


class AlignedRow(TypedDict):
    incident: AlignedCall | None
    branch: AlignedCall | None
    difference: Literal["extra", "missing", "moved", "arguments", "result"] | None
    arguments: list[str]


class BranchComparison(TypedDict):
    branch: Branch
    sentence: str
    first_difference: int | None
    differences: dict[str, int]
    calls: list[AlignedRow]


class Shipment(TypedDict):
    id: str
    url: str
    fix: str | None
    problem: str
    project: str
    release: str
    author: str
    created_at: str


class Share(TypedDict):
    hits: int
    runs: int


class Period(Share):
    rate: float
    interval: list[float]
    releases: list[str]
    first_day: str
    last_day: str


class OtherFailures(TypedDict):
    problem: str | None
    title: str
    before: Share
    after: Share
    grew: bool


class Offer(TypedDict):
    is_open: bool
    runs_needed: int
    false_offer_chance: float
    sentence: str


class Observation(TypedDict):
    finding: Finding
    sentence: str
    before: Period | None
    after: Period | None
    by_release: list[Period]
    ratio: float | None
    ratio_interval: list[float | None] | None
    notes: list[str]
    warnings: list[str]
    others_grew: bool
    others_sentence: str | None
    grown: list[OtherFailures]
    overall: OtherFailures | None
    offer: Offer | None


class ObservedShipment(Shipment):
    observation: Observation
