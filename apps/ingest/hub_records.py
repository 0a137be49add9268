"""The part of an export that only the incident's own team gets: notes, outcomes, its problem and its cases."""

from typing import Literal

from pydantic import Field

from apps.core import limits
from apps.core.fields import UID_PATTERN
from apps.core.types import JsonObject
from apps.incidents.drafts import NoteDraft, Strict
from apps.incidents.groups import Problem
from apps.incidents.shapes import Many, Time
from apps.problems.changes import Release, Title
from apps.problems.links import Link
from apps.runs.shapes import Feedback
from apps.teams.models import Visibility


class Written(NoteDraft):
    author: str | None = Field(None, description="It is kept only if it is a member of the team that imports it.")
    created_at: Time | None = None


class BundledNote(Written):
    visibility: Visibility = Visibility.TEAM


class BundledOutcome(Feedback):
    author: str | None = None


class Decision(Strict):
    state: Literal["resolved", "ignored"]
    author: str | None = None
    made_at: Time | None = None
    release: Release = ""
    fix: int | None = Field(None, ge=0, description="The place in this bundle's fixes of the one that resolved it.")
    until: Time | None = None
    until_weekly: int | None = Field(None, ge=1, le=10**9)


class BundledProblem(Strict):
    id: str = Field(pattern=f"^{UID_PATTERN}$", description="Incidents with one id are imported into one problem.")
    is_reviewed: bool = Field(False, description="Otherwise the hub groups the incident as it sees fit.")
    state: Problem.State = Problem.State.OPEN
    decision: Decision | None = None
    title: Title | None = Field(None, description="If a person gave it.")
    assignee: str | None = None
    ticket: Link | None = None
    comments: Many[Written] = Field([], max_length=limits.MAX_COMMENTS, description="With its first incident only.")


class HubRecords(Strict):
    notes: Many[BundledNote] = Field([], max_length=limits.MAX_LAYERS)
    outcomes: Many[BundledOutcome] = Field([], max_length=2, description="What people and evaluators said of the run.")
    problem: BundledProblem | None = None
    cases: Many[JsonObject] = Field([], max_length=limits.MAX_CASES, description="Each as `POST cases` takes it.")
