"""Runs and reports as plain data, in AgentDebugX's schema 1.0.0. Readers produce these, and export writes them."""

import math
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, FailFast, Field, model_validator

from apps.core import limits
from apps.core.errors import TooLarge
from apps.core.text import as_text
from apps.core.types import Json, JsonObject

# Where fields outside the schema are kept, inside `metadata`.
UNKNOWN_FIELDS = "unknown_fields"


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("must lie between the years 1 and 9999") from None


Time = Annotated[datetime, AfterValidator(_in_utc)]
Index = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Measure = Annotated[float | None, AfterValidator(lambda n: n if n is not None and math.isfinite(n) else None)]
Text = Annotated[str, BeforeValidator(as_text)]  # an object where text is expected is kept, as JSON


def _within_step_limit(items: Json) -> Json:
    if isinstance(items, list) and len(items) > limits.MAX_STEPS:
        raise TooLarge(
            f"A run has {len(items):,} steps or other items in one list, past the limit of {limits.MAX_STEPS:,}."
        )
    return items


# A list that is refused at its first bad item, and at once when it is too long.
Item = TypeVar("Item")
Many = Annotated[list[Item], FailFast(), BeforeValidator(_within_step_limit)]


class EventType(StrEnum):
    RUN_START = "run.start"
    RUN_END = "run.end"
    AGENT_STEP = "agent.step"
    LLM_CALL = "llm.call"
    LLM_RESPONSE = "llm.response"
    TOOL_CALL = "tool.call"
    TOOL_RESULT = "tool.result"
    MEMORY_READ = "memory.read"
    MEMORY_WRITE = "memory.write"
    REFLECTION = "reflection"
    PLAN = "plan"
    HANDOFF = "handoff"
    GUARDRAIL = "guardrail"
    OBSERVATION = "observation"
    ERROR = "error"
    HUMAN_FEEDBACK = "human.feedback"


class Modality(StrEnum):
    TEXT = "text"
    IMAGE = "image"
    AUDIO = "audio"
    VIDEO = "video"
    UI = "ui"
    FILE = "file"
    TOOL = "tool"
    STATE = "state"
    OTHER = "other"


class Conflict(StrEnum):
    TASK = "task"
    CONTEXT = "context"
    SELF = "self"
    ENV = "env"


class Lenient(BaseModel):
    """Written by other tools: null means absent, a number may stand for an id, and unknown fields are kept."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    # Fields that export computes anew.
    derived: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, value: Json) -> Json:
        if not isinstance(value, dict):
            return value
        fields = cls.model_fields
        given = {name: item for name, item in value.items() if item is not None and name not in cls.derived}
        unknown = {name: given.pop(name) for name in list(given) if name not in fields}
        if unknown and "metadata" in fields and isinstance(metadata := given.get("metadata", {}), dict):
            given["metadata"] = {**metadata, UNKNOWN_FIELDS: unknown}
        return given


class ArtifactLink(Lenient):
    uri: str
    modality: Modality = Modality.OTHER
    media_type: str | None = None
    description: str | None = None
    metadata: JsonObject = {}


class Event(Lenient):
    event_id: str | None = None
    trace_id: str | None = None
    parent_event_id: str | None = None
    agent_name: str = "agent"
    event_type: EventType = EventType.AGENT_STEP
    module: str | None = None
    step_index: Index | None = None
    timestamp: Time | None = None
    input: Any = None
    output: Any = None
    error: Text | None = None
    duration_ms: Measure = None
    metadata: JsonObject = {}
    artifacts: Many[ArtifactLink] = []

    @property
    def text(self) -> str:
        return "\n".join(filter(None, map(as_text, (self.input, self.output, self.error))))


def event_id_at(position: int) -> str:
    """For a step that came without an id."""
    return f"evt_{position}"


class Trajectory(Lenient):
    trace_id: str | None = None
    task_id: str | None = None
    goal: Text | None = None
    framework: str | None = None
    started_at: Time | None = None
    ended_at: Time | None = None
    metadata: JsonObject = {}
    events: Annotated[list[Event], Field(min_length=1), FailFast(), BeforeValidator(_within_step_limit)]


class Attachment(Lenient):
    """A file from a bundle's `artifacts` folder. A binary one has no text."""

    path: str
    media_type: str
    size: Annotated[Index, Field(ge=0)]
    sha256: str | None = None
    text: str | None = None


class Manifest(Lenient):
    derived = frozenset(
        {"schema_version", "trace_id", "framework", "goal_summary", "n_events", "has_report", "has_artifacts"}
        | {"failure_families", "failure_mode_ids", "root_cause_step_index", "root_cause_agent"}
        | {"scrubbed", "scrubber_version"}
    )

    bundle_id: str | None = None
    created_at: Time | None = None
    license: str | None = None
    contributor: str | None = None
    contributor_org: str | None = None
    notes: str | None = None
    metadata: JsonObject = {}
    artifacts: Many[Attachment] = []


class FailureMode(Lenient):
    mode_id: str
    name: str = ""
    family: str = ""
    description: str = ""
    signals: Many[str] = []
    suggestion_templates: Many[str] = []
    source: str | None = None


class Finding(Lenient):
    failure_mode: FailureMode
    finding_id: str | None = None
    event_id: str | None = None
    agent_name: str | None = None
    step_index: Index | None = None
    confidence: Measure = None
    evidence: Many[Text] = []
    suggestion: str | None = None
    metadata: JsonObject = {}
    wrong_content_quote: str | None = None
    reference_quote: str | None = None
    conflict_with: Conflict | None = None
    quote_verified: bool | None = None


class Stage(Lenient):
    stage: str
    request_summary: str = ""
    response_summary: str = ""
    duration_ms: Index = 0
    payload: JsonObject = {}


class Report(Lenient):
    report_id: str | None = None
    trace_id: str | None = None
    task_id: str | None = None
    generated_at: Time | None = None
    root_cause_event_id: str | None = None
    root_cause_agent: str | None = None
    root_cause_step_index: Index | None = None
    findings: Many[Finding] = []
    summary: str = ""
    suggestions: Many[Text] = []
    attribution: JsonObject | None = None
    recovery: JsonObject | None = None
    audit: Many[Stage] = []
    metadata: JsonObject = {}
