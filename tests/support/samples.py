"""The files in tests/ingest/samples. Each folder is named after the format that its files must be read as."""

from pathlib import Path

from apps.ingest.formats.detect import read_body
from tests.support.runs import as_bytes

FOLDER = Path(__file__).parents[1] / "ingest" / "samples"
SAMPLES = sorted(FOLDER.glob("*/*"))


def sample(name):
    return (FOLDER / name).read_bytes()


def only_run(content):
    """The trajectory of a file that holds one run, and gives no warning."""
    reading = read_body(as_bytes(content), keep_passed=True)
    assert reading.left_out + reading.warnings == []
    [run] = reading.runs
    return run.bundle.trajectory


def unnamed(reading):
    """Its runs, without the names of the files that they came in."""
    return [run.model_copy(update={"file": None}) for run in reading.runs]


def outline(trajectory):
    """(speaker, kind, what) for each step. The kind of a step with an error is `failed`."""
    return [
        (step.agent_name, "failed" if step.error else step.event_type.value, step.error or step.input or step.output)
        for step in trajectory.events
    ]
