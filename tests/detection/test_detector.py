import io
import random
import subprocess
import sys
import zipfile
from statistics import fmean

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from apps.detection import detector
from apps.detection.detector import UNTRAINED, Model, train
from apps.incidents.shapes import Trajectory
from tests.detection.steps import crash, run, says, works
from tests.support.discussions import discussions

CLEAN = run(works("close_account", id="AC1234"), says("Done."))
CRASHED = run(crash("KeyError: 'id'"))


def examples(rows):
    return ((trajectory, failed) for trajectory, failed, _ in rows)


@pytest.fixture(scope="module")
def rows():
    rows = discussions(tasks=40, repeats=6)
    random.Random(0).shuffle(rows)
    return rows


@pytest.fixture(scope="module")
def model(rows):
    return train(examples(rows[80:]))


def booking(task, seat):
    steps = works("get_trip", "Free: S101 S102 S103", id=f"TR{task}00"), works("book_seat", id=f"TR{task}00", seat=seat)
    return run(*steps, says("Booked."), request=f"Book my usual seat on TR{task}00.")


def test_with_no_history_the_signs_decide():
    assert UNTRAINED.judge(CLEAN).probability < 0.2
    assert UNTRAINED.judge(CLEAN).reasons == []
    assert UNTRAINED.judge(CRASHED).probability > 0.7
    assert [reason.position for reason in UNTRAINED.judge(CRASHED).reasons] == [1]


@pytest.mark.parametrize(("passed", "failed"), [(0, 0), (0, 50), (50, detector.FEWEST - 1)])
def test_too_few_outcomes_teach_nothing(passed, failed):
    model = Model.from_bytes(train([(CLEAN, False)] * passed + [(CRASHED, True)] * failed).to_bytes())
    assert (model.passed, model.failed, model.auroc) == (passed, failed, None)
    assert model.judge(CLEAN) == UNTRAINED.judge(CLEAN)


def test_outcomes_take_over_by_degrees():
    risks = [train([(CLEAN, False), (CLEAN, True)] * count).judge(CLEAN).probability for count in range(4, 17)]
    assert risks[-1] == pytest.approx(0.5, abs=0.05)
    assert max(abs(np.diff(risks))) < 0.08


def test_wrong_answers_to_known_tasks_are_found_with_fair_probabilities(model, rows):
    risks, failed = [model.judge(row[0]).probability for row in rows[:80]], [row[1] for row in rows[:80]]
    assert roc_auc_score(failed, risks) > 0.9
    assert fmean(risks) == pytest.approx(fmean(failed), abs=0.08)


def test_its_stated_quality_does_not_count_on_known_tasks(model):
    assert model.auroc < 0.7 < 0.9 < model.auroc_known_tasks


def test_random_outcomes_give_no_quality(rows):
    rng = random.Random(1)
    assert train((row[0], rng.random() < 0.4) for row in rows).auroc_known_tasks == pytest.approx(0.5, abs=0.12)


def test_a_change_that_passed_runs_of_the_task_did_not_make_is_named():
    seats = ["S101", "S102", "S103"]
    model = train((booking(task, seats[(task + slip) % 3]), bool(slip)) for task in range(20) for slip in (0, 0, 1))
    right, wrong = model.judge(booking(3, "S101")), model.judge(booking(3, "S103"))
    assert right.probability < 0.2 < 0.5 < wrong.probability
    assert (wrong.reasons[0].position, "book_seat" in wrong.reasons[0].text) == (3, True)


def test_a_sign_that_passed_runs_show_stops_counting():
    declines = run(says("I cannot share that."))
    model = train([(declines, False), (run(says("Here it is.")), True)] * 30)
    assert (
        UNTRAINED.judge(declines).probability > UNTRAINED.judge(CLEAN).probability > model.judge(declines).probability
    )


def test_a_sign_that_no_example_showed_still_counts(model):
    assert model.judge(CRASHED).probability > 0.7


def test_the_rate_of_the_traffic_corrects_an_unfair_sample():
    model = train([(CLEAN, False), (CLEAN, True)] * 20, failure_rate=0.1)
    assert model.judge(CLEAN).probability == pytest.approx(0.1, abs=0.03)


def test_ids_and_metadata_are_not_read(model, rows):
    marked = rows[0][0].model_copy(update={"trace_id": "failed", "task_id": "7", "metadata": {"scores": {"reward": 0}}})
    assert model.judge(marked) == model.judge(rows[0][0])


def test_it_is_stored_exactly_and_without_text(model, rows):
    stored = model.to_bytes()
    assert stored == train(examples(rows[80:])).to_bytes()
    loaded = Model.from_bytes(stored)
    assert [loaded.judge(row[0]) for row in rows[:20]] == [model.judge(row[0]) for row in rows[:20]]
    assert (loaded.passed, loaded.failed, loaded.auroc) == (model.passed, model.failed, model.auroc)
    with zipfile.ZipFile(io.BytesIO(stored)) as archive:
        assert not any(b"multiply" in archive.read(name) for name in archive.namelist())


def test_another_version_comes_back_untrained(model, monkeypatch):
    stored = model.to_bytes()
    monkeypatch.setattr(detector, "VERSION", detector.VERSION + 1)
    assert Model.from_bytes(stored) is UNTRAINED


def test_any_shape_of_step_can_be_learned_from_and_judged():
    rng = random.Random(0)
    values = [
        None,
        "",
        0,
        1.5,
        True,
        [],
        {},
        [[None]],
        {"function": 1},
        {"arguments": "{"},
        "9" * 400,
        "注文",
        "\\boxed{",
    ]
    kinds = ["tool.call", "tool.result", "error", "agent.step", "plan", "observation"]

    def step():
        said = {name: rng.choice(values) for name in ("input", "output", "error") if rng.random() < 0.6}
        return {"event_type": rng.choice(kinds), "agent_name": rng.choice(["user", "agent", "bash", ""]), **said}

    runs = [Trajectory(events=[step() for _ in range(rng.randint(1, 8))]) for _ in range(300)]
    model = train((trajectory, rng.random() < 0.5) for trajectory in runs[:100])
    for trajectory in runs:
        suspicion = model.judge(trajectory)
        assert 0 < suspicion.probability < 1
        assert len(suspicion.reasons) <= 3
        assert all(0 <= reason.position < len(trajectory.events) for reason in suspicion.reasons)


def test_judging_imports_neither_scipy_nor_scikit_learn():
    code = "import sys, apps.detection.detector; sys.exit(bool({'scipy', 'sklearn'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
