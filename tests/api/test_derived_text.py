"""What is drawn from a text is never seen more widely than it, and hidden text stays hidden everywhere."""

import pytest

from apps.incidents import privacy
from apps.incidents.groups import Category
from apps.jobs import runner
from apps.jobs.models import Lane
from apps.teams.access import Actor
from apps.teams.models import User
from apps.usecases import arrivals
from apps.usecases.categories import Review, review_category
from apps.usecases.retention import delete_team
from tests.support.api import Api, run_all_jobs, run_jobs
from tests.support.causes import upload_kinds
from tests.support.people import join
from tests.support.races import Race
from tests.support.routes import everything
from tests.support.runs import report, run, zipped
from tests.support.trials import WORKS


@pytest.fixture
def shared(ours):
    return ours.upload(run("a", "b"), "?visibility=hub")


def explanations(api, incident):
    return [diagnosis["explanation"] for diagnosis in api.listed(f"incidents/{incident}/diagnoses")]


@pytest.mark.parametrize("correction", [{"explanation": "Our pricing rule, again."}, {"position": 1}])
def test_the_correction_of_a_private_diagnosis_is_private(ours, theirs, shared, correction):
    private = ours.post(f"incidents/{shared}/diagnoses", {"explanation": "Our pricing rule.", "visibility": "team"})
    assert ours.post(f"diagnoses/{private['id']}/correction", correction)["visibility"] == "team"
    assert (explanations(theirs, shared), theirs.found(text="our pricing rule")) == ([], [])


def test_a_correction_does_not_publish_a_private_diagnosis_that_says_the_same(ours, theirs, shared):
    said = {"explanation": "It guessed.", "agent": "agent"}
    ours.post(f"incidents/{shared}/diagnoses", said | {"position": 1, "visibility": "team"})
    public = ours.post(f"incidents/{shared}/diagnoses", said | {"position": 0})
    ours.post(f"diagnoses/{public['id']}/correction", {"position": 1, "agent": "agent"})
    assert [diagnosis["position"] for diagnosis in theirs.listed(f"incidents/{shared}/diagnoses")] == [0]


def test_copies_and_proposed_fixes_become_private_with_their_diagnosis(ours, theirs):
    incident = ours.upload(
        run("a", "b", report=report("Our pricing rule.", suggestions=["Drop it."])), "?visibility=hub"
    )
    first = ours.get(f"incidents/{incident}")["diagnosis"]["id"]
    second = ours.post(f"diagnoses/{first}/correction", {"position": 1})["id"]
    ours.post(f"diagnoses/{second}/correction", {"explanation": "Our pricing rule, surely."})
    ours.call("PATCH", f"diagnoses/{first}", {"visibility": "team"})
    seen = theirs.bundle(incident)
    assert (seen["diagnoses"], seen["fixes"], theirs.found(text="our pricing rule")) == ([], [], [])


@pytest.mark.parametrize("withdrawal", [("PATCH", {"visibility": "team"}), ("DELETE", None)])
@pytest.mark.parametrize("correction", [{"position": 1}, {"explanation": "Ours, on their evidence."}])
def test_another_teams_words_cannot_be_shared_on_once_it_takes_them_back(ours, theirs, shared, correction, withdrawal):
    said = {"explanation": "Their bluebird insight.", "evidence": [{"quote": "Their proof."}], "visibility": "hub"}
    source = theirs.post(f"incidents/{shared}/diagnoses", said)["id"]
    first = ours.post(f"diagnoses/{source}/correction", correction)["id"]
    second = ours.post(f"diagnoses/{first}/correction", {"agent": "another"})["id"]
    ours.post(f"diagnoses/{source}/correction", {"explanation": "Our own words.", "position": 0})
    ours.post(f"incidents/{shared}/hide", {"text": "bluebird"})  # which makes the copies differ from their source
    theirs.call(withdrawal[0], f"diagnoses/{source}", withdrawal[1])
    assert explanations(Api("initech/runs"), shared) == ["Our own words."]
    assert [ours.send("PATCH", f"diagnoses/{c}", {"visibility": "hub"}).status_code for c in (first, second)] == [
        403
    ] * 2


def test_a_word_that_its_writer_hides_leaves_another_teams_corrected_copy(ours, theirs, shared):
    source = theirs.post(f"incidents/{shared}/diagnoses", {"explanation": "As with bluebird.", "visibility": "hub"})
    ours.post(f"diagnoses/{source['id']}/correction", {"position": 1})
    theirs.call("PATCH", "redaction/policy", {"allow": ["Bluebird"]})
    theirs.post(f"incidents/{theirs.upload(run())}/hide", {"text": "bluebird", "everywhere": True})
    run_all_jobs()
    assert ("bluebird" in str(everything()), theirs.get("redaction/policy")["allow"]) == (False, [])


def test_a_copy_follows_its_source_past_a_deleted_copy_between_them(ours, theirs, shared):
    source = ours.post(f"incidents/{shared}/diagnoses", {"explanation": "Our pricing rule."})["id"]
    first = ours.post(f"diagnoses/{source}/correction", {"position": 0})["id"]
    ours.post(f"diagnoses/{first}/correction", {"position": 1})
    ours.call("DELETE", f"diagnoses/{first}")
    ours.call("PATCH", f"diagnoses/{source}", {"visibility": "team"})
    assert explanations(theirs, shared) == []


def test_a_fix_sent_later_for_a_private_diagnosis_is_private(ours, theirs):
    sent = run("a") | {"diagnoses": [{"id": "d", "explanation": "Our pricing rule."}]}
    incident = ours.upload(sent, "?visibility=hub")
    ours.call("PATCH", f"diagnoses/{ours.get(f'incidents/{incident}')['diagnosis']['id']}", {"visibility": "team"})
    ours.upload(sent | {"fixes": [{"summary": "Drop the rule.", "diagnosis": "d"}]}, "?visibility=hub")
    assert [len(api.listed(f"incidents/{incident}/fixes")) for api in (ours, theirs)] == [1, 0]


def test_another_teams_model_does_not_bring_a_hidden_word_back(ours, theirs, model):
    incident = ours.upload(run("The bluebird valve."), "?visibility=hub")
    model.script = [{"step": 0, "explanation": "The bluebird valve stuck.", "fix": "Oil it."}]
    asked = theirs.post(f"incidents/{incident}/diagnoses", {"method": "all_at_once"})["id"]
    while runner.run_next(Lane.LLM):
        pass
    ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    run_all_jobs()
    assert ("ask again" in theirs.get(f"diagnoses/{asked}")["error"], "bluebird" in str(everything())) == (True, False)


def test_a_team_that_only_a_bundle_names_can_be_hidden(ours):
    fix = {"summary": "Oil it.", "experiments": [WORKS | {"replicator": "bluebird"}]}
    incident = ours.upload(run() | {"fixes": [fix]})
    assert ours.post(f"incidents/{incident}/hide", {"text": "bluebird"}) == {"found": True}
    assert "bluebird" not in str(everything())


@pytest.mark.parametrize("whole_team", [False, True])
def test_each_team_keeps_its_experiments_when_the_fix_is_deleted(ours, theirs, shared, whole_team):
    author = Api("initech/runs")
    fix = author.post(f"incidents/{shared}/fixes", {"summary": "Oil the valve.", "change": "oil", "visibility": "hub"})
    for api in (author, ours, theirs):
        api.post(f"fixes/{fix['id']}/experiments", WORKS | {"note": f"On {api.team}'s rig."})
    delete_team(author.actor) if whole_team else author.call("DELETE", f"fixes/{fix['id']}")

    for api in (ours, theirs):
        [kept] = api.listed(f"incidents/{shared}/fixes")
        assert (kept["team"], kept["visibility"], kept["verdict"]) == (api.team.slug, "team", "verified")
        assert [e["note"] for e in api.listed(f"fixes/{kept['id']}/experiments")] == [f"On {api.team}'s rig."]
        assert api.team.audit_events.latest("pk").target == kept["id"]
    assert "Oil the valve" not in str(everything())


def test_the_page_says_what_deleting_a_fix_does_to_experiments(ours, member, shared):
    ours.post(f"fixes/{ours.post(f'incidents/{shared}/fixes', {'summary': 'Wait.'})['id']}/experiments", WORKS)
    page = member.get(f"/incidents/{shared}").text
    assert "1 experiment on it will be deleted too. Any other team that tested it keeps its own" in page


def test_a_word_hidden_while_a_run_is_being_redacted_is_not_stored(transactional_db):
    ours = Api("acme/runs")
    first = ours.upload(run("The first run."))
    ours.post("uploads", run("Launch the bluebird."))
    with Race(pause_after=(privacy, "redact")) as race:
        race.start(run_jobs)
        ours.post(f"incidents/{first}/hide", {"text": "bluebird", "everywhere": True})
    assert (len(ours.listed("incidents")), "bluebird" in str(everything())) == (2, False)


def test_a_word_hidden_while_a_run_is_being_stored_is_taken_out_afterwards(transactional_db):
    ours = Api("acme/runs")
    first = ours.upload(run("The first run."))
    ours.post("uploads", run("Launch the bluebird."))
    with Race(pause_after=(arrivals, "_redact")) as race:
        race.start(run_jobs)
        race.then(lambda: ours.post(f"incidents/{first}/hide", {"text": "bluebird", "everywhere": True}))
    run_all_jobs()
    assert (len(ours.listed("incidents")), "bluebird" in str(everything())) == (2, False)


def test_a_teams_deny_terms_cover_what_it_writes_on_other_teams_incidents(ours, theirs, member):
    incident, own = theirs.upload(run("Their bluebird."), "?visibility=hub"), ours.upload(run())
    member.post(f"/incidents/{incident}/notes", {"text": "As with Bluebird.", "visibility": "hub"})
    ours.post(f"incidents/{own}/hide", {"text": "bluebird", "everywhere": True})
    member.post(f"/incidents/{incident}/notes", {"text": "Bluebird again.", "visibility": "hub"})
    run_all_jobs()
    assert [("<HIDDEN_" in note["text"]) for note in theirs.listed(f"incidents/{incident}/notes")] == [True, True]
    assert "Their bluebird." in str(theirs.bundle(incident))


def test_an_uploads_warnings_lose_a_word_that_is_hidden_everywhere(ours):
    upload = ours.ingest(zipped({"run.json": run(), "bluebird.json": b"{"}))
    assert "bluebird" in str(upload["warnings"])
    ours.post(f"incidents/{upload['incidents'][0]}/hide", {"text": "bluebird", "everywhere": True})
    run_all_jobs()
    assert "bluebird" not in str(everything())


@pytest.mark.parametrize("how", ["hide", "deny"])
def test_a_category_name_that_a_reviewer_typed_is_redacted_again(ours, how):
    incident = upload_kinds(ours)["throttled"][0]
    ours.post("inductions", {})
    run_all_jobs()
    key = ours.listed("categories")[-1]["id"]
    ours.call("PATCH", f"categories/{key}", {"name": "The bluebird outage", "description": "When bluebird is down."})
    if how == "hide":
        ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    else:
        other = Api("acme/other")
        other.post(f"incidents/{other.upload(run())}/hide", {"text": "bluebird", "everywhere": True})
        ours.call("PATCH", f"categories/{key}", {"description": "Typed later: bluebird."})
        run_all_jobs()
    assert ("bluebird" in str(everything()), ours.get(f"categories/{key}")["name"][-7:]) == (False, " outage")


def test_the_hubs_category_loses_a_word_only_if_a_shared_incident_showed_it(ours):
    incident = ours.upload(run("The bluebird is down.", report=report()), "?visibility=hub")
    family = Category.objects.get(key="system")
    category = Category.objects.create(parent=family, name="x", state="accepted")
    join("acme", "root@example.com")
    User.objects.update(is_administrator=True)
    review_category(Actor.of_member(ours.team.memberships.get()), category, Review(name="bluebird outage"))
    ours.call("PUT", f"incidents/{incident}/category", {"category": category.key})
    for text in ("outage", "bluebird"):
        ours.post(f"incidents/{incident}/hide", {"text": text})
    assert ours.get(f"categories/{category.key}")["name"].rpartition(">")[2] == " outage"


def test_one_deny_term_is_removed_by_typing_it_in_any_spelling(ours):
    ours.call("PATCH", "redaction/policy", {"deny": ["Blue Heron", "redwing"]})
    refused = ours.send("PATCH", "redaction/policy", {"remove_deny": ["redwing", "bluebird"]})
    assert (refused.status_code, "Term 2" in refused.text, "bluebird" in refused.text) == (422, True, False)
    assert ours.call("PATCH", "redaction/policy", {"remove_deny": ["blue  HERON"]})["deny_count"] == 1
    stored = str(ours.bundle(ours.upload(run("the blue heron and the redwing"))))
    assert ("blue heron" in stored, "redwing" in stored) == (True, False)
