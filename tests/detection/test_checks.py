import pytest

from apps.core import limits
from apps.detection import past_runs
from apps.teams.models import Project
from tests.support.api import Api, run_all_jobs
from tests.support.people import join, signed_in
from tests.support.refunds import call, chat, send
from tests.support.routes import everything
from tests.support.runs import fake_key

LOOK, REFUND = call("look_up", {"order": {"total": 20}}, order_id=7), call("refund", amount=20)
BEFORE = {"kind": "before", "tool": "look_up", "other": "refund"}
PAGE = "/settings/projects/runs/checks"


def add(api, rule=BEFORE, **more):
    return api.post("checks", {"rule": rule, **more})["id"]


def refusal(api, rule, path="checks"):
    reply = api.send("POST", path, {"rule": rule})
    assert reply.status_code == 422
    return reply.json()["detail"]


def test_a_broken_check_files_the_run_and_names_the_step(ours):
    add(ours, {"kind": "max_calls", "limit": 1})
    add(ours)
    broken = send(ours, chat(REFUND, LOOK))
    [mark] = broken["outcomes"]
    assert (broken["outcome"], mark["source"], mark["position"]) == ("failed", "check", 1)
    assert "look_up must come before refund. look_up came only later. It also broke 1 other check." in mark["reason"]
    assert [incident["id"] for incident in ours.listed("incidents")] == [broken["incident"]]
    assert send(ours, chat(LOOK, trace_id="sound"))["outcome"] == "unknown"


def test_a_check_yields_to_any_word_and_stays_in_its_project(ours):
    add(ours)
    assert send(ours, chat(REFUND), "passed")["outcome"] == "passed"
    assert send(Api("acme/other"), chat(REFUND))["outcome"] == "unknown"
    broken = send(ours, chat(REFUND, trace_id="second"))
    assert ours.post("outcomes", {"run": broken["id"], "outcome": "passed"})["run"]["incident"] is None


@pytest.mark.parametrize(
    "rule", [BEFORE, {"kind": "answer_lacks", "text": "<EMAIL_"}, {"kind": "max_tokens", "limit": 9}]
)
def test_checks_work_where_no_steps_of_passed_runs_are_kept(ours, rule):
    Project.objects.update(keep_runs=False)
    check = add(ours, rule)
    broken = send(ours, chat(REFUND, answer="Write to ana@kestrel.io.", metadata={"usage": {"input_tokens": 10}}))
    assert (broken["outcome"], bool(broken["incident"])) == ("failed", True)
    assert send(ours, chat(LOOK, trace_id="sound"))["has_steps"] is False
    assert ours.get(f"checks/{check}/trial")["would_fail"] == 1
    assert "kestrel" not in str(everything())


def test_a_check_is_edited_turned_off_and_deleted_with_a_record(ours):
    owner = Api("acme/runs", maker=join("acme", "own@example.com", "owner"))
    check = add(ours, on=False)
    assert send(ours, chat(REFUND, trace_id="a"))["outcome"] == "unknown"
    assert add(ours) == check
    broken = send(ours, chat(REFUND, trace_id="b"))
    ours.call("PATCH", f"checks/{check}", {"rule": BEFORE | {"other": "cancel"}})
    assert send(ours, chat(REFUND, trace_id="c"))["outcome"] == "unknown"
    assert owner.listed("audit?subject=check")[0]["name"] == "look_up must come before cancel."
    ours.call("DELETE", f"checks/{check}")
    assert (ours.listed("checks"), ours.get(f"runs/{broken['id']}")["outcome"]) == ([], "failed")
    actions = [entry["action"] for entry in owner.listed("audit?subject=check")]
    assert actions == ["check.deleted", "check.changed", "check.turned_on", "check.created"]


def test_a_token_changes_only_its_own_projects_checks_and_only_so_many(ours, monkeypatch):
    monkeypatch.setattr(limits._limits, "MAX_CHECKS", 2)
    first, second = add(ours), add(ours, {"kind": "max_calls", "limit": 9})
    assert Api("acme/other").send("DELETE", f"checks/{first}").status_code == 403
    assert ours.send("PATCH", f"checks/{second}", {"rule": BEFORE}).status_code == 409
    assert "limit of 2" in ours.send("POST", "checks", {"rule": {"kind": "max_calls", "limit": 1}}).json()["detail"]


def test_a_trial_counts_by_what_is_known_and_changes_nothing(ours, monkeypatch):
    sent = [("failed", REFUND), ("failed", LOOK), ("passed", REFUND), ("passed", LOOK), ("unknown", REFUND)]
    runs = [send(ours, chat(step, trace_id=str(n)), outcome)["id"] for n, (outcome, step) in enumerate(sent)]
    check = add(ours)
    runs.append(send(ours, chat(REFUND, trace_id="failed by the check itself"))["id"])
    before = everything()
    trial = ours.post("checks/trial", {"rule": BEFORE})
    assert everything() == before
    assert {name: (share["would_fail"], share["runs"]) for name, share in trial["by_outcome"].items()} == {
        "passed": (1, 2),
        "failed": (1, 2),
        "unknown": (2, 2),
    }
    assert [(example["run"], example["position"]) for example in trial["examples"]] == [
        (runs[n], 1) for n in (2, 0, 5, 4)
    ]
    assert ours.get(f"checks/{check}/trial") == trial
    assert "spelt" in ours.post("checks/trial", {"rule": BEFORE | {"other": "refnud"}})["summary"]
    monkeypatch.setattr(past_runs, "TRIAL_RUNS", 3)
    assert ours.get(f"checks/{check}/trial")["runs"] == 3
    monkeypatch.setattr(past_runs, "TRIAL_SECONDS", 0)
    assert ours.get(f"checks/{check}/trial")["runs"] == 1


def test_the_projects_own_tools_are_suggested(ours, theirs, member):
    send(ours, chat(LOOK), "passed")
    send(theirs, chat(REFUND))
    assert ours.listed("tools") == [{"name": "look_up", "arguments": ["order_id"], "result": ["order.total"]}]
    assert '<datalist id="tools"><option value="look_up"></datalist>' in member.get(PAGE).text


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"kind": "matches", "tool": "t", "pattern": "(a"}, "pattern is not valid: missing )"),
        ({"kind": "matches", "tool": "t", "pattern": "(?<=a)b"}, "no look-around"),
        ({"kind": "matches", "tool": "t", "pattern": r"\pL{50}"}, "too large"),
        ({"kind": "in_range", "tool": "t"}, "at_least or at_most"),
        ({"kind": "in_range", "tool": "t", "at_least": 2, "at_most": 1}, "above at_most"),
        ({"kind": "in_range", "tool": "t", "at_least": 2, "field": "a..b"}, "names with dots"),
        (BEFORE | {"other": "Look_Up"}, "two different tools"),
        (BEFORE | {"limit": 1}, "limit is not a known field"),
        ({"kind": "after"}, "not_before"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(ours, rule, cause, capfd):
    assert cause in refusal(ours, rule)
    assert "re2" not in capfd.readouterr().err


def test_text_that_the_project_hides_is_refused(ours):
    ours.call("PATCH", "redaction/policy", {"add_deny": ["Blue Heron"]})
    patterns = [r"ana@kestrel\.io", r"\bblue\s+heron\b"]
    rules = [{"kind": "answer_lacks", "text": fake_key()}, BEFORE | {"other": "call blue heron"}]
    for rule in rules + [{"kind": "not_matches", "tool": "t", "pattern": pattern} for pattern in patterns]:
        assert "the project hides" in refusal(ours, rule)
        assert "the project hides" in refusal(ours, rule, "checks/trial")
    assert ours.send("PATCH", f"checks/{add(ours)}", {"rule": rules[0]}).status_code == 422


@pytest.mark.parametrize("way", ["policy", "run", "incident"])
def test_text_that_is_hidden_later_leaves_the_check_which_is_off_until_it_is_edited(ours, way):
    rule = {"kind": "not_matches", "tool": "refund", "pattern": "(osprey|heron)"}
    check, other, sound = add(ours, rule), add(ours), send(ours, chat(LOOK))
    if way == "policy":
        ours.call("PATCH", "redaction/policy", {"add_deny": ["osprey"]})
    elif way == "run":
        ours.post(f"runs/{sound['id']}/hide", {"text": "osprey"})
    else:
        broken = send(ours, chat(LOOK, call("refund", note="heron"), trace_id="broken"))
        assert "osprey" in broken["outcomes"][0]["reason"]
        ours.post(f"incidents/{broken['incident']}/hide", {"text": "osprey", "everywhere": True})
    run_all_jobs()
    assert "osprey" not in str(everything())
    assert {each["id"]: each["on"] for each in ours.listed("checks")} == {check: False, other: True}
    assert ours.send("PATCH", f"checks/{check}", {"on": True}).status_code == 409
    assert ours.call("PATCH", f"checks/{check}", {"rule": rule | {"pattern": "heron"}, "on": True})["on"]


def test_the_page_tries_adds_and_edits_without_scripts(ours, member):
    run = send(ours, chat(REFUND), "passed")
    form = {"kind": "in_range", "tool": "refund", "field": "amount", "at_most": "10", "other": "left from another kind"}
    tried = member.post(PAGE, form | {"action": "try"}).text
    assert ("1 known to have passed" in tried, f"/runs/{run['id']}#step-1" in tried) == (True, True)
    refused = member.post(PAGE, form | {"action": "try", "at_most": "ten"}).text
    assert ("“At most” must be a valid number" in refused, 'value="ten"' in refused) == (True, True)
    member.post(PAGE, form | {"action": "add_off"})
    [check] = ours.listed("checks")
    assert (check["sentence"], check["on"]) == ("In the arguments of refund, amount must be at most 10.", False)
    member.post(f"{PAGE}?check={check['id']}", {"action": "on"})
    member.post(f"{PAGE}?check={check['id']}", {"action": "save", "kind": "answer_lacks", "text": "<b>sorry"})
    viewed = signed_in(join("acme", "view@example.com", "viewer")).get(f"{PAGE}?check={check['id']}&trial").text
    assert ("&lt;b&gt;sorry" in viewed, "nothing to check" in viewed, "Turn off" in viewed) == (True, False, False)
    assert ("would fail none" in viewed, ours.listed("checks")[0]["on"]) == (True, True)
