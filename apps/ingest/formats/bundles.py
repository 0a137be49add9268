"""The last stage of every reader: a run in the shape of a bundle is validated, checked and added to the reading."""

from collections import Counter
from collections.abc import Iterable

from apps.core import limits
from apps.core.errors import Invalid, TooLarge
from apps.core.types import Json
from apps.core.validation import validated
from apps.incidents import privacy
from apps.incidents.shapes import Attachment
from apps.ingest import reports
from apps.ingest.bundle import Bundle, SentRun
from apps.ingest.formats import checks
from apps.ingest.formats.archives import clean_path
from apps.ingest.formats.reading import Reading


def add(document: Json, source: Json, name: str, reading: Reading, attachments: Iterable[Attachment] = ()) -> SentRun:
    """`source` is what the steps were read from."""
    bundle = validated(Bundle, document, name)
    _check_layers(bundle, name)
    if bundle.report and reports.says_nothing(bundle.report):
        raise Invalid(f"{name}: report has no summary, root cause, finding or suggestion.")
    for warning in checks.doubts(bundle.trajectory, source, name):
        reading.warn(warning)
    by_path = {str(clean_path(a.path)): a for a in [*bundle.manifest.artifacts, *attachments]}
    bundle.manifest.artifacts = [a.model_copy(update={"path": path}) for path, a in by_path.items()]

    stubs = privacy.stub_binary([bundle]) + sum(a.text is None for a in bundle.manifest.artifacts)
    reading.warn("Binary content cannot be redacted, so only its type, size and hash were kept.", stubs)
    for warning in reports.absorb_report(bundle):
        reading.warn(warning)
    if len(bundle.diagnoses) + len(bundle.fixes) > limits.MAX_LAYERS:
        raise TooLarge(f"{name} has more diagnoses, fixes and suggestions than the limit of {limits.MAX_LAYERS:,}.")
    run = SentRun(bundle=bundle)
    reading.add(run)
    return run


def _check_layers(bundle: Bundle, name: str) -> None:
    for number, diagnosis in enumerate(bundle.diagnoses):
        diagnosis.check_positions(len(bundle.trajectory.events), f"{name}: diagnoses[{number}]")
    named = {None, *(diagnosis.id for diagnosis in bundle.diagnoses)}
    for number, fix in enumerate(bundle.fixes):
        if fix.diagnosis not in named:
            raise Invalid(f"{name}: fixes[{number}].diagnosis is not the id of one of the bundle's diagnoses.")
        if max(Counter(e.replicator for e in fix.experiments).values(), default=0) > limits.MAX_EXPERIMENTS:
            limit = f"the limit of {limits.MAX_EXPERIMENTS:,}"
            raise TooLarge(f"{name}: fixes[{number}] has more experiments of one team than {limit}.")
        for index, experiment in enumerate(fix.experiments):
            experiment.check(len(bundle.trajectory.events), f"{name}: fixes[{number}].experiments[{index}]")
