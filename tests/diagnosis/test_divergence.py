import random

import pytest

from apps.diagnosis import divergence, text_diff
from apps.incidents.shapes import Event
from tests.support.pages import link, said
from tests.support.runs import run

ASKED = {"agent_name": "user", "output": "Find the members who qualify for the offer."}


def used(tool, arguments=None, returned="ok", **result):
    call = {"event_type": "tool.call", "input": {"tool": tool, "arguments": arguments or {}}}
    return [call, {"agent_name": tool, "event_type": "tool.result", "output": returned, **result}]


def compared(*runs):
    return divergence.compare(*([Event(**s) if isinstance(s, dict) else Event(output=s) for s in r] for r in runs))


def lead(left, right):
    found = compared(left, right)
    if found.lead is None:
        return None
    row = found.rows[found.lead]
    return found.position(), row.change, *("".join(s.text for s in side if s.is_changed) for side in row.segments)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (used("query", {"where": "age < 30"}), used("query", {"where": "age > 30"}), (2, "arguments", "<", ">")),
        (used("pay", {"amount": 50}), used("pay", {"amount": -50}), (2, "arguments", "50", "-50")),
        (used("pay", {"amount": 50}), used("pay", {"amount": "50"}), (2, "arguments", "", '""')),
        (used("get", {}, {"left": 3}), used("get", {}, {"left": 0}), (3, "result", "3", "0")),
        (used("pay"), used("pay", returned=None, error="Declined"), (3, "error", "ok", "Declined")),
        (["I keep those with age < 30."], ["I keep those with age > 30."], (2, "value", "<", ">")),
        (["The balance is 50 now."], ["The balance is -50 now."], (2, "value", "50", "-50")),
        (["Look:\n```\nrm a\n```"], ["Look:\n```\nrm b\n```"], (2, "value", "a", "b")),
        ([*used("get_a"), *used("pay")], [*used("get_b"), *used("get_a")], (4, "only_left", "", "")),
        (used("pay", {"a": 1, "b": 2}), used("pay", '{"b": 2, "a": 1}'), None),
        (used("mail", {"to": "<EMAIL_0a0a0a>"}), used("mail", {"to": "<EMAIL_1b1b1b>"}), None),
        (used("test", {}, "3 passed in 0.41s"), used("test", {}, "3 passed in 0.57s"), None),
        ([*used("get_a"), *used("get_b")], [*used("get_b"), *used("get_a")], None),
        (["All members have been found."], ["All the members have been found now."], None),
    ],
)
def test_the_first_difference_that_matters_is_not_the_greeting(left, right, expected):
    assert lead(["Hi! How can I help?", ASKED, *left, "Bye."], ["Good morning.", ASKED, *right, "Bye."]) == expected


def test_a_step_that_only_one_run_has_does_not_shift_the_rest():
    rest = [*used("get"), "Found them.", *used("pay", {"amount": 5})]
    found = compared(
        [ASKED, *rest], [ASKED, "Let me think about which of the many tools that I have will fit this best.", *rest]
    )
    assert [row.change for row in found.rows] == ["same", "only_right", *["same"] * 5]


def test_every_step_is_in_one_row_and_marks_keep_the_text():
    rng = random.Random(3)

    def steps():
        choices = [lambda: used(rng.choice("ab"), {"n": rng.randint(-1, 1)}), lambda: [rng.choice(["Yes 1.", "No."])]]
        return [step for _ in range(rng.randint(1, 8)) for step in rng.choice(choices)()]

    for _ in range(200):
        left, right = steps(), steps()
        rows = compared(left, right).rows
        assert [row.left.position for row in rows if row.left] == [*range(len(left))]
        assert [row.right.position for row in rows if row.right] == [*range(len(right))]
        one, other = ("".join(rng.choices(["a ", "-1", "<", "<EMAIL_0a0a0a>", "\n"], k=4)) for _ in "ab")
        assert ["".join(part.text for part in side) for side in text_diff.segments(one, other)] == [one, other]


def test_runs_that_are_too_long_say_so(monkeypatch):
    monkeypatch.setattr(divergence, "MAX_ALIGNED", 2)
    assert [compared(["a"] * 9 + ["b"] * n, ["a"] * 9 + ["c"] * n).is_partial for n in (2, 3)] == [False, True]


def test_any_two_runs_can_be_picked_and_another_teams_cannot(member, ours, theirs):
    failed, passed = (run(ASKED, *used("pay", {"amount": n}), trace_id=f"t{n}") for n in (-50, 50))
    incident, [other] = ours.upload(failed), ours.ingest(passed, "?outcome=passed")["run_ids"]
    choice = member.get(link(member.get(f"/incidents/{incident}"), "Compare…"))
    page = member.get(link(choice, "Compare"))
    assert ("matters is at step 1" in said(page), "<mark>-50</mark>" in page.text) == (True, True)
    assert member.get("/compare", {"left": incident, "right": "t50"})["Location"].endswith(f"right={other}")

    first = ours.get(f"compare?left={other}&right=http://hub/incidents/{incident}")["first"]
    assert (first["change"], first["left"]["position"], first["sentence"]) == (
        "arguments",
        1,
        "`pay` is called with other arguments.",
    )
    assert ours.get(f"incidents/{incident}/compare/{ours.upload(passed | {'tags': {}})}") == {"position": 1}
    ours.call("PATCH", f"incidents/{incident}", {"visibility": "hub"})
    assert [theirs.send("GET", f"compare?left={incident}&right={r}").status_code for r in (other, "t50", incident)] == [
        404,
        404,
        200,
    ]
