"""Tells a trial's trace from production's. A trial is provoked on purpose, so it must not count as a run."""

from apps.core.types import JsonObject
from apps.ingest.formats import loose

# On a span's resource, on a span, or in a trajectory's metadata.
MARK = "errorhub.trial"

LEFT_OUT = f"A run is marked as a trial by {MARK}, so it was left out: trials never count in the rates."


def is_marked(*attributes: JsonObject) -> bool:
    return any(each.get(MARK) not in (None, "") and loose.flag(each[MARK]) is not False for each in attributes)
