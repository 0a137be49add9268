import pytest

from apps.core import limits
from tests.support.api import Api
from tests.support.runs import fake_key, report, run
from tests.support.trials import CERTIFICATE, USELESS, WORKS, arm


@pytest.fixture
def incident(ours):
    return ours.upload(run("Look it up.", "Pay 30 yen.", report=report(step=1)), "?visibility=hub")


@pytest.fixture
def fix(ours, incident):
    return f"fixes/{ours.post(f'incidents/{incident}/fixes', {'summary': 'Read the currency.'})['id']}"


def test_an_experiment_moves_the_verdict_and_reaches_other_teams_context(ours, theirs, fix):
    reply = ours.send("POST", f"{fix}/experiments", WORKS)
    assessment = reply.json()["assessment"]
    assert (reply.status_code, reply.json()["verdict"], assessment["control"]["recurred"]) == (201, "verified", 11)
    assert assessment["interval"][0] < assessment["difference"] == pytest.approx(10 / 15)
    found = theirs.post("retrieve", {"text": "guessed the currency", "filters": {"verified_fix": True}})
    assert found["results"][0]["fixes"][0]["assessment"] == assessment
    assert '"verdict": "verified", "failed": "11/15 without it, 1/15 with it"' in found["context"]


def test_the_same_key_counts_once_and_cannot_be_reused(ours, fix):
    small = {"control": arm(3, 3), "treatment": arm(0, 3)}
    first = ours.post(f"{fix}/experiments", small | {"idempotency_key": "k"})
    assert ours.post(f"{fix}/experiments", small, headers={"Idempotency-Key": "k"}) == first
    assert ours.send("POST", f"{fix}/experiments", WORKS | {"idempotency_key": "k"}).status_code == 409
    assert ours.post(f"{fix}/experiments", small)["assessment"]["experiments"] == 2


def test_a_replication_stays_apart_and_private_until_all_of_it_is_shared(ours, theirs, fix):
    ours.post(f"{fix}/experiments", WORKS)
    replicated = theirs.post(f"{fix}/experiments", USELESS)
    assert (replicated["verdict"], replicated["replication"], ours.get(fix)["verdict"]) == (
        "ineffective",
        True,
        "verified",
    )
    assert (ours.listed(f"{fix}/replications"), len(ours.listed(f"{fix}/experiments"))) == ([], 1)
    theirs.call("PATCH", f"{fix}/replications", {"visibility": "hub"})
    theirs.post(f"{fix}/experiments", USELESS)
    [seen] = Api("initech/runs").listed(f"{fix}/replications")
    assert (seen["team"], seen["verdict"], seen["assessment"]["experiments"]) == ("globex", "ineffective", 2)
    assert ours.send("PATCH", f"{fix}/replications", {"visibility": "team"}).status_code == 403


def test_a_private_fix_takes_no_experiment_from_others(ours, theirs, fix):
    ours.call("PATCH", fix, {"visibility": "team"})
    assert theirs.send("POST", f"{fix}/experiments", WORKS).status_code == 404
    assert Api("acme/runs", read_only=True).send("POST", f"{fix}/experiments", WORKS).status_code == 403


def test_only_a_certified_experiment_at_its_step_bears_a_diagnosis_out(ours, incident, fix):
    for design, expected in [
        ({"anchor": 1}, False),
        ({"anchor": 0, "certificate": CERTIFICATE}, False),
        ({"anchor": 1, "certificate": CERTIFICATE}, True),
    ]:
        ours.post(f"{fix}/experiments", WORKS | design)
        diagnosis = ours.get(f"incidents/{incident}")["diagnosis"]
        assert diagnosis["intervention_verified"] is expected
        assert ours.get(f"diagnoses/{diagnosis['id']}")["intervention_verified"] is expected


@pytest.mark.parametrize(
    ("body", "status", "sentence"),
    [
        ({}, 422, "has no trial"),
        ({"control": [{"task_passed": True}]}, 422, "control[0].failure_recurred is required"),
        ({"control": [{"failure_recurred": "no"}]}, 422, "must be a valid boolean"),
        (WORKS | {"anchor": 2}, 422, "steps are 0 to 1"),
        (WORKS | {"certificate": CERTIFICATE}, 422, "needs an anchor"),
        (
            WORKS | {"anchor": 1, "certificate": {"kind": "exact", "configuration": {"a": 1}}},
            422,
            "grades certify nothing",
        ),
        (WORKS | {"anchor": 1, "certificate": CERTIFICATE | {"kind": "distributional"}}, 422, "a metric and a margin"),
        ({"control": [None] * (limits.MAX_TRIALS + 1)}, 413, "limit of 1,000"),
    ],
)
def test_a_bad_experiment_is_refused_with_its_cause(ours, fix, body, status, sentence):
    reply = ours.send("POST", f"{fix}/experiments", body)
    assert (reply.status_code, ours.listed(f"{fix}/experiments")) == (status, [])
    assert sentence in reply.json()["detail"]


def test_its_text_is_redacted_and_can_be_hidden_later(ours, incident, fix):
    certificate = CERTIFICATE | {"configuration": {"key": fake_key(), "cluster": "bluebird"}}
    ours.post(f"{fix}/experiments", WORKS | {"anchor": 1, "certificate": certificate, "note": "On bluebird."})
    assert fake_key() not in str(ours.listed(f"{fix}/experiments"))
    assert ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    assert "bluebird" not in str(ours.bundle(incident))


def test_a_converted_bundle_keeps_its_crashed_trials_and_an_import_keeps_to_the_limit(ours, monkeypatch):
    sent = run() | {"fixes": [{"summary": "Wait.", "experiments": [{"control": arm(1, 2, crashed=1)}] * 2}]}
    [converted] = ours.post("convert", sent)["bundles"]
    [imported] = ours.get(f"incidents/{ours.upload(converted)}")["fixes"]
    assert imported["assessment"]["control"]["crashed"] == 2
    monkeypatch.setattr(limits, "MAX_EXPERIMENTS", 1)
    assert "more experiments of one team than the limit of 1" in ours.send("POST", "uploads", sent).json()["detail"]


def test_an_import_computes_the_same_verdict_and_counts_each_experiment_once(ours, theirs, incident, fix):
    ours.post(f"{fix}/experiments", WORKS)
    theirs.post(f"{fix}/experiments", USELESS)
    theirs.call("PATCH", f"{fix}/replications", {"visibility": "hub"})
    exported, elsewhere = ours.bundle(incident), Api("initech/runs")
    for hub in (ours, elsewhere, elsewhere):
        [imported] = hub.get(f"incidents/{hub.upload(exported)}")["fixes"]
        assert (imported["verdict"], imported["assessment"]["experiments"]) == ("verified", 1)
    assert [seen["team"] for seen in elsewhere.listed(f"fixes/{imported['id']}/replications")] == ["globex (imported)"]
