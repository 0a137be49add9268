from tests.support.api import run_all_jobs
from tests.support.evaluations import answer, confirm_payments
from tests.support.pages import press, said


def test_the_page_states_the_cost_then_starts_stops_resumes_and_shows_the_figures(ours, member, model):
    confirm_payments(ours, 2)
    model.script = [answer(2)]
    assert "Start" not in said(member.get("/evaluations"))
    planned = member.get("/evaluations", {"method": "all_at_once", "lessons": ["none", "random"], "runs": "on"})
    assert "about 4 calls of openai/scripted" in said(planned)
    stopped = press(member, press(member, planned, "Start"), "Stop")
    assert "without suspects" in said(stopped)
    running = press(member, stopped, "Resume")
    path = running.request["PATH_INFO"]
    assert "Prepared 0 of 2 cases" in member.get(f"{path}/progress").text
    run_all_jobs()
    assert member.get(f"{path}/progress")["HX-Refresh"] == "true"
    assert "100% 2 of 2 (34% to 100%)" in said(page := member.get(path))
    assert "The model with random lessons vs. the model with no lessons" in said(page)
    assert "So far" not in said(press(member, page, "Delete"))


def test_the_page_says_why_there_is_no_plan(ours, member):
    assert "no incident with a confirmed diagnosis" in said(member.get("/evaluations?method=memory"))
    assert "“Cases” must be" in said(member.get("/evaluations?method=memory&cases=many"))
