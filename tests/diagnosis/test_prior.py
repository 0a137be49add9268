"""The locator with no diagnosis to learn from."""

import random

import pytest

from apps.contrast.findings import Finding, Kind
from apps.detection.outline import outline
from apps.diagnosis import acts, answers, features, learning, locator, steps
from apps.incidents.shapes import Trajectory
from tests.support import teamwork


def ranked(run, findings=(), model=None):
    return locator.suspects(model or learning.Model(), run.events, features.of_run(run, findings), len(run.events))


def finding(position, probability, kind=Kind.LOOP):
    return Finding(kind, position, probability, "It went round in circles.", "Loops", (kind,))


def chat(*said, goal=None):
    return Trajectory(
        goal=goal, events=[s if isinstance(s, dict) else {"agent_name": s[0], "output": s[1]} for s in said]
    )


def call(tool):
    return [
        {"event_type": "tool.call", "input": {"tool": tool, "arguments": {"id": 7}}},
        {"event_type": "tool.result", "agent_name": tool, "output": "Fine."},
    ]


def acts_of(run):
    return " ".join(acts.of_run(steps.glances(run.events), outline(run)))


@pytest.mark.parametrize("shape", teamwork.AS_EXPECTED)
def test_it_finds_where_a_wrong_answer_came_from(shape):
    for seed in range(10):
        run, guilty = shape(random.Random(seed))
        top = ranked(run)[0]
        assert (top.position, "final answer" in top.reasons[0]) == (guilty, True)


def test_steps_that_are_all_messages_are_told_apart():
    run = chat(
        ("chair", "Please settle this: how tall is the old tower in the square?"),
        ("TeamCoordinator", "First find a source, and then work the height out."),
        ("TeamCoordinator", "Over to CodeExecutor"),
        ("CodeExecutor", "```python\nprint(height)\n```"),
        ("shell_executor", "41"),
        ("fact_checker", "The source looks reliable enough to me, and the sum is sound."),
        ("UserProxyAgent", "Carry on."),
        ("chair", ""),
        goal="how tall is the old tower in the square?",
    )
    assert acts_of(run) == "brief plan filler work report review prompt filler"


def test_a_call_is_a_change_only_where_the_job_is_to_change_things():
    start = [("user", "Help me."), *call("get_rate"), *call("convert")]
    served = chat(*start, ("agent", "Is there anything else?"), ("user", "No."))
    assert acts_of(served) == "prompt look-up report change report talk prompt"
    assert acts_of(chat(*start, ("agent", "The answer is 12."))) == "prompt look-up report work report work"
    assert "change" not in acts_of(chat(("user", "Play."), *call("move") * 6))


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (r"So \boxed{1,200.50}.", "1200.5"),
        ("The answer is (B). It fits.", "B"),
        ("**Final Answer:** Lake Bled", "Lake Bled"),
        ('{"answer": "Lake Bled"}', "Lake Bled"),
        ("Finish[Lake Bled]", "Lake Bled"),
        (r"Put it in \boxed{}.", None),
        ("The answer is correct.", None),
    ],
)
def test_stated_answers(text, answer):
    assert answers.stated_in(text) == answer


def test_an_error_that_the_run_got_past_is_no_evidence():
    crash = [("agent", "```python\nload()\n```"), ("sandbox", "NameError: name 'load' is not defined")]
    again = [("agent", "```python\nread()\n```"), ("sandbox", "All read.")]
    assert "never got past" in ranked(chat(("user", "Read it."), *again, *crash))[0].reasons[0]
    assert {reason for s in ranked(chat(("user", "Read it."), *crash, *again)) for reason in s.reasons} == {
        locator.GUESS
    }


def test_without_evidence_it_says_that_it_guesses():
    top = ranked(
        chat(("user", "Write a poem."), *[("poet", f"A verse on {x}.") for x in ("rain", "snow", "sun", "fog")])
    )[0]
    assert (top.reasons, top.is_unsure, top.probability < 0.5) == ([locator.GUESS], True, True)


@pytest.mark.parametrize("length", [3, 500])
def test_a_firm_finding_leads_in_a_run_of_any_length_and_a_weak_one_does_not(length):
    run = chat(("user", "Move it."), *call("set_date"), *call("get_date") * length)
    late = len(run.events) - 2
    found = ranked(run, [finding(late, 0.8)])
    assert (found[0].position, found[0].reasons, found[0].is_unsure) == (late, ["It went round in circles."], False)
    assert found[0].probability == pytest.approx(0.8, abs=0.02)
    assert sum(suspect.probability for suspect in found) == pytest.approx(1)
    assert ranked(run, [finding(late, 0.1)])[0].position == 1


def test_a_crash_is_a_symptom_and_a_failed_call_is_blamed_rather_than_its_result():
    run = chat(("user", "Move it."), *call("set_date"), *call("get_date"), {"event_type": "error", "error": "Boom"})
    assert ranked(run, [finding(5, 0.6, Kind.ERROR)])[0].position == 1
    assert ranked(run, [finding(4, 0.6, Kind.ERROR)])[0].position == 3
