"""A dry run: what an upload would look like, with nothing stored."""

from collections import Counter
from dataclasses import dataclass

from apps.core import limits
from apps.core.errors import TooLarge
from apps.core.types import JsonObject
from apps.incidents import policies, privacy
from apps.incidents.models import Incident
from apps.ingest.formats.reading import Reading
from apps.redaction.placeholders import count_placeholders
from apps.redaction.policy import Profile
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right


@dataclass(frozen=True)
class Preview:
    bundles: list[JsonObject]
    redactions: dict[str, int]
    warnings: list[str]


def preview(actor: Actor, project: Project, reading: Reading) -> Preview:
    actor.require(Right.WRITE, project)  # it shows the effect of the project's deny terms
    strict = policies.policy_of(project).profile == Profile.STRICT
    limit = limits.MAX_PREVIEW_KB // (limits.STRICT_SLOWDOWN if strict else 1)
    if sum(len(run.bundle.model_dump_json(exclude_defaults=True)) for run in reading.runs) > limit * 1024:
        raise TooLarge(f"A preview is made while you wait, so its runs are held to a limit of {limit:,} KB.")
    bundles, redactions = [], Counter[str]()
    for run in reading.runs:
        privacy.redact([run], Incident(team=actor.team, project=project), actor)  # unsaved, so its key is used once
        bundles.append(run.bundle.model_dump(mode="json", exclude_defaults=True))
        redactions.update(count_placeholders(bundles[-1]))
    return Preview(bundles, dict(redactions), reading.left_out + reading.warnings)
