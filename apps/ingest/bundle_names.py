"""The paths under which `agentdebug hub pull` finds an incident."""

import re

from apps.incidents.models import Incident
from apps.ingest.bundle import DEFAULT_FOLDER, SentRun
from apps.ingest.models import BundleName
from apps.teams.models import Visibility

# Clients turn the path into folders on their own disks.
SAFE_PATH = re.compile(r"(?=.{,255}\Z)(\w[\w.+=@ -]*/)*\w[\w.+=@ -]*")

DEFAULT_PREFIX = f"{DEFAULT_FOLDER}/bundle_"


def default_path(uid: str) -> str:
    """For an incident that came without a bundle id."""
    return DEFAULT_PREFIX + uid


def path_of(run: SentRun) -> str | None:
    bundle_id = run.bundle.manifest.bundle_id
    return bundle_id and f"{run.folder}/{bundle_id}".removeprefix("./")


def remember(incident: Incident, redacted: SentRun, sent_path: str | None, visibility: Visibility) -> list[str]:
    """As on Hugging Face, pushing other content to a path takes it over. Returns warnings."""
    if not sent_path:
        return []
    if path_of(redacted) != sent_path or not SAFE_PATH.fullmatch(sent_path):
        return ["A bundle's id holds private text or cannot name a folder, so the hub lists it under a new id."]
    BundleName.objects.update_or_create(
        project=incident.project,
        path=sent_path,
        defaults={"incident": incident},
        create_defaults={"incident": incident, "team_id": incident.team_id, "visibility": visibility},
    )
    return []
