"""What one run of the agent is for. `ehub verify` hands it over in a file."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from errorhub_client.shapes import Json, JsonObject

VARIABLE = "ERRORHUB_TRIAL"
NEWER_FIELDS = ("changed", "directive", "volatile")

Arm: TypeAlias = Literal["control", "treatment", "certify"]
Intervention: TypeAlias = Literal["agent", "repair", "reattribute", "substitute", "inject"]


@dataclass(frozen=True)
class Plan:
    arm: Arm
    seed: int = 0  # for the random streams from the anchor on. Without new draws, all trials would be one trial.
    fix: JsonObject | None = None  # its summary and change, in the treatment arm only
    tape: str | None = None
    anchor: int | None = None
    intervention: Intervention = "agent"
    edit: Json = None  # the result to repair with, the speaker to attribute to, or the text to inject
    undo_effects: bool = False  # of the step that is edited
    trace: str | None = None  # where the new run is to be written
    changed: bool = False  # the agent's system prompt, tools and settings may differ from the tape's
    directive: str | None = None  # the proxy adds it to the system prompt of live calls
    volatile: Sequence[str] = ()  # more to ignore when calls are compared, each FIELD, FIELD~REGEX or ~REGEX

    @classmethod
    def from_environment(cls) -> "Plan | None":
        path = os.environ.get(VARIABLE)
        return cls(**json.loads(Path(path).read_bytes())) if path else None

    def save(self, path: Path) -> None:
        """Without the newer fields that are not in use, since the agent may have an older client."""
        given = {name: value for name, value in asdict(self).items() if value or name not in NEWER_FIELDS}
        path.write_text(json.dumps(given))
