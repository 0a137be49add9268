import json
import re

import pytest

from apps.branches.models import Branch
from apps.core import limits
from apps.incidents import privacy
from apps.ingest import trials
from apps.redaction.errors import RedactionFailed
from apps.teams.models import Role
from apps.usecases.projects import delete_project
from apps.usecases.retention import delete_team
from tests.support import exports
from tests.support.api import Api, run_all_jobs, run_jobs
from tests.support.pages import link, press, said
from tests.support.people import join, signed_in
from tests.support.refunds import call, chat
from tests.support.runs import fake_key, run

ADDRESS = "mira.okafor@example.com"
FAILED = chat(call("refund", None, "LedgerError", order="A1", notify=ADDRESS), answer="Sent to the quillon desk.")
MENDED = chat(
    call("read_manual"), call("refund", order="A1", notify=ADDRESS), answer="Sent to the quillon desk, codeword zarbex."
)
TRIALS = {"control": [{"failure_recurred": True}, None], "treatment": [{"failure_recurred": False}] * 3}


@pytest.fixture
def incident(ours):
    return ours.upload(FAILED, "?visibility=hub")


@pytest.fixture
def fix(ours, incident):
    return ours.post(f"incidents/{incident}/fixes", {"summary": "Read the manual first."})["id"]


@pytest.fixture
def experiment(ours, fix):
    return experiment_on(ours, fix)


def experiment_on(api, fix):
    return api.post(f"fixes/{fix}/experiments", TRIALS)["id"]


def route(experiment, arm="treatment", index=0):
    return f"experiments/{experiment}/branches?arm={arm}&index={index}"


def keep(api, experiment, trace=MENDED, **place):
    branch = api.post(route(experiment, **place), trace)["id"]
    run_jobs()
    return branch


def steps(api, branch):
    return json.dumps(api.get(f"branches/{branch}/bundle"))


def test_a_trace_is_compared_with_its_incident(ours, incident, fix, experiment):
    branch = keep(ours, experiment)
    found = ours.get(f"branches/{branch}/comparison")
    assert (found["first_difference"], found["differences"]) == (1, {"missing": 1, "result": 1})
    assert [(row["incident"], row["branch"]["tool"]) for row in found["calls"]] == [
        (None, "read_manual"),
        ({"position": 1, "tool": "refund", "failed": True}, "refund"),
    ]
    assert (found["branch"]["status"], found["branch"]["failure_recurred"]) == ("ready", False)
    for only in (f"incident={incident}", f"fix={fix}", f"experiment={experiment}"):
        assert [each["id"] for each in ours.listed(f"branches?{only}")] == [branch]
    assert ours.listed(f"branches?fix={incident}") == []


def test_it_is_sealed_until_it_has_the_placeholders_of_its_incident(ours, incident, experiment):
    trace = chat(call("refund", order="A1", notify=ADDRESS, key=fake_key()))
    branch = ours.post(route(experiment), trace)["id"]
    assert ADDRESS.encode() not in bytes(Branch.objects.get().sealed)
    assert ours.send("GET", f"branches/{branch}/comparison").status_code == 409
    run_jobs()
    stored = repr(list(Branch.objects.values()))
    assert (ADDRESS in stored, fake_key() in stored, Branch.objects.get().sealed) == (False, False, None)
    [placeholder] = set(re.findall(r"<EMAIL_\w+>", json.dumps(ours.bundle(incident))))
    assert placeholder in steps(ours, branch)


@pytest.mark.parametrize("trace", [exports.openai(), exports.otlp(exports.otlp_spans(exports.gen_ai()))])
def test_any_format_makes_no_run_incident_or_problem_even_when_uploaded_again(ours, experiment, trace):
    def production():
        return [ours.get(path) for path in ("rates", "runs", "incidents", "problems")]

    before = production()
    branch = keep(ours, experiment, b"\xef\xbb\xbf" + json.dumps(trace, indent=1).replace("\n", "\r\n").encode())
    assert exports.REQUEST in steps(ours, branch)
    upload = ours.ingest(ours.get(f"branches/{branch}/bundle"))
    assert (upload["status"], upload["warnings"], production()) == ("ready", [trials.LEFT_OUT], before)


def test_a_trial_has_one_trace(ours, experiment):
    branch = keep(ours, experiment)
    assert keep(ours, experiment) == branch
    assert ours.send("POST", route(experiment), FAILED).status_code == 409
    ours.call("DELETE", f"branches/{branch}")
    assert keep(ours, experiment, FAILED) != branch


def test_refusals_name_their_cause(ours, experiment, monkeypatch):
    def refusal(trace, **place):
        reply = ours.send("POST", route(experiment, **place), trace)
        return reply.status_code, reply.json()["detail"]

    assert refusal(MENDED, index=3) == (422, "The treatment arm has 3 trials, counted from 0, so none is 3.")
    assert refusal([MENDED, FAILED]) == (422, "A trial's trace is one run, and this holds 2.")
    assert (refusal(MENDED, arm="certify")[0], refusal(b"")[0]) == (422, 400)
    monkeypatch.setattr(limits, "MAX_BRANCH_KB", 1, raising=False)
    assert refusal(run("word " * 300)) == (413, "The steps of a trial's trace are held to a limit of 1 KB.")
    monkeypatch.setattr(limits, "MAX_BRANCHES", 1, raising=False)
    keep(ours, experiment, run("a"))
    assert refusal(run("b"), index=1)[0] == 409


def test_a_trace_that_cannot_be_redacted_is_dropped_and_can_be_kept_again(ours, experiment, monkeypatch):
    def fail(*_):
        raise RedactionFailed("The engine broke.")

    with monkeypatch.context() as patch:
        patch.setattr(privacy, "redact", fail)
        keep(ours, experiment)
    assert list(Branch.objects.values_list("status", "sealed", "contents")) == [("failed", None, None)]
    assert "read_manual" in steps(ours, keep(ours, experiment))


def test_only_the_team_that_ran_it_sees_or_keeps_one(ours, theirs, member, fix, experiment):
    branch, guests = keep(ours, experiment), keep(theirs, experiment_on(theirs, fix))
    theirs.call("PATCH", f"fixes/{fix}/replications", {"visibility": "hub"})
    for api, own, other in ((ours, branch, guests), (theirs, guests, branch)):
        assert [each["id"] for each in api.listed("branches")] == [own]
        for method, tail in (("GET", ""), ("GET", "/bundle"), ("GET", "/comparison"), ("DELETE", "")):
            assert api.send(method, f"branches/{other}{tail}").status_code == 404
    assert member.get(f"/branches/{guests}").status_code == 404
    assert theirs.send("POST", route(experiment, index=1), MENDED).status_code == 403
    for api in (Api("acme/runs", read_only=True), Api("acme/other")):
        assert api.send("POST", route(experiment, index=1), MENDED).status_code == 403
        assert api.send("DELETE", f"branches/{branch}").status_code == 403


def test_a_guest_learns_none_of_the_owners_placeholders_and_loses_sight_with_the_incident(ours, theirs, incident, fix):
    branch = keep(theirs, experiment_on(theirs, fix))
    [own] = set(re.findall(r"<EMAIL_\w+>", steps(theirs, branch)))
    assert own not in json.dumps(ours.bundle(incident))
    ours.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
    assert theirs.send("GET", f"branches/{branch}/comparison").status_code == 404


def test_hidden_text_leaves_stored_and_waiting_traces(ours, theirs, incident, fix, experiment):
    stored, guests = keep(ours, experiment), keep(theirs, experiment_on(theirs, fix))
    waiting = ours.post(route(experiment, index=1), MENDED)["id"]
    for text in ("quillon", "zarbex"):
        assert ours.post(f"incidents/{incident}/hide", {"text": text})["found"]
    run_jobs()
    assert not re.search("quillon|zarbex", steps(ours, stored) + steps(ours, waiting))
    # The guest could read only the first, and must not learn that the owner hides the second.
    assert re.findall("quillon|zarbex", steps(theirs, guests)) == ["zarbex"]


def test_deny_terms_reach_a_teams_traces_on_any_incident(ours, theirs, fix, experiment):
    branch, guests = keep(ours, experiment), keep(theirs, experiment_on(theirs, fix))
    for api, own, untouched in ((ours, branch, [guests]), (theirs, guests, [])):
        api.post(f"incidents/{api.upload(run('other'))}/hide", {"text": "zarbex", "everywhere": True})
        run_all_jobs()
        assert "zarbex" not in steps(api, own)
        assert all("zarbex" in steps(theirs, each) for each in untouched)


@pytest.mark.parametrize(("gone", "left"), [("fix", 1), ("incident", 0), ("project", 0), ("team", 0), ("guest", 1)])
def test_it_goes_with_what_it_belongs_to(ours, theirs, incident, fix, experiment, gone, left):
    keep(ours, experiment), keep(theirs, experiment_on(theirs, fix))
    {
        "fix": lambda: ours.call("DELETE", f"fixes/{fix}"),
        "incident": lambda: ours.call("DELETE", f"incidents/{incident}"),
        "project": lambda: delete_project(ours.actor, ours.project),
        "team": lambda: delete_team(ours.actor),
        "guest": lambda: delete_team(theirs.actor),
    }[gone]()
    run_all_jobs()
    assert list(Branch.objects.values_list("team__slug", flat=True)) == ["globex" if gone == "fix" else "acme"] * left


def test_the_pages_keep_compare_and_delete_it(ours, member, incident, experiment):
    page = member.post(f"/{route(experiment)}", MENDED, "application/json", follow=True)
    assert "Redacting the trace" in said(page)
    run_jobs()
    address = link(member.get(f"/incidents/{incident}"), "Treatment trial 0")
    assert member.get(f"{address}/progress")["HX-Refresh"] == "true"
    page = member.get(address)
    assert "The trial first differs from the incident at step 1." in said(page)
    assert "1 missing call" in said(page)
    viewer = signed_in(join("acme", "vic@example.com", Role.VIEWER))
    assert "Delete" not in said(viewer.get(address))
    assert (viewer.post(f"{address}/delete").status_code, viewer.post(f"/{route(experiment)}").status_code) == (
        403,
        403,
    )
    assert "The trace is deleted." in said(press(member, page, "Delete the trace"))
    assert not Branch.objects.exists()
