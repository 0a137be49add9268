"""No label of a case, or of its duplicates, may reach its diagnosis."""

import pytest

from apps.evaluation import duplicates
from apps.evaluation.models import Case
from apps.incidents import storage
from apps.incidents.models import Incident
from tests.support.api import Api, run_all_jobs
from tests.support.evaluations import GOODS, answer, confirm, confirm_payments, evaluate, payment
from tests.support.runs import run


def left_out(api, uid, level):
    incident = Incident.objects.get(uid=uid)
    found = duplicates.of_incident(api.team, incident, storage.read_trajectory(incident), level)
    return set(Incident.objects.filter(pk__in=found).values_list("uid", flat=True)) - {uid}


def test_each_level_leaves_out_more(ours, theirs):
    goal = "Pay for the lamp, and tell kim@example.com."
    original = payment("lamp", goal=goal, task_id="7")
    case, other_task = confirm(ours, original, payment("kettle"))
    rerun, reworded = confirm(ours, run("It gave up.", goal=goal), run("It slept.", goal="Settle up.", task_id="7"))
    [copy], [shared] = confirm(Api("acme/other"), original), confirm(theirs, original, query="&visibility=hub")
    confirm(Api("acme/other"), run("It sang.", goal="Sing.", task_id="7"))
    assert left_out(ours, case, "copies") == {copy, shared}
    assert left_out(ours, case, "task") == {copy, shared, rerun, reworded}
    assert left_out(ours, case, "problem") == {copy, shared, rerun, reworded, other_task}


def test_runs_without_a_goal_are_duplicates_only_if_their_steps_are_the_same(ours):
    case, _ = confirm(ours, payment("lamp", goal=None), run(*["It sang."] * 4, payment("")["trajectory"]["events"][-1]))
    [copy] = confirm(Api("acme/other"), payment("lamp", goal=None))
    assert left_out(ours, case, "task") == {copy}


def seen_for(api, model, incident):
    """All that an evaluation works out and asks about the lamp."""
    model.requests.clear()
    case = Case.objects.get(evaluation__uid=evaluate(api, method="all_at_once")["id"], incident__uid=incident)
    prompts = [prompt for prompt in model.requests if "invoice of the lamp" in prompt.partition("<run>\n")[2]]
    return case.suspects, case.probabilities, prompts


def test_nothing_about_a_case_changes_with_its_label_or_its_duplicates(ours, theirs, model):
    model.script = [answer(2)]
    case, *_ = confirm_payments(ours, 5)
    [copy] = confirm(theirs, payment("lamp"), query="&visibility=hub")
    *_, prompts = before = seen_for(ours, model, case)
    assert len(prompts) >= 2
    assert any("bill" in prompt for prompt in prompts)

    for api, incident in ((ours, case), (theirs, copy)):
        wrong = api.get(f"incidents/{incident}")["diagnosis"]["id"]
        right = api.post(f"diagnoses/{wrong}/correction", {"position": 0, "explanation": "A zebra hid the invoice."})
        api.post(f"incidents/{incident}/fixes", {"summary": "Fence the zebra in."})
        api.call("PUT", f"problems/{api.get(f'incidents/{incident}')['problem']}/diagnosis", {"diagnosis": right["id"]})
    run_all_jobs()
    suspects, probabilities, prompts = seen_for(ours, model, case)
    assert (suspects, probabilities, prompts) == (before[0], pytest.approx(before[1]), before[2])
    assert any("zebra" in prompt for prompt in model.requests)  # the other cases do learn from it


def test_the_locator_learns_from_the_other_cases(ours):
    confirm(ours, *(payment(goods, guilty=1) for goods in GOODS))
    taught, untaught = (evaluate(ours, leave_out=level)["overall"]["rows"][-1] for level in ("task", "problem"))
    assert (taught["name"], taught["step"]["right"], untaught["step"]["right"]) == ("memory", 8, 0)


def test_no_private_lesson_of_another_team_reaches_a_prompt(ours, theirs, model):
    model.script = [answer(2)]
    confirm_payments(ours, 1)
    confirm(theirs, payment("kettle", cause="A zebra did it."))
    [shared] = confirm(theirs, payment("ladder", cause="A yak did it."), query="&visibility=hub")
    assert evaluate(ours, method="all_at_once")["overall"]["cases"] == 1
    assert ("yak" in "".join(model.requests), "zebra" in "".join(model.requests)) == (True, False)

    model.script = [answer(2)]
    model.requests.clear()
    started = ours.post("evaluations", {"method": "all_at_once", "max_tokens": 1})["id"]
    run_all_jobs()  # which chooses the lessons, and stops
    theirs.call("PATCH", f"incidents/{shared}", {"visibility": "team"})
    ours.post(f"evaluations/{started}/resume", {"max_tokens": 100_000})
    run_all_jobs()
    assert model.requests
    assert "yak" not in "".join(model.requests)
