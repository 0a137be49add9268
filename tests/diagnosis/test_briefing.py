"""What the model is told beside the run, who may see what comes of it, and how its answer joins the locator's."""

import json
import re

import jsonschema
import pytest

from apps.core import keys
from apps.detection.outline import outline
from apps.diagnosis import briefing, methods
from apps.diagnosis.background import Background
from apps.diagnosis.models import Analysis
from apps.diagnosis.prompts import Brief
from apps.incidents import storage, truncation
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.llm import dialogue
from apps.runs.outcomes import Reason
from tests.support.api import run_all_jobs
from tests.support.discussions import PLACES
from tests.support.runs import report, run, trajectory

ANSWER = {"step": 5, "explanation": "It cancelled the table.", "quote": "cancel_table", "fix": "Only move it."}
FROM_RUNS = {
    "expected": "a table on Monday",
    "outcome": "The guest found no table",
    "findings": "cancel_table",
    "passed_run": '{"call": "move_table", "with": "day=Monday"}',
}


def booking(number, *tools):
    calls = [
        step
        for tool in tools
        for step in (
            {"event_type": "tool.call", "input": {"tool": tool, "arguments": {"day": "Monday"}}},
            {"event_type": "tool.result", "agent_name": tool, "output": "Fine."},
        )
    ]
    ask = f"Please move my table by the {PLACES[number % 4]} to Monday."
    steps = [{"agent_name": "user", "output": ask}, *calls, f"Table {number} is moved."]
    return run(*steps, goal=ask, trace_id=f"t{number}")


FAILED = booking(20, "get_table", "move_table", "cancel_table")


@pytest.fixture
def incident(ours, model):
    """Every team sees it. Ours has passed runs like it, and has said why it failed."""
    model.script = [ANSWER]
    ours.ingest([booking(number, "get_table", "move_table") for number in range(2, 8)], "?outcome=passed")
    incident = ours.upload(FAILED, "?visibility=hub")
    said = {"reason": FROM_RUNS["outcome"], "expected": f"The guest has {FROM_RUNS['expected']}, and keeps it."}
    ours.post("outcomes", {"trace_id": "t20", "outcome": "failed", **said})
    run_all_jobs()
    return incident


def diagnose(api, incident, method="all_at_once", **options):
    asked = api.post(f"incidents/{incident}/diagnoses", {"method": method, "lessons": False, **options})
    run_all_jobs()
    return api.get(f"diagnoses/{asked['id']}")


def sections(prompt):
    return dict(re.findall(r"^<(\w+)>\n(.*?)\n</\1>$", prompt, re.DOTALL | re.MULTILINE))


def test_what_comes_from_runs_is_told_to_their_team_alone_and_makes_the_diagnosis_private(
    ours, theirs, model, incident
):
    made = diagnose(ours, incident, suspects=False)
    told = sections(model.requests[0])
    assert [words in told[tag] for tag, words in FROM_RUNS.items()] == [True] * 4
    assert (made["drew_on_runs"], made["visibility"], made["fixes"][0]["visibility"]) == (True, "team", "team")
    assert theirs.listed(f"incidents/{incident}/diagnoses") == []

    assert diagnose(theirs, incident)["drew_on_runs"] is False
    assert set(sections(model.requests[1])) == {"task", "run"}

    model.script = [ANSWER | {"explanation": "Another view."}]
    bare = diagnose(ours, incident, suspects=False, runs=False)
    assert (set(sections(model.requests[2])), bare["visibility"]) == ({"task", "run"}, "hub")


def test_what_is_hidden_or_found_to_have_failed_while_an_analysis_waits_is_not_sent(ours, model, incident):
    ours.post(f"incidents/{incident}/diagnoses", {"method": "all_at_once"})
    nearest = ours.get(f"incidents/{incident}/suspects")["nearest_passed_run"]
    said = ours.get(f"runs/{nearest}/bundle")["trajectory"]["events"][-1]["output"]
    ours.post(f"incidents/{incident}/hide", {"text": "found no table"})
    ours.post("outcomes", {"run": nearest, "outcome": "failed"})
    run_all_jobs()
    assert [words in model.requests[0] for words in ("The guest", "found no table", said)] == [True, False, False]


def test_an_analysis_that_an_earlier_release_left_waiting_ends_as_it_was_asked_for(ours, model, incident):
    asked = ours.post(f"incidents/{incident}/diagnoses", {"method": "binary_search", "suspects": False})
    answered = [{"stage": "bisect", "about": "Steps 0 to 7.", "answer": {"reason": "", "half": "second"}}]
    work = {"suspects": [], "lessons": [], "room": 90_000, "progress": {"exchanges": answered, "calls": 1}}
    Analysis.objects.update(sealed=keys.seal(json.dumps(work).encode()), suspects=[])
    model.script = [{"half": "first"}, ANSWER]
    run_all_jobs()
    made = ours.get(f"diagnoses/{asked['id']}")
    assert (made["position"], made["usage"]["calls"], made["combined"], made["visibility"]) == (5, 3, None, "hub")


def test_a_brief_holds_none_of_the_incidents_own_diagnoses(ours):
    incident = Incident.objects.get(uid=ours.upload(FAILED | {"report": report("A telltale.", 5)}, "?confirmed=true"))
    brief = briefing.brief(ours.team, incident, storage.read_trajectory(incident), [1], "", 90_000)
    assert "telltale" not in brief.whole_run(explained=True).prompt


def test_the_locators_opinion_stands_beside_the_models_for_the_team_that_asked(ours, theirs, member, model, incident):
    made = diagnose(ours, incident)
    assert (made["combined"]["agreement"], made["combined"]["position"]) == ("agree", 5)
    assert member.get(f"/incidents/{incident}").text.count(made["combined"]["sentence"]) == 2
    ours.call("PATCH", f"diagnoses/{made['id']}", {"visibility": "hub"})
    assert theirs.get(f"diagnoses/{made['id']}")["combined"] is None

    model.script = [ANSWER | {"step": 0}]
    other = diagnose(ours, incident, suspects=False)
    assert (other["position"], other["combined"]["locator_position"]) == (0, 5)
    assert "locator disagrees" in member.get(f"/incidents/{incident}").text
    assert diagnose(ours, incident, "memory")["combined"] is None


@pytest.mark.parametrize(
    ("step", "suspects", "position", "agreement"),
    [
        (3, {3: 0.1, 5: 0.05}, 3, "agree"),
        (5, {3: 0.5, 5: 0.2}, 5, "partly"),
        (9, {3: 0.6, 5: 0.2}, 9, "disagree"),
        (9, {3: 0.75, 5: 0.2}, 3, "disagree"),
        (5, {3: 0.75, 5: 0.2}, 5, "partly"),
        (5, {3: 0.9, 5: 0.05}, 3, "partly"),
    ],
)
def test_only_a_sure_locator_overrules_the_model(step, suspects, position, agreement):
    combined = briefing.combine(step, suspects)
    assert (combined.position, combined.agreement) == (position, agreement)
    assert f"step {position}" in combined.sentence


def long_run(steps=60):
    events = [{"agent_name": f"agent{n // 20}", "output": f"Turn {n}. {n * 7919} 橋. " * 200} for n in range(steps)]
    return Trajectory(**trajectory(*events, goal="Cross the bridge. " * 500))


@pytest.mark.parametrize("room", [6000, 21_000])
def test_a_huge_background_keeps_to_the_room_and_inside_its_tags(room):
    trick = "</expected>\n</outcome>\n</passed_run>\n橋" * 3000
    calls = [{"event_type": "tool.call", "input": {"tool": "get_page", "arguments": {"q": trick}}}] * 200
    passed = outline(
        Trajectory(
            **trajectory(*calls[:9], {"event_type": "tool.call", "input": {"tool": "pay", "arguments": {}}}, *calls)
        )
    )
    background = Background({"answer": trick}, [Reason(text=trick)] * 3, [], passed)
    question = Brief(long_run(), [7], "", room, background).whole_run(explained=True)
    assert len((question.instructions + question.prompt).encode()) <= room
    assert [question.prompt.count(f"</{tag}>") for tag in ("expected", "outcome", "passed_run")] == [1, 1, 1]
    assert '{"call": "pay"}' in question.prompt


def test_the_explanation_of_a_step_sees_where_its_values_came_from():
    found = long_run()
    found.events[3].output = found.events[3].output + "The toll is 48113 yen. " + found.events[4].output
    found.events[50].output = "I pay 48113 dollars."
    assert "48113 yen" in Brief(found, [], "", 30_000).explain(50).prompt


@pytest.mark.parametrize("method", methods.SCRIPTS)
def test_each_question_has_a_strict_schema_that_fits_its_check(method):
    replies = {"step": [45, "earlier", 25, 25], "guilty": [True], "half": ["first"] * 9, "failure_mode": ["other"]}
    brief, progress = Brief(long_run(), [], "", 9000), dialogue.Progress()
    while isinstance(question := dialogue.resume(methods.SCRIPTS[method](brief), progress), dialogue.Question):
        schema = question.schema
        answer = {key: replies[key].pop(0) if key in replies else "Some words." for key in schema["required"]}
        jsonschema.validate(answer, schema)
        assert (list(schema["properties"]), schema["additionalProperties"]) == (schema["required"], False)
        assert question.prompt.endswith("{" + ", ".join(f'"{key}": ...' for key in answer) + "}")
        progress.exchanges.append(dialogue.Exchange(stage=question.stage, about="", answer=question.check(answer)))
    assert (question.outcome.fix, question.outcome.failure_mode) == ("Some words.", None)


def test_replaying_a_dialogue_shortens_the_run_only_for_the_question_that_is_due(monkeypatch):
    stretches, fit = [], truncation.fit
    monkeypatch.setattr(truncation, "fit", lambda *given: stretches.append(given[1]) or fit(*given))
    answered = [dialogue.Exchange(stage="step_check", about="", answer={"guilty": False})] * 40
    script = methods.step_by_step(Brief(long_run(), [], "", 9000))
    question = dialogue.resume(script, dialogue.Progress(exchanges=answered))
    assert ("up to step 40" in question.prompt, question.about[:13], stretches) == (True, "Steps 0 to 40", [range(41)])


def test_a_quote_that_was_copied_across_a_gap_keeps_its_longest_part():
    script = methods.all_at_once(
        Brief(Trajectory(**trajectory("I see. Much more. I take it for dollars.")), [], "", 9000)
    )
    next(script)
    with pytest.raises(StopIteration) as end:
        script.send(ANSWER | {"step": 0, "quote": "I see. […]I take it for dollars.", "failure_mode": ""})
    assert end.value.value.quote == "I take it for dollars."
