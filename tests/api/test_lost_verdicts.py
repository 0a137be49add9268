"""Losing a verdict, withdrawing an experiment, and trying many fixes."""

import pytest

from apps.fixes.models import Attempts, Fix
from apps.usecases.upgrades import catch_up
from tests.support.api import Api, run_all_jobs
from tests.support.runs import fake_key, report, run
from tests.support.trials import CERTIFICATE, FIXED, REVERTED, USELESS, WORKS

COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"
REASON = {"reason": "The fix was not applied."}


@pytest.fixture
def incident(ours):
    return ours.upload(run("Look it up.", "Pay 30 yen.", report=report(step=1)), "?visibility=hub")


@pytest.fixture
def fix(ours, incident):
    return proposed(ours, incident)


def proposed(api, incident, summary="Read the currency."):
    return f"fixes/{api.post(f'incidents/{incident}/fixes', {'summary': summary})['id']}"


def withdraw(api, recorded, body=REASON):
    return api.send("POST", f"experiments/{recorded['id']}/withdrawal", body)


def logged(rows, action):
    return list(rows.filter(action=action).values_list("details", flat=True))


def only_fix(api, bundle):
    [fix] = api.get(f"incidents/{api.upload(bundle)}")["fixes"]
    return fix


def test_all_that_rests_on_a_verdict_follows_its_loss_and_its_return(ours, incident, fix):
    def standing():
        found = ours.post("retrieve", {"text": "guessed the currency"})
        return [
            ours.get(fix)["verdict"] == "verified",
            ours.get(f"incidents/{incident}")["diagnosis"]["intervention_verified"],
            bool(ours.get("manual")["rules"]),
            bool(ours.found(text="guessed the currency", filters={"verified_fix": True})),
            '"verdict": "verified"' in found["context"],
            "no_longer_verified_since" not in found["context"],
        ]

    replay = {"anchor": 1, "certificate": CERTIFICATE}
    ours.post(f"{fix}/experiments", FIXED | replay)
    assert standing() == [True] * 6
    lost = ours.post(f"{fix}/experiments", REVERTED | replay | {"release": " 2.4.0.1\r\n", "commit": COMMIT})
    assert standing() == [False] * 6
    at = ours.listed(f"{fix}/experiments")[0]["created_at"]
    since = {"experiment": lost["id"], "at": at, "release": "2.4.0.1", "commit": COMMIT}
    assert lost["assessment"]["lost_since"] == since
    ours.post(f"{fix}/experiments", REVERTED | replay)
    assert logged(ours.team.events, "fix.verdict_lost") == [{"since_experiment": lost["id"]}]
    ours.post(f"{fix}/experiments", FIXED | replay)
    assert standing() == [True] * 6


def test_a_fix_that_an_earlier_release_judged_is_judged_again_once(ours, fix):
    verified = ours.post(f"{fix}/experiments", FIXED)["assessment"]
    ours.post(f"{fix}/experiments", REVERTED)
    new_fields = ("e_needed", "lost_since", "attempt", "step_only", "withdrawn", "left_out")
    Fix.objects.update(verdict="verified", assessment={k: v for k, v in verified.items() if k not in new_fields})
    assert ours.get(fix)["assessment"] == verified
    catch_up()
    run_all_jobs()
    assert ours.get(fix)["verdict"] == "inconclusive"
    assert not Fix.objects.judged_by_older_rules().exists()


def test_a_withdrawn_experiment_stays_listed_is_audited_and_its_key_stays_taken(ours, theirs, fix):
    mistaken = WORKS | {"idempotency_key": "k"}
    recorded = ours.post(f"{fix}/experiments", mistaken)
    reply = withdraw(ours, recorded, {"reason": f"It ran with {fake_key()} on the wrong model."})
    assert (reply.status_code, reply.json()["verdict"], ours.get(fix)["verdict"]) == (200, "untested", "untested")
    assert withdraw(ours, recorded).json() == ours.post(f"{fix}/experiments", mistaken) == reply.json()
    [own], [other] = ours.listed(f"{fix}/experiments"), theirs.listed(f"{fix}/experiments")
    assert own["withdrawal_reason"].endswith("on the wrong model.")
    assert fake_key() not in own["withdrawal_reason"]
    assert own["author"] == own["withdrawn_by"] is not None
    assert other == own | {"author": None, "withdrawn_by": None}
    assert logged(ours.team.audit_events, "fix.experiment_withdrawn")[0]["experiment"] == recorded["id"]
    assert len(logged(ours.team.audit_events, "fix.experiment_withdrawn")) == 1


def test_only_the_team_that_ran_it_withdraws_it_and_only_with_a_reason(ours, theirs, fix):
    own, replication = ours.post(f"{fix}/experiments", WORKS), theirs.post(f"{fix}/experiments", USELESS)
    for api, recorded, body, status in [
        (theirs, own, REASON, 403),
        (ours, replication, REASON, 404),
        (Api("acme/runs", read_only=True), own, REASON, 403),
        (Api("acme/other"), own, REASON, 403),
        (ours, own, {}, 422),
        (ours, own, {"reason": " \n"}, 422),
        (ours, own, {"reason": "long " * 500}, 413),
    ]:
        assert withdraw(api, recorded, body).status_code == status
    theirs.call("PATCH", f"{fix}/replications", {"visibility": "hub"})
    assert withdraw(ours, replication).status_code == 403
    assert withdraw(theirs, replication).json()["replication"] is True
    [seen] = ours.listed(f"{fix}/replications")
    assert (seen["verdict"], seen["assessment"]["withdrawn"], ours.get(fix)["verdict"]) == ("untested", 1, "verified")


def test_an_export_carries_the_loss_and_the_withdrawal_and_no_import_undoes_them(ours, incident, fix):
    ours.post(f"{fix}/experiments", FIXED)
    lost = ours.post(f"{fix}/experiments", REVERTED | {"release": "1.5"})
    before = ours.bundle(incident)
    wanted = withdraw(ours, lost).json()["assessment"]
    after, fresh, early = ours.bundle(incident), Api("initech/runs"), Api("hooli/runs")
    assert only_fix(early, before)["assessment"]["withdrawn"] == 0
    for api, bundle in [(ours, before), (ours, after), (fresh, after), (fresh, before), (early, after)]:
        found = only_fix(api, bundle)
        since = wanted["lost_since"] | {"experiment": found["assessment"]["lost_since"]["experiment"]}
        assert found["assessment"] == wanted | {"lost_since": since}
        assert [e["withdrawal_reason"] for e in api.listed(f"fixes/{found['id']}/experiments")] == [
            REASON["reason"],
            None,
        ]


def test_an_imported_experiment_counts_at_its_own_time_and_never_in_the_future(ours):
    def with_experiments(*experiments):
        return run() | {"fixes": [{"summary": "Wait.", "experiments": experiments}]}

    fix = only_fix(ours, with_experiments(FIXED | {"id": "a", "created_at": "2999-01-01T00:00:00Z"}))
    assert ours.post(f"fixes/{fix['id']}/experiments", REVERTED)["verdict"] == "inconclusive"
    stale = with_experiments(FIXED | {"id": "b", "created_at": "2020-01-01T00:00:00"})
    assert only_fix(ours, stale)["verdict"] == "inconclusive"


def test_an_imported_replication_cannot_be_withdrawn_by_the_team_that_it_speaks_against(ours):
    fix = only_fix(ours, run() | {"fixes": [{"summary": "Wait.", "experiments": [USELESS | {"replicator": "x"}]}]})
    assert withdraw(ours, ours.listed(f"fixes/{fix['id']}/experiments")[0]).status_code == 403


def test_hidden_text_leaves_the_release_the_reason_and_the_sentence(ours, incident, fix):
    ours.post(f"{fix}/experiments", FIXED)
    lost = ours.post(f"{fix}/experiments", REVERTED | {"release": "bluebird 2", "commit": f"key={fake_key()}"})
    assert "bluebird" in withdraw(ours, lost, {"reason": "On bluebird."}).json()["sentence"]
    assert fake_key() not in str([ours.get(fix), ours.bundle(incident)])
    ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    assert "bluebird" not in str([ours.get(fix), ours.bundle(incident), ours.listed(f"{fix}/experiments")])
    assert ours.send("POST", f"{fix}/experiments", FIXED | {"release": "1" * 201}).status_code == 413


def test_attempts_are_numbered_for_each_team_and_incident_and_no_number_is_given_twice(ours, theirs, incident):
    def needed(api, fix, attempt=True):
        return api.post(f"{fix}/experiments", USELESS | {"attempt": attempt})["assessment"]["e_needed"]

    first, second, by_hand = (proposed(ours, incident, summary) for summary in "abc")
    assert [needed(ours, second), needed(ours, first), needed(ours, second)] == [40, 120, 40]
    assert (needed(ours, first, attempt=False), needed(ours, by_hand, attempt=False)) == (120, 20)
    assert needed(theirs, first) == needed(ours, proposed(ours, ours.upload(run("Another run.")))) == 40

    exported, elsewhere = ours.bundle(incident), Api("initech/runs")
    moved = elsewhere.get(f"incidents/{elsewhere.upload(exported)}")
    assert [fix["assessment"]["attempt"] for fix in moved["fixes"]] == [2, 1, None]
    assert needed(elsewhere, proposed(elsewhere, moved["id"])) == 240

    ours.call("DELETE", first)
    assert needed(ours, proposed(ours, incident, "d")) == 240
    back = {f["summary"]: f["assessment"]["attempt"] for f in ours.get(f"incidents/{ours.upload(exported)}")["fixes"]}
    assert (back["a"], back["b"]) == (4, 1)
    ours.call("DELETE", f"incidents/{incident}")
    assert not Attempts.objects.filter(incident__uid=incident).exists()
