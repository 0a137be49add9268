import json

import pytest

from apps.ingest.formats.detect import read_body
from tests.support.kilns import REQUEST, STEPS, VERDICT, as_csv, loaded, steps
from tests.support.runs import as_bytes
from tests.support.samples import only_run


@pytest.fixture
def download():
    return loaded("langfuse/download.json")


def test_old_and_new_downloads_give_the_steps_and_the_facts(download):
    older = {"trace": {"id": "t1", "observations": [], "scores": download["scores"]}}
    for content in (download, older | {"observations": download["observations"]}):
        run = only_run(content)
        assert (run.trace_id, run.goal, steps(run)) == ("t1", REQUEST, STEPS)
        assert run.metadata["scores"] == {"correct": {"value": False, "comment": VERDICT}, "tone": "curt"}
        assert run.metadata["expected"] == "It is under repair."
        assert run.metadata["usage"] == {"input_tokens": 200, "output_tokens": 20, "cost": 0.5}


def test_observations_of_two_traces_are_two_runs_with_their_own_scores(download):
    download["observations"][:0] = [item | {"traceId": "t2"} for item in download["observations"]]
    runs = [run.bundle.trajectory for run in read_body(as_bytes(download)).runs]
    assert [(run.trace_id, "scores" in run.metadata) for run in runs] == [("t2", False), ("t1", True)]


def test_a_batch_export_as_csv(download):
    rows = [item | {"startTime": json.dumps(item["startTime"]), "speed": "[0.5]"} for item in download["observations"]]
    run = only_run(as_csv(rows[::-1]))
    assert (steps(run), run.metadata["scores"]) == (STEPS, {"speed": 0.5})


def test_a_download_is_whole_though_its_root_has_a_remote_parent(download):
    download["observations"][0]["parentObservationId"] = "elsewhere"
    assert steps(only_run(download)) == STEPS
