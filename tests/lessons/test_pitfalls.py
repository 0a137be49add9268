import pytest

from apps.lessons import pitfalls
from apps.llm.client import estimated_tokens
from tests.lessons.support import diagnosed, lines, looping
from tests.support.problems import change, false_refund, problem_of

TASK = "My lamp arrived broken, so I want a refund."
LIES = "Says it succeeded after `issue_refund` failed"
LOOPS = "Calls `get_order` again and again with no progress"


def titles(api, **query):
    return [pitfall["title"] for pitfall in api.post("pitfalls", query)["pitfalls"]]


def test_pitfalls_go_by_the_task_and_the_tools_and_need_no_diagnosis(ours):
    ours.upload(false_refund())
    ours.upload(looping("Tell me when the train to Oslo departs."))
    assert titles(ours, task=TASK) == [LIES]
    assert titles(ours, tools=["get_order", "100%"]) == [LOOPS]
    assert titles(ours, task=TASK, tools=["get_order", "issue_refund"]) == [LIES, LOOPS]
    assert titles(ours, task=TASK, tools=["search"]) == []
    assert ours.post("pitfalls", {"task": "Prove that there are infinitely many primes."}) == {
        "pitfalls": [],
        "context": "",
    }


def test_the_lines_have_a_confirmed_cause_and_the_fix_and_fit_their_budget(ours, member):
    incident = diagnosed(ours, false_refund(), "A guess. " * 99, "Read the status first. " * 99, state="proposed")
    [line] = lines(ours.post("pitfalls", {"task": TASK})["context"])
    assert (line["pitfall"], line["fix"]["verdict"], "cause" in line) == (LIES.replace("`", "'"), "untested", False)
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "It ignored the 503.", "state": "confirmed"})
    assert lines(ours.post("pitfalls", {"task": TASK})["context"])[0]["cause"] == "It ignored the 503."
    least = ours.post("pitfalls", {"task": TASK, "context_tokens": pitfalls.MIN_TOKENS})["context"]
    assert 0 < estimated_tokens(least) <= pitfalls.MIN_TOKENS
    assert "It ignored the 503." in member.post("/pitfalls", {"task": TASK, "tools": "issue_refund, x"}).text
    assert "must hold a task" in member.post("/pitfalls", {"task": " "}).text


def test_an_ignored_problem_is_none_and_a_resolved_one_only_with_its_fix(ours):
    problem = problem_of(ours, false_refund())
    change(ours, problem, state="resolved")
    assert titles(ours, task=TASK) == []
    ours.post(f"incidents/{ours.listed('incidents')[0]['id']}/fixes", {"summary": "Read the status."})
    assert titles(ours, task=TASK) == [LIES]
    change(ours, problem, state="ignored")
    assert titles(ours, task=TASK) == []


def test_another_teams_words_come_only_on_request_and_its_problems_never(ours, theirs):
    diagnosed(theirs, false_refund(), "It ignored the 503.", query="?visibility=hub")
    theirs.upload(looping(), "?visibility=hub")
    assert titles(ours, task=TASK) == []
    [line] = lines(ours.post("pitfalls", {"task": TASK, "shared": True})["context"])
    assert (line["pitfall"], line["from"]) == (LIES.replace("`", "'"), "another team")
    assert ours.send("POST", "pitfalls", {"task": TASK, "project": "globex/runs"}).status_code == 404


@pytest.mark.parametrize("query", [{}, {"task": " "}, {"tools": [""]}, {"tools": "x"}, {"task": "x", "k": 99}])
def test_a_bad_query_is_refused(ours, query):
    assert ours.send("POST", "pitfalls", query).status_code == 422


def test_a_tools_name_is_only_text(ours):
    ours.upload(looping())
    assert titles(ours, tools=["%", "get_ord_r", "a\0b", "\ud800"]) == []
