"""Names what went wrong in a failed run."""

import re

from apps.contrast.baseline import Baseline
from apps.contrast.findings import Explanation, FailedRun, Finding, Kind, ReadRun
from apps.detection import errors
from apps.detection.outline import outline


def explain(failed: FailedRun, baseline: Baseline, read: ReadRun) -> Explanation:
    run = outline(failed.trajectory)
    found = [
        Finding(Kind.CHECK, check.reason.position or 0, 0.8, check.reason.text, check.sentence, ("check", check.uid))
        for check in failed.broken_checks
    ]
    if (reason := errors.in_outline(run)) and reason.position is not None:
        title = re.sub(r"\b(?![45]\d\d\b)\d+", "N", reason.text)
        found.append(Finding(Kind.ERROR, reason.position, 0.4, reason.text, title, ("error", title)))
    title = "Fails with no sign of why"
    return Explanation(found or [Finding(Kind.UNKNOWN, run.steps - 1, 0, f"{title}.", title, ("unknown",))])
