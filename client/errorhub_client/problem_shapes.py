"""What the hub returns about problems. A newer hub may add keys."""

from typing import Literal, TypeAlias, TypedDict

from errorhub_client.shapes import Diagnosis, Fix, Rate

State: TypeAlias = Literal["open", "resolved", "regressed", "ignored"]
StateFilter: TypeAlias = Literal["unresolved", State]  # unresolved is open or regressed
Order: TypeAlias = Literal["occurrences", "last_seen", "first_seen"]


class Problem(TypedDict):
    id: str
    title: str
    title_source: Literal["hub", "model", "person"]
    kind: str
    incident: str  # its first
    project: str
    state: State
    assignee: str | None
    ticket: str | None
    first_seen: str
    last_seen: str
    occurrences: int
    daily: list[int]  # occurrences, up to today
    users: int
    first_release: str | None
    last_release: str | None
    fix: str | None
    resolved_at: str | None
    resolved_in: str | None
    ignored_until: str | None
    ignored_until_weekly: int | None  # it opens again at so many occurrences in seven days


class Comment(TypedDict):
    id: str
    author: str
    text: str
    mentioned: list[str]
    created_at: str


class Brief(TypedDict):
    markdown: str  # for a coding agent
    new_ticket_url: str | None


class TagShare(TypedDict):
    name: str
    value: str
    share: float  # of the problem's runs
    base_share: float  # of all the project's runs
    is_tied: bool  # the gap is too wide for chance


class Trait(TypedDict):
    """Something that a problem's runs share, and passed runs mostly lack."""

    text: str
    runs: int
    of_runs: int
    passed: int
    of_passed: int


class Example(TypedDict):
    incident: str
    title: str
    position: int | None
    cause: str | None
    is_omission: bool
    nearest_passed_run: str | None


class Regression(TypedDict):
    incident: str
    release: str | None
    happened_at: str


class Part(TypedDict):
    id: str
    title: str


class Merge(TypedDict):
    id: str
    author: str
    created_at: str
    problems: list[Part]


class ProblemDetails(TypedDict):
    problem: Problem
    rate: Rate
    by_day: list[Rate]
    by_release: list[Rate]  # the newest first
    tags: list[TagShare]
    traits: list[Trait]
    examples: list[Example]
    regression: Regression | None  # if it has regressed, the latest run that shows it
    diagnosis: Diagnosis | None  # the one confirmed for the whole problem
    diagnoses: list[Diagnosis]  # of its incidents, the best first
    fixes: list[Fix]
    shared_fixes: list[Fix]  # other teams' verified ones, for a like failure
    merges: list[Merge]  # that can be undone, the newest first
    split_from: str | None


class Group(TypedDict):
    """What would be one problem."""

    title: str
    incidents: int
    problems: int  # that they are in now
    joins: str | None  # a problem that has this fault already
    regresses: bool  # that one is resolved, and some of these runs came later


class Regrouping(TypedDict):
    problems: int  # that would be regrouped
    kept: int  # that people have decided on
    waiting: int  # incidents that the hub has yet to read; until 0 there are no groups
    groups: list[Group]
