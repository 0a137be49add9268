import json

import pytest

from apps.core import limits
from apps.incidents.shapes import Trajectory
from apps.regression import turns
from errorhub_client.cases import CaseStanding
from tests.support.api import Api, run_all_jobs
from tests.support.cases import LOOK_FIRST, NEVER_FIRES, add_case, refund, refusal, report
from tests.support.people import join
from tests.support.problems import crash
from tests.support.refunds import call
from tests.support.routes import everything
from tests.support.runs import run, trajectory
from tests.support.trials import WORKS


def user(text):
    return {"agent_name": "user", "output": text}


def test_one_post_makes_a_case_whose_check_fires_on_failed_runs_and_no_passed_ones(ours):
    ours.ingest([refund(careful=True) for _ in range(10)], "?outcome=passed")
    incidents = ours.ingest([refund() for _ in range(3)])["incidents"]
    run_all_jobs()
    problem, before = ours.get(f"incidents/{incidents[0]}")["problem"], everything()
    preview = ours.post("cases/preview", {"problem": problem})
    assert everything() == before
    trial = preview["trial"]
    assert [(trial[side]["fired"], trial[side]["runs"]) for side in ("failed", "passed")] == [(3, 3), (0, 10)]
    assert {example["url"].rpartition("/")[2] for example in trial["examples"]} == set(incidents)
    assert (preview["candidates"][0]["rule"], preview["objection"]) == (preview["case"]["rule"], None)
    assert preview["reason"] == preview["candidates"][0]["reason"]

    reply = ours.send("POST", "cases", {"problem": problem})
    case = reply.json()
    assert reply.status_code == 201
    assert case.keys() == CaseStanding.__annotations__.keys()
    assert preview["case"].items() <= case.items()
    assert (case["problem"], case["anchor"], case["tolerated_rate"]) == (problem, 1, 0.05)
    assert case["input"].startswith("Please refund my order. It is A")
    assert ours.get(f"cases/{case['id']}/trial") == trial
    for query in ("", f"?problem={problem}", f"?incident={case['incident']}"):
        assert ours.listed(f"cases{query}") == [case]


def test_doing_it_twice_makes_a_second_case_only_on_request(ours):
    case = add_case(ours)
    source, other = {"incident": case["incident"]}, {"rule": {"kind": "max_calls", "limit": 0}}
    for again in (source, {"problem": case["problem"]}, source | {"rule": LOOK_FIRST, "another": True}):
        reply = ours.send("POST", "cases", again)
        assert (reply.status_code, reply.json()["id"]) == (200, case["id"])
    assert ours.post("cases/preview", source)["existing"] == [{"id": case["id"], "url": case["url"]}]
    assert case["id"] in refusal(ours, "POST", "cases", source | other, 409)
    assert ours.post("cases", source | other | {"another": True})["id"] != case["id"]


@pytest.mark.parametrize(
    ("fields", "why"),
    [({"rule": NEVER_FIRES}, "does not fire"), ({"rule": LOOK_FIRST, "anchor": 2}, "before the anchor")],
)
def test_a_case_that_might_never_fail_needs_the_users_word(ours, fields, why):
    owner = Api("acme/runs", maker=join("acme", "own@example.com", "owner"))
    new = {"incident": ours.upload(refund())} | fields
    assert why in ours.post("cases/preview", new)["objection"]
    assert why in refusal(ours, "POST", "cases", new)
    assert why in refusal(ours, "PATCH", f"cases/{add_case(ours)['id']}", fields)
    forced = ours.post("cases", new | {"force": True})
    assert owner.listed("audit?subject=case")[0]["details"]["forced"] is True
    assert ours.call("PATCH", f"cases/{forced['id']}", {"title": "Renamed"})["title"] == "Renamed"


def test_bad_drafts_are_refused_with_their_cause(ours, monkeypatch):
    source = {"incident": ours.upload(refund()), "rule": LOOK_FIRST}
    for fields, why in [
        ({"problem": "x"}, "either an incident or a problem"),
        ({"input": " \r\n"}, "input must not be empty"),
        ({"anchor": 4}, "whose last is 3"),
        ({"tolerated_rate": 0.5}, "less than or equal to 0.25"),
        ({"stand_ins": {"email": "x"}}, "must be a placeholder"),
        ({"stand_ins": {"<EMAIL_000000>": "a@example.com"}}, "has no <EMAIL_000000>"),
        ({"rule": {"kind": "answer_lacks", "text": "<EMAIL_"}, "force": True}, "not redacted"),
        ({"rule": {"kind": "answer_holds", "text": "ana@kestrel.io"}}, "the project hides"),
    ]:
        assert why in refusal(ours, "POST", "cases", source | fields)
    assert "names no request" in refusal(ours, "POST", "cases", {"incident": ours.upload(crash())})
    monkeypatch.setattr(limits._limits, "MAX_CASES", 1)
    add_case(ours)
    assert "limit of 1" in refusal(ours, "POST", "cases", source, 409)


@pytest.mark.parametrize(
    ("goal", "steps", "said"),
    [
        ("Sum the rows.", ["I will."], ["Sum the rows."]),
        ("Sum the rows.", [user("Task: Sum the rows.\nBe brief.")], ["Sum the rows."]),
        ("Sum the…", [user("Sum the… rows,\r\nall of them. ")], ["Sum the… rows,\nall of them."]),
        ("You play an angry customer.", [user("Hi!"), "Hello.", user("###STOP###")], ["Hi!"]),
        (None, [user("Hi."), "Which?", user("A7."), "Done.", user("That was wrong!")], ["Hi.", "A7."]),
    ],
)
def test_the_input_is_what_the_user_said_before_the_failure(goal, steps, said):
    assert turns.of_run(Trajectory(**trajectory(*steps, goal=goal)), before=3) == said


def test_a_conversation_keeps_its_turns_up_to_the_step_at_which_the_check_fires(ours):
    steps = [user("I want a refund."), "Which order?", user("A7."), *call("refund", order="A7"), user("Too much!")]
    incident = ours.upload(run(*steps))
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "It asked too little.", "position": 1})
    preview = ours.post("cases/preview", {"incident": incident, "rule": LOOK_FIRST})
    assert [preview["case"][name] for name in ("input", "later_turns", "anchor")] == ["I want a refund.", ["A7."], 1]
    assert "1 more message" in preview["warnings"][0]


def test_an_edit_keeps_what_it_leaves_out_and_never_overwrites_what_it_has_not_seen(ours):
    case = add_case(ours)
    path, seen = f"cases/{case['id']}", {"title": case["title"], "input": case["raw_input"]}
    assert ours.post(f"{path}/preview", {"rule": NEVER_FIRES})["trial"]["own"] is None
    ours.call("PATCH", path, {"title": "First", "was": seen})
    ours.call("PATCH", path, {"title": "First", "was": seen})  # a retry
    assert "changed the case's title" in refusal(ours, "PATCH", path, {"title": "Second", "was": seen}, 409)
    edited = ours.call("PATCH", path, {"input": "Refund it.\r\nNow.", "anchor": None, "was": seen})
    assert edited == case | {"title": "First", "anchor": None} | dict.fromkeys(
        ["input", "raw_input"], "Refund it.\nNow."
    )


def test_changes_are_audited_and_the_end_of_a_test_shows_on_its_problem(ours):
    owner = Api("acme/runs", maker=join("acme", "own@example.com", "owner"))
    case = add_case(ours)
    for asked in ({"title": "Looks first"}, {"on": False}, {"on": False}, {"on": True}):
        ours.call("PATCH", f"cases/{case['id']}", asked)
    assert owner.listed("audit?subject=case")[0]["name"] == "Looks first"
    ours.call("DELETE", f"cases/{case['id']}")
    actions = ["case.deleted", "case.turned_on", "case.turned_off", "case.changed", "case.created"]
    assert [entry["action"] for entry in owner.listed("audit?subject=case")] == actions
    assert [entry["action"] for entry in ours.listed("events?subject=case")] == [*actions[:3], actions[4]]


def test_a_case_names_its_incidents_verified_fix(ours):
    case = add_case(ours)
    fix = ours.post(f"incidents/{case['incident']}/fixes", {"summary": "Look the order up first."})["id"]
    assert ours.get(f"cases/{case['id']}")["fix"] is None
    ours.post(f"fixes/{fix}/experiments", WORKS)
    assert ours.get(f"cases/{case['id']}")["fix"] == fix


def test_cases_stay_in_their_team_and_are_changed_only_by_their_projects_writers(ours, theirs):
    case = add_case(ours)
    test_run, path, source = report(ours, case, "passed"), f"cases/{case['id']}", {"incident": case["incident"]}
    ours.call("PATCH", f"incidents/{case['incident']}", {"visibility": "hub"})
    reads = [
        path,
        f"{path}/trial",
        f"{path}/results",
        f"test-runs/{test_run['id']}",
        f"cases?problem={case['problem']}",
    ]
    reads += [f"{route}?project=acme/runs" for route in ("cases", "cases/export", "test-runs")]
    changes = [("PATCH", path, {"on": False}), ("DELETE", path, None), ("POST", f"{path}/preview", {})]
    makes = [("POST", "cases", source), ("POST", "cases/preview", source)]
    reader, neighbour, before = Api("acme/runs", read_only=True), Api("acme/other"), everything()
    assert {theirs.send("GET", read).status_code for read in reads} == {404}
    assert {theirs.send(*change).status_code for change in changes} == {404}
    assert {theirs.send(*make).status_code for make in makes} == {403}
    assert theirs.listed(f"cases?incident={case['incident']}") == neighbour.listed("cases") == []
    for api in (reader, neighbour):
        assert {api.send("GET", read).status_code for read in reads} == {200}
        assert {api.send(*change).status_code for change in changes + makes} == {403}
    assert everything() == before


def test_the_export_has_the_fields_that_inspect_reads(ours):
    case = add_case(ours, "Write to ana@kestrel.io\u2028about my refund.", later_turns=["Today, please."])
    ours.call("PATCH", f"cases/{add_case(ours)['id']}", {"on": False})
    [line] = ours.send("GET", "cases/export").text.splitlines()
    kept = ("title", "url", "rule", "later_turns", "anchor", "tolerated_rate", "redacted", "stand_ins")
    assert json.loads(line) == {
        "id": case["id"],
        "input": case["input"],
        "target": "look_up must come before refund.",
        "metadata": {name: case[name] for name in kept},
    }
    assert "user1@example.com" in line
    assert ours.listed("cases/export?form=json") == [json.loads(line)]
