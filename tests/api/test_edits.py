import pytest

from apps.fixes.sameness import is_respelled
from tests.support.api import Api
from tests.support.pages import press, said
from tests.support.runs import fake_key, report, run
from tests.support.trials import WORKS


@pytest.fixture
def incident(ours):
    return ours.upload(run("a", "b"), "?visibility=hub")


def edit(api, path, **fields):
    return api.call("PATCH", path, fields)


def verified(api, incident, **fix):
    made = api.post(f"incidents/{incident}/fixes", fix)["id"]
    api.post(f"fixes/{made}/experiments", WORKS)
    return made


def test_an_edit_is_redacted_and_searchable_and_its_history_stays_with_its_team(ours, theirs, incident):
    path = (
        f"diagnoses/{ours.post(f'incidents/{incident}/diagnoses', {'explanation': 'The bluebird valve stuk.'})['id']}"
    )
    secret = fake_key()
    edited = edit(ours, path, explanation=f"The zeppelin valve stuck on {secret}.")
    assert (secret in edited["explanation"], bool(edited["edited_at"])) == (False, True)
    assert (ours.found(query='"zeppelin valve"'), ours.found(query='"bluebird valve"')) == ([incident], [])
    assert [each["text"] for each in ours.listed(f"{path}/revisions")] == ["The bluebird valve stuk."]
    assert (theirs.listed(f"{path}/revisions"), theirs.send("PATCH", path, {"explanation": "x"}).status_code) == (
        [],
        403,
    )
    ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    assert "bluebird" not in str(ours.listed(f"{path}/revisions"))


def test_another_teams_confirmation_does_not_cover_new_words(ours, theirs, incident):
    made = theirs.post(f"incidents/{incident}/diagnoses", {"explanation": "It guessed.", "visibility": "hub"})["id"]
    edit(ours, f"diagnoses/{made}", state="confirmed")
    assert edit(theirs, f"diagnoses/{made}", explanation="It lied.")["state"] == "proposed"


def test_only_its_author_edits_a_note(ours, incident):
    path = f"notes/{ours.post(f'incidents/{incident}/notes', {'text': 'Seen twise.'})['id']}"
    assert Api("acme/runs").send("PATCH", path, {"text": "Never seen."}).status_code == 403
    assert (edit(ours, path, text="Seen twice.")["text"], len(ours.listed(f"{path}/revisions"))) == ("Seen twice.", 1)


def test_evidence_stays_with_the_change_that_it_tested(ours, incident):
    fix = verified(ours, incident, summary="Wait.", change="timeout = 60")
    reworded = edit(ours, f"fixes/{fix}", summary="Give the bank a minute.")
    assert (reworded["id"], reworded["verdict"]) == (fix, "verified")
    new = edit(ours, f"fixes/{fix}", change="timeout = 6")
    assert (new["id"] != fix, new["verdict"], new["summary"]) == (True, "untested", "Give the bank a minute.")
    assert (ours.get(f"fixes/{fix}")["change"], ours.get(f"fixes/{fix}")["verdict"]) == ("timeout = 60", "verified")
    assert edit(ours, f"fixes/{new['id']}", change="timeout = 7")["id"] == new["id"]
    assert edit(ours, f"fixes/{fix}", change="timeout = 7")["id"] == new["id"]


def test_an_instruction_keeps_its_evidence_only_through_a_change_of_spelling(ours, incident):
    fix = verified(ours, incident, summary="Chekc the order.", change={"directive": "Chekc the order.", "at_step": 1})
    mended = edit(ours, f"fixes/{fix}", summary="Check the order.")
    assert (mended["id"], mended["verdict"], mended["change"]["directive"]) == (fix, "verified", "Check the order.")
    assert edit(ours, f"fixes/{fix}", summary="Do not check the order.")["verdict"] == "untested"


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("retry teh call", "Retry the call.", True),
        ("confirm the adress", "confirm the address", True),
        ("refund now", "refund not", False),
        ("wait 30 s", "wait 60 s", False),
        ("age < 30", "age > 30", False),
        ("add 50", "add -50", False),
        ("enable the cache", "disable the cache", False),
    ],
)
def test_what_counts_as_spelling(before, after, is_same):
    assert (is_respelled(before, after), is_respelled(after, before)) == (is_same, is_same)


def test_another_teams_trials_do_not_follow_an_edit_and_do_not_show(ours, theirs, incident):
    fix = ours.post(f"incidents/{incident}/fixes", {"summary": "Wait.", "change": "timeout = 60"})["id"]
    theirs.post(f"fixes/{fix}/experiments", WORKS)
    assert edit(ours, f"fixes/{fix}", change="timeout = 6")["id"] == fix
    kept, _ = theirs.listed(f"incidents/{incident}/fixes")
    assert (theirs.listed(f"fixes/{fix}/experiments"), kept["verdict"], "changed" in kept["summary"]) == (
        [],
        "verified",
        True,
    )


def test_a_bundle_that_is_sent_again_brings_back_no_typo_and_an_export_has_the_new_words(ours):
    sent = run("a", "b", report=report("It gessed.", suggestions=["Chekc."]))
    found = ours.get(f"incidents/{ours.upload(sent)}")
    edit(ours, f"diagnoses/{found['diagnosis']['id']}", explanation="It guessed.")
    edit(ours, f"fixes/{found['fixes'][0]['id']}", summary="Check.")
    bundle = ours.bundle(ours.upload(sent))
    assert (bundle["report"]["summary"], len(bundle["diagnoses"])) == ("It guessed.", 1)
    assert [fix["summary"] for fix in bundle["fixes"]] == ["Check."]


def test_a_page_saves_only_what_was_changed_and_shows_the_history(member, ours, incident):
    fix = ours.post(f"incidents/{incident}/fixes", {"summary": "Wiat.", "change": " a\n+b\n"})["id"]
    old_tab = member.get(f"/incidents/{incident}")
    edit(ours, f"fixes/{fix}", change=" a\n+c\n")
    page = press(member, old_tab, "Save", summary="Wait.", change=" a\r\n+b\r\n")
    assert (ours.get(f"fixes/{fix}")["change"], "2 earlier versions" in said(page), "Wiat." in said(page)) == (
        " a\n+c\n",
        True,
        True,
    )
