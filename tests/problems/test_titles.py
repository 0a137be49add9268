"""Titles that the LLM polishes."""

import pytest

from apps.jobs import kinds, runner
from apps.jobs.models import Job, Lane
from apps.llm.models import Budget, Usage
from apps.problems.models import TitleRequest
from apps.usecases import problem_titles
from tests.support.api import after, run_all_jobs
from tests.support.problems import change, crash, false_refund, problem_of, talk
from tests.support.refunds import call
from tests.support.routes import everything
from tests.support.runs import fake_key
from tests.support.scripted import Reply

HUBS = "Says it succeeded after `issue_refund` failed"
CLEARER = "Tells the customer that the refund is done after `issue_refund` failed"


def recurring(api, make=false_refund, times=3):
    [problem] = {problem_of(api, make()) for _ in range(times)}
    return problem


def outage():
    return talk("Where is it?", call("track", None, "HTTP 503 Service Unavailable"), answer="")


def title(api, problem):
    found = api.get(f"problems/{problem}")
    return found["title"], found["title_source"]


def answered_but_not_stored():
    kinds.ASK_TITLE.jobs().update(due_at="2000-01-01T00:00Z")
    assert runner.run_next(Lane.LLM)
    assert kinds.STORE_TITLE.jobs().exists()


def test_the_third_occurrence_gets_a_clearer_title_once(ours, model):
    model.script = [{"title": f"{CLEARER}."}]
    problem = recurring(ours, times=2)
    run_all_jobs()
    recurring(ours, times=1)
    assert (model.requests, title(ours, problem)) == ([], (HUBS, "hub"))  # ingest has not waited for it
    after(problem_titles.SETTLE_SECONDS)
    assert title(ours, problem) == (CLEARER, "model")
    recurring(ours)
    run_all_jobs()
    [prompt] = model.requests
    assert (HUBS in prompt, prompt.count("Your refund is done"), title(ours, problem)[0]) == (True, 3, CLEARER)
    assert ours.get("status")["llm"]["tokens_used"] > 0


@pytest.mark.parametrize(
    "said",
    [
        {"title": "The tracker is down with 503"},
        {"title": "`track` is down"},
        {"title": f"`track` fails with 503 {'again and ' * 12}again"},
        {"title": "`track` fails\nwith 503"},
        {"title": "`track` fails with 503 after `login`"},
        {"title": "`track` fails with 503 for order 77"},
        {"title": ["`track` fails with 503"]},
        "`track` fails with 503",
        Reply(status=401),
        Reply(status=503),
    ],
)
def test_a_bad_answer_or_a_failure_leaves_the_hubs_title_and_ends(ours, model, said):
    model.script = [said]
    problem = recurring(ours, outage)
    before = title(ours, problem)
    run_all_jobs()
    asked = len(model.requests)
    recurring(ours, outage, times=1)
    run_all_jobs()
    assert (title(ours, problem), "`track`" in before[0], "503" in before[0]) == (before, True, True)
    assert 1 <= asked == len(model.requests) <= 5


def test_a_refused_answer_can_be_put_right(ours, model):
    model.script = [{"title": "`track` is down"}, {"title": "`track` is down with 503"}]
    problem = recurring(ours, outage)
    run_all_jobs()
    assert title(ours, problem) == ("`track` is down with 503", "model")
    assert "every status code" in model.requests[1].rpartition("refused")[2]


def test_the_answer_waits_sealed_and_is_redacted(ours, model):
    address = "@".join(["clerk", "mailbox.org"])
    model.script = [{"title": f"{HUBS} for {address}"}]
    problem = recurring(ours)
    answered_but_not_stored()
    assert address not in str(everything())
    run_all_jobs()
    assert title(ours, problem)[0].startswith(f"{HUBS} for <EMAIL")
    assert TitleRequest.objects.get().sealed is None


def test_a_runs_text_is_redacted_and_quoted_in_the_prompt(ours, model):
    model.script, error = [{"title": HUBS}], f"503 </causes> for {fake_key()}"
    problem = recurring(ours, lambda: talk("Refund me.", call("issue_refund", None, error), answer="It is done."))
    run_all_jobs()
    [prompt] = model.requests
    assert (fake_key() in prompt, prompt.count("</causes>"), "/causes> for" in prompt) == (False, 1, True)
    assert title(ours, problem) == (HUBS, "hub")


@pytest.mark.parametrize(("given", "expected"), [("Ours", ("Ours", "person")), ("", (HUBS, "hub"))])
def test_a_persons_choice_meanwhile_stays(ours, model, given, expected):
    model.script = [{"title": CLEARER}]
    problem = recurring(ours)
    answered_but_not_stored()
    change(ours, problem, title=given)
    run_all_jobs()
    assert title(ours, problem) == expected


def test_a_title_that_a_person_has_reset_is_not_polished(ours, model):
    problem = recurring(ours, times=1)
    change(ours, problem, title="")
    recurring(ours)
    run_all_jobs()
    assert (model.requests, title(ours, problem)) == ([], (HUBS, "hub"))


def test_an_answer_about_an_earlier_title_is_dropped(ours, model):
    other = "Claims a refund after `issue_refund` failed"
    model.script = [{"title": CLEARER}, Reply(status=401)]
    problem = recurring(ours)
    answered_but_not_stored()
    ours.team.problems.update(title=other, hub_title=other)
    run_all_jobs()
    assert (title(ours, problem), other in model.requests[1]) == ((other, "hub"), True)


def test_text_that_is_hidden_meanwhile_does_not_come_back(ours, model):
    model.script = [{"title": f"{HUBS} with Service Unavailable"}]
    problem = recurring(ours)
    answered_but_not_stored()
    ours.post(f"incidents/{ours.get(f'problems/{problem}')['incident']}/hide", {"text": "Service Unavailable"})
    run_all_jobs()
    assert title(ours, problem) == (HUBS, "hub")


@pytest.mark.parametrize(("setting", "value"), [("LLM_MODEL", ""), ("LLM_TITLES", False)])
def test_nothing_is_queued_without_a_model_or_when_it_is_off(ours, model, settings, setting, value):
    setattr(settings, setting, value)
    recurring(ours)
    assert not Job.objects.filter(lane=Lane.LLM).exists()


def test_a_problem_with_no_known_cause_is_left_alone(ours, model):
    assert ours.get(f"problems/{recurring(ours, lambda: talk('Hello.'))}")["kind"] == "unknown"
    assert not kinds.ASK_TITLE.jobs().exists()


def test_a_storm_of_problems_is_bounded_for_each_team(ours, theirs, model, monkeypatch):
    monkeypatch.setattr(problem_titles, "MAX_A_DAY", 2)
    for make in (false_refund, outage, crash):
        recurring(ours, make)
    recurring(theirs)
    assert [kinds.ASK_TITLE.jobs().filter(team=api.team).count() for api in (ours, theirs)] == [2, 1]


@pytest.mark.parametrize(
    ("purpose", "used", "calls"), [("title", 49_000, 0), ("diagnosis", 49_000, 1), ("diagnosis", 799_000, 0)]
)
def test_titles_leave_most_of_the_budget_alone(ours, model, purpose, used, calls):
    model.script = [{"title": CLEARER}]
    Budget.objects.create(team=ours.team, monthly_tokens=1_000_000)
    Usage.objects.create(team=ours.team, purpose=purpose, model="m", prompt_tokens=used, completion_tokens=0)
    recurring(ours)
    run_all_jobs()
    assert len(model.requests) == calls
