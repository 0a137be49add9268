"""Through the API and real litellm, against a scripted server."""

import contextlib
import json

import pytest
from click.testing import CliRunner

from apps.evaluation.models import Evaluation, Trial
from apps.fixes.models import Fix
from apps.incidents.models import Diagnosis
from apps.jobs import runner
from apps.jobs.models import Job
from apps.usecases import evaluations
from apps.usecases.retention import delete_team
from apps.usecases.teams import set_budget
from errorhub.commands import evaluating
from tests.support.api import Api, run_all_jobs
from tests.support.evaluations import GOODS, answer, confirm, confirm_payments, evaluate, payment, rights
from tests.support.scripted import Reply
from tests.support.trials import CERTIFICATE, WORKS

ONE_KIND = {"method": "all_at_once", "lessons": ["none"]}


def refusal(status):
    return Reply({"error": {"message": "No.", "type": "error"}}, status)


def is_about(goods, prompt):
    return f"invoice of the {goods}" in prompt


def test_lessons_that_help_show_as_a_paired_gain_and_nothing_is_stored(ours, model):
    confirm_payments(ours, 7)
    model.script = lambda prompt: answer(2 if "took yen for dollars" in prompt else 3)
    stored = Diagnosis.objects.count(), Fix.objects.count()
    found = evaluate(ours, method="all_at_once", lessons=["retrieved", "none"])
    rows, gain = {row["name"]: row for row in found["overall"]["rows"]}, found["overall"]["comparisons"][0]
    assert (found["status"], found["verified"], found["can_resume"]) == ("ready", None, False)
    assert (
        rights(found["overall"]).items() >= {"baseline": 7, "rules": 0, "model_none": 0, "model_retrieved": 7}.items()
    )
    assert (rows["model_none"]["near"], rows["model_none"]["agent"], rows["rules"]["agent"]) == (1, 1, 0)
    assert [gain[key] for key in ("first", "second", "won", "lost")] == ["model_retrieved", "model_none", 7, 0]
    assert (gain["verdict"], gain["interval"][0] > 0) == ("better", True)
    assert sum('"same_fault": 0.' in prompt for prompt in model.requests) == 7  # as in a real diagnosis
    assert rows["model_retrieved"]["tokens"] > rows["model_none"]["tokens"]
    assert found["tokens"] == ours.get("status")["llm"]["tokens_used"] > 0
    assert (Diagnosis.objects.count(), Fix.objects.count()) == stored
    assert not Trial.objects.exclude(sealed=None).exists()


def test_the_combination_and_agreement_are_reported_beside_the_model(ours, model):
    confirm_payments(ours, 8)
    model.script = lambda prompt: answer(0 if is_about("lamp", prompt) else 2)
    found = evaluate(ours, **ONE_KIND)
    assert rights(found["overall"]) == {"baseline": 8, "rules": 0, "memory": 8, "model_none": 7, "combined_none": 8}
    [split] = found["overall"]["agreement"]
    assert [(split[side]["right"], split[side]["cases"]) for side in ("agreeing", "differing")] == [(7, 7), (0, 1)]
    assert sorted(case["answers"]["model_none"] for case in ours.listed(f"evaluations/{found['id']}/cases"))[:2] == [
        0,
        2,
    ]


def test_verified_labels_are_shown_apart_and_the_hubs_own_are_named(ours):
    verified, _, relabelled = confirm_payments(ours, 3)
    fix = ours.post(f"incidents/{verified}/fixes", {"summary": "Convert."})["id"]
    ours.post(f"fixes/{fix}/experiments", WORKS | {"anchor": 2, "certificate": CERTIFICATE})
    lead = ours.post(f"incidents/{relabelled}/diagnoses", {"method": "memory"})["id"]
    ours.call("PATCH", f"diagnoses/{lead}", {"state": "confirmed"})
    found = evaluate(ours)
    assert (found["overall"]["cases"], found["verified"]["cases"], found["tokens"]) == (3, 1, 0)
    assert any("itself proposed 1 of these" in note for note in found["notes"])


def test_duplicates_do_not_narrow_the_intervals(ours):
    confirm(ours, *(payment(goods, goal="Pay the bills.") for goods in GOODS[:4]))
    together, apart = (evaluate(ours, method="rules", leave_out=level) for level in ("task", "copies"))
    assert together["overall"]["rows"][0]["step"]["interval"][0] == pytest.approx(0.2065, abs=1e-3)  # as for 1 of 1
    assert together["overall"]["cases"] == apart["overall"]["cases"] == 4


@pytest.mark.parametrize("method", ["all_at_once", "step_by_step", "binary_search", "deep"])
def test_the_plan_calls_no_model_and_is_near_what_is_spent(ours, model, settings, method):
    confirm_payments(ours, 2)
    settings.LLM_MODEL = "openai/gpt-4o"
    model.script = lambda prompt: answer(2) | {"guilty": "Is step 2" in prompt, "half": "first", "reason": "So."}
    plan = ours.post("evaluations/plan", {"method": method, "lessons": ["none"]})
    assert (model.requests, Evaluation.objects.count(), plan["cases"], plan["fits_budget"]) == ([], 0, 2, True)
    found = evaluate(ours, method=method, lessons=["none"])
    assert (found["status"], found["calls"], found["failures"]) == ("ready", plan["calls"], [])
    assert found["tokens"] < plan["tokens"] < 2 * found["tokens"]
    assert found["cost"] < plan["cost"] < 4 * found["cost"]


def test_the_same_prompt_is_not_paid_for_twice(ours, model):
    confirm_payments(ours, 1)
    model.script = [answer(2)]
    found = evaluate(ours, method="all_at_once")
    assert (found["calls"], rights(found["overall"])["model_retrieved"]) == (1, 1)
    assert "No lesson was retrieved for 1 case." in found["notes"]


def test_it_keeps_to_its_limit_and_resumes_without_asking_again(ours, model, settings):
    confirm_payments(ours, 4)
    model.script, settings.LLM_REPLY_TOKENS = [answer(2)], 100
    limit = ours.post("evaluations/plan", ONE_KIND)["tokens"] // 2
    found = evaluate(ours, **ONE_KIND, max_tokens=limit)
    assert (found["status"], "higher limit" in found["message"], 0 < found["tokens"] <= limit) == (
        "stopped",
        True,
        True,
    )
    assert found["overall"]["cases"] == found["progress"]["done"] < found["progress"]["total"] == 4
    ours.post(f"evaluations/{found['id']}/resume", {"max_tokens": 100_000})
    run_all_jobs()
    assert (ours.get(f"evaluations/{found['id']}")["status"], len(model.requests)) == ("ready", 4)


def test_it_keeps_to_the_teams_budget(ours, model):
    confirm_payments(ours, 2)
    set_budget(ours.actor, 100)
    assert ours.post("evaluations/plan", ONE_KIND)["fits_budget"] is False
    assert ours.send("POST", "evaluations", ONE_KIND).json()["code"] == "over_budget"
    set_budget(ours.actor, 100_000)
    started = ours.post("evaluations", ONE_KIND)["id"]
    set_budget(ours.actor, 100)
    run_all_jobs()
    found = ours.get(f"evaluations/{started}")
    assert (found["status"], found["failures"], model.requests) == ("stopped", [], [])
    assert "errorhub budget" in found["message"]


def test_a_stop_during_a_call_keeps_the_tokens_and_no_answer(ours, model, monkeypatch):
    confirm_payments(ours, 2)
    model.script, ask = [answer(2)], evaluations.asking.take_step
    path = f"evaluations/{ours.post('evaluations', ONE_KIND)['id']}"
    with monkeypatch.context() as patch:
        patch.setattr(evaluations.asking, "take_step", lambda *given: (ask(*given), ours.post(f"{path}/stop"))[0])
        run_all_jobs()
    assert (ours.get(path)["status"], ours.get(path)["calls"]) == ("stopped", 1)
    assert not Trial.objects.exclude(sealed=None).exists()
    for action in ("resume", "stop", "resume", "resume"):
        ours.post(f"{path}/{action}", {})
    assert Job.objects.count() == 1
    run_all_jobs()
    assert (ours.get(path)["status"], ours.send("POST", f"{path}/resume", {}).status_code) == ("ready", 409)


def test_failures_are_named_and_wrong_and_only_those_without_a_reply_are_asked_again(ours, model):
    confirm_payments(ours, 3)
    model.script = lambda prompt: (
        "Hmm." if is_about("lamp", prompt) else refusal(500) if is_about("kettle", prompt) else answer(2)
    )
    found = evaluate(ours, **ONE_KIND)
    [row] = (row for row in found["overall"]["rows"] if row["name"] == "model_none")
    assert (found["status"], row["step"]["right"], row["step"]["cases"], row["failed"]) == ("ready", 1, 3, 2)
    assert [failure["diagnoses"] for failure in found["failures"]] == [1, 1]
    model.script = [answer(2)]
    ours.post(f"evaluations/{found['id']}/resume", {})
    run_all_jobs()
    found = ours.get(f"evaluations/{found['id']}")
    assert (rights(found["overall"])["model_none"], "no usable answer" in found["failures"][0]["error"]) == (2, True)


def test_a_model_that_answers_nothing_stops_it_and_is_not_counted_as_wrong(ours, model, settings):
    confirm_payments(ours, 2)
    model.script = [refusal(401)]
    found = evaluate(ours, **ONE_KIND)
    assert (found["status"], found["overall"], "ERRORHUB_LLM_API_KEY" in found["message"]) == ("stopped", None, True)
    settings.LLM_MODEL = "openai/another"
    assert "began with openai/scripted" in ours.send("POST", f"evaluations/{found['id']}/resume", {}).json()["detail"]


def test_deleting_an_incident_an_evaluation_or_a_team_on_the_way(ours, model):
    first, *_ = confirm_payments(ours, 3)
    model.script = [answer(2)]
    path = f"evaluations/{ours.post('evaluations', {'method': 'all_at_once'})['id']}"
    runner.run_next()
    ours.call("DELETE", f"incidents/{first}")
    run_all_jobs()
    assert (ours.get(path)["status"], ours.get(path)["overall"]["cases"]) == ("ready", 2)
    assert "lamp" not in "".join(model.requests)
    ours.call("DELETE", f"evaluations/{ours.post('evaluations', {})['id']}")
    run_all_jobs()
    assert len(ours.listed("evaluations")) == 1
    delete_team(ours.actor)
    assert not (Evaluation.objects.exists())
    assert not (Trial.objects.exists())


def test_refusals_name_their_cause(ours, theirs):
    def refused(**options):
        return ours.send("POST", "evaluations", options).json()["detail"]

    assert "no incident with a confirmed diagnosis" in refused()
    confirm_payments(ours, 1)
    assert "acme/other has no incident" in refused(project=str(Api("acme/other").project))
    assert "no such project" in refused(project="globex/runs")
    assert "has no LLM" in refused(method="deep")
    assert "cases must be" in refused(cases=0)
    running = ours.post("evaluations", {})["id"]
    assert f"{running} is still running" in refused()


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setattr(evaluating, "open_hub", contextlib.nullcontext)  # the test's database is open already
    return lambda *words, typed=None: CliRunner().invoke(evaluating.evaluate, ["acme", *words], input=typed)


def test_the_command_asks_first_and_needs_no_worker(ours, model, command):
    confirm_payments(ours, 2)
    model.script, words = [answer(2)], ["--method", "all_at_once", "--lessons", "none"]
    declined = command(*words, typed="n\n")
    assert ("about 2 calls" in declined.stderr, declined.exit_code, model.requests) == (True, 1, [])
    stopped = command(*words, "--max-tokens", "5", "--yes")
    uid = Evaluation.objects.get().uid
    assert (stopped.exit_code, f"--resume {uid}" in stopped.stderr) == (1, True)
    done = command("--resume", uid, "--max-tokens", "90000")
    assert (done.exit_code, Job.objects.count()) == (0, 0)
    assert "the model with no lessons 2 of 2, 100% (34% to 100%)" in " ".join(done.stdout.split())
    assert json.loads(command("--show", uid, "--json").stdout) == ours.get(f"evaluations/{uid}")


def test_an_interrupted_command_leaves_it_stopped(ours, command, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    confirm_payments(ours, 1)
    monkeypatch.setattr(evaluations, "advance", interrupt)
    assert (command().exit_code, Evaluation.objects.get().status) == (1, "stopped")
