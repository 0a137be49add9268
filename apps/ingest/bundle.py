"""The unit of exchange: AgentDebugX's manifest, trajectory and report, and the hub's diagnoses and fixes."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from apps.core.fields import UID_PATTERN
from apps.core.types import Json, JsonObject
from apps.fixes.drafts import ExperimentDraft, FixDraft, Strategy, Withdrawal
from apps.incidents.drafts import DiagnosisDraft
from apps.incidents.shapes import Lenient, Manifest, Many, Report, Time, Trajectory
from apps.ingest.hub_records import HubRecords
from apps.runs.outcomes import Outcome
from apps.runs.tags import Tags

# Each is a key of a JSON bundle, and with ".json" a file of a bundle folder.
PARTS = ("manifest", "trajectory", "report", "diagnoses", "fixes", "hub_records")

# Keys of a JSON bundle that are about the run, and not about its incident.
OF_THE_RUN = ("outcome", "tags", "expected", "exported_run")

# Where `agentdebug hub` keeps bundles unless told otherwise.
DEFAULT_FOLDER = "bundles"

# Far more than a team can make, and far enough from the largest integer to count on from.
MAX_ATTEMPT_NUMBER = 10**6


class BundledDiagnosis(DiagnosisDraft):
    id: str | None = Field(None, description="What this bundle's fixes and report call it.")


class BundledWithdrawal(Withdrawal):
    at: Time | None = None


class BundledExperiment(ExperimentDraft):
    id: str | None = Field(None, max_length=100, description="An experiment with an id that the fix has is left out.")
    replicator: str | None = Field(None, min_length=1, description="The team that ran it, if not the fix's own.")
    created_at: Time | None = Field(None, description="Experiments count in the order of this. By default, now.")
    attempt_number: int | None = Field(None, ge=1, le=MAX_ATTEMPT_NUMBER, description="An import never lowers it.")
    withdrawn: BundledWithdrawal | None = None

    def check(self, step_count: int, name: str) -> None:
        super().check(step_count, name)
        if self.withdrawn:
            self.withdrawn.check(name)


class BundledFix(FixDraft):
    diagnosis: str | None = None
    experiments: Many[BundledExperiment] = []
    verdict: str | None = Field(None, description="For readers only: an import computes its own.")
    # Left out when there is none, so that an older hub can read the bundle.
    strategy: Strategy | None = Field(None, exclude_if=lambda strategy: strategy is None)


def _known_outcome(given: Json) -> Json:
    """Other tools' bundles use this key too, with words of their own."""
    return given.lower() if isinstance(given, str) and given.lower() in list(Outcome) else None


class Bundle(Lenient):
    manifest: Manifest = Manifest()
    trajectory: Trajectory
    report: Report | None = None
    diagnoses: Many[BundledDiagnosis] = []
    fixes: Many[BundledFix] = []
    hub_records: HubRecords | None = Field(None, description="In an export, for the incident's own team.")
    outcome: Annotated[Outcome | None, BeforeValidator(_known_outcome)] = Field(None, description="By default, failed.")
    tags: Tags | None = Field(None, description="Such as `model`, `release`, `environment` and `user`.")
    expected: Any = Field(None, description="What should have happened: a reference answer, a failing test.")
    exported_run: str | None = Field(
        None, pattern=f"^{UID_PATTERN}$", description="An export's id of its run, by which its own project knows it."
    )

    def as_json(self) -> JsonObject:
        """Without nulls, except in the fixes, where a null outcome says that a trial crashed."""
        fixes = [fix.model_dump(mode="json") for fix in self.fixes]
        return self.model_dump(mode="json", exclude_none=True, exclude={"fixes"}) | {"fixes": fixes}


class SentRun(BaseModel):
    """What one job ingests. It is sealed in this form, so a later release must still read it."""

    bundle: Bundle
    folder: str = DEFAULT_FOLDER
    file: str | None = None  # its path, where the upload had several
    reason: str | None = None  # of its outcome
    spans_since: datetime | None = None  # for a live trace: when the first of these spans came
