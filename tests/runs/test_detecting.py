import pytest

from apps.detection import training
from apps.jobs.kinds import TRAIN_DETECTOR
from apps.runs import review
from apps.teams.models import Project
from tests.runs.traffic import send, totals
from tests.support.api import run_all_jobs
from tests.support.runs import fake_key, run, trajectory


def steps(number, fails):
    tool = "cancel_order" if fails else "refund_order"
    return [
        {"agent_name": "user", "output": f"Please refund order {number}."},
        {"event_type": "tool.call", "input": {"tool": tool, "arguments": {"order": number}}},
        {"event_type": "tool.result", "agent_name": tool, "output": "ok"},
        {"output": "Anything else?"},
    ]


def send_many(api, outcomes, start=0):
    """Each is (its stated outcome, whether it looks like a failure)."""
    numbered = enumerate(outcomes, start)
    api.ingest([run(*steps(n, fails), trace_id=f"t{n}") | {"outcome": outcome} for n, (outcome, fails) in numbered])
    run_all_jobs()


HISTORY = [("passed", False), ("failed", True)] * 15


def detect(api, fails):
    return api.post("detect", {"trajectory": trajectory(*steps(999, fails))})


def test_with_no_outcomes_it_says_so_and_goes_by_the_signs(ours):
    failed = {"event_type": "tool.result", "agent_name": "refund_order", "error": f"503 for {fake_key()}"}
    found = ours.post("detect", {"trajectory": trajectory(*steps(1, False)[:2], failed, "Your refund is done.")})
    assert (found["learned_from"], found["auroc"], "too few" in found["basis"]) == (0, None, True)
    assert found["probability"] > 0.5 > detect(ours, False)["probability"]
    assert (found["reasons"][0]["position"] in (2, 3), fake_key() in str(found)) == (True, False)


def test_it_learns_from_its_own_project_and_scores_the_waiting_runs_again(ours, theirs):
    send_many(ours, [("unknown", False), ("unknown", True)], start=100)
    send_many(ours, HISTORY)
    assert (detect(ours, True)["probability"] > 0.8, detect(ours, False)["probability"] < 0.2) == (True, True)
    assert (ours.get("detect")["learned_from"], ours.get("detect")["auroc"]) == (30, pytest.approx(1))
    assert detect(theirs, True)["learned_from"] == 0
    first, second = (entry["run"] for entry in ours.listed("review"))
    assert (first["trace_id"], first["probability"] > 0.8 > second["probability"]) == ("t101", True)
    said = "It called cancel_order, as 15 of 15 failed runs did, and 0 of 15 passed runs."
    assert (first["reasons"], second["reasons"], totals(ours)) == ([{"position": 1, "text": said}], [], (15, 15, 2))


def test_a_suspicion_files_nothing_unless_the_project_sets_a_threshold(ours):
    send_many(ours, HISTORY)
    assert send(ours, "unknown", *steps(50, True), trace_id="a")["incident"] is None
    Project.objects.update(file_above=0.8)
    assert send(ours, "unknown", *steps(51, False), trace_id="b")["incident"] is None
    filed = send(ours, "unknown", *steps(52, True), trace_id="c")
    run_all_jobs()
    assert (filed["outcomes"][0]["source"], bool(filed["incident"])) == ("detector", True)
    assert ours.get("detect")["learned_from"] == 30  # it does not teach itself


def test_a_project_with_many_outcomes_or_only_failures_does_not_train_at_each(ours, theirs, monkeypatch):
    send_many(ours, HISTORY)
    monkeypatch.setattr(training, "EAGER_OUTCOMES", 10)
    send(theirs, "failed")
    for number, jobs in enumerate([0, 0, 1]):
        send(ours, "passed", trace_id=f"more{number}")
        assert TRAIN_DETECTOR.jobs().count() == jobs


def test_the_runs_drawn_at_random_estimate_the_true_rate(ours):
    send_many(ours, [("unknown", False)] * 40)
    queue = ours.get("review")
    assert (queue["estimate"], len(queue["results"]) <= review.LENGTH) == (None, True)
    drawn = [each.uid for each in ours.project.runs.filter(pk__in=review.drawn(ours.project))]
    assert {entry["run"]["id"] for entry in queue["results"] if entry["at_random"]} <= set(drawn)
    assert {entry["run"]["id"] for entry in queue["results"]} >= set(drawn)
    for uid, outcome in zip(drawn, ["failed", "passed", "passed", "passed", "passed"], strict=True):
        ours.post("outcomes", {"run": uid, "outcome": outcome, "source": "person"})
    estimate = ours.get("review")["estimate"]
    assert (estimate["reviewed"], estimate["failed"], estimate["rate"]) == (5, 1, pytest.approx(0.2))
    assert estimate["interval"][0] < 0.2 < estimate["interval"][1]
